"""How long the dashboard takes, from navigation, to draw a timeline of a million iterations."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Metric, run_command

ITERATIONS = 1_000_000


def measure(bench: Bench) -> Iterator[Metric]:
    model = bench.build / "models/tiny-plain.tflite"
    job = bench.run_paddock("run", model, f"--runs={ITERATIONS}", "--launches=1")["job"]
    link = bench.run_paddock("dashboard")["url"]
    # Debian's Python has Selenium.
    browser = ("/usr/bin/python3", "-B", str(Path(__file__).parent.parent / "http/browser.py"))
    loads = json.loads(
        run_command(*browser, link, f"#/jobs/{job}/results/1", str(bench.rounds or 5))
    )
    for _, caption in loads:
        if not caption.startswith(f"{ITERATIONS:,} measured"):
            sys.exit(f"bench: the page drew an unexpected timeline: {caption}")
    drawn_s = statistics.median(drawn_ms for drawn_ms, _ in loads) / 1000
    yield Metric("timeline of a million iterations", "s", drawn_s, max_value=1)
