"""One core's peaks against likwid-bench's, the probe's time, and its peak under a busy loop."""

import math
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import TIMEOUT_S, Bench, Metric, measure_wall_ms, run_command

CPU = "1"
PINNED = ("taskset", "--cpu-list", CPU)
# The virtual phone's /sys gives no cache sizes, and this machine's does.
PROBE_OPTIONS = ("--on", "local", "--cpus", CPU, "--cool-timeout", "0")
ROUNDS = 5
PEAK_SET_BYTES = 16_384
# How much likwid-bench reads in a run, so that it measures for a tenth of a second or more.
VOLUME_BYTES = {"fp32": 4e9, "L1": 50e9, "memory": 5e9}
FP32_OPS_PER_CYCLE = {
    "Cortex-A53": 8,
    "Cortex-A55": 8,
    "Cortex-A73": 8,
    "Cortex-A76": 16,
    "Cortex-A78": 16,
    "Cortex-X1": 32,
    "Cortex-X4": 32,
    "Zen 2": 32,
    "Zen 3": 32,
    "Zen 4": 32,
    "Zen 5": 64,
}


def build_likwid_command(
    kernel: str, set_bytes: int, volume_bytes: float | None = None
) -> tuple[str, ...]:
    """If volume_bytes is None, likwid-bench selects the iteration count."""
    command = (*PINNED, "likwid-bench", "-t", kernel, "-w", f"N:{set_bytes}B:1")
    if volume_bytes is None:
        return command
    return (*command, "-i", str(math.ceil(volume_bytes / set_bytes)))


def read_rate(output: str, label: str) -> float:
    """Returns the rate in units of 1e9 per second."""
    rate = re.search(rf"^{label}:\s*([\d.]+)$", output, re.MULTILINE)
    if rate is None or f"Thread 0 running on hwthread {CPU} " not in output:
        sys.exit(f"bench: likwid-bench reported no {label} on CPU {CPU}\n{output}")
    return float(rate[1]) / 1000


def measure_likwid_rate(command: tuple[str, ...], label: str) -> float:
    return read_rate(run_command(*command), label)


def find_fastest_kernel(family: str, label: str, set_bytes: int, volume_bytes: float) -> str:
    """Skips the kernels that this core does not support, which exit with SIGILL."""
    rates: dict[str, float] = {}
    for kernel in re.findall(
        rf"^({family}\w*) - ", run_command("likwid-bench", "-a"), re.MULTILINE
    ):
        command = build_likwid_command(kernel, set_bytes, volume_bytes / 4)
        process = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
        if process.returncode == 0:
            rates[kernel] = read_rate(process.stdout, label)
    if not rates:
        sys.exit(f"bench: none of likwid-bench's {family} kernels runs here")
    return max(rates, key=lambda kernel: rates[kernel])


def run_probe(bench: Bench) -> Any:
    return bench.run_paddock("probe", *PROBE_OPTIONS)["results"][0]


def get_fp32_peak(result: Any) -> Any:
    peaks = (peak for peak in result["cores"][0]["peaks"] if peak["type"] == "fp32")
    return max(peaks, key=lambda peak: peak["gops"])


def get_memory_level(result: Any, name: str) -> Any:
    for level in result["cores"][0]["memory"]:
        if level["level"] == name:
            return level
    sys.exit(f"bench: the probe has no level {name}")


def compare_fp32(bench: Bench, kernel: str, core: str) -> Iterator[Metric]:
    ops_per_cycle: list[float] = []

    def gops() -> float:
        peak = get_fp32_peak(run_probe(bench))
        ops_per_cycle.append(peak["ops_per_cycle"])
        return float(peak["gops"])

    command = build_likwid_command(kernel, PEAK_SET_BYTES, VOLUME_BYTES["fp32"])
    paddock_value, peer = bench.measure_interleaved(
        gops, partial(measure_likwid_rate, command, "MFlops/s"), ROUNDS
    )
    yield Metric(f"fp32, {kernel}", "G", paddock_value, peer=peer, min_value=0.97)
    if core not in FP32_OPS_PER_CYCLE:
        print(f"fp32 a cycle is skipped: the theoretical peak of core {core!r} is not known")
        return
    measured, theory = statistics.median(ops_per_cycle[1:]), FP32_OPS_PER_CYCLE[core]
    yield Metric("fp32 a cycle, against theory", "ops", measured, peer=theory, min_value=0.97)


def compare_read(bench: Bench, name: str, set_bytes: int) -> Metric:
    kernel = find_fastest_kernel("load", "MByte/s", set_bytes, VOLUME_BYTES[name])
    paddock_value, peer = bench.measure_interleaved(
        lambda: float(get_memory_level(run_probe(bench), name)["read_gb_s"]),
        partial(
            measure_likwid_rate,
            build_likwid_command(kernel, set_bytes, VOLUME_BYTES[name]),
            "MByte/s",
        ),
        ROUNDS,
    )
    return Metric(f"{name} read, {kernel}", "GB/s", paddock_value, peer=peer, min_value=0.9)


def compare_busy(bench: Bench) -> Metric:
    """The maximum error of the probes that did not report BUSY, which is 0 if all did."""
    unmarked: list[float] = []
    marked: list[float] = []

    def measure_under_load() -> float:
        with subprocess.Popen((*PINNED, "sh", "-c", "while :; do :; done")) as loop:
            try:
                result = run_probe(bench)
            finally:
                loop.kill()
        gops = float(get_fp32_peak(result)["gops"])
        is_marked = any(finding["code"] == "BUSY" for finding in result["findings"])
        (marked if is_marked else unmarked).append(gops)
        return gops

    busy, idle = bench.measure_interleaved(
        measure_under_load, lambda: float(get_fp32_peak(run_probe(bench))["gops"]), rounds=3
    )
    print(
        f"beside a busy loop the peak is {busy / idle:.1%} of a quiet core's; "
        f"{len(marked)} of {len(marked) + len(unmarked)} probes reported BUSY"
    )
    error = max((abs(gops / idle - 1) for gops in unmarked), default=0)
    return Metric("busy peak's error, unless BUSY", "%", 100 * error, max_value=5)


def measure(bench: Bench) -> Iterator[Metric]:
    first = run_probe(bench)
    kernel = find_fastest_kernel("peakflops_sp", "MFlops/s", PEAK_SET_BYTES, VOLUME_BYTES["fp32"])
    yield from compare_fp32(bench, kernel, first["cores"][0]["core"])
    for name in ("L1", "memory"):
        yield compare_read(bench, name, 1024 * get_memory_level(first, name)["working_set_kib"])

    paddock_value, peer = bench.measure_interleaved(
        lambda: measure_wall_ms(bench.cli, "probe", *PROBE_OPTIONS) / 1000,
        lambda: measure_wall_ms(*build_likwid_command(kernel, PEAK_SET_BYTES)) / 1000,
        rounds=3,
    )
    yield Metric(
        "a whole probe, against one kernel", "s", paddock_value, peer=peer, max_value=1 / 3
    )
    yield compare_busy(bench)
