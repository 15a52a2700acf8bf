"""20 commands on 64 phones, against a loop of `adb shell` for each phone, all at once."""

from collections.abc import Iterator

from harness import Bench, Metric, measure_wall_ms

PHONES = 64
CASES = 20
LOOPS = f"""for serial in $SERIALS; do
  for ((i = 0; i < {CASES}; ++i)); do adb -s $serial shell taskset 2 true || kill $$; done &
done; wait"""


def measure(bench: Bench) -> Iterator[Metric]:
    suite = bench.write_suite_of_commands(CASES)
    paddock_value, peer = bench.measure_interleaved(
        lambda: measure_wall_ms(bench.cli, "run", suite),
        lambda: measure_wall_ms("bash", "-c", LOOPS),
        rounds=5,
    )
    yield Metric("64 phones, against adb shell", "ms", paddock_value, peer=peer, max_value=0.5)
