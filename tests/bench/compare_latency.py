"""p50 against each runtime's own Python API, with the same version, model and core."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Metric, run_command

CPU = "1"
COUNTS = ("--threads", "1", "--warmup", "10", "--runs", "50")


def measure_paddock_p50_ms(bench: Bench, model: Path) -> float:
    job = bench.run_paddock("run", model, "--cpus", CPU, "--launches", "1", *COUNTS)
    return float(job["results"][0]["latency_ms"]["p50"])


def measure_peer_p50_ms(model: Path) -> float:
    peer = Path(__file__).with_name("runtime_peer.py")
    report = run_command("taskset", "--cpu-list", CPU, sys.executable, peer, model, *COUNTS)
    return float(json.loads(report)["p50_ms"])


def measure(bench: Bench) -> Iterator[Metric]:
    for runtime, suffix in (("LiteRT", "tflite"), ("ONNX Runtime", "onnx")):
        # Several milliseconds, so that Python's call overhead is far below the tolerance.
        model = bench.make_model(f"wide.{suffix}", "--resolution", "88")
        paddock_value, peer = bench.measure_interleaved(
            partial(measure_paddock_p50_ms, bench, model),
            partial(measure_peer_p50_ms, model),
            rounds=30,
        )
        yield Metric(
            f"p50, against {runtime}",
            "ms",
            paddock_value,
            peer=peer,
            min_value=0.98,
            max_value=1.02,
        )
