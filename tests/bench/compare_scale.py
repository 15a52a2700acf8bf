"""One daemon with 64 virtual phones and 1,000 simulated agents: idle cost, dispatch, a freeze."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import TIMEOUT_S, Bench, Metric, run_command

PHONES = 64
SIMULATED = 1000
QUEUED = 100_000
IDLE_S = 20


def wait_until(condition: Callable[[], bool], poll_interval_s: float = 0.5) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"bench: the condition was not met within {TIMEOUT_S} s")
        time.sleep(poll_interval_s)


def read_cpu_s(daemon: Path) -> float:
    tasks = daemon.glob("task/*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def start_simulator(bench: Bench) -> "subprocess.Popen[bytes]":
    """Moves adb's server to a socket, and starts the simulator as a proxy for it."""
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    real, front = bench.temp_directory / "adb.sock", bench.temp_directory / "front.sock"
    run_command("adb", "kill-server")
    os.environ["ADB_SERVER_SOCKET"] = f"localfilesystem:{real}"
    run_command("adb", "start-server")
    for serial in os.environ["SERIALS"].split():
        run_command("adb", "connect", serial)
    os.environ["ADB_SERVER_SOCKET"] = f"localfilesystem:{front}"
    agent = bench.build / f"lib/paddock/agents/{os.uname().machine.replace('aarch', 'arm')}"
    simulator = bench.build / "tests/simulated_agents"
    process = subprocess.Popen([simulator, front, str(SIMULATED), real, agent / "paddock-agent"])
    wait_until(front.exists, 0.01)
    return process


def measure_freeze_detection_s(log: Path) -> float:
    adbd = int(run_command("pidof", "-s", "adbd"))
    start = time.monotonic()
    os.kill(adbd, signal.SIGSTOP)
    log_offset = log.stat().st_size
    wait_until(lambda: b"does not respond" in log.read_bytes()[log_offset:], 0.05)
    os.kill(adbd, signal.SIGCONT)
    return time.monotonic() - start


def measure_daemon(bench: Bench) -> Iterator[Metric]:
    def count_ready_devices() -> int:
        return sum(device["state"] == "READY" for device in bench.run_paddock("devices")["devices"])

    wait_until(lambda: count_ready_devices() == PHONES + SIMULATED)
    bench.run_paddock("exec", "--", "true")
    home = Path(os.environ["PADDOCK_HOME"])
    daemon = Path("/proc", (home / "paddockd.lock").read_text().strip())
    time.sleep(2)
    before_s = read_cpu_s(daemon)
    time.sleep(IDLE_S)
    yield Metric(
        "idle, of a core", "%", 100 * (read_cpu_s(daemon) - before_s) / IDLE_S, max_value=5
    )
    yield Metric(
        "a frozen phone is noticed",
        "s",
        measure_freeze_detection_s(home / "paddockd.log"),
        max_value=10,
    )

    # A simulated agent responds immediately, so the time per case is the daemon's overhead.
    suite = bench.temp_directory / "many.toml"
    suite.write_text("command = ['true']\n" + "[[case]]\n" * QUEUED)
    job = bench.run_paddock("run", suite, "--on", "sim0", "--detach")["job"]

    def read_progress() -> tuple[float, int]:
        return time.monotonic(), int(
            json.loads(run_command(bench.cli, "jobs", "--json"))["jobs"][0]["result_count"]
        )

    start_s, start_count = read_progress()
    time.sleep(3)
    end_s, end_count = read_progress()
    per_case_ms = 1000 * (end_s - start_s) / (end_count - start_count)
    yield Metric("a case, with 100,000 queued", "ms", per_case_ms, max_value=5)
    run_command(bench.cli, "cancel", job)
    peak = next(line for line in (daemon / "status").read_text().splitlines() if "VmHWM" in line)
    yield Metric("the daemon's peak memory", "MB", int(peak.split()[1]) * 1024 / 1e6, max_value=500)


def measure(bench: Bench) -> Iterator[Metric]:
    simulator = start_simulator(bench)
    try:
        yield from measure_daemon(bench)
    finally:
        simulator.kill()
