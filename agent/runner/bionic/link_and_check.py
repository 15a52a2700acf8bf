"""link_and_check.py LINK_COMMAND...: links the bionic runner, unless Android could not run it."""

import os
import re
import subprocess
import sys
from pathlib import Path

DIRECTORY = "agent/runner/bionic"
IMPORTS_PATH = Path(__file__).with_name("imports.txt")
ANDROID_LIBRARIES = {"libc.so", "libm.so", "libdl.so"}
EXPECTED_EXPORTS = {"getrusage"}
MIN_ALIGNMENT_BYTES = 16384
TOOL_TIMEOUT_S = 600
TOOL_ENVIRONMENT = {**os.environ, "LC_ALL": "C"}


def run_readelf(executable: Path, option: str) -> str:
    return subprocess.check_output(
        ["readelf", "--wide", option, str(executable)],
        text=True,
        timeout=TOOL_TIMEOUT_S,
        env=TOOL_ENVIRONMENT,
    )


def read_allowed_imports() -> set[str]:
    entries = re.sub(r"#.*", "", IMPORTS_PATH.read_text()).split()
    return {entry.removesuffix(":data") for entry in entries}


def format_import_error(names: set[str]) -> str:
    return (
        f"unlisted imports: {' '.join(sorted(names))}\n"
        "For each symbol, do one of these:\n"
        "- If bionic has it at API level 24, with glibc's parameters, structures and "
        f"constants, add its name to {DIRECTORY}/imports.txt (NAME:data for a variable).\n"
        "- If bionic lacks it or its ABI differs, implement it with DEFINE_SYMBOL in "
        f"{DIRECTORY}/glibc_symbols.cc.\n"
        "- If only libstdc++ code that the runner never calls refers to it, add "
        f"DEFINE_UNSUPPORTED(NAME) to {DIRECTORY}/unsupported_symbols.cc.\n"
        "- If it is Paddock's own, define it in a library of the target paddock_runner."
    )


def check_symbols(executable: Path) -> list[str]:
    symbols = re.findall(
        r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +(?:\[.*?\] +)?(\w+) ([^\s@]+)",
        run_readelf(executable, "--dyn-syms"),
    )
    imports = {name for section, name in symbols if section == "UND"}
    exports = {name for section, name in symbols if section != "UND"}
    errors = []
    # The linker accepts an undefined weak symbol, which is null at run time.
    if unlisted := imports - read_allowed_imports():
        errors.append(format_import_error(unlisted))
    if exports != EXPECTED_EXPORTS:
        errors.append(
            f"the exports are {sorted(exports)}; expected {sorted(EXPECTED_EXPORTS)}\n"
            "An export overrides the symbol in every library. Remove a symbol that the runner "
            f"defines from {DIRECTORY}/imports.txt. To export it, add it to EXPECTED_EXPORTS in "
            f"link_and_check.py and to --export-dynamic-symbol in {DIRECTORY}/CMakeLists.txt."
        )
    return errors


def check_segments(executable: Path) -> list[str]:
    segments = run_readelf(executable, "--program-headers")
    errors = []
    if re.search(r"^ +TLS ", segments, re.MULTILINE):
        errors.append(
            "it uses ELF TLS, which bionic lacks before API level 29\n"
            "Remove thread_local, std::call_once and std::future from agent/runner."
        )
    alignment_bytes = min(
        int(value, 16) for value in re.findall(r"^ +LOAD .* (\w+)$", segments, re.MULTILINE)
    )
    if alignment_bytes < MIN_ALIGNMENT_BYTES:
        errors.append(
            f"a segment is aligned to {alignment_bytes} bytes; the minimum is "
            f"{MIN_ALIGNMENT_BYTES}\nLink with -z max-page-size={MIN_ALIGNMENT_BYTES}."
        )
    return errors


def check_relocations(executable: Path) -> list[str]:
    names = re.findall(r"R_\w+_COPY +\w+ +([^\s@]+)", run_readelf(executable, "--relocs"))
    if not names:
        return []
    return [
        f"it has copy relocations, which bionic rejects: {' '.join(names)}\n"
        "Compile every object file with -fPIC."
    ]


def check_dependencies(executable: Path) -> list[str]:
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", run_readelf(executable, "--dynamic"))
    unavailable = sorted(set(needed) - ANDROID_LIBRARIES)
    if not unavailable:
        return []
    return [
        f"it needs libraries that Android lacks: {' '.join(unavailable)}\n"
        "Link them statically, or load them with dlopen."
    ]


def link_and_check(command: list[str], executable: Path) -> list[str]:
    linker = subprocess.run(
        [*command, "-Wl,--no-demangle"],
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        timeout=TOOL_TIMEOUT_S,
        env=TOOL_ENVIRONMENT,
    )
    sys.stderr.write(linker.stderr)
    if linker.returncode != 0:
        undefined = set(re.findall(r"undefined reference to `(.+)'", linker.stderr))
        return [format_import_error(undefined) if undefined else "the linker failed"]
    checks = (check_symbols, check_segments, check_relocations, check_dependencies)
    return [error for check in checks for error in check(executable)]


def main() -> None:
    command = sys.argv[1:]
    executable = Path(command[command.index("-o") + 1])
    if errors := link_and_check(command, executable):
        executable.unlink(missing_ok=True)
        sys.exit("\n".join(f"{executable}: rejected: {error}" for error in errors))


if __name__ == "__main__":
    main()
