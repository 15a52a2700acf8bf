"""From a new phone and no daemon to a result, against devlib's connect and first command."""

import importlib
import os
import shutil
import statistics
import time
from collections.abc import Iterator
from typing import Any

from harness import Bench, Metric, measure_wall_ms, run_command

COMMAND = "taskset 2 true"


def measure(bench: Bench) -> Iterator[Metric]:
    devlib = importlib.import_module("devlib")  # Import time is excluded, in devlib's favor.

    def reset_state() -> None:
        bench.stop_daemon()
        shutil.rmtree(os.environ["PADDOCK_HOME"], ignore_errors=True)
        run_command(
            "adb",
            "shell",
            "pkill -9 paddock-agent; chmod -R u+w /data/local/tmp; rm -r /data/local/tmp/*; true",
        )

    def connect() -> Any:
        settings = {"device": os.environ["SERIALS"].strip()}
        return devlib.AndroidTarget(
            connection_settings=settings, working_directory="/data/local/tmp/devlib"
        )

    def execute_ms(target: Any = None) -> float:
        start_ns = time.perf_counter_ns()
        (target or connect()).execute(COMMAND)
        return (time.perf_counter_ns() - start_ns) / 1e6

    def measure_paddock() -> float:
        reset_state()
        return measure_wall_ms(bench.cli, "exec", "--", "true")

    def measure_peer() -> float:
        reset_state()
        return execute_ms()

    paddock_ms, peer_ms = bench.measure_interleaved(measure_paddock, measure_peer, rounds=9)
    yield Metric("first result, against devlib", "ms", paddock_ms, peer=peer_ms, max_value=0.5)

    target, suite = connect(), bench.write_suite_of_commands(200)
    paddock_ms, peer_ms = bench.measure_interleaved(
        lambda: measure_wall_ms(bench.cli, "run", suite) / 200,
        lambda: statistics.median(execute_ms(target) for _ in range(20)),
        rounds=5,
    )
    yield Metric("a case, against devlib", "ms", paddock_ms, peer=peer_ms, max_value=0.5)
