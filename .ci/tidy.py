"""Runs clang-tidy on every core, skipping files that passed before with the same headers.

It checks the build's unity batches, since parsing headers dominates its run time.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# By default, Clang uses the C++ library of Debian's GCC, which is too old.
GCC = Path(subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True).strip()).parent
CLANG_TIDY = [
    "clang-tidy-22",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wthread-safety",
    f"--extra-arg=--gcc-install-dir={GCC}",
]


@dataclass(frozen=True)
class Unit:
    source: Path
    build: Path
    directory: str
    command: tuple[str, ...]


def read_units(builds: list[Path]) -> dict[Path, Unit]:
    """Maps each source file to its unity batch in the first build that compiles it."""
    units: dict[Path, Unit] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = Path(entry["file"])
            command = shlex.split(entry["command"])
            unit = Unit(source, build, entry["directory"], tuple(command))
            is_batch = source.parent.name == "Unity"
            members = re.findall(r'#include "(.+)"', source.read_text()) if is_batch else [source]
            for member in members:
                units.setdefault(Path(member), unit)
    return units


@functools.cache
def hash_file(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def compute_fingerprint(unit: Unit, checker_digest: bytes) -> str | None:
    """Returns a hash of clang-tidy's inputs, or None if `unit` cannot be preprocessed."""
    flags = unit.command[: unit.command.index("-o")]
    listing = subprocess.run(
        [*flags, "-M", unit.source], cwd=unit.directory, capture_output=True, text=True
    )
    if listing.returncode != 0:
        return None
    digest = hashlib.sha256(
        checker_digest + shlex.join(flags).replace(str(Path.cwd()), "").encode()
    )
    for name in shlex.split(listing.stdout.replace("\\\n", " "))[1:]:
        digest.update(hash_file(Path(unit.directory, name)))
    return digest.hexdigest()


def check_unit(unit: Unit, checker_digest: bytes, cache: Path) -> bool:
    key = compute_fingerprint(unit, checker_digest)
    if key and (cache / key).exists():
        return True
    outcome = subprocess.run(
        [*CLANG_TIDY, "-p", unit.build, unit.source], capture_output=True, text=True
    )
    if outcome.returncode != 0:
        print(outcome.stdout + outcome.stderr, flush=True)
    elif key:
        (cache / key).touch()
    return outcome.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--build", type=Path, action="append", required=True)
    parser.add_argument("files", type=Path, nargs="+", help="headers are checked where included")
    options = parser.parse_args()

    units = read_units(options.build)
    sources = [file.resolve() for file in options.files if file.suffix == ".cc"]
    unbuilt = [source for source in sources if source not in units]
    for source in unbuilt:
        print(f"{source}: no CMake target compiles it")

    options.cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([*CLANG_TIDY, "--version"])
    checker_digest = version + hash_file(Path(".clang-tidy")) + hash_file(Path(__file__))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        batches = list(dict.fromkeys(units[source] for source in sources if source in units))
        passed = sum(
            pool.map(lambda unit: check_unit(unit, checker_digest, options.cache), batches)
        )
    print(f"clang-tidy: {passed} of {len(batches)} batches pass, of {len(sources)} files")
    return 0 if passed == len(batches) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
