#!/usr/bin/python3 -B
"""Injects random faults into a farm, then checks that nothing was lost and nothing ran twice.

It runs inside tests/rig/phones, whose phones need small disks of their own.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CASES_PER_JOB = 6
MAX_UNFINISHED_JOBS = 4
TIMEOUT_S = 200
# The plan's id is new for each attempt, so a duplicate line means a duplicate execution.
SCRIPT = 'echo "$PADDOCK_PLAN" >>/data/local/tmp/ran; sleep 0.1; cat data; echo "$0"'


def list_processes() -> Iterator[tuple[int, int, str]]:
    """Yields the PID, parent PID and command line of each process in the farm."""
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parent = int((directory / "stat").read_text().rpartition(")")[2].split()[1])
            yield (
                int(directory.name),
                parent,
                (directory / "cmdline").read_text().replace("\0", " "),
            )


def send_signal(pids: list[int], signal_number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal_number)


class Farm:
    def __init__(self, build: Path, seed: int) -> None:
        self.programs = build.resolve() / "bin"
        self.random = random.Random(seed)
        self.root = Path(os.environ["FARM"])
        self.serials = os.environ["SERIALS"].split()
        self.home = self.root / "state"
        self.home.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "none", self.home], check=True)
        os.environ["PADDOCK_HOME"] = str(self.home)
        (self.home / "paddockd.toml").write_text(f"connect = {self.serials}\n")
        self.jobs: dict[str, tuple[str, int]] = {}  # job ID: (stdout, result count)
        self.submissions = 0

    def run_paddock(self, *arguments: str) -> Any:
        command = [str(self.programs / "paddock"), "--json", *arguments]
        return json.loads(subprocess.run(command, capture_output=True, timeout=TIMEOUT_S).stdout)

    def find_phone_processes(self, phone_index: int, text: str) -> list[int]:
        table = {pid: (parent, command) for pid, parent, command in list_processes()}
        root_pid = int((self.root / f"p{phone_index}/pid").read_text())

        def is_descendant(pid: int) -> bool:
            return pid == root_pid or (pid in table and is_descendant(table[pid][0]))

        return [
            pid for pid, (_, command) in table.items() if text in command and is_descendant(pid)
        ]

    def submit_job_if_needed(self) -> None:
        listed = self.run_paddock("jobs").get("jobs", [])
        if sum(not job["finished_at"] for job in listed) >= MAX_UNFINISHED_JOBS:
            return
        self.submissions += 1
        text = f"job {self.submissions}\n"
        (self.root / "data").write_text(text)
        cases = (
            f"[[case]]\ncommand = {['sh', '-c', SCRIPT, str(n)]}\n" for n in range(CASES_PER_JOB)
        )
        (self.root / "suite.toml").write_text("push = 'data'\n" + "".join(cases))
        # On any phone, on one by name, or on both.
        named = self.random.sample(self.serials, self.random.randint(0, len(self.serials)))
        selectors = [f"--on={serial}" for serial in named] or ["--pick=any"]
        job = self.run_paddock(
            "run", str(self.root / "suite.toml"), "--detach", "--wait=10m", *selectors
        )
        if "job" in job:
            self.jobs[job["job"]] = (text, CASES_PER_JOB * max(len(named), 1))

    def kill_daemon(self, _: int) -> None:
        with contextlib.suppress(ValueError):
            send_signal([int((self.home / "paddockd.lock").read_text())], signal.SIGKILL)

    def kill_agent(self, phone_index: int) -> None:
        send_signal(self.find_phone_processes(phone_index, "paddock-agent"), signal.SIGKILL)

    def kill_adbd(self, phone_index: int) -> None:
        send_signal(self.find_phone_processes(phone_index, "adbd"), signal.SIGKILL)

    def kill_adb_server(self, _: int) -> None:
        send_signal(
            [pid for pid, _, command in list_processes() if "fork-server" in command],
            signal.SIGKILL,
        )

    def freeze_adbd(self, phone_index: int) -> None:
        frozen = self.find_phone_processes(phone_index, "adbd")
        send_signal(frozen, signal.SIGSTOP)
        time.sleep(11 if self.random.random() < 0.03 else 0.3)  # 11 s: a heartbeat timeout.
        send_signal(frozen, signal.SIGCONT)

    def power_cycle_phone(self, phone_index: int) -> None:
        alive = self.find_phone_processes(phone_index, "")
        send_signal([int((self.root / f"p{phone_index}/pid").read_text())], signal.SIGKILL)
        while any(pid in alive and command for pid, _, command in list_processes()):
            time.sleep(0.01)
        subprocess.run([os.environ["PHONES"], "--power-on", str(phone_index)], check=True)

    def fill_disk(self, directory: Path) -> None:
        with contextlib.suppress(OSError), (directory / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        time.sleep(0.2)
        if self.random.random() < 0.5:
            self.submit_job_if_needed()
        (directory / "filler").unlink(missing_ok=True)

    def fill_host_disk(self, _: int) -> None:
        self.fill_disk(self.home)

    def fill_phone_disk(self, phone_index: int) -> None:
        self.fill_disk(self.root / f"p{phone_index}/data")

    def wait_for_progress(self) -> None:
        """Waits for a case to start, so that most faults are injected into a recovered farm."""
        before = len(self.read_executed_plans())
        deadline = time.monotonic() + 3
        while len(self.read_executed_plans()) == before and time.monotonic() < deadline:
            self.submit_job_if_needed()
            time.sleep(0.02)
        time.sleep(self.random.uniform(0, 0.15))

    def read_executed_plans(self) -> list[str]:
        logs = self.root.glob("p*/data/local/tmp/ran")
        return [line for log in logs for line in log.read_text().splitlines()]

    def verify_results(self) -> list[str]:
        errors = []
        status_counts: collections.Counter[str] = collections.Counter()
        attempts: collections.Counter[str] = collections.Counter()
        for name, (text, count) in self.jobs.items():
            job = self.run_paddock("watch", name)
            results = job.get("results", [])
            cases = collections.Counter(result["case_index"] for result in results)
            if job.get("state") != "DONE" or cases != dict.fromkeys(
                range(CASES_PER_JOB), count // CASES_PER_JOB
            ):
                errors.append(f"job {name} has {dict(cases)}: {job.get('error')}")
            for result in results:
                status_counts[result["status"]] += 1
                attempts[name] += len(result["attempts"]) + 1
                if (
                    result["status"] == "OK"
                    and result["stdout"] != f"{text}{result['case_index']}\n"
                ):
                    errors.append(f"job {name} printed {result['stdout']!r}")
                elif result["status"] == "FAILED" and "space" not in result["error"]:
                    errors.append(f"job {name} failed: {result['error']}")
                elif result["status"] == "LOST" and result["attempt"] < 3:
                    errors.append(f"job {name} was LOST before attempt 3: {result['error']}")
        runs = collections.Counter(self.read_executed_plans())
        errors += [f"{plan} ran {count} times" for plan, count in runs.items() if count > 1]
        for name, count in collections.Counter(plan.split("-")[0] for plan in runs).items():
            if name in self.jobs and count > attempts[name]:
                errors.append(f"job {name} ran {count} cases, and recorded {attempts[name]}")
        if not status_counts["OK"]:
            errors.append("no case succeeded")
        print(f"{len(self.jobs)} jobs, {attempts.total()} attempts, results {dict(status_counts)}")
        return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if "FARM" not in os.environ or os.getppid() != 1:
        sys.exit("chaos: run this as the command of tests/rig/phones")
    farm = Farm(options.build, options.seed)
    injectors = [
        farm.kill_daemon,
        farm.kill_agent,
        farm.kill_adbd,
        farm.kill_adb_server,
        farm.freeze_adbd,
        farm.power_cycle_phone,
        farm.fill_host_disk,
        farm.fill_phone_disk,
    ]
    order = random.Random(options.seed)
    for count in range(options.faults):
        if count % len(injectors) == 0:
            order.shuffle(injectors)
        farm.wait_for_progress()
        injectors[count % len(injectors)](order.randrange(len(farm.serials)))
    if errors := farm.verify_results():
        sys.exit((farm.home / "paddockd.log").read_text()[-5000:] + "\n".join(errors))
    print(f"{options.faults} faults lost nothing and repeated nothing")


if __name__ == "__main__":
    main()
