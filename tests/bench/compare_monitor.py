"""Monitoring overhead: the agent's CPU while it samples eight cores, and the shift of p50."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Metric, measure_wall_ms, run_command

CORES = 8
SAMPLE_HZ = 100
WINDOW_S = 5


def read_agent_cpu_s() -> float:
    """Sums schedstat over the agent's threads, which is more precise than clock ticks."""
    counts = run_command("adb", "shell", "cat /proc/$(pidof -s paddock-agent)/task/*/schedstat")
    return sum(int(line.split()[0]) for line in counts.splitlines()) / 1e9


def measure_sampling_percent(bench: Bench, model: Path) -> float:
    job = bench.run_paddock("run", model, "--sustain", f"{WINDOW_S + 2}s", "--detach")["job"]
    time.sleep(1)
    before_s, start_s = read_agent_cpu_s(), time.monotonic()
    time.sleep(WINDOW_S)
    percent = 100 * (read_agent_cpu_s() - before_s) / (time.monotonic() - start_s)

    sensors = bench.run_paddock("watch", job, "--raw")["results"][0]["raw"]["sensors"]
    clocks = [sensor for sensor in sensors if sensor["name"].endswith(".clock")]
    rate_hz = min(len(clock["values"]) / clock["at_ms"][-1] * 1000 for clock in clocks)
    if len(clocks) != CORES or rate_hz < 0.95 * SAMPLE_HZ:
        sys.exit(f"bench: {len(clocks)} clocks were sampled at {rate_hz:.0f} Hz")
    return percent


def measure_p50_ms(bench: Bench, model: Path, sample_hz: int) -> float:
    options = ("--runs", "100", "--warmup", "10", "--sample-rate", str(sample_hz))
    return float(bench.run_paddock("run", model, *options)["results"][0]["latency_ms"]["p50"])


def add_cores(bench: Bench) -> None:
    """Gives the phone eight cores, each with its own clock. Only the first two can run anything."""
    for cpu in range(2, CORES):
        directory = bench.phone / f"sys/devices/system/cpu/cpu{cpu}"
        run_command("cp", "-a", directory.with_name("cpu0"), directory)
        (directory / "cpufreq/related_cpus").write_text(f"{cpu}\n")
    for name in ("online", "possible", "present"):
        (bench.phone / "sys/devices/system/cpu" / name).write_text(f"0-{CORES - 1}\n")


def measure(bench: Bench) -> Iterator[Metric]:
    model = bench.build / "models/convnet.tflite"
    add_cores(bench)
    percent = sorted(measure_sampling_percent(bench, model) for _ in range(3))[1]
    yield Metric("agent sampling 8 cores at 100 Hz", "%", percent, max_value=1)

    # At 1 Hz, nothing is sampled while these 100 ms are measured.
    on, off = bench.measure_interleaved(
        partial(measure_p50_ms, bench, model, SAMPLE_HZ),
        partial(measure_p50_ms, bench, model, 1),
        rounds=100,
    )
    yield Metric("p50, against no sampling", "ms", on, peer=off, min_value=0.99, max_value=1.01)

    slow = bench.make_model("five.tflite", "--resolution", "88")
    total_ms = sorted(measure_wall_ms(bench.cli, "run", slow) for _ in range(9))[4]
    yield Metric("a default run of a 5 ms model", "s", total_ms / 1000, max_value=2)
