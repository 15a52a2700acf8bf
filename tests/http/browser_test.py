"""The dashboard in Chromium, against a real daemon and two virtual phones."""

# Only Debian's Python has Selenium.
# mypy: disable-error-code="import-not-found"

import json
import os
import random
import re
import shutil
import threading
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from browser import open_browser
from farm import BUILD, TIMEOUT_S, FarmTest
from selenium.webdriver import ActionChains

MARKUP = "<img src=x onerror=alert(1)>"
MODEL = BUILD / "models/tiny-plain.tflite"
PHONE = os.environ["SERIALS"].split()[0]
SHORT_RUN_OPTIONS = ("--on", PHONE, "--runs=50", "--launches=2", "--retries=0")


class BrowserTest(FarmTest):
    browser: Any

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = cls.enterClassContext(open_browser())

    def setUp(self) -> None:
        super().setUp()
        self.addCleanup(self.browser.get, "about:blank")
        self.expected_statuses: list[int] = []
        for log in ("browser", "performance"):
            self.browser.get_log(log)
        self.browser.get(self.link)
        self.wait_for_text("Virtual Phone 1")

    def tearDown(self) -> None:
        errors = [entry["message"] for entry in self.browser.get_log("browser")]
        for status in self.expected_statuses:
            errors = [error for error in errors if f"with a status of {status}" not in error]
        self.assertEqual(errors, [])
        log = self.browser.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        urls = [event["params"]["request"]["url"] for event in sent]
        self.assertIn(f"{self.origin}/chart.min.js", urls)
        self.assertEqual([url for url in urls if not url.startswith(f"{self.origin}/")], [])

    def run_script(self, code: str, *arguments: str) -> Any:
        return self.browser.execute_script(code, *arguments)

    def get_text(self, selector: str = "main") -> str:
        return str(
            self.run_script("return document.querySelector(arguments[0])?.innerText", selector)
        )

    def wait_until(
        self, condition: Callable[[], object], description: str, timeout_s: int = TIMEOUT_S
    ) -> None:
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline:
                self.fail(
                    f"timeout ({timeout_s} s) waiting for {description} in:\n{self.get_text()}"
                )
            time.sleep(0.05)

    def wait_for_text(self, expected: str, selector: str = "main") -> None:
        self.wait_until(lambda: expected in self.get_text(selector), expected)
        self.assertEqual(self.run_script("return document.querySelectorAll('main img').length"), 0)
        self.assertNotRegex(self.get_text(), r"undefined|NaN|\[object")

    def open_view(self, view: str, *expected: str) -> None:
        self.browser.get(f"{self.origin}/#{view}")
        for text in expected:
            self.wait_for_text(text)

    def find_element(self, selector: str) -> Any:
        return self.browser.find_element("css selector", selector)

    def click(self, selector: str) -> None:
        # Find and click atomically, since a live view may replace the element.
        self.run_script("document.querySelector(arguments[0]).click()", selector)

    def get_chart_data(self, description: str) -> Any:
        """Returns the first dataset of a chart."""
        code = "return Chart.getChart(document.querySelector(arguments[0])).data.datasets[0].data"
        return self.run_script(code, f"canvas[aria-label^='{description}']")

    def occupy_phone(self) -> str:
        job = self.run_paddock("exec", "--on", PHONE, "--detach", "--", "sleep", "600")["job"]
        self.wait_for_text("sleep", ".device")
        return str(job)

    def test_follows_a_live_job_to_its_timeline(self) -> None:
        # This job blocks the next one until the page has subscribed to its updates.
        earlier = self.occupy_phone()
        counts = ("--runs=5000", "--launches=1", "--retries=0")
        self.run_paddock(
            "run", MODEL, "--on", PHONE, *counts, "--profile", "--name=live", "--detach"
        )
        self.open_view("/jobs", "live")
        self.click("td a")
        self.wait_for_text("Results: 0 of 1")
        self.run_paddock("cancel", earlier)
        self.wait_for_text("Done", ".job-state")
        self.click(".results td a")
        self.wait_for_text("5,000 measured iterations")
        self.wait_for_text("Operators by type")
        self.assertEqual(len(self.get_chart_data("Latency")), 1000)
        self.assertEqual(sum(self.get_chart_data("Distribution")), 5000)
        self.assertEqual(
            {round(point["y"], 3) for point in self.get_chart_data("Temperatures")}, {31.5}
        )
        self.assertTrue(self.get_chart_data("Clocks"))

        drag: Any = ActionChains(self.browser, duration=0)
        drag.click_and_hold(self.find_element(".timeline")).move_by_offset(
            100, 0
        ).release().perform()
        self.wait_for_text("Reset zoom")
        zoomed = self.get_text(".caption")
        self.assertLess(sum(self.get_chart_data("Distribution")), 5000)
        self.browser.refresh()
        self.wait_for_text(zoomed)
        self.click(".card button")
        self.wait_for_text("5,000 measured iterations")

    def simulate_hwmon(self, load_flag: Path) -> None:
        """Adds two channels that update at 20 Hz, and are higher while `load_flag` exists."""
        chip = Path(os.environ["FARM"], "p0/sys/class/hwmon/hwmon9")
        chip.mkdir(parents=True)
        (chip / "name").write_text("ina\n")
        stop = threading.Event()

        def publish_power() -> None:
            noise = random.Random(1)
            while not stop.wait(0.05):
                microwatts = (2_500_000 if load_flag.exists() else 500_000) + noise.randrange(1000)
                for number in (1, 2):
                    (chip / "next").write_text(f"{microwatts // number}\n")
                    (chip / "next").rename(chip / f"power{number}_input")

        thread = threading.Thread(target=publish_power)
        thread.start()
        self.addCleanup(shutil.rmtree, chip)
        self.addCleanup(thread.join)
        self.addCleanup(stop.set)

    def test_shows_energy_in_result_history_and_matrix(self) -> None:
        self.simulate_hwmon(Path(os.environ["FARM"], "p0/data/local/tmp/loaded"))
        script = "F=/data/local/tmp/loaded; :>$F; sleep 1; rm $F"
        job = self.run_paddock(
            "exec", "--on", PHONE, "--energy", "--detach", "--", "sh", "-c", script
        )["job"]
        self.open_view(f"/jobs/{job}")
        self.wait_until(lambda: "Results: 1 of 1" in self.get_text(), "the result", 3 * TIMEOUT_S)
        self.wait_until(lambda: " J" in self.get_text(".results"), "the energy")
        self.open_view(f"/jobs/{job}/results/1", "from hwmon:ina/power1", "ina/power2")
        watts = [point["y"] for point in self.get_chart_data("Power")]
        self.assertEqual((round(min(watts), 1), round(max(watts), 1)), (0.5, 2.5))
        self.open_view("/history?energy=true", "Valid results over time", "energy (hwmon:")
        self.open_view("/matrix?energy=true", "latest valid result", "energy (hwmon:")
        self.assertIn(b'source="hwmon:ina/power1"', self.request("GET", "/metrics")[1])

    def test_marks_a_finding_at_its_timestamp(self) -> None:
        phone = Path(os.environ["FARM"], "p0")
        cap = phone / "sys/devices/system/cpu/cpu1/cpufreq/scaling_max_freq"
        flag = phone / "data/local/tmp/running"
        script = "sleep 0.3; F=/data/local/tmp/running; :>$F; while [ -e $F ]; do sleep 0.5; done"
        job = self.run_paddock(
            "exec", "--on", PHONE, "--detach", "--", "sh", "-c", f"{script}; sleep 1"
        )
        self.wait_until(flag.exists, "the command start")
        self.addCleanup(cap.write_text, cap.read_text())
        cap.write_text("1000000\n")
        flag.unlink()
        findings = self.run_paddock("watch", job["job"])["results"][0]["findings"]
        (at_ms,) = (finding["at_ms"] for finding in findings if finding["code"] == "THROTTLED")
        self.open_view(f"/jobs/{job['job']}/results/1", "Throttled at", "1 measured iteration.")
        chart = "Chart.getChart(document.querySelector('canvas'))"
        marks = self.run_script(f"return {chart}.config.options.plugins.marks.list")
        self.assertIn({"x": at_ms, "text": "Throttled", "tone": "bad"}, marks)

    def test_cancels_a_running_job(self) -> None:
        job = self.occupy_phone()
        self.open_view(f"/jobs/{job}", "Virtual Phone 0", "Running")
        self.click("button.bad")
        self.wait_for_text("What failed")
        self.assertEqual(self.run_paddock("show", job)["state"], "CANCELLED")

    def test_every_view_escapes_names(self) -> None:
        model = self.directory / f"{MARKUP}.tflite"
        model.write_bytes(MODEL.read_bytes())
        named = ("--name", MARKUP, "--label", f"note={MARKUP}")
        old, new = (
            self.run_paddock("run", model, *SHORT_RUN_OPTIONS, *named)["job"] for _ in range(2)
        )
        compared = self.run_paddock("compare", MODEL, model, "--on", PHONE, "--launches=3")
        failing = ("sh", "-c", f"echo '{MARKUP}' >&2; exit 3")
        failed = self.run_paddock("exec", "--on", PHONE, "--", *failing)["job"]
        self.run_paddock("probe", "--on", PHONE, "--cpus=0")

        self.run_paddock("lease", "--on", PHONE)
        self.wait_for_text("until", ".device")
        self.open_view("/jobs", "Newest first", f"note={MARKUP}")
        self.open_view(f"/jobs/{new}", "Median latency", MARKUP)
        self.open_view(f"/jobs/{new}/results/1", "100 measured iterations", MARKUP)
        self.open_view(f"/jobs/{failed}", "What failed")
        self.open_view(f"/jobs/{failed}/results/1", "Standard error", MARKUP)
        self.open_view("/matrix?by=model&budget_ms=0.000001", "Over the budget", MARKUP)
        self.open_view("/history", "Valid results over time", MARKUP)
        self.assertTrue(self.get_chart_data("History of <img"))
        self.open_view("/probes", "cpu0", "fp32", "GB/s")
        self.open_view(f"/comparisons?job={new}&base={old}", "New against base", MARKUP)
        self.open_view(f"/jobs/{compared['job']}", "Results: 1 of 1", MARKUP)
        shown = re.findall(r"([\d.]+)%", self.get_text("td.number"))[0]
        ratio = compared["comparisons"][0]["ratio"]
        self.assertAlmostEqual(float(shown), 100 * abs(ratio - 1), delta=0.06)

    def test_shows_the_verdict_and_the_case_without_a_baseline(self) -> None:
        case = "[[case]]\nname = '{}'\ncommand = ['true']\n"
        (self.directory / "base.toml").write_text(case.format("kept"))
        (self.directory / "new.toml").write_text(case.format("kept") + case.format("added"))
        options = ("--on", PHONE, "--launches=2", "--fail-on=not-compared")
        job = self.run_paddock("compare", "base.toml", "new.toml", *options)
        self.open_view(f"/jobs/{job['job']}")
        self.wait_for_text("Verdict: Regression", ".verdict")
        self.wait_for_text("--fail-on not-compared", ".verdict")
        self.wait_for_text(f"on {PHONE}: it has no baseline", ".not-compared")
        for view in ("/comparisons", "/jobs"):
            self.open_view(view, "Regression", job["summary"]["outcome"].title(), "1 not compared")

        base, new = (
            self.run_paddock("run", suite, "--on", PHONE)["job"]
            for suite in ("base.toml", "new.toml")
        )
        self.open_view(f"/jobs/{new}", "Verdict: Pass")
        self.open_view(f"/comparisons?job=last&base={base}", f"Job {new}", "it has no baseline")
        self.wait_for_text(f"job {base}", "tbody")

    def test_shows_the_statistic_of_history_for_a_sustained_run(self) -> None:
        job = self.run_paddock("run", MODEL, "--on", PHONE, "--sustain=300ms")["job"]
        self.open_view("/history", "sustained p50")
        expected = self.get_text(".number a")
        self.open_view(f"/jobs/{job}")
        self.wait_for_text("sustained p50", ".results")
        self.assertEqual(self.get_text(".results td a"), expected)
        self.open_view(f"/jobs/{job}/results/1", "Sustained median")
        self.assertEqual(self.get_text(".tiles strong"), expected)

    def test_shows_no_finished_transfer_or_cancelled_case_as_progress(self) -> None:
        (self.directory / "data").write_bytes(os.urandom(1000))
        options = ("--on", PHONE, "--push=data", "--rounds=5", "--detach")
        started = Path(os.environ["FARM"], "p0/data/local/tmp/started")
        script = ":>/data/local/tmp/started; sleep 600"
        job = self.run_paddock("exec", *options, "--", "sh", "-c", script)["job"]
        self.open_view(f"/jobs/{job}", "Results: 0 of 5")
        self.wait_until(started.exists, "the command start")
        self.browser.refresh()
        self.wait_for_text("Running", "tbody")
        self.assertNotIn("%", self.get_text("tbody"))
        self.run_paddock("cancel", job)
        self.wait_for_text("0 valid before cancellation")
        self.assertEqual(self.run_script("return document.querySelectorAll('.meter').length"), 0)

    def replace_in_replies(self, pattern: str, replacement: str) -> None:
        """Edits later API replies, for states that a virtual phone cannot produce on demand."""
        code = """
            const [pattern, replacement] = arguments, original = window.fetch;
            window.fetch = async (...request) => {
              const body = await (await original(...request)).text();
              return new Response(body.replace(new RegExp(pattern, "g"), replacement));
            };
        """
        self.run_script(code, pattern, replacement)

    def test_marks_a_disturbed_group_of_cores(self) -> None:
        self.run_paddock("probe", "--on", PHONE)
        self.replace_in_replies('"disturbed":false', '"disturbed":true')
        self.open_view("/probes", "Cores at once")
        self.wait_for_text("Disturbed", ".stack > section.card td")

    def test_shows_the_mean_ratio_and_ties(self) -> None:
        job = self.run_paddock(
            "compare", "--commands", "true", "true", "--on", PHONE, "--launches=2"
        )
        mean = '"mean_ratio":2,"mean_ratio_low":1.9,"mean_ratio_high":2.1,"changed":["MEAN"]'
        self.replace_in_replies(r'"changed":\[[^\]]*\]', mean)
        self.open_view(f"/jobs/{job['job']}", "Mean time", "+100.0%", "+90.0% to +110.0%")

        self.run_paddock("run", MODEL, *SHORT_RUN_OPTIONS, "--threads=1,2", "--label=branch=main")
        self.replace_in_replies(r'"ties":\[[^\]]*\]', '"ties":["3 threads"]')
        self.open_view("/matrix?labels=branch%3Dmain", "tied with 3 threads")
        requests = "return performance.getEntriesByType('resource').map((entry) => entry.name)"
        self.assertRegex(" ".join(self.run_script(requests)), r"/matrix\?labels=branch%3Dmain")

    def test_renders_empty_and_error_states(self) -> None:
        self.expected_statuses = [404]
        self.open_view("/jobs", "No jobs yet")
        self.open_view("/matrix", "No valid results")
        self.open_view("/comparisons", "No comparisons")
        self.open_view("/history", "No history")
        self.open_view("/probes", "No probes")
        self.open_view("/farm?on=model%3Dnone", "No device matches")
        self.open_view("/nowhere", "no such page")
        self.open_view("/jobs/0123456789", "cannot be shown", "0123456789")

    def test_signs_in_and_persists_the_theme(self) -> None:
        self.expected_statuses = [401]
        self.assertEqual(self.browser.current_url, f"{self.origin}/#/farm")
        self.click("#sign-out")
        self.find_element("[name=token]").send_keys("wrong\n")
        self.wait_for_text("token", ".sign-in .notice")
        self.find_element("[name=token]").send_keys(f"{self.token}\n")
        self.wait_for_text("Virtual Phone 1")

        backgrounds = []
        for theme in ("light", "dark"):
            self.click("#theme")
            self.browser.refresh()
            self.wait_for_text(theme, "#theme")
            backgrounds.append(self.find_element("body").value_of_css_property("background-color"))
        self.assertNotEqual(*backgrounds)


if __name__ == "__main__":
    unittest.main()
