"""A new 500 MB file to one phone, and the same again, against `adb push`."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Metric, measure_wall_ms, run_command

SIZE_MB = 500


def measure(bench: Bench) -> Iterator[Metric]:
    file = bench.temp_directory / "large.bin"
    with file.open("wb") as stream:
        for _ in range(SIZE_MB):
            stream.write(os.urandom(1_000_000))
    again_ms = []

    def reset_state() -> None:
        """Changes the file's content, and deletes its previous copies."""
        for copies in (
            bench.phone / "data/local/tmp/paddock/cache",
            Path(os.environ["PADDOCK_HOME"], "files"),
        ):
            shutil.rmtree(copies, ignore_errors=True)
        run_command("adb", "shell", "rm -f /data/local/tmp/large.bin")
        with file.open("r+b") as stream:
            stream.write(os.urandom(16))
        os.sync()
        time.sleep(2.1)  # The hash of a file that has just been modified is not cached.

    def measure_paddock() -> float:
        reset_state()
        new_ms = measure_wall_ms(bench.cli, "exec", "--push", file, "--", "true")
        again_ms.append(measure_wall_ms(bench.cli, "exec", "--push", file, "--", "true"))
        return new_ms

    def measure_peer() -> float:
        reset_state()
        return measure_wall_ms("adb", "push", file, "/data/local/tmp/large.bin")

    paddock_ms, peer_ms = bench.measure_interleaved(measure_paddock, measure_peer, rounds=5)
    yield Metric("a new file, against adb push", "ms", paddock_ms, peer=peer_ms, max_value=2)
    yield Metric("the same again", "ms", statistics.median(again_ms), peer=peer_ms, max_value=0.05)
