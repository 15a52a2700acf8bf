"""One whole `paddock exec -- true`, against `adb shell taskset`."""

from collections.abc import Iterator

from harness import Bench, Metric, measure_wall_ms


def measure(bench: Bench) -> Iterator[Metric]:
    paddock_value, peer = bench.measure_interleaved(
        lambda: measure_wall_ms(bench.cli, "exec", "--", "true"),
        lambda: measure_wall_ms("adb", "shell", "taskset 2 true"),
        rounds=300,
    )
    yield Metric("exec, against adb shell", "ms", paddock_value, peer=peer, max_value=1.5)
