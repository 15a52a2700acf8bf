"""The verdicts of run, compare, probe and --sustain on each device profile, cool, warm and
throttled. A throttled phone stays throttled, so its cooldown is limited to 0.5 s."""

import json
import os
import subprocess
from collections.abc import Iterator
from itertools import product
from typing import Any

from harness import TIMEOUT_S, Bench, Metric

PROFILES = ("pixel-8", "galaxy-s24", "snapdragon-8-gen2", "mediatek")
STATES = ("cool", "warm", "throttled")
DEVICES = list(product(PROFILES, STATES))
# The simulator of an idle phone also uses CPU time, so each phone has its own farm.
PHONES = [f"profile={profile}+thermal={state}+speed=0" for profile, state in DEVICES]


def find_verdict_errors(result: Any, profile: str, state: str, is_sustained: bool) -> list[str]:
    codes = {finding["code"] for finding in result["findings"]}
    is_throttled = state == "throttled"
    # A sustained run reports sensor evidence with the time to throttle, and stays valid.
    evidence = result.get("sustained", {}).get("throttle_evidence", "")
    checks = {
        "status": result["status"] == "OK",
        "valid": result["valid"] == (is_sustained or not is_throttled),
        "throttling": ("THROTTLED" in codes or "MHz" in evidence) == is_throttled,
        "wait": (result.get("conditions", {}).get("waited_ms", 0) > 0) == is_throttled,
        "attempt": is_throttled or result["attempt"] == 1,
        "THERMAL_STATUS": ("THERMAL_STATUS" in codes)
        == (state != "cool" and profile in ("galaxy-s24", "snapdragon-8-gen2")),
        "UNMONITORED": ("UNMONITORED" in codes) == (profile == "mediatek"),
    }
    return [name for name, is_correct in checks.items() if not is_correct]


def measure(bench: Bench) -> Iterator[Metric]:
    profile, state = DEVICES[PHONES.index(os.environ["BENCH_PHONES"])]
    model = bench.build / "models/convnet.tflite"
    commands = {
        "run": ["run", model],
        "compare": ["compare", model, model],
        "probe": ["probe"],
        "sustain": ["run", model, "--sustain", "2s"],
    }
    correct_count = 0
    for name, arguments in commands.items():
        options = ["--cool-timeout", "0.5s"] if state == "throttled" else []
        if options and name != "probe":  # A probe has no --retries.
            options += ["--retries", "0"]
        process = subprocess.run(
            [bench.cli, "--json", *arguments, *options], capture_output=True, timeout=TIMEOUT_S
        )
        (result,) = json.loads(process.stdout)["results"]
        errors = find_verdict_errors(result, profile, state, name == "sustain")
        if errors:
            print(f"{name}: wrong {', '.join(errors)}: {result['error']} {result['findings']}")
        correct_count += not errors
    yield Metric(f"{profile}, {state}", "of 4", correct_count, min_value=len(commands))
