"""Runs the commands of docs/tutorial.md on a virtual phone, inside tests/rig/phones.

The tutorial's fenced code blocks have these roles:
  sh    One command on each line. All commands run in order, in one shell.
  toml  A file to create. Its first line is a comment that contains the file name.
  text  The documented output of the preceding command.
"""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
SCRIPT_TIMEOUT_S = 240
REGRESSION_EXIT_STATUS = 3
CODE_BLOCK_PATTERN = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Step:
    command: str
    documented_output: str | None = None


@dataclass(frozen=True)
class Expectation:
    """Each pattern must match both the actual output and the documented output, if there is one."""

    output_patterns: tuple[str, ...] = ()
    exit_status: int = 0


# Every `paddock` command of the tutorial, in order. Other commands must exit with status 0.
EXPECTATIONS = {
    "paddock devices": Expectation((r"ready +Virtual Phone 0", r"little +0 ", r"big +1 ")),
    "paddock doctor": Expectation((r"^OK +adb", r"^OK +\S+ +agent +Virtual Phone 0")),
    "paddock run convnet.tflite": Expectation(
        (r"p50 .*p90 +runs", r"Virtual Phone 0 +1 +\d.* 9 +valid", r"^Verdict: PASS$")
    ),
    "paddock show last": Expectation(
        (r"runtime +litert", r"image float32 1x40x40x3", r"\d+ in \d+ launches")
    ),
    "paddock run convnet.tflite convnet.onnx --cpus little --cpus big": Expectation(
        (
            r"litert +little 0 .*valid",
            r"litert +big 1 .*valid",
            r"onnxruntime +little 0 .*valid",
            r"onnxruntime +big 1 .*valid",
            r"4 results, 4 valid",
        )
    ),
    "paddock exec --push convnet.onnx --runs 20 -- sha256sum convnet.onnx": Expectation(
        (r"^[0-9a-f]{64}  convnet\.onnx$", r" 20 +valid")
    ),
    "paddock compare convnet.tflite larger.tflite": Expectation(
        (r" ms +\+\d.* SLOWER", r"^Verdict: REGRESSION$"), REGRESSION_EXIT_STATUS
    ),
    "paddock run nightly.toml --label branch=main": Expectation(
        (r"classifier +litert", r"classifier-onnx +onnxruntime", r"2 results, 2 valid")
    ),
    "paddock compare nightly.toml --baseline branch=main": Expectation(
        (r"classifier; litert.* SLOWER", r"classifier-onnx; ", r"^Verdict: REGRESSION$"),
        REGRESSION_EXIT_STATUS,
    ),
    "paddock history classifier": Expectation((r"2 valid results", r" branch=main$")),
    "paddock export last --output report.html": Expectation(),
    "paddock dashboard --no-open": Expectation((r"^http://127\.0\.0\.1:\d+/#token=pdk_",)),
    "paddock clean": Expectation((r": clean$",)),
}


def parse_steps(markdown: str) -> list[Step]:
    steps: list[Step] = []
    for language, content in CODE_BLOCK_PATTERN.findall(markdown):
        if language == "sh":
            steps.extend(Step(line) for line in content.splitlines())
        elif language == "toml":
            file_name = content.splitlines()[0].removeprefix("# ")
            steps.append(Step(f"printf %s {shlex.quote(content)} >{shlex.quote(file_name)}"))
        elif language == "text":
            steps[-1].documented_output = content
        else:
            raise ValueError(f"code block language is {language!r}; expected sh, toml or text")
    return steps


def run_steps(steps: list[Step], home_directory: Path) -> list[tuple[int, str]]:
    """Returns each step's exit status and its combined standard output and standard error."""
    # The tutorial starts in the repository root, and the build directory may be elsewhere.
    checkout_directory = home_directory / "checkout"
    checkout_directory.mkdir()
    (checkout_directory / "build").symlink_to(os.environ["PADDOCK_BUILD_DIR"])
    (checkout_directory / "tests").symlink_to(SOURCE_DIRECTORY / "tests")
    script = "".join(
        f"{{ {step.command}\n}} >~/{index}.output 2>&1; echo $? >~/{index}.status\n"
        for index, step in enumerate(steps)
    )
    environment = os.environ | {
        "HOME": str(home_directory),
        "PADDOCK_HOME": str(home_directory / "state"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    subprocess.run(
        ["bash", "-c", script],
        check=True,
        cwd=checkout_directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        timeout=SCRIPT_TIMEOUT_S,
    )
    return [
        (
            int((home_directory / f"{index}.status").read_text()),
            (home_directory / f"{index}.output").read_text(),
        )
        for index in range(len(steps))
    ]


class TutorialTest(unittest.TestCase):
    def setUp(self) -> None:
        self.steps = parse_steps((SOURCE_DIRECTORY / "docs/tutorial.md").read_text())

    def assert_output_matches(self, output: str, expectation: Expectation) -> None:
        for pattern in expectation.output_patterns:
            self.assertRegex(output, re.compile(pattern, re.MULTILINE))

    def test_every_paddock_command_has_an_expectation(self) -> None:
        commands = [step.command for step in self.steps if step.command.startswith("paddock ")]
        self.assertEqual(commands, list(EXPECTATIONS))

    def test_documented_output_matches_expectations(self) -> None:
        for step in self.steps:
            if step.documented_output is not None:
                with self.subTest(command=step.command):
                    self.assert_output_matches(step.documented_output, EXPECTATIONS[step.command])

    def test_commands_give_expected_exit_status_and_output(self) -> None:
        # Outside the rig, these commands would use the developer's adb server and devices.
        self.assertIn("FARM", os.environ, "run this test inside tests/rig/phones")
        home_directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        results = run_steps(self.steps, home_directory)
        for step, (exit_status, output) in zip(self.steps, results, strict=True):
            with self.subTest(command=step.command):
                expectation = EXPECTATIONS.get(step.command, Expectation())
                self.assertEqual(exit_status, expectation.exit_status, output)
                self.assert_output_matches(output, expectation)
        report = (home_directory / "paddock-tutorial/report.html").read_text()
        self.assertIn("REGRESSION", report)


if __name__ == "__main__":
    unittest.main()
