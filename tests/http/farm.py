"""The fixture of the HTTP tests: a daemon inside tests/rig/phones."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

TIMEOUT_S = 60
BUILD = Path(os.environ["PADDOCK_BUILD_DIR"])


class FarmTest(unittest.TestCase):
    """Each test has a daemon of its own, and fails if a sanitizer reports."""

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.home = self.directory / "home"
        os.environ["PADDOCK_HOME"] = str(self.home)
        for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
            os.environ[variable] = f"log_path={self.directory}/sanitizer-report"
        self.addCleanup(self.stop_daemon)
        self.open_dashboard()

    def open_dashboard(self) -> None:
        dashboard = self.run_paddock("dashboard")
        self.link, self.token = dashboard["url"], dashboard["token"]
        self.origin = self.link.partition("/#")[0]

    def stop_daemon(self) -> None:
        pid = int((self.home / "paddockd.lock").read_text())
        os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + TIMEOUT_S
        while Path(f"/proc/{pid}/fd/0").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(
            [path.read_text() for path in self.directory.glob("sanitizer-report*")], []
        )

    def run_paddock(self, *arguments: str | Path) -> Any:
        command = [BUILD / "bin/paddock", "--json", *arguments]
        process = subprocess.run(
            command, capture_output=True, timeout=TIMEOUT_S, cwd=self.directory
        )
        return json.loads(process.stdout)

    def request(
        self, verb: str, path: str, body: bytes | None = None, **headers: str
    ) -> tuple[int, bytes]:
        """Sends the dashboard's token, unless Authorization is given."""
        headers.setdefault("Authorization", f"Bearer {self.token}")
        request = urllib.request.Request(self.origin + path, body, headers, method=verb)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request, timeout=TIMEOUT_S) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()
