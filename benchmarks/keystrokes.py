"""Times, in the page, how long each key takes to show what comes next."""

from playwright.sync_api import Page

WATCH = """([shown, isWhole]) => {
  window.delays = [];
  addEventListener("keydown", async (event) => {
    const before = shown();
    do await new Promise(requestAnimationFrame); while (shown() === before || !isWhole());
    // A task that is posted in a frame's callback runs once that frame has been painted.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => delays.push(performance.now() - event.timeStamp);
    port2.postMessage(0);
  }, true);
}"""


def delay_network(page: Page, milliseconds: int) -> None:
    network = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", {**network, "latency": milliseconds})


def watch_keys(page: Page, *, shown: str, is_whole: str) -> None:
    """Both are expressions of the page's. The milliseconds gather in its `delays`."""
    page.evaluate(f"({WATCH})([() => {shown}, () => {is_whole}])")
