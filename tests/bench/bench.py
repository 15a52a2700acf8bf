"""Measures Paddock against peer tools, on virtual phones. Start it with ./dev bench.

A comparison is a file compare_NAME.py, with a docstring and `measure(bench) -> Iterator[Metric]`.
Each runs in a separate farm of `PHONES` phones (default: 1). If `PHONES` is a list, it runs once
for each element, which $BENCH_PHONES then contains.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Bench, Metric

ROW = "{:<36} {:>10} {:>10} {:>6}  {:<22} {}"


def format_row(metric: Metric) -> str:
    value_text = f"{metric.value:.3f} {metric.unit}"
    verdict = "met" if metric.meets_goal() else "MISSED"
    if metric.peer is None:
        return ROW.format(metric.name, value_text, "", "", metric.format_goal(), verdict)
    peer, ratio = f"{metric.peer:.3f} {metric.unit}", f"{metric.value / metric.peer:.3f}"
    return ROW.format(metric.name, value_text, peer, ratio, metric.format_goal(), verdict)


def main() -> None:
    script_directory = Path(__file__).resolve().parent
    comparisons = {
        file.stem.removeprefix("compare_"): importlib.import_module(file.stem)
        for file in sorted(script_directory.glob("compare_*.py"))
    }
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(comparisons))
    parser.add_argument("--list", action="store_true", help="describe each comparison")
    parser.add_argument("--rounds", type=int, help="the number of rounds or trials")
    options = parser.parse_args()
    if unknown := set(options.names) - set(comparisons):
        parser.error(f"unknown comparison {', '.join(unknown)}: use {', '.join(comparisons)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.list:
        for name, module in comparisons.items():
            print(f"{name}: {module.__doc__}")
        return
    if "FARM" not in os.environ:
        print(ROW.format("medians", "paddock", "peer", "ratio", "goal", ""), flush=True)
        rounds = [f"--rounds={options.rounds}"] if options.rounds else []
        for name in options.names or comparisons:
            if hasattr(comparisons[name], "prepare"):
                comparisons[name].prepare()
            farms = getattr(comparisons[name], "PHONES", 1)
            command = [sys.executable, "-B", __file__, name, *rounds]
            for phones in farms if isinstance(farms, list) else [str(farms)]:
                if status := subprocess.call(
                    [str(script_directory.parent / "rig/phones"), phones, *command],
                    env=os.environ | {"BENCH_PHONES": phones},
                ):
                    sys.exit(status)
        return

    # On a real disk, so that the cost of storing results is counted.
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="paddock-bench-") as directory:
        os.environ["PADDOCK_HOME"] = f"{directory}/home"
        bench = Bench(script_directory.parent.parent / "build", Path(directory), options.rounds)
        try:
            for name in options.names or comparisons:
                for metric in comparisons[name].measure(bench):
                    print(format_row(metric), flush=True)
        finally:
            bench.stop_daemon()


if __name__ == "__main__":
    main()
