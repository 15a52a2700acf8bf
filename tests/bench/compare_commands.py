"""Each command that reads results, on jobs of 200 and 2,000 cases: it must scale linearly."""

import statistics
from collections.abc import Iterator

from harness import Bench, Metric, measure_wall_ms

FORMATS = ("json", "jsonl", "csv", "markdown", "junit", "html", "trace", "bencher")
COMMANDS = {
    **{name: [name] for name in ("devices", "jobs", "history", "matrix", "audit", "doctor")},
    "show": ["show", "JOB"],
    "show --json --raw": ["show", "JOB", "--json", "--raw"],
    "watch": ["watch", "JOB"],
    "compare": ["compare", "JOB", "JOB", "--json", "--fail-on", "never"],
    **{f"export {name}": ["export", "JOB", "--format", name] for name in FORMATS},
}


def measure(bench: Bench) -> Iterator[Metric]:
    def measure_commands_ms(cases: int) -> dict[str, float]:
        job = bench.run_paddock("run", bench.write_suite_of_commands(cases))["job"]
        return {
            name: statistics.median(
                measure_wall_ms(
                    bench.cli, *(job if argument == "JOB" else argument for argument in arguments)
                )
                for _ in range(5)
            )
            for name, arguments in COMMANDS.items()
        }

    small_job_ms, large_job_ms = measure_commands_ms(200), measure_commands_ms(2000)
    for name in COMMANDS:
        yield Metric(
            f"{name}, 2,000 against 200",
            "ms",
            large_job_ms[name],
            peer=small_job_ms[name],
            max_value=12,
        )
