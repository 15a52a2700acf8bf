"""The JSON API's routes, on two virtual phones. Also runs the tests in server_test.py."""

import hashlib
import json
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from api_client import PREFIX, ApiTest
from farm import TIMEOUT_S
from server_test import ServerTest  # noqa: F401

PHONE = "127.0.0.1:6000"


class RoutesTest(ApiTest):
    def get_all_pages(self, path: str, key: str) -> list[Any]:
        page = self.get(path)
        found = list(page[key])
        while page["next_page"]:
            page = self.get(f"{path}&page={page['next_page']}")
            found += page[key]
        return found

    def test_a_model_from_upload_to_timeline(self) -> None:
        model = self.directory / "net.tflite"
        generator = Path(__file__).parent.parent / "models/make_model.py"
        subprocess.run(
            [sys.executable, "-B", generator, model, "--layers", "2"], check=True, timeout=TIMEOUT_S
        )
        hashes = {"sha256": [hashlib.sha256(model.read_bytes()).hexdigest()]}
        self.assertEqual(self.call("POST", "/files/missing", hashes), hashes)
        file = self.call("POST", "/files?name=net.tflite", model.read_bytes())
        self.assertEqual(self.call("POST", "/files/missing", hashes), {"sha256": []})
        self.assertEqual(self.get(f"/files/{file['sha256']}"), model.read_bytes())

        case = {"name": "net", "model": file, "runs": 30, "warmup": 2, "launches": 1}
        job = self.wait_for_job(self.call("POST", "/jobs", {"on": [PHONE], "cases": [case]})["job"])
        self.assertEqual(job, self.run_paddock("show", job["job"]))
        result = f"/jobs/{job['job']}/results/1"
        self.assertEqual(self.get(result), job["results"][0])
        latencies_ms = self.get(f"{result}?raw")["raw"]["launches"][0]["latency_ms"]
        timeline = self.get(f"{result}/timeline")
        self.assertEqual(timeline["measured"]["values"], latencies_ms[2:])
        self.assertEqual(timeline["unmeasured"]["values"], latencies_ms[:2])
        reduced = self.get(f"{result}/timeline?points=3")["measured"]
        self.assertEqual(max(reduced["max"]), job["results"][0]["latency_ms"]["max"])
        for absent in ("/timeline?attempt=9", "/timeline?base", "0"):
            self.get(result + absent, 404)
        self.get(f"/jobs/{job['job']}/results/0", 404)

    def test_admission_resolves_dimensions(self) -> None:
        model = self.directory / "dynamic.onnx"
        generator = Path(__file__).parent.parent / "models/make_model.py"
        command = [sys.executable, "-B", generator, model, "--layers=1", "--variant=dynamic"]
        subprocess.run(command, check=True, timeout=TIMEOUT_S)
        file = self.call("POST", "/files?name=dynamic.onnx", model.read_bytes())
        case = {"model": file, "runs": 3, "dims": [{"name": "image_1", "size": 8}]}
        request = {"on": [PHONE], "cases": [case]}
        self.assertIn("--dim image_2=N", str(self.call("POST", "/jobs", request, status=400)))
        case["dims"].append({"name": "image_2", "size": 4})
        job = self.wait_for_job(self.call("POST", "/jobs", request)["job"])
        self.assertEqual(job["results"][0]["runtime"]["inputs"][0]["shape"], [1, 8, 4, 3])

    def test_a_pulled_file_downloads(self) -> None:
        case = {"command": ["sh", "-c", "echo made >out.txt"], "pull": ["out.txt"]}
        job = self.wait_for_job(self.call("POST", "/jobs", {"on": [PHONE], "cases": [case]})["job"])
        self.assertEqual(self.get(f"/files/{job['results'][0]['files'][0]['sha256']}"), b"made\n")

    def test_filters_and_paging(self) -> None:
        cases = {"good": "echo text", "bad": "false"}
        jobs = [
            self.wait_for_job(self.submit_job(cases, labels={"branch": branch}))
            for branch in ("main", "a=b", "main")
        ]
        ids = [job["job"] for job in reversed(jobs)]
        self.assertEqual([job["job"] for job in self.get_all_pages("/jobs?limit=2", "jobs")], ids)
        listed = self.get_all_pages("/jobs?limit=1&labels=branch=main", "jobs")
        self.assertEqual([job["job"] for job in listed], ids[::2])
        self.assertEqual(self.get("/jobs?unfinished")["jobs"], [])
        # The command sorts the results, and the API orders them by number.
        shown = self.run_paddock("show", ids[0])
        self.assertCountEqual(jobs[2]["results"], shown["results"])
        self.assertEqual(jobs[2] | {"results": []}, shown | {"results": []})
        self.assertEqual(self.get("/jobs/last?after=1&limit=2")["results"], jobs[2]["results"][1:3])

        stored = {
            (job["job"], number): (job["labels"]["branch"], result)
            for job in jobs
            for number, result in enumerate(job["results"], 1)
        }
        filters: dict[str, Any] = {
            "": lambda job, branch, result: True,
            f"&job={ids[1]}": lambda job, branch, result: job == ids[1],
            "&labels=branch=a%3Db": lambda job, branch, result: branch == "a=b",
            "&valid=false": lambda job, branch, result: not result["valid"],
            "&valid=true": lambda job, branch, result: result["valid"],
            "&case_name=bad": lambda job, branch, result: result["case"]["name"] == "bad",
            f"&on={PHONE}": lambda job, branch, result: result["device"]["serial"] == PHONE,
        }
        for first in filters:
            for second in ("", "&valid=false", "&case_name=bad", f"&on={PHONE}"):
                if first.startswith("&valid") and second.startswith("&valid"):
                    continue
                entries = self.get_all_pages(f"/results?limit=5{first}{second}", "entries")
                expected = [
                    key
                    for key, attributes in stored.items()
                    if all(filters[item](key[0], *attributes) for item in (first, second))
                ]
                found = [(entry["job"], entry["number"]) for entry in entries]
                self.assertCountEqual(found, expected, first + second)
                self.assertEqual(found, sorted(found, key=lambda key: ids.index(key[0])))
                self.assertFalse(any(entry["result"]["stdout"] for entry in entries))

        matrix = self.get("/matrix?budget_ms=0.000001")
        self.assertEqual([row["case_name"] for row in matrix["rows"]], ["good"])
        self.assertEqual([cell["job"] for cell in matrix["rows"][0]["cells"]], [ids[0]] * 2)
        self.assertEqual(len(matrix["over_budget"]), 2)
        self.assertEqual(self.get("/matrix?by=model"), self.run_paddock("matrix", "--by", "model"))
        (series,) = self.get(f"/history?on={PHONE}&labels=branch=main")["series"]
        self.assertEqual([point["job"] for point in series["points"]], ids[::-2])
        self.assertEqual(len(self.get(f"/comparisons?job=last&base={ids[1]}")["comparisons"]), 4)

    def test_rare_results_among_many_series(self) -> None:
        cases = [{"name": f"case{number}", "command": ["true"]} for number in range(101)]
        self.wait_for_job(self.call("POST", "/jobs", {"on": ["all"], "cases": cases})["job"])
        job = self.wait_for_job(
            self.submit_job({"good": "true", "bad": "false"}, labels={"rare": "yes"})
        )
        for query, count in {"labels=rare=yes": 4, "valid=false": 2, "labels=rare=no": 0}.items():
            entries = self.get_all_pages(f"/results?on=all&limit=3&{query}", "entries")
            self.assertEqual([entry["job"] for entry in entries], [job["job"]] * count)
            self.assertEqual(len({entry["number"] for entry in entries}), count)

    def test_a_stream_resumes_and_ends_with_a_cancelled_job(self) -> None:
        job = self.submit_job({"first": "true", "second": "true", "long": "sleep 600"}, on=[PHONE])
        seen = next(
            event for event in self.read_events(self.open_stream(job)) if event["id"] == "2"
        )
        self.assertEqual(seen["data"]["job"]["state"], "RUNNING")
        resumed = self.read_events(self.open_stream(job, **{"Last-Event-ID": "1"}))
        updates = [next(resumed)]
        self.call("POST", f"/jobs/{job}/cancel")
        updates += resumed
        self.assertEqual(updates.pop(), {"event": "end", "data": {}})
        results = [result for event in updates for result in event["data"]["job"]["results"]]
        self.assertEqual(
            [(result["case"]["name"], result["status"]) for result in results],
            [("second", "OK"), ("long", "CANCELLED")],
        )
        self.assertEqual(updates[-1]["data"]["job"]["state"], "CANCELLED")

    def test_administration_routes(self) -> None:
        self.token = self.make_token("admin")
        self.assertEqual(len(self.get("/devices")["devices"]), 2)
        self.assertTrue(any(self.get(f"/devices/capture?on={PHONE}").values()))
        self.call("POST", "/devices/change", {"on": [PHONE], "add_tags": ["shelf"]})
        self.assertEqual(self.get(f"/devices?on={PHONE}")["devices"][0]["tags"], ["shelf"])

        lease = self.call("POST", "/leases", {"on": [PHONE], "seconds": 60})
        renewed = self.call("POST", f"/leases/{lease['id']}/renew", {"seconds": 600})
        self.assertGreater(renewed["expires_at"], lease["expires_at"])
        self.assertEqual([item["id"] for item in self.get("/leases")["leases"]], [lease["id"]])
        self.call("DELETE", f"/leases/{lease['id']}")
        self.assertEqual(self.get("/leases")["leases"], [])

        request = {"on": [PHONE], "cases": [{"command": ["true"]}]}
        schedule = self.call("POST", "/schedules", {"request": request, "daily_at": "02:30"})
        self.assertEqual(self.get("/schedules")["schedules"][0]["id"], schedule["id"])
        self.call("DELETE", f"/schedules/{schedule['id']}")
        self.assertEqual(self.get("/schedules")["schedules"], [])

        token = self.call("POST", "/tokens", {"user": "ci", "role": "VIEW"})
        self.assertNotIn(token["secret"], json.dumps(self.get("/tokens")))
        job = self.submit_job({"long": "sleep 600"}, on=[PHONE])
        stream = self.open_stream(job, Authorization=f"Bearer {token['secret']}")
        self.call("DELETE", f"/tokens/{token['id']}")
        self.get("/jobs", 401, token=token["secret"])
        self.assertEqual(list(self.read_events(stream))[-1]["event"], "error")
        self.assertEqual(self.get("/audit?limit=1")["entries"][0]["action"], "RevokeToken")
        self.call("POST", f"/jobs/{job}/cancel")
        self.wait_for_job(job)

    def test_every_route_requires_its_role(self) -> None:
        viewer, submitter = self.make_token("view"), self.make_token("submit")
        for path, verbs in self.spec["paths"].items():
            for verb, operation in verbs.items():
                self.call(verb.upper(), path, status=401, token="pdk_unknown")
                self.assertEqual(
                    self.request(verb.upper(), PREFIX + path, Authorization="")[0], 401
                )
                if verb != "get" and operation["operationId"] != "FindMissingFiles":
                    self.call(verb.upper(), path, status=403, token=viewer)
                if path.startswith(("/tokens", "/audit", "/devices/change", "/devices/clean")):
                    self.call(verb.upper(), path, status=403, token=submitter)
        self.assertEqual(self.request("GET", "/metrics", Authorization="")[0], 401)

    def test_cleaning_one_device(self) -> None:
        cleaned = self.call(
            "POST", "/devices/clean", {"on": [PHONE]}, token=self.make_token("admin")
        )["devices"]
        self.assertEqual([device["serial"] for device in cleaned], [PHONE])
        self.assertEqual(
            self.wait_for_job(self.submit_job({"again": "true"}, on=[PHONE]))["valid_count"], 1
        )

    def test_projects_are_isolated(self) -> None:
        file = self.call("POST", "/files", b"weights")
        job = self.wait_for_job(self.submit_job({"secret": "true"}, on=[PHONE]))["job"]
        other = self.make_token("submit", "other")
        for path in ("", "/results/1", "/results/1/timeline", "/events"):
            self.get(f"/jobs/{job}{path}", 404, token=other)
        for path in (f"results?job={job}", f"comparisons?job={job}&base={job}", "jobs/last"):
            self.get(f"/{path}", 404, token=other)
        self.assertIn(
            file["sha256"], self.get(f"/files/{file['sha256']}", 404, token=other)["error"]
        )
        self.call("POST", f"/jobs/{job}/cancel", status=404, token=other)
        for path in ("jobs", "results", "results?on=all", "matrix", "history"):
            self.assertTrue(any(self.get(f"/{path}").values()), path)
            self.assertFalse(any(self.get(f"/{path}", token=other).values()), path)
        self.assertNotIn(
            b"secret", self.request("GET", "/metrics", Authorization=f"Bearer {other}")[1]
        )
        self.get("/jobs?project=default", 403, token=other)
        self.call("POST", f"/jobs/{job}/cancel", status=403, token=self.make_token("submit"))


class TotalRouteCoverageTest(ApiTest):
    """Classes run in the order of their names, so this one must sort last."""

    def test_every_route_was_called(self) -> None:
        paths = self.spec["paths"].values()
        self.assertEqual(
            self.called_operations,
            {item["operationId"] for path in paths for item in path.values()},
        )


if __name__ == "__main__":
    unittest.main()
