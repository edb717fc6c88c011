"""from a verdict's key to the next item's pictures on screen, with 50 ms of network delay"""

import numpy as np

from benchmarks import composing, data
from benchmarks.bench import Bench, judge, say
from benchmarks.keystrokes import delay_network, watch_keys
from devtools.browser import chromium, context_of

DELAY_MS, LOOK_MS = 50, 700
TILES_ACROSS, TILE = 8, 448


def run(bench: Bench) -> None:
    project, folder = bench.project(), composing.cohort(bench.real_data)
    reviewer, command, rng = bench.member(project), bench.server.json, np.random.default_rng(0)
    names = [row["file"] for row in data.rows_of(folder / "labels.csv")][:40]
    labels = [{"file": name, "diagnosis": "benign", "split": "pool"} for name in names]
    table = data.write_rows(bench.folder / "review.csv", labels)
    where = "--project", f"#{project}"
    command(
        "slides", "add", *(folder / name for name in names), "--labels", table, "--in-place", *where
    )
    box = {"width": str(TILE), "height": str(TILE)}
    tables = [
        data.write_rows(
            (bench.folder / "tiles" / name).with_suffix(".csv"),
            [
                box
                | {"minx": str(TILE * x), "miny": str(TILE * y), "prob_IDC": f"{rng.random():.4f}"}
                for x, y in np.ndindex(TILES_ACROSS, TILES_ACROSS)
            ],
        )
        for name in names
    ]
    command("predictions", "import", *tables, "--name", "random", *where)
    command("evaluate", "random", "--split", "pool", *where)
    evaluation = reviewer.get(f"projects/{project}/evaluations/")[0]["id"]

    with chromium() as browser:
        page = context_of(browser, bench.server.url, reviewer).new_page()
        page.goto(f"/review/{evaluation}?queue=false-positive")
        delay_network(page, DELAY_MS)
        page.get_by_role("button", name="Model wrong").wait_for()
        watch_keys(
            page,
            shown="document.querySelector('.review-picture')?.src",
            is_whole="[...document.querySelectorAll('main img')].every((img) => img.naturalWidth)",
        )
        for _ in names[1:]:
            page.wait_for_timeout(LOOK_MS)
            page.keyboard.press("m")
        page.wait_for_timeout(LOOK_MS)
        delays = page.evaluate("delays")
    say(f"median of {len(delays)} verdicts", float(np.median(delays)), "ms")
    judge("95th percentile", float(np.percentile(delays, 95)), "ms", most=100)
