"""The HTTP server's guards, limits, TLS and metrics. api_test.py runs these."""

import http.client
import json
import re
import ssl
import struct
import subprocess
import time

from api_client import PREFIX, ApiTest
from farm import BUILD, TIMEOUT_S

MAX_BODY_BYTES = 16 << 20
# Prometheus's text format.
LABEL = r'([a-z_]+)="((?:[^"\\\n]|\\[\\"n])*)"'
SAMPLE = re.compile(rf"([a-z_]+)\{{({LABEL}(?:,{LABEL})*)\}} (?P<value>\S+)")


class ServerTest(ApiTest):
    def test_rejects_foreign_host_and_origin_headers(self) -> None:
        port = self.origin.rpartition(":")[2]
        for path in ("/", f"{PREFIX}/jobs"):
            for host in ("elsewhere.test", f"127.0.0.1.elsewhere.test:{port}", ""):
                self.assertEqual(self.request("GET", path, Host=host)[0], 403, host)
            for origin in ("http://elsewhere.test", "null", "http://127.0.0.1:1"):
                self.assertEqual(self.request("GET", path, Origin=origin)[0], 403, origin)
        self.assertEqual(self.request("GET", f"{PREFIX}/jobs", Origin=self.origin)[0], 200)
        for host in (f"localhost:{port}", f"[::1]:{port}", "localhost"):
            self.assertEqual(self.request("GET", f"{PREFIX}/jobs", Host=host)[0], 200, host)

    def test_bad_request_errors_name_the_cause(self) -> None:
        for body in (b"{", b"[]", b'{"case": []}', b'{"name": "\xff"}', b'{"rounds": -1}'):
            self.assertIn("JobRequest", self.call("POST", "/jobs", body, 400)["error"], body)
        self.call("POST", "/jobs", b'{"cases": [' + b'{"base":' * 100_000, 400)
        self.assertIn("devices", self.call("POST", "/jobs", {}, 400)["error"])
        for query, cause in {
            "results?limt=1": "limit",
            "results?limit=-1": "non-negative integer",
            "results?valid=maybe": "true or false",
            "results?labels=x": "KEY=VALUE",
            "results?page=x": "next_page",
            "results?case_name=%ff": "UTF-8",
            "results?on=size%3D1": "size",
            "matrix?by=colour": "by must be",
            "matrix?budget_ms=nan": "a number",
        }.items():
            self.assertIn(cause, self.get(f"/{query}", 400)["error"])
        for path in (f"{PREFIX}/nothing", "/api/v2/jobs", "/..%2findex.html", "/packs"):
            self.assertEqual(self.request("GET", path)[0], 404, path)

    def test_body_size_limit_excludes_file_uploads(self) -> None:
        headers = {"Authorization": f"Bearer {self.token}"}
        declared, chunked, endless = self.connect(), self.connect(), self.connect()
        length = {"Content-Length": str(MAX_BODY_BYTES + 1)}
        declared.request("POST", f"{PREFIX}/jobs", headers=headers | length)
        self.assertEqual(declared.getresponse().status, 413)
        self.call("POST", "/jobs", b'{"cases":[' + b"{}," * 400_000 + b"{}]}", 413)
        mebibyte = b" " * (1 << 20)
        chunked.request("POST", f"{PREFIX}/jobs", [mebibyte] * 17, headers)
        self.assertEqual(chunked.getresponse().status, 413)
        with self.assertRaises(ConnectionError):
            endless.request("POST", f"{PREFIX}/jobs", [mebibyte] * 1000, headers)
        self.assertEqual(self.call("POST", "/files", mebibyte * 17)["size_bytes"], 17 << 20)

    def test_200_streams_do_not_block_other_requests(self) -> None:
        long_job = self.submit_job({"long": "sleep 600"}, on=["127.0.0.1:6000"])
        streams = [self.open_stream(long_job) for _ in range(200)]
        job = self.wait_for_job(
            self.submit_job({"short": "true"}, on=["127.0.0.1:6001"], rounds=20)
        )
        self.assertEqual((job["state"], job["result_count"]), ("DONE", 20))
        self.assertEqual(len(self.get("/devices")["devices"]), 2)
        self.assertEqual(len(self.run_paddock("jobs")["jobs"]), 2)
        self.call("POST", f"/jobs/{long_job}/cancel")
        for stream in streams:
            self.assertRegex(stream.read().decode(), r'"CANCELLED".*\n\nevent: end\ndata: {}\n\n$')

    def test_metrics_escape_label_values(self) -> None:
        name = 'a"} 1 # b\\n\\ é'
        self.wait_for_job(self.submit_job({name: "true", "bad": "false"}))
        status, text = self.request("GET", "/metrics")
        self.assertEqual((status, text[-1:]), (200, b"\n"))
        families: list[str] = []
        samples: dict[tuple[object, ...], float] = {}
        for line in text.decode().splitlines():
            if declared := re.fullmatch(r"# TYPE (\w+) (gauge|counter)", line):
                families.append(declared[1])
            elif not line.startswith("# HELP "):
                sample = SAMPLE.fullmatch(line)
                assert sample, line
                labels = [(k, json.loads(f'"{v}"')) for k, v in re.findall(LABEL, sample[2])]
                self.assertEqual(sample[1], families[-1])
                self.assertNotIn((sample[1], *labels), samples)
                samples[sample[1], *labels] = float(sample["value"])
        self.assertEqual(len(families), len(set(families)))
        self.assertEqual(samples["paddock_devices", ("state", "ready")], 2)
        self.assertEqual(samples["paddock_results_total", ("project", "default")], 4)
        self.assertEqual(samples["paddock_valid_results_total", ("project", "default")], 2)
        self.assertEqual(sum(("case", name) in key for key in samples), 2)

    def call_grpc(self, method: str, message: bytes) -> bytes:
        """Sends one request message without a token, and returns the response message."""
        command = ["curl", "-sS", "--noproxy", "*", "--http2", "--cacert", "cert.pem"]
        command += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
        command += ["--data-binary", "@-", f"https://127.0.0.1:7878/{method}"]
        frame = struct.pack(">BI", 0, len(message)) + message
        return subprocess.check_output(command, input=frame, cwd=self.directory, timeout=TIMEOUT_S)[
            5:
        ]

    def test_serves_https_health_and_reflection(self) -> None:
        self.stop_daemon()
        openssl = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "
        openssl += "key.pem -out cert.pem -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            openssl.split(), cwd=self.directory, capture_output=True, check=True, timeout=TIMEOUT_S
        )
        options = (
            "--http 127.0.0.1:7879 --listen 127.0.0.1:7878 --tls-cert cert.pem --tls-key key.pem"
        )
        log = self.directory / "log"
        daemon = subprocess.Popen(
            [BUILD / "bin/paddockd", *options.split()],
            cwd=self.directory,
            stderr=self.enterContext(log.open("w")),
        )
        self.addClassCleanup(daemon.wait, TIMEOUT_S)  # After stop_daemon.
        deadline = time.monotonic() + TIMEOUT_S
        while "paddockd.sock" not in log.read_text():
            self.assertTrue(daemon.poll() is None and time.monotonic() < deadline, log.read_text())
            time.sleep(0.01)
        self.open_dashboard()
        self.assertEqual(self.origin, "https://127.0.0.1:7879")

        tls_context = ssl.create_default_context(cafile=self.directory / "cert.pem")
        for origin, status in {"https://lab:7879": 200, "http://lab:7879": 403}.items():
            secure = http.client.HTTPSConnection(
                "127.0.0.1:7879", timeout=TIMEOUT_S, context=tls_context
            )
            self.addCleanup(secure.close)
            headers = {
                "Authorization": f"Bearer {self.token}",
                "Host": "lab:7879",
                "Origin": origin,
            }
            secure.request("GET", f"{PREFIX}/jobs", headers=headers)
            self.assertEqual(secure.getresponse().status, status)
        plain = self.connect()
        with self.assertRaises((ConnectionError, http.client.HTTPException)):
            plain.request("GET", f"{PREFIX}/jobs")
            plain.getresponse()

        self.assertEqual(self.call_grpc("grpc.health.v1.Health/Check", b""), b"\x08\x01")  # SERVING
        reflection = "grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        self.assertIn(b"paddock.Farm", self.call_grpc(reflection, b"\x3a\x01*"))  # list_services
        self.assertIn(b"GetMatrix", self.call_grpc(reflection, b"\x22\x0cpaddock.Farm"))  # its file
