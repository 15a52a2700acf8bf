"""Headless Chromium. Run as a program, it measures the time to draw a timeline."""

# Only Debian's Python has Selenium.
# mypy: disable-error-code="import-not-found"

import json
import sys

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

TIMEOUT_S = 60
WAIT_FOR_DRAW_SCRIPT = """
const done = arguments[0];
// The frame after next begins once this one has been painted.
const painted = () => requestAnimationFrame(() => requestAnimationFrame(() => done(
  [performance.now(), document.querySelector(".caption").textContent])));
new PerformanceObserver(painted).observe({type: "mark", buffered: true});
"""


def open_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    # Chromium's own sandbox cannot start as the rig's root.
    flags = "headless=new no-sandbox disable-gpu disable-dev-shm-usage no-proxy-server"
    for flag in (*flags.split(), "window-size=1280,1000"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING", "performance": "ALL"})
    browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    browser.set_page_load_timeout(TIMEOUT_S)
    browser.set_script_timeout(TIMEOUT_S)
    return browser


def time_timeline(link: str, view: str, rounds: str) -> None:
    """Prints, for each fresh load, the milliseconds since navigation and the chart's caption."""
    with open_browser() as browser:
        browser.get(link)
        loads = []
        for _ in range(int(rounds)):
            browser.get("about:blank")
            browser.execute_cdp_cmd("Network.clearBrowserCache", {})
            browser.get(link.partition("#")[0] + view)
            loads.append(browser.execute_async_script(WAIT_FOR_DRAW_SCRIPT))
    print(json.dumps(loads))


if __name__ == "__main__":
    time_timeline(*sys.argv[1:])
