"""The p95 of list, matrix and history requests over HTTP, with a million stored results.

Two results are real. With the daemon stopped, their rows are multiplied in SQLite into 10,000
labelled jobs of 100 cases, over 64 devices, which makes 6,400 series.
"""

import http.client
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from harness import TIMEOUT_S, Bench, Metric
from million_results import format_job_id, replicate_results

GOAL_MS = 50
REQUESTS = {
    "devices": "devices?at_once",
    "jobs": "jobs",
    "jobs, a rare label": "jobs?labels=release=yes",
    "jobs, common and rare labels": "jobs?labels=branch=main&labels=release=yes",
    "jobs, a deep page": "jobs?page=1500",
    "a job of 100 results": f"jobs/{format_job_id(5000)}",
    "results": "results",
    "results, a deep page": "results?page=1500.50",
    "results, a job": f"results?job={format_job_id(5000)}",
    "results, a job, all devices": f"results?job={format_job_id(5000)}&on=all",
    "results, valid": "results?valid=true",
    "results, a rare label": "results?labels=release=yes",
    "results, invalid": "results?valid=false",
    "results, a case": "results?case_name=net7",
    "results, a case, a deep page": "results?case_name=net7&page=50000.0",
    "results, a case, a rare label": "results?case_name=net7&labels=release=yes",
    "results, a case, invalid": "results?case_name=net7&valid=false",
    "results, a device": "results?on=phone7",
    "results, a device, invalid": "results?on=phone8&valid=false",
    "results, all devices": "results?on=all",
    "results, all, a rare label": "results?on=all&labels=release=yes",
    "results, all, a common label": "results?on=all&labels=branch=try",
    "results, all, invalid": "results?on=all&valid=false",
    "matrix": "matrix",
    "matrix, by model, a budget": "matrix?by=model&budget_ms=33",
    "matrix, by SoC, last page": "matrix?by=soc&offset=60",
    "matrix, a case": "matrix?case_name=net7",
    "matrix, a device": "matrix?on=phone7",
    "history": "history",
    "history, a case": "history?case_name=net10",
    "history, a case on a device": "history?case_name=net10&on=phone7",
    "history, a common label": "history?labels=branch=main",
    "history, a rare label": "history?on=phone7&labels=release=yes",
    "history, a deep page": "history?offset=6000",
}


def populate_store(bench: Bench) -> None:
    model = bench.make_model("net.tflite", "--layers", "2")
    count_options = ["--runs", "50", "--launches", "2"]
    bench.run_paddock("run", model, *count_options)
    failing_command: list[str | Path] = [
        bench.cli,
        "run",
        model,
        *count_options,
        "--expect-top",
        "0,1,2",
    ]
    subprocess.run(failing_command, capture_output=True, timeout=TIMEOUT_S)
    bench.stop_daemon()
    replicate_results(Path(os.environ["PADDOCK_HOME"], "paddock.db"))
    os.sync()  # Excludes disk writeback from the measurement.


def measure(bench: Bench) -> Iterator[Metric]:
    populate_store(bench)
    dashboard = bench.run_paddock("dashboard")
    bench.run_paddock("devices")
    server = http.client.HTTPConnection(urlsplit(dashboard["url"]).netloc, timeout=TIMEOUT_S)
    headers = {"Authorization": f"Bearer {dashboard['token']}"}

    def measure_request(path: str) -> tuple[float, bytes]:
        start_ns = time.perf_counter_ns()
        server.request("GET", f"/api/v1/{path}", headers=headers)
        body = server.getresponse().read()
        return (time.perf_counter_ns() - start_ns) / 1e6, body

    for name, path in REQUESTS.items():
        reply = json.loads(measure_request(path)[1])
        if not any(isinstance(part, list) and part for part in reply.values()):
            sys.exit(f"bench: {path} returned no entries: {reply}")
        times_ms = [measure_request(path)[0] for _ in range(max(bench.rounds or 40, 2))]
        p95_ms = statistics.quantiles(times_ms, n=20, method="inclusive")[-1]
        yield Metric(f"p95 {name}", "ms", p95_ms, max_value=GOAL_MS)
