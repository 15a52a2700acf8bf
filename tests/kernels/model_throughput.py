"""Runs the assembled arm64 loops through llvm-mca's models of several cores.

Prints operations per cycle, and fails if a loop is below a core's published peak.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "agent/probe/kernels/arm64.S"
MIN_PEAK_FRACTION = 0.96  # the in-order models charge up to three cycles for counting and branching

# Operations per instruction, with SVE at 128 bits. "chain" measures additions per cycle.
OPS = {
    "chain": 1,
    "neon_fp64": 4,
    "neon_fp32": 8,
    "neon_fp16": 16,
    "sdot": 32,
    "smmla": 64,
    "bfdot": 16,
    "bfmmla": 32,
    "sve_fp64": 4,
    "sve_fp32": 8,
    "sve_fp16": 16,
    "sve_sdot": 32,
    "sve2_smlalb": 16,
}

# For each model: how many of the loops above its core can run, and its published fp32 peak.
# fp64 is half of that, fp16 twice and the int8 dot product four times.
CORES = {
    "cortex-a55": (5, 8),
    "cortex-a510": (13, 16),
    "neoverse-n1": (5, 16),  # Cortex-A76
    "neoverse-n2": (13, 16),  # Cortex-A710
    "neoverse-v1": (8, 32),  # Cortex-X1, which has no SVE
    "neoverse-v2": (13, 32),  # Cortex-X3
}


def run_command(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, timeout=60
    ).stdout


def extract_loop_body(program: Path, name: str) -> list[str]:
    """The instructions from the target of the function's first branch up to that branch."""
    section = f"--section=.text.paddock_{name}"
    listing = run_command("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", section, program)
    code = dict(re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE))
    end = next(address for address, text in code.items() if text.startswith("b."))
    branch, start = code[end].split()[:2]
    body = [text for at, text in code.items() if int(start, 16) <= int(at, 16) < int(end, 16)]
    return [*body, f"{branch} ."]


def compute_ops_per_cycle(name: str, body: list[str], core: str) -> float:
    iterations = 50
    report = run_command(
        "llvm-mca-22",
        "-mtriple=aarch64",
        f"-mcpu={core}",
        "-mattr=+bf16,+i8mm",
        f"-iterations={iterations}",
        "-all-views=false",
        "-summary-view",
        stdin="\n".join(body),
    )
    cycles = int(re.findall(r"Total Cycles: +(\d+)", report)[0])
    steps = sum(not text.startswith(("subs", "b.")) for text in body)
    return OPS[name] * steps * iterations / cycles


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "loops.o")
        run_command("aarch64-linux-gnu-g++", "-c", SOURCE, "-o", program)
        bodies = {name: extract_loop_body(program, name) for name in OPS}

    errors = []
    print(f"| loop | {' | '.join(CORES)} |\n|---|{'---|' * len(CORES)}")
    for index, (name, body) in enumerate(bodies.items()):
        cells = []
        for core, (loops, fp32) in CORES.items():
            if index >= loops:
                cells.append("")
                continue
            throughput = compute_ops_per_cycle(name, body, core)
            cells.append(f"{throughput:.2f}")
            peak = 1 if name == "chain" else fp32 * OPS[name] / OPS["neon_fp32"]
            if index <= list(OPS).index("sdot") and throughput < MIN_PEAK_FRACTION * peak:
                errors.append(
                    f"{name} on {core}: {throughput:.2f} per cycle, but the peak is {peak:g}"
                )
        print(f"| {name} | {' | '.join(cells)} |")
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
