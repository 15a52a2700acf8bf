"""Checks that each directory includes only the directories that its CMake library depends on.

A dependency must be declared before its dependents, so the directories cannot form a cycle.
"""

import re
import sys
from pathlib import Path

CMAKE_FILES = ("common", "agent", "agent/runner", "host")
# The runner links no other Paddock library, but may include these self-contained headers.
STANDALONE_HEADERS = {
    "common/base/image_format.h",
    "common/base/npy_header.h",
    "common/base/npy_writer.h",
    "common/base/pte_conventions.h",
    "common/base/unique_fd.h",
}
PROGRAM_SOURCES = {Path("agent/runner/main.cc")}


def read_allowed_directories(root: Path) -> dict[str, set[str]]:
    """Maps each library's directory to itself and its transitive dependencies."""
    allowed: dict[str, set[str]] = {}
    for parent in CMAKE_FILES:
        text = (root / parent / "CMakeLists.txt").read_text()
        for arguments in re.findall(r"^paddock_library\((.*?)\)", text, re.MULTILINE | re.DOTALL):
            directory = arguments.split()[0]
            reachable = {directory}
            depends = re.search(r"DEPENDS(.*?)(LINKS|EXCLUDE|$)", arguments, re.DOTALL)
            for dependency in depends[1].split() if depends else []:
                if dependency not in allowed:
                    sys.exit(f"{directory} depends on {dependency}, which is not declared earlier")
                reachable |= allowed[dependency]
            allowed[directory] = reachable
    return allowed


def find_library(path: Path, allowed: dict[str, set[str]]) -> str | None:
    return next((str(parent) for parent in path.parents if str(parent) in allowed), None)


def list_violations(root: Path) -> list[str]:
    allowed = read_allowed_directories(root)
    violations = []
    for file in sorted(
        file for top in ("common", "agent", "host") for file in (root / top).rglob("*")
    ):
        source = file.relative_to(root)
        if source.suffix not in (".cc", ".h") or source in PROGRAM_SOURCES:
            continue
        library = find_library(source, allowed)
        if library is None:
            violations.append(f"{source}: its directory has no paddock_library")
            continue
        for header in re.findall(r'#include "(?!proto/)(.+)"', file.read_text()):
            if (
                header in STANDALONE_HEADERS
                or find_library(Path(header), allowed) in allowed[library]
            ):
                continue
            violations.append(f"{source}: {library} does not depend on the directory of {header}")
    return violations


if __name__ == "__main__":
    found = list_violations(Path(__file__).resolve().parent.parent)
    print(*found, f"include direction: {len(found)} violations", sep="\n")
    sys.exit(1 if found else 0)
