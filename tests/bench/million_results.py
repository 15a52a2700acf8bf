"""Fills a stopped daemon's SQLite store with copies of two real results, one valid and one not.

The messages need no decoding: in protobuf's wire format a field that is appended replaces the
earlier one. The field numbers are from proto/, and the tables are store format 2.
"""

import hashlib
import random
import sqlite3
import struct
from pathlib import Path

JOB_COUNT = 10_000
CASE_COUNT = 100
DEVICE_COUNT = 64
RELEASE_JOBS = (7, 4000, 8000)  # the jobs with the rare label
JOBS_PER_FAILURE = 20
FIRST_JOB = FIRST_SERIES = FIRST_TASK = 1000  # above the real ones


def encode_varint(number: int) -> bytes:
    return (
        bytes([number])
        if number < 128
        else bytes([number & 127 | 128]) + encode_varint(number >> 7)
    )


def encode_field(number: int, value: str | bytes | int | float) -> bytes:
    if isinstance(value, int):
        return encode_varint(number << 3) + encode_varint(value)
    if isinstance(value, float):
        return encode_varint(number << 3 | 1) + struct.pack("<d", value)
    content = value.encode() if isinstance(value, str) else value
    return encode_varint(number << 3 | 2) + encode_varint(len(content)) + content


def format_job_id(job: int) -> str:
    return f"{job:010x}"


def format_serial(device: int) -> str:
    return f"phone{device}"


def format_case_name(case: int) -> str:
    return f"net{case}"


def get_hardware(device: int) -> tuple[str, str]:
    """Returns the model and SoC: four devices per model, and two models per SoC."""
    return f"Model {device // 4}", f"Chip {device // 8}"


class ResultReplicator:
    """Each job runs every case on one device, and the devices are assigned round-robin."""

    def __init__(self, store: sqlite3.Connection) -> None:
        self.store = store
        self.point, self.valid = self.query_row("SELECT point, result FROM tasks WHERE valid = 1")
        (self.invalid,) = self.query_row("SELECT result FROM tasks WHERE valid = 0")
        (self.header,) = self.query_row("SELECT header FROM jobs")
        (spec,) = self.query_row("SELECT spec FROM cases")
        self.specs = [spec + encode_field(1, format_case_name(case)) for case in range(CASE_COUNT)]
        (self.device,) = self.query_row("SELECT description FROM devices")
        self.noise = random.Random(1)
        self.latest: dict[tuple[int, int], tuple[int, bytes]] = {}

    def query_row(self, query: str) -> tuple[bytes, ...]:
        return tuple(self.store.execute(query).fetchone())

    def encode_description(self, device: int) -> bytes:
        model, soc = get_hardware(device)
        names = encode_field(1, f"id{device}") + encode_field(2, format_serial(device))
        return self.device + names + encode_field(5, model) + encode_field(7, soc)

    def add_devices(self) -> None:
        self.store.executemany(
            "INSERT INTO devices (id, host, absent_ms, probed_ms, description) "
            "VALUES (?, 'elsewhere', 1, 0, ?)",
            [(f"id{device}", self.encode_description(device)) for device in range(DEVICE_COUNT)],
        )

    def add_job(self, job: int) -> None:
        number, device = FIRST_JOB + job, job % DEVICE_COUNT
        labels = {"commit": f"{job // DEVICE_COUNT:040x}", "branch": "main" if job % 5 else "try"}
        if job in RELEASE_JOBS:
            labels["release"] = "yes"
        failed_case = job // JOBS_PER_FAILURE % CASE_COUNT if job % JOBS_PER_FAILURE == 0 else None
        id_field = encode_field(1, format_job_id(job))
        header = self.header + id_field + encode_field(6, CASE_COUNT)
        header += b"".join(
            encode_field(11, encode_field(1, k) + encode_field(2, v)) for k, v in labels.items()
        )
        self.store.execute(
            "INSERT INTO jobs (number, id, project, created_ms, rounds, compares, started, pruned, "
            "finished_ms, result_count, valid_count, header, owner, verdict) "
            "SELECT ?, ?, project, created_ms, 1, 0, 1, 1, finished_ms, ?, ?, ?, owner, "
            "(SELECT verdict FROM jobs WHERE number < ? AND valid_count = ?) "
            "FROM jobs WHERE number < ? LIMIT 1",
            (
                number,
                format_job_id(job),
                CASE_COUNT,
                CASE_COUNT - (failed_case is not None),
                header,
                FIRST_JOB,
                int(failed_case is None),
                FIRST_JOB,
            ),
        )
        insert = self.store.executemany
        insert("INSERT INTO labels VALUES (?, ?, ?)", [(number, *pair) for pair in labels.items()])
        insert("INSERT INTO cases VALUES (?, ?, ?)", [(number, *x) for x in enumerate(self.specs)])
        self.store.execute(
            "INSERT INTO job_devices VALUES (?, ?, ?)",
            (number, f"id{device}", self.encode_description(device)),
        )
        tasks = []
        for case in range(CASE_COUNT):
            task, point = FIRST_TASK + job * CASE_COUNT + case, None
            if case != failed_case:
                step = 1.2 if job > JOB_COUNT // 2 and case % 10 == 0 else 1
                value_ms = (5 + case) * step * (1 + self.noise.random() / 30)
                point = (
                    self.point + id_field + encode_field(2, case + 1) + encode_field(4, value_ms)
                )
                self.latest[device, case] = task, point
            series = FIRST_SERIES + device * CASE_COUNT + case
            outcome = (1, point, self.valid) if point else (0, None, self.invalid)
            tasks.append((task, number, f"id{device}", case, case + 1, series, *outcome, number))
        insert(
            "INSERT INTO tasks (id, job, device, case_index, result_number, series, valid, point, "
            "result, source_job, round, lane, attempt) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, '', 1)",
            tasks,
        )

    def add_series(self) -> None:
        project, key_digest, real = self.query_row(
            "SELECT project, key_digest, latest FROM series WHERE latest_task IS NOT NULL"
        )
        without_point = real.replace(encode_field(10, self.point), b"")
        assert without_point != real
        for (device, case), (task, point) in self.latest.items():
            model, soc = get_hardware(device)
            latest = (
                without_point
                + encode_field(1, format_case_name(case))
                + encode_field(3, format_serial(device))
            )
            latest += (
                encode_field(4, f"id{device}")
                + encode_field(5, model)
                + encode_field(6, soc)
                + encode_field(10, point)
            )
            name = hashlib.sha256(format_case_name(case).encode()).hexdigest()[:24]
            series = FIRST_SERIES + device * CASE_COUNT + case
            self.store.execute(
                "INSERT INTO series (id, project, name_digest, key_digest, device, latest_task, "
                "latest) VALUES (?, ?, ?, ?, ?, ?, ?)",
                (series, project, name, key_digest, f"id{device}", task, latest),
            )


def replicate_results(database: Path) -> None:
    store = sqlite3.connect(database)
    for setting in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -200000"):
        store.execute(f"PRAGMA {setting}")
    with store:
        replicator = ResultReplicator(store)
        replicator.add_devices()
        for job in range(JOB_COUNT):
            replicator.add_job(job)
        replicator.add_series()
    store.close()
