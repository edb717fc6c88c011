"""a layer of ten million detections beside one of ten thousand, in Chromium without a GPU"""

from collections import defaultdict
from statistics import median

from benchmarks.bench import Bench, judge, say
from benchmarks.predictions import random_layer
from devtools.browser import SHARP_SLIDE, chromium, context_of

FEW, MANY = 10_000, 10_000_000
ROUNDS, PANS = 3, 4

# From the act until the detections for the place where the view ends up have been painted.
UNTIL_PAINTED = """async (act) => {
  const frame = () => new Promise(requestAnimationFrame);
  const state = () => document.querySelector("[data-detections]")?.dataset.detections;
  const started = performance.now();
  if (act.key) dispatchEvent(new KeyboardEvent("keydown", { key: act.key }));
  else {
    const list = document.querySelector("[aria-label='Layer of detections']");
    list.value = act.layer;
    list.dispatchEvent(new Event("change", { bubbles: true }));
  }
  while (state() !== "loading") await frame();
  while (state() === "loading") await frame();
  await frame();
  await new Promise((done) => setTimeout(done));
  return performance.now() - started;
}"""


def run(bench: Bench) -> None:
    project = bench.project()
    member, slide = bench.member(project), bench.add(project, bench.slide_file(16))
    layers = {count: random_layer(slide, count).pk for count in (FEW, MANY)}
    times: dict[tuple[str, int], list[float]] = defaultdict(list)
    with chromium() as browser:
        page = context_of(browser, bench.server.url, member).new_page()
        for count, layer in [*layers.items()] * ROUNDS:
            page.goto(f"/slides/{slide}")
            page.wait_for_selector(SHARP_SLIDE)
            page.get_by_role("tab", name="Mitoses").click()
            page.get_by_label("Layer of detections").wait_for()
            times["opening", count].append(page.evaluate(UNTIL_PAINTED, {"layer": layer}))
            for power, key in (("×2.5", "Shift+2"), ("×20", "Shift+5")):
                page.keyboard.press(key)
                page.wait_for_timeout(1000)
                for pan in ("ArrowRight", "ArrowDown") * (PANS // 2):
                    times[f"a pan at {power}", count].append(
                        page.evaluate(UNTIL_PAINTED, {"key": pan})
                    )
                    page.wait_for_timeout(200)
    for act in dict.fromkeys(act for act, _ in times):
        few, many = (median(times[act, count]) for count in (FEW, MANY))
        say(f"{act}: {FEW:,} points", few, "ms")
        judge(f"  {MANY:,} points, {many:.0f} ms", many / few, "×", most=2)
