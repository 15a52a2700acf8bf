"""`paddock compare`: false alarms, 3% more work, one iteration in ten doubled, and stored jobs."""

import contextlib
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import TIMEOUT_S, Bench, Metric

TRIALS = 100
TRIALS_PER_PEER_RUN = 10
# Bursts of copying through the caches, on the measured core, for about a third of the time.
BACKGROUND_LOAD_SCRIPT = """
import random, time
data = bytearray(16 << 20)
while True:
    time.sleep(random.expovariate(1 / 0.6))
    end = time.monotonic() + random.expovariate(1 / 0.3)
    while time.monotonic() < end:
        bytes(data)
"""


@dataclass(frozen=True)
class Models:
    base: Path
    equivalent: Path
    slow: Path
    tiny: Path
    steady_pattern: Path
    tenth_doubled_pattern: Path


@contextlib.contextmanager
def run_background_load(cpu: int) -> Iterator[None]:
    process = subprocess.Popen([sys.executable, "-c", BACKGROUND_LOAD_SCRIPT])
    os.sched_setaffinity(process.pid, {cpu})
    try:
        yield
    finally:
        process.kill()
        process.wait()


def run_comparison(bench: Bench, *arguments: str | Path) -> tuple[Any, float]:
    start = time.perf_counter()
    command: list[str | Path] = [bench.cli, "compare", "--json", *arguments]
    process = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    if process.returncode not in (0, 3):
        sys.exit(f"bench: compare exited with status {process.returncode}\n{process.stderr}")
    return json.loads(process.stdout)["comparisons"][0], time.perf_counter() - start


def measure_sequential_ratio(bench: Bench, base: Path, new: Path, seconds: float) -> float:
    job = bench.run_paddock("run", "--cpus=1", f"--sustain={seconds / 2:.3f}s", base, new)
    before, after = (result["latency_ms"]["p50"] for result in job["results"])
    return float(after / before)


def compute_rms_percent(ratios: list[float], true_ratio: float) -> float:
    return 100 * math.sqrt(statistics.fmean(math.log(ratio / true_ratio) ** 2 for ratio in ratios))


def compute_percent(comparisons: list[Any], *outcomes: str) -> float:
    return 100 * statistics.fmean(entry["outcome"] in outcomes for entry in comparisons)


def measure_alternated(bench: Bench, setting: str, models: Models) -> Iterator[Metric]:
    pack = f"--pack={bench.build / 'tests/pattern-pack'}"
    scenarios: dict[str, list[str | Path]] = {
        "equivalent": [models.base, models.equivalent],
        "slow": [models.base, models.slow],
        "tenth": [models.steady_pattern, models.tenth_doubled_pattern, pack],
    }
    comparisons: dict[str, list[Any]] = {name: [] for name in scenarios}
    seconds: dict[str, list[float]] = {name: [] for name in scenarios}
    peer_ratios = []
    for trial in range(bench.rounds or TRIALS):
        for name, arguments in scenarios.items():
            comparison, elapsed_s = run_comparison(bench, "--cpus=1", *arguments)
            comparisons[name].append(comparison)
            seconds[name].append(elapsed_s)
        if trial % TRIALS_PER_PEER_RUN == 0:
            peer_ratios.append(
                measure_sequential_ratio(
                    bench, models.base, models.equivalent, seconds["equivalent"][-1]
                )
            )
    false_positives = compute_percent(comparisons["equivalent"], "SLOWER", "FASTER")
    yield Metric(f"{setting}: false alarms", "%", false_positives, max_value=5)
    for name, title in (("slow", "3% found"), ("tenth", "1 in 10 doubled found")):
        found = compute_percent(comparisons[name], "SLOWER")
        yield Metric(f"{setting}: {title}", "%", found, min_value=90)
    median_s = statistics.median(seconds["equivalent"] + seconds["slow"])
    yield Metric(f"{setting}: time to an answer", "s", median_s, max_value=3)
    # The error is measured on two models of equal cost, whose true ratio is 1.
    error = compute_rms_percent([entry["ratio"] for entry in comparisons["equivalent"]], 1)
    peer = compute_rms_percent(peer_ratios, 1)
    yield Metric(f"{setting}: error, against A then B", "%", error, peer=peer, max_value=0.2)


def measure_stored(bench: Bench, setting: str, model: Path) -> Iterator[Metric]:
    """Compares consecutive jobs of one model. The case name selects the series."""

    def run_job(name: str) -> str:
        suite = bench.temp_directory / "stored.toml"
        suite.write_text(f"[[case]]\nname = '{setting} {name}'\nmodel = '{model}'\n")
        return str(bench.run_paddock("run", "--cpus=1", "--launches=3", suite)["job"])

    count = bench.rounds or TRIALS
    # The first 8 jobs of a series are its history; a series of 6 jobs has none.
    series = {
        "history": [[run_job("long") for _ in range(count + 8)][7:]],
        "no history": [
            [run_job(f"short {index}") for _ in range(6)] for index in range(math.ceil(count / 5))
        ],
    }
    for title, job_lists in series.items():
        pairs = (pair for jobs in job_lists for pair in itertools.pairwise(jobs))
        comparisons = [run_comparison(bench, *pair)[0] for pair in pairs]
        false_positives = compute_percent(comparisons, "SLOWER", "FASTER")
        yield Metric(f"{setting}: stored alarms, {title}", "%", false_positives, max_value=5)


def measure(bench: Bench) -> Iterator[Metric]:
    models = Models(
        base=bench.make_model("base.tflite", "--layers=33"),
        equivalent=bench.make_model("equivalent.tflite", "--layers=33", "--seed=2"),
        slow=bench.make_model("slow.tflite", "--layers=34"),
        tiny=bench.make_model("tiny.tflite", "--layers=1", "--channels=4", "--resolution=8"),
        steady_pattern=bench.temp_directory / "steady.txt",
        tenth_doubled_pattern=bench.temp_directory / "tenth-doubled.txt",
    )
    models.steady_pattern.write_text("2000")
    models.tenth_doubled_pattern.write_text("2000 " * 9 + "4000")
    yield from measure_alternated(bench, "quiet", models)
    with run_background_load(1):
        yield from measure_alternated(bench, "noisy", models)
        yield from measure_stored(bench, "noisy", models.tiny)
