"""The wall time per case of a suite of 200 commands, against `adb shell taskset`."""

import statistics
from collections.abc import Iterator

from harness import Bench, Metric, measure_wall_ms

CASES = 200


def measure(bench: Bench) -> Iterator[Metric]:
    suite = bench.write_suite_of_commands(CASES)
    paddock_value, peer = bench.measure_interleaved(
        lambda: measure_wall_ms(bench.cli, "run", "--json", suite) / CASES,
        lambda: statistics.median(
            measure_wall_ms("adb", "shell", "taskset 2 true") for _ in range(50)
        ),
        rounds=9,
    )
    yield Metric("a case, against adb shell", "ms", paddock_value, peer=peer, max_value=0.5)
