"""Verdicts on ONNX's backend node tests, against ONNX Runtime's Python API.

$CONFORMANCE_FILTER is a regular expression that selects tests by name.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import TIMEOUT_S, Bench, Metric, run_command

TESTS_PER_JOB = 128
REJECTED_EXIT_STATUS = 2
SUITE_HEADER = "cpus = '0'\nlaunches = 1\nwarmup = 0\nruns = 1\n"


def format_case(directory: Path, test: dict[str, Any]) -> str:
    data_set = directory / "test_data_set_0"
    keys = {
        "name": directory.name,
        "model": str(directory / "model.onnx"),
        "input": [str(data_set)] if (data_set / "input_0.pb").exists() else [],
        "reference": str(data_set),
        "rtol": test["rtol"],
        "atol": test["atol"],
    }
    return "[[case]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def classify_result(result: dict[str, Any]) -> tuple[str, str]:
    """Returns the outcome, in the terms of onnx_node_tests.py, and its details."""
    findings = {finding["code"]: finding["detail"] for finding in result["findings"]}
    if result["valid"]:
        # A result that compared nothing is no evidence of a correct output.
        return ("pass", "") if result["agreements"] else ("unchecked", "")
    if "WRONG_OUTPUT" in findings:
        return "wrong output", findings["WRONG_OUTPUT"]
    return "error", result["error"] or str(findings)


def run_cases(bench: Bench, cases: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Runs the cases as one job. One bad case rejects a job, so a rejected job is bisected."""
    suite = bench.temp_directory / "conformance.toml"
    suite.write_text(SUITE_HEADER + "".join(cases.values()))
    process = subprocess.run(
        [bench.cli, "run", "--json", suite], capture_output=True, text=True, timeout=TIMEOUT_S
    )
    if process.returncode != REJECTED_EXIT_STATUS:
        results = json.loads(process.stdout or "{}").get("results", [])
        if len(results) != len(cases):
            sys.exit(
                f"bench: paddock exited with status {process.returncode} and {len(results)} "
                f"results for {len(cases)} cases\n{process.stderr}"
            )
        return {result["case"]["name"]: classify_result(result) for result in results}
    items = list(cases.items())
    if len(items) == 1:
        return {items[0][0]: ("error", (process.stderr or process.stdout).strip())}
    middle = len(items) // 2
    return run_cases(bench, dict(items[:middle])) | run_cases(bench, dict(items[middle:]))


def measure(bench: Bench) -> Iterator[Metric]:
    directory = bench.temp_directory / "onnx-node-tests"
    run_command(sys.executable, "-B", Path(__file__).with_name("onnx_node_tests.py"), directory)
    tests = json.loads((directory / "tests.json").read_text())
    pattern = os.environ.get("CONFORMANCE_FILTER", "")
    cases = [
        (name, format_case(directory / name, test))
        for name, test in tests.items()
        if re.search(pattern, name)
    ]
    counts: Counter[tuple[str, str]] = Counter()
    for start in range(0, len(cases), TESTS_PER_JOB):
        outcomes = run_cases(bench, dict(cases[start : start + TESTS_PER_JOB]))
        for name, (outcome, detail) in outcomes.items():
            peer_outcome = tests[name]["outcome"]
            counts[peer_outcome, outcome] += 1
            if outcome != peer_outcome:
                print(
                    f"  {name}: Python API: {peer_outcome}; Paddock: {outcome} {detail}", flush=True
                )
    for (peer_outcome, outcome), count in sorted(counts.items()):
        print(f"  {count:5} tests: Python API: {peer_outcome}; Paddock: {outcome}")
    peer_pass_count = sum(count for key, count in counts.items() if key[0] == "pass")
    if peer_pass_count == 0:
        sys.exit(f"bench: the Python API passes no test that matches {pattern!r}")
    valid_percent = 100 * counts["pass", "pass"] / peer_pass_count
    yield Metric("valid, of the Python API's passes", "%", valid_percent, min_value=99.5)
    wrong_valid_count = counts["wrong output", "pass"] + counts["wrong output", "unchecked"]
    yield Metric("valid, with a wrong output", "tests", wrong_valid_count, max_value=0)
