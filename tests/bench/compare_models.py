"""The fraction of inference time that each profile covers, and a 100 MB model's memory."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Metric, run_command


def parse_peak_mb(status: str) -> float:
    line = next(line for line in status.splitlines() if line.startswith("VmHWM"))
    return int(line.split()[1]) * 1024 / 1e6


def read_peaks_mb() -> tuple[float, float]:
    daemon = Path(os.environ["PADDOCK_HOME"], "paddockd.lock").read_text().strip()
    agent = run_command("adb", "shell", "cat /proc/$(pidof -s paddock-agent)/status")
    return parse_peak_mb(Path("/proc", daemon, "status").read_text()), parse_peak_mb(agent)


def measure(bench: Bench) -> Iterator[Metric]:
    for runtime, suffix in (("litert", "tflite"), ("tflite", "tflite"), ("onnxruntime", "onnx")):
        model = bench.build / f"models/convnet.{suffix}"
        job = bench.run_paddock("run", model, "--runtime", runtime, "--profile", "--runs", "10")
        profile = job["results"][0]["profile"]
        percent = 100 * profile["ops_ms"] / profile["inference_ms"]
        yield Metric(f"{runtime}: operators' share", "%", percent, min_value=90, max_value=110)

    large = bench.make_model("large.tflite", "--layers=12", "--channels=512", "--resolution=4")
    yield Metric("the large model", "MB", large.stat().st_size / 1e6, min_value=100)
    before = read_peaks_mb()
    bench.run_paddock("run", large, "--runs", "3")
    for name, start, end in zip(("daemon", "agent"), before, read_peaks_mb(), strict=True):
        yield Metric(f"growth of the {name}'s peak memory", "MB", end - start, max_value=32)
