"""A client that validates every reply against the daemon's OpenAPI description."""

import http.client
import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar
from urllib.parse import urlsplit

import jsonschema  # type: ignore[import-untyped]
from farm import TIMEOUT_S, FarmTest

PREFIX = "/api/v1"


class ApiTest(FarmTest):
    # The operations that have succeeded in any test.
    called_operations: ClassVar[set[str]] = set()

    def setUp(self) -> None:
        super().setUp()
        self.spec = json.loads(self.request("GET", f"{PREFIX}/openapi.json", Authorization="")[1])

    def find_operation(self, verb: str, path: str) -> Any:
        for pattern, verbs in self.spec["paths"].items():
            if verb.lower() in verbs and re.fullmatch(
                re.sub(r"{\w+}", "[^/]+", pattern), urlsplit(path).path
            ):
                return verbs[verb.lower()]
        raise AssertionError(f"openapi.json has no {verb} {path}")

    def validate(self, value: Any, content: Any) -> None:
        schema = {**content["schema"], "components": self.spec["components"]}
        jsonschema.Draft202012Validator(schema).validate(value)

    def call(
        self, verb: str, path: str, body: Any = None, status: int = 200, token: str = ""
    ) -> Any:
        """`body` is bytes or JSON, and `token` overrides the dashboard's token."""
        operation = self.find_operation(verb, path)
        if body is not None and not isinstance(body, bytes):
            if status == 200:
                self.validate(body, operation["requestBody"]["content"]["application/json"])
            body = json.dumps(body).encode()
        actual_status, reply = self.request(
            verb, PREFIX + path, body, Authorization=f"Bearer {token or self.token}"
        )
        self.assertEqual(actual_status, status, f"{verb} {path}: {reply[:500]!r}")
        if status == 200:
            self.called_operations.add(operation["operationId"])
            described = {parameter["name"] for parameter in operation["parameters"]}
            if "gate" in described:  # In the form style, each property is a parameter.
                described.update(self.spec["components"]["schemas"]["Gate"]["properties"])
            self.assertLessEqual(set(re.findall(r"[?&](\w+)", path)), described)
        content = operation["responses"]["200" if status == 200 else "default"]["content"]
        if "application/json" not in content:
            return reply
        self.validate(json.loads(reply), content["application/json"])
        return json.loads(reply)

    def get(self, path: str, status: int = 200, token: str = "") -> Any:
        return self.call("GET", path, status=status, token=token)

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(urlsplit(self.origin).netloc, timeout=TIMEOUT_S)
        self.addCleanup(connection.close)
        return connection

    def open_stream(self, job: str, **headers: str) -> http.client.HTTPResponse:
        connection = self.connect()
        headers.setdefault("Authorization", f"Bearer {self.token}")
        connection.request("GET", f"{PREFIX}/jobs/{job}/events", headers=headers)
        stream = connection.getresponse()
        self.assertEqual(stream.headers["Content-Type"], "text/event-stream")
        return stream

    def read_events(self, stream: http.client.HTTPResponse) -> Iterator[dict[str, Any]]:
        """Each event has `data`, and `id` or `event`."""
        operation = self.find_operation("GET", "/jobs/any/events")
        content = operation["responses"]["200"]["content"]["text/event-stream"]
        event: dict[str, Any] = {}
        for line in stream:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            if value:
                event[name] = json.loads(value) if name == "data" else value
            elif event:
                if "id" in event:
                    self.validate(event["data"], content)
                    self.called_operations.add(operation["operationId"])
                yield event
                event = {}

    def submit_job(self, cases: dict[str, str], **request: Any) -> str:
        """Each case is a name and a shell command."""
        specs = [{"name": name, "command": ["sh", "-c", line]} for name, line in cases.items()]
        return str(self.call("POST", "/jobs", {"on": ["all"], "cases": specs, **request})["job"])

    def wait_for_job(self, job: str) -> Any:
        self.assertEqual(list(self.read_events(self.open_stream(job)))[-1].get("event"), "end")
        return self.get(f"/jobs/{job}")

    def make_token(self, role: str, project: str = "default") -> str:
        return str(self.run_paddock("token", role, "--role", role, "--projects", project)["secret"])
