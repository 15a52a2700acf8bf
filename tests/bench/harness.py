"""Shared benchmark code: subprocesses, interleaved measurement and goal evaluation."""

import contextlib
import json
import math
import os
import select
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TIMEOUT_S = 300


@dataclass(frozen=True)
class Metric:
    """The bounds apply to value / peer if peer is set, and otherwise to value."""

    name: str
    unit: str
    value: float
    max_value: float = math.inf
    min_value: float = 0
    peer: float | None = None

    def meets_goal(self) -> bool:
        actual = self.value if self.peer is None else self.value / self.peer
        return self.min_value <= actual <= self.max_value

    def format_goal(self) -> str:
        lower = f"{self.min_value:g} to" if self.min_value else "at most"
        bounds = f"{lower} {self.max_value:.3g}"
        if self.max_value == math.inf:
            bounds = f"at least {self.min_value:g}"
        return f"{bounds} {self.unit}" if self.peer is None else f"ratio {bounds}"


def run_command(*command: str | Path) -> str:
    """Returns stdout. Exits on failure, so that a failed command is not timed as a fast one."""
    process = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT_S
    )
    if process.returncode != 0:
        arguments = " ".join(map(str, command))
        sys.exit(
            f"bench: {arguments} exited with status {process.returncode}\n"
            f"{process.stdout[-2000:]}{process.stderr}"
        )
    return process.stdout


def measure_wall_ms(*command: str | Path) -> float:
    """Times start to exit. Avoids subprocess.run, whose timeout polls at 1 ms or more."""
    start_ns = time.perf_counter_ns()
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    if not wait_for_exit(child.pid):
        child.kill()
    elapsed_ms = (time.perf_counter_ns() - start_ns) / 1e6
    if child.wait() != 0:
        sys.exit(f"bench: {' '.join(map(str, command))} exited with status {child.returncode}")
    return elapsed_ms


def wait_for_exit(pid: int) -> bool:
    process = os.pidfd_open(pid)
    try:
        return bool(select.select([process], [], [], TIMEOUT_S)[0])
    finally:
        os.close(process)


@dataclass(frozen=True)
class Bench:
    build: Path
    temp_directory: Path
    rounds: int | None

    @property
    def cli(self) -> Path:
        return self.build / "bin/paddock"

    @property
    def phone(self) -> Path:
        return Path(os.environ["FARM"], "p0")

    def make_model(self, name: str, *options: str) -> Path:
        generator = Path(__file__).parent.parent / "models/make_model.py"
        run_command(sys.executable, "-B", generator, self.temp_directory / name, *options)
        return self.temp_directory / name

    def write_suite_of_commands(self, count: int) -> Path:
        cases = (f"[[case]]\nname = 'case {number}'\n" for number in range(count))
        suite = self.temp_directory / f"{count}.toml"
        suite.write_text("cpus = '1'\ncommand = ['true']\n" + "".join(cases))
        return suite

    def run_paddock(self, command: str, *arguments: str | Path) -> Any:
        return json.loads(run_command(self.cli, command, "--json", *arguments))

    def measure_interleaved(
        self, measure_paddock: Callable[[], float], measure_peer: Callable[[], float], rounds: int
    ) -> tuple[float, float]:
        """Returns each side's median. Discards the first round, and alternates the order."""
        values: dict[Callable[[], float], list[float]] = {measure_paddock: [], measure_peer: []}
        for round_index in range((self.rounds or rounds) + 1):
            for side in (
                (measure_paddock, measure_peer)
                if round_index % 2
                else (measure_peer, measure_paddock)
            ):
                values[side].append(side())
        return statistics.median(values[measure_paddock][1:]), statistics.median(
            values[measure_peer][1:]
        )

    def stop_daemon(self) -> None:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, ValueError):
            pid = int(Path(os.environ["PADDOCK_HOME"], "paddockd.lock").read_text())
            os.kill(pid, signal.SIGTERM)
            wait_for_exit(pid)
