"""Verdicts, gates and the job alias `last` in the JSON API."""

import unittest

from api_client import ApiTest

COMPARED = {"name": "a", "command": ["true"], "base": {"command": ["true"]}, "launches": 2}


class VerdictTest(ApiTest):
    def test_every_reply_with_an_ended_job_has_the_verdict(self) -> None:
        request = {"on": ["all"], "cases": [{"command": ["false"]}], "idempotency_key": "k"}
        submitted = self.call("POST", "/jobs", request)
        self.assertEqual(submitted["verdict"], "VERDICT_UNSPECIFIED")
        job = submitted["job"]
        replies = (
            list(self.read_events(self.open_stream(job)))[-2]["data"]["job"],
            self.get(f"/jobs/{job}?after=1"),
            self.get("/jobs")["jobs"][0],
            self.call("POST", f"/jobs/{job}/cancel"),
            self.call("POST", "/jobs", request),
        )
        for reply in replies:
            self.assertEqual(reply["verdict"], "FAIL")
            self.assertIn("2 results are FAILED", reply["failures"][0]["message"])

    def test_a_job_that_waited_for_a_device_retains_its_gate(self) -> None:
        request = {"on": ["tag=late"], "wait_s": 60, "cases": [COMPARED]}
        job = self.call("POST", "/jobs", {**request, "gate": {"min_devices": 2}})["job"]
        serial = self.get("/devices")["devices"][0]["serial"]
        self.run_paddock("device", serial, "--tag", "late")
        self.assertEqual(self.wait_for_job(job)["verdict"], "FARM_ERROR")

    def test_rejects_a_gate_that_has_no_effect(self) -> None:
        request = {"on": ["all"], "cases": [{"command": ["true"]}], "gate": {"min_devices": 1}}
        self.assertIn("no case has a base", self.call("POST", "/jobs", request, 400)["error"])
        request = {"on": ["all"], "cases": [COMPARED], "gate": {"fail_on": [99]}}
        self.assertIn("unknown condition 99", self.call("POST", "/jobs", request, 400)["error"])

    def test_a_stored_comparison_takes_its_gate_from_the_query(self) -> None:
        base = self.wait_for_job(self.submit_job({"kept": "true"}))["job"]
        job = self.wait_for_job(self.submit_job({"kept": "true", "added": "true"}))["job"]
        path = f"/comparisons?job={job}&base={base}&threshold=0.9"
        reply = self.get(f"{path}&fail_on=outputs&fail_on=not_compared")
        self.assertEqual(reply["verdict"], "REGRESSION")
        self.assertEqual([each["baseline_job"] for each in reply["comparisons"]][1:3], ["", base])
        self.assertEqual(self.get(f"{path}&fail_on=never&min_devices=2")["verdict"], "PASS")
        self.assertEqual(self.get(f"{path}&fail_on=never&min_devices=3")["verdict"], "FARM_ERROR")
        self.assertEqual(self.get(f"/jobs/{job}")["verdict"], "PASS")

    def test_last_is_the_newest_job_of_the_caller(self) -> None:
        other_user, viewer = self.make_token("submit"), self.make_token("view")
        own_job = self.submit_job({"own": "true"})
        request = {"on": ["all"], "cases": [{"command": ["true"]}]}
        other_job = self.call("POST", "/jobs", request, token=other_user)["job"]
        self.assertEqual(self.get("/jobs/last")["job"], own_job)
        self.assertEqual(self.run_paddock("watch", "last")["job"], own_job)
        self.assertEqual(self.get("/results?job=last")["entries"][0]["job"], own_job)
        self.assertEqual(self.get("/jobs/last", token=other_user)["job"], other_job)
        self.assertEqual(self.get("/jobs/last", token=viewer)["job"], other_job)


if __name__ == "__main__":
    unittest.main()
