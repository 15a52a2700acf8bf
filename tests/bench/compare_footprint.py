"""Each agent's size on disk, and the peak resident memory of the phone's agent after model runs."""

from collections.abc import Iterator

from harness import Bench, Metric, run_command


def measure(bench: Bench) -> Iterator[Metric]:
    for arch in ("arm64", "armv7", "x86_64"):
        size = (bench.build / f"lib/paddock/agents/{arch}/paddock-agent").stat().st_size
        yield Metric(f"{arch} agent on disk", "MB", size / 1e6, max_value=8)

    bench.run_paddock("run", *bench.build.glob("models/convnet.*"))
    peak = run_command("adb", "shell", "grep VmHWM /proc/$(pidof -s paddock-agent)/status")
    yield Metric(
        "agent resident, at its peak", "MB", int(peak.split()[1]) * 1024 / 1e6, max_value=10
    )
