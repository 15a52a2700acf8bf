"""How long the command takes to start and end."""

import statistics
from collections.abc import Iterator

from harness import Bench, Metric, measure_wall_ms


def measure(bench: Bench) -> Iterator[Metric]:
    start_ms = statistics.median(measure_wall_ms(bench.cli, "--version") for _ in range(200))
    yield Metric("paddock --version", "ms", start_ms, max_value=5)
