"""A --dim sweep of all-MiniLM-L6-v2 against ONNX Runtime's Python API, and the time of inspect."""

import json
import os
import shutil
import statistics
import sys
import urllib.request
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import TIMEOUT_S, Bench, Metric, measure_wall_ms, run_command

CPU = "1"
COUNTS = ("--threads", "1", "--warmup", "3", "--runs", "15")
SEQUENCE_LENGTHS = (16, 64, 128, 256)
MODEL_PATH = "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx"


def download_model() -> Path:
    model = Path.home() / ".cache/paddock-dev/models/all-MiniLM-L6-v2.onnx"
    if model.exists():
        return model
    model.parent.mkdir(parents=True, exist_ok=True)
    url = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co')}/{MODEL_PATH}"
    partial_file = model.with_suffix(".partial")
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response:
            with partial_file.open("wb") as file:
                shutil.copyfileobj(response, file)
    except OSError as error:
        sys.exit(f"bench: cannot download {url}: {error}; copy that file to {model}")
    return partial_file.rename(model)


def prepare() -> None:
    """Runs before the virtual phones start, because their namespace has no network."""
    download_model()


def measure_paddock_p50_ms(bench: Bench, model: Path, length: int) -> float:
    options = ("--dim", f"sequence_length={length}", "--cpus", CPU, "--launches", "1")
    job = bench.run_paddock("run", model, *options, *COUNTS)
    return float(job["results"][0]["latency_ms"]["p50"])


def measure_peer_p50_ms(model: Path, length: int, ranges: dict[str, tuple[int, int]]) -> float:
    peer = (sys.executable, Path(__file__).with_name("runtime_peer.py"))
    inputs = ("--dims", json.dumps({"sequence_length": length}), "--ranges", json.dumps(ranges))
    report = run_command("taskset", "--cpu-list", CPU, *peer, model, *inputs, *COUNTS)
    return float(json.loads(report)["p50_ms"])


def measure(bench: Bench) -> Iterator[Metric]:
    model = download_model()
    sweep = f"sequence_length={','.join(map(str, SEQUENCE_LENGTHS))}"
    cases = bench.run_paddock("run", model, "--dim", sweep, "--dry-run")["cases"]
    for length, case in zip(SEQUENCE_LENGTHS, cases, strict=True):
        ranges = {
            entry["tensor"]: (int(entry["low"]), int(entry["high"]))
            for entry in case["input_ranges"]
        }
        paddock_value, peer = bench.measure_interleaved(
            partial(measure_paddock_p50_ms, bench, model, length),
            partial(measure_peer_p50_ms, model, length, ranges),
            rounds=15,
        )
        yield Metric(
            f"p50, sequence_length={length}",
            "ms",
            paddock_value,
            peer=peer,
            min_value=0.98,
            max_value=1.02,
        )
    durations_ms = [measure_wall_ms(bench.cli, "inspect", model) for _ in range(bench.rounds or 20)]
    size_mb = model.stat().st_size / 1e6
    yield Metric(f"inspect, {size_mb:.0f} MB", "ms", statistics.median(durations_ms), max_value=200)
