#include "host/store/sql/schema.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <array>

namespace paddock {
namespace {

// Entry N creates format N + 1. Never edit a released entry. Blobs are protobuf messages.
constexpr std::array kMigrations = {R"(
  CREATE TABLE jobs (
    number {key},
    id TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    rounds BIGINT NOT NULL,
    movable BIGINT NOT NULL DEFAULT 0,  -- to twins, if a host dies
    compares BIGINT NOT NULL,
    started BIGINT NOT NULL DEFAULT 0,
    cancelled BIGINT NOT NULL DEFAULT 0,
    finished_ms BIGINT,
    pruned BIGINT NOT NULL DEFAULT 0,  -- its events have been deleted
    open_count BIGINT NOT NULL DEFAULT 0,
    result_count BIGINT NOT NULL DEFAULT 0,
    valid_count BIGINT NOT NULL DEFAULT 0,
    header {blob} NOT NULL);  -- Job, without its state and counts
  CREATE INDEX project_jobs ON jobs (project, number);
  CREATE INDEX unfinished_jobs ON jobs (project, number) WHERE finished_ms IS NULL;
  CREATE INDEX comparing_jobs ON jobs (project, number) WHERE compares = 1;
  CREATE TABLE job_keys (
    digest TEXT PRIMARY KEY,  -- of the project, the user and the idempotency key
    request_digest TEXT NOT NULL,
    job TEXT NOT NULL) {keyed};
  CREATE TABLE waiting_jobs (  -- for a device to match
    job TEXT PRIMARY KEY,
    until_ms BIGINT NOT NULL,
    request {blob} NOT NULL);  -- Schedule, which also says whose it is
  CREATE TABLE labels (
    job BIGINT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (job, name)) {keyed};
  CREATE INDEX labelled_jobs ON labels (name, value, job);
  CREATE TABLE cases (
    job BIGINT NOT NULL,
    case_index BIGINT NOT NULL,
    spec {blob} NOT NULL,  -- Case
    PRIMARY KEY (job, case_index)) {keyed};
  CREATE TABLE job_devices (
    job BIGINT NOT NULL,
    device TEXT NOT NULL,
    description {blob} NOT NULL,  -- Device, when the job was accepted
    PRIMARY KEY (job, device)) {keyed};

  CREATE TABLE lanes (  -- one user's queue, at one priority, for any of some devices
    id TEXT PRIMARY KEY,  -- a digest of all that
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    priority BIGINT NOT NULL,
    lease TEXT NOT NULL,
    share TEXT NOT NULL) {keyed};  -- a digest of the project, the owner and the priority
  CREATE TABLE lane_devices (
    device TEXT NOT NULL,
    lane TEXT NOT NULL,
    PRIMARY KEY (device, lane)) {keyed};
  CREATE INDEX devices_of_lanes ON lane_devices (lane);
  CREATE TABLE shares (  -- of a device's time, while users compete for it
    device TEXT NOT NULL,
    share TEXT NOT NULL,
    used_ms BIGINT NOT NULL,
    PRIMARY KEY (device, share)) {keyed};
  CREATE TABLE tasks (  -- one case in one round, which gets one final result
    id {key},
    job BIGINT NOT NULL,
    device TEXT NOT NULL,  -- until it starts, any of its lane's
    round BIGINT NOT NULL,
    case_index BIGINT NOT NULL,
    lane TEXT NOT NULL,
    turn BIGINT,  -- its place in the lane, while it waits
    host TEXT,  -- the one that may write, while an attempt is open
    attempt BIGINT NOT NULL DEFAULT 0,  -- the latest
    started_ms BIGINT,
    result_number BIGINT,  -- from 1 in its job, once it has ended
    valid BIGINT,
    series BIGINT,
    point {blob},  -- Point, if the result is valid and has a headline
    result {blob});  -- Result
  CREATE INDEX waiting_tasks ON tasks (lane, turn, id) WHERE turn IS NOT NULL;
  CREATE INDEX running_tasks ON tasks (device) WHERE host IS NOT NULL;
  CREATE UNIQUE INDEX results ON tasks (job, result_number);
  CREATE INDEX series_results ON tasks (series, id, job, valid) WHERE series IS NOT NULL;
  CREATE INDEX valid_results ON tasks (job, result_number) WHERE valid = 1;
  CREATE INDEX invalid_results ON tasks (job, result_number) WHERE valid = 0;
  CREATE TABLE replaced_attempts (
    task BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    result {blob} NOT NULL,  -- Result
    PRIMARY KEY (task, attempt));
  CREATE TABLE events (
    task BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    last_event BIGINT NOT NULL,
    batch {blob} NOT NULL,  -- EventBatch
    PRIMARY KEY (task, attempt, last_event));
  CREATE TABLE series (  -- one case, in one configuration, on one device
    id {key},
    project TEXT NOT NULL,
    name_digest TEXT NOT NULL,  -- digests, since an index takes no long text
    configuration_digest TEXT NOT NULL,
    device TEXT NOT NULL,
    latest_task BIGINT,  -- of those with a point
    latest {blob},  -- Series, with that point
    UNIQUE (project, name_digest, configuration_digest, device));
  CREATE INDEX device_series ON series (project, device, latest_task);

  CREATE TABLE hosts (id TEXT PRIMARY KEY, seen_ms BIGINT NOT NULL) {keyed};
  CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    absent_ms BIGINT,  -- since when
    hold BIGINT NOT NULL DEFAULT 0,  -- Device.State
    hold_ms BIGINT,
    hold_reason TEXT NOT NULL DEFAULT '',
    tags TEXT NOT NULL DEFAULT '',  -- with spaces between them
    failures BIGINT NOT NULL DEFAULT 0,  -- in a row
    failed_task BIGINT NOT NULL DEFAULT 0,
    probed_ms BIGINT NOT NULL,
    lease_id TEXT NOT NULL DEFAULT '',
    lease_until_ms BIGINT NOT NULL DEFAULT 0,
    lease {blob},  -- Lease
    description {blob} NOT NULL);  -- Device
  CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    next_ms BIGINT NOT NULL,
    schedule {blob} NOT NULL);  -- Schedule
  CREATE TABLE tokens (
    digest TEXT PRIMARY KEY,  -- the secret's SHA-256
    id TEXT NOT NULL UNIQUE,
    until_ms BIGINT NOT NULL,
    token {blob} NOT NULL);  -- Token, without the secret
  CREATE TABLE audit (number {key}, entry {blob} NOT NULL);  -- AuditLog.Entry
  CREATE TABLE files (
    project TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    used_ms BIGINT NOT NULL,
    PRIMARY KEY (project, sha256)) {keyed};
  CREATE TABLE peaks (  -- of each device's last clean probes
    twin_key TEXT NOT NULL,
    core_kind TEXT NOT NULL,
    device TEXT NOT NULL,
    task BIGINT NOT NULL,
    fp32_mops BIGINT NOT NULL,
    PRIMARY KEY (twin_key, core_kind, device, task));
  CREATE INDEX task_peaks ON peaks (task)
)",
                                    R"(
  -- source_job dates a job's files: its own number, or the newest job's number at the time when
  -- its schedule was created.
  ALTER TABLE schedules ADD COLUMN source_job BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN source_job BIGINT;  -- NULL: its own number
  ALTER TABLE tasks ADD COLUMN source_job BIGINT;
  ALTER TABLE jobs ADD COLUMN diagnostic BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE series RENAME COLUMN configuration_digest TO key_digest;  -- of the CaseKey
  CREATE TABLE file_prefixes (  -- each version of a file that is part of a CaseKey
    project TEXT NOT NULL,
    name_digest TEXT NOT NULL,
    content_digest TEXT NOT NULL,
    directory TEXT NOT NULL,  -- of its FileOrigin, or empty if format 1 stored the file
    is_root BIGINT NOT NULL,
    prefix TEXT NOT NULL,
    PRIMARY KEY (project, name_digest, content_digest, directory, is_root)) {keyed};

  -- Job, with only its verdict, failures and summary. NULL until they have been computed.
  ALTER TABLE jobs ADD COLUMN verdict {blob};
  -- For "last": Job.user, and whether a schedule or doctor submitted the job.
  ALTER TABLE jobs ADD COLUMN owner TEXT NOT NULL DEFAULT '';
  ALTER TABLE jobs ADD COLUMN background BIGINT NOT NULL DEFAULT 0;
  CREATE INDEX owner_jobs ON jobs (project, owner, background, number);

  -- The evidence that maps agents to device ids.
  ALTER TABLE devices ADD COLUMN has_format_1_id BIGINT NOT NULL DEFAULT 0;
  UPDATE devices SET has_format_1_id = 1;
  CREATE TABLE device_identities (
    device TEXT PRIMARY KEY,
    match_key TEXT NOT NULL,  -- a digest of the model and the serial number
    boot_id TEXT NOT NULL,  -- the latest
    hardware_ids TEXT NOT NULL) {keyed};  -- SOURCE=DIGEST, separated by spaces
  CREATE INDEX matching_identities ON device_identities (match_key);
  CREATE TABLE device_seeds (
    number {key},
    seed_id TEXT NOT NULL,
    device TEXT NOT NULL,
    is_root BIGINT NOT NULL);
  CREATE INDEX seed_devices ON device_seeds (seed_id);
  CREATE TABLE device_addresses (
    device TEXT NOT NULL,
    host TEXT NOT NULL,
    address TEXT NOT NULL,
    is_current BIGINT NOT NULL,
    PRIMARY KEY (device, host, address)) {keyed};

  CREATE INDEX series_baselines ON tasks (series, source_job, id) WHERE point IS NOT NULL
)"};

}  // namespace

absl::Status Migrate(Database* database, const std::function<absl::Status(size_t)>& migrate_rows) {
  RETURN_IF_ERROR(database->Execute("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT)"));
  ASSIGN_OR_RETURN(const SqlRows rows, database->Query("SELECT MAX(version) FROM schema_version"));
  const auto stored_format = rows[0].AsScalar<size_t>();
  if (stored_format > kMigrations.size()) {
    return absl::FailedPreconditionError(
        fmt::format("the store has format {}, and this version of Paddock supports formats up to "
                    "{}: upgrade Paddock",
                    stored_format, kMigrations.size()));
  }
  const Database::TypeNames types = database->type_names();
  for (size_t version = stored_format + 1; version <= kMigrations.size(); ++version) {
    const std::vector<std::string> statements = absl::StrSplit(
        absl::StrReplaceAll(kMigrations[version - 1], {{"{key}", types.auto_increment_key},
                                                       {"{blob}", types.blob},
                                                       {"{keyed}", types.clustered_table_suffix}}),
        ';');
    for (const std::string& sql : statements) RETURN_IF_ERROR(database->Execute(sql));
    RETURN_IF_ERROR(migrate_rows(version));
    RETURN_IF_ERROR(database->Execute("INSERT INTO schema_version VALUES ($1)",
                                      {static_cast<int64_t>(version)}));
  }
  return absl::OkStatus();
}

}  // namespace paddock
