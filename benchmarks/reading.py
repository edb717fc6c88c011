"""from a vote's key to the next crop on screen, on JPEG 2000 with 150 ms of network delay"""

import random

import numpy as np

from benchmarks.bench import Bench, judge, say
from benchmarks.keystrokes import delay_network, watch_keys
from devtools.browser import chromium, context_of

ITEMS = 120
DELAY_MS = 150
# Most votes come at a brisk pace; after some the reader lingers, which loads the context.
LOOKS_MS = (350, 350, 350, 1200)


def run(bench: Bench) -> None:
    project = bench.project()
    readers = [bench.member(project, "reader") for _ in range(2)]
    slides = [bench.add(project, bench.slide_file(grid, "jp2k")) for grid in (6, 10)]
    rng = random.Random(0)
    detections = [
        {"slide": rng.choice(slides), "x": rng.randrange(10_000), "y": rng.randrange(7500)}
        for _ in range(ITEMS + 1)
    ]
    design = {"source": "detections", "detections": detections, "readers": [r.id for r in readers]}
    study = bench.admin.post(f"projects/{project}/studies/", {"name": "S", "design": design})
    bench.admin.post(f"studies/{study['id']}/start/")
    reading = readers[0].get(f"projects/{project}/studies/")[0]["own"]["reading"]

    with chromium() as browser:
        page = context_of(browser, bench.server.url, readers[0]).new_page()
        page.goto(f"/read/{reading}")
        delay_network(page, DELAY_MS)
        page.wait_for_selector("[aria-label=Crop][aria-busy=false]")
        watch_keys(
            page,
            shown="document.querySelector('h2')?.textContent",
            is_whole="document.querySelector('[aria-label=Crop][aria-busy=false]')",
        )
        for number in range(ITEMS):
            page.wait_for_timeout(LOOKS_MS[number % len(LOOKS_MS)])
            page.keyboard.press("3")
            page.get_by_role("heading", name=f"Item {number + 2} of").wait_for()
        page.wait_for_timeout(500)
        delays = page.evaluate("delays")
    say(f"median of {len(delays)} votes", float(np.median(delays)), "ms")
    judge("95th percentile", float(np.percentile(delays, 95)), "ms", most=50)
