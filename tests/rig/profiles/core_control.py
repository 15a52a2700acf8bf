"""Observes a device's threads, and halts cpu1 while the device is idle."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

HALT_DELAY_S = 0.1
HALTED_CPU = 1


@dataclass(frozen=True)
class Thread:
    thread_id: int
    cpu: int


class ThreadScanner:
    def __init__(self, device: Path) -> None:
        self.pid_file = device / "pid"

    def list_runnable_threads(self) -> list[Thread]:
        """Walks the process tree from the device's init. Empty while the device is off."""
        threads = []
        pending = self.pid_file.read_text().split() if self.pid_file.exists() else []
        while pending:
            with contextlib.suppress(OSError, IndexError):  # The process has exited.
                for task in Path("/proc", pending.pop(), "task").iterdir():
                    fields = (task / "stat").read_bytes().rpartition(b") ")[2].split()
                    if fields[0] == b"R":
                        threads.append(Thread(int(task.name), int(fields[36])))
                    pending += (task / "children").read_text().split()
        return threads


class CoreControl:
    def __init__(self, is_strict: bool) -> None:
        self.is_strict = is_strict
        self.is_halted = False
        self.idle_s = 0.0

    def advance(self, elapsed_s: float, threads: list[Thread]) -> None:
        if not self.is_halted:
            # A late sample is no evidence that the device was idle during the whole interval.
            self.idle_s = 0 if threads else self.idle_s + min(elapsed_s, HALT_DELAY_S / 4)
            self.is_halted = self.idle_s >= HALT_DELAY_S
            return
        self.idle_s = 0
        pinned_threads = [thread for thread in threads if is_pinned_to_halted_cpu(thread)]
        if self.is_strict:
            for thread in pinned_threads:
                with contextlib.suppress(OSError):
                    os.sched_setaffinity(thread.thread_id, range(HALTED_CPU + 1))
        # The core resumes when there are more runnable threads than active cores.
        self.is_halted = len(threads) < 2 and (self.is_strict or not pinned_threads)

    def format_global_state(self) -> str:
        partial = "" if self.is_strict else " Partial Paused: 0"
        return "".join(
            f"CPU{cpu}\n\tCPU: {cpu}\n\tOnline: 1\n\tPaused: {paused}{partial}\n"
            f"\tFirst CPU: {cpu}\n\tCluster paused CPUs: {paused}\n\tBoost: 0\n"
            for cpu, paused in enumerate((0, int(self.is_halted)))
        )


def is_pinned_to_halted_cpu(thread: Thread) -> bool:
    try:
        return os.sched_getaffinity(thread.thread_id) == {HALTED_CPU}
    except OSError:
        return False
