"""ExecuTorch's p50 against a plain C++ loop, with the same libraries, model and core."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Metric, run_command

CPU = "1"
MODEL_DIRECTORY = Path(__file__).parent.parent / "models/executorch"


def measure_paddock_p50_ms(bench: Bench, model: Path, warmup: str, runs: str) -> float:
    counts = ("--launches", "1", "--warmup", warmup, "--runs", runs)
    job = bench.run_paddock("run", model, "--cpus", CPU, "--threads", "1", *counts)
    return float(job["results"][0]["latency_ms"]["p50"])


def measure_loop_p50_ms(bench: Bench, model: Path, warmup: str, runs: str) -> float:
    loop = bench.build / "tests/executorch-loop"
    return float(run_command("taskset", "--cpu-list", CPU, loop, model, warmup, runs))


def measure(bench: Bench) -> Iterator[Metric]:
    for kernels, warmup, runs in (("xnnpack", "100", "500"), ("portable", "2", "15")):
        arguments = (bench, MODEL_DIRECTORY / f"tiny-{kernels}.pte", warmup, runs)
        paddock_value, peer = bench.measure_interleaved(
            partial(measure_paddock_p50_ms, *arguments),
            partial(measure_loop_p50_ms, *arguments),
            rounds=30,
        )
        yield Metric(
            f"p50, ExecuTorch, {kernels}",
            "ms",
            paddock_value,
            peer=peer,
            min_value=0.98,
            max_value=1.02,
        )
