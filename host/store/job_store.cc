#include "host/store/job_store.h"

#include <fmt/core.h>

#include <ranges>

#include "common/base/text.h"
#include "host/store/device_store.h"
#include "host/store/queue_store.h"
#include "host/store/result_store.h"
#include "host/store/stored_message.h"
#include "host/store/wall_clock.h"

namespace paddock {
namespace {

constexpr const char* kDeleteWaitingJobSql =
    "DELETE FROM waiting_jobs WHERE job = $1 RETURNING job";

constexpr const char* kJobColumns =
    "header, started, cancelled, finished_ms, result_count, valid_count, number, verdict";

absl::StatusOr<NumberedJob> DecodeJobRow(const SqlRow& row) {
  const auto [header, is_started, is_cancelled, finished_ms, result_count, valid_count, number,
              verdict_bytes] = row.As<std::string, bool, bool, std::optional<int64_t>, int64_t,
                                      int64_t, int64_t, std::string>();
  Job job;
  RETURN_IF_ERROR(ParseStoredMessage(header, &job));
  job.set_result_count(result_count);
  job.set_valid_count(valid_count);
  if (!finished_ms) {
    job.set_state(is_started ? Job::RUNNING : Job::QUEUED);
  } else {
    job.set_state(is_cancelled ? Job::CANCELLED : Job::DONE);
    job.set_finished_at(FormatWallClock(*finished_ms));
    job.set_result_total(job.result_count());  // Rounds that never started have no results.
    Job verdict;
    RETURN_IF_ERROR(ParseStoredMessage(verdict_bytes, &verdict));
    job.MergeFrom(verdict);
  }
  return NumberedJob{number, std::move(job)};
}

absl::StatusOr<Job> AddJobHeader(Store& store, const NewJob& job) {
  Job header;
  header.set_job(GenerateRandomHex(5));
  header.set_name(job.name);
  header.set_state(Job::QUEUED);
  header.set_created_at(FormatWallClock(store.now_ms()));
  header.set_user(job.user);
  header.set_project(job.project);
  header.set_priority(job.priority);
  if (job.is_diagnostic) header.set_diagnostic(true);
  header.mutable_notes()->Add(job.notes.begin(), job.notes.end());
  header.mutable_labels()->insert(job.labels.begin(), job.labels.end());
  if (std::ranges::any_of(job.cases, &Case::has_base)) header.set_compares(true);
  if (header.compares()) *header.mutable_gate() = job.gate;
  const bool is_background = job.is_diagnostic || job.source_job.has_value();
  ASSIGN_OR_RETURN(
      const SqlRows inserted,
      store.Query(
          "INSERT INTO jobs (id, project, created_ms, rounds, compares, header, owner, "
          "background, source_job, diagnostic) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) "
          "ON CONFLICT (id) DO NOTHING RETURNING number",
          {header.job(), job.project, store.now_ms(), job.rounds, int64_t{header.compares()},
           Blob{header.SerializeAsString()}, job.user, int64_t{is_background},
           job.source_job ? SqlValue(*job.source_job) : SqlValue(), int64_t{job.is_diagnostic}}));
  if (inserted.empty()) return AddJobHeader(store, job);  // Retry after an id collision.
  for (const auto& [name, value] : job.labels) {
    RETURN_IF_ERROR(store.Execute("INSERT INTO labels VALUES ($1, $2, $3)",
                                  {inserted[0].AsScalar<int64_t>(), name, value}));
  }
  store.SyncAtCommit();
  return header;
}

absl::Status AddTasks(Store& store, const NewJob& job, Job* header) {
  int64_t task_count = 0;
  for (const NewJob::TaskGroup& group : job.task_groups) {
    task_count += std::ssize(group.case_indexes);
  }
  if (job.rounds != 0) header->set_result_total(task_count * job.rounds);
  header->mutable_left_out()->Add(job.left_out.begin(), job.left_out.end());
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("UPDATE jobs SET open_count = $1, movable = $2, "
                               "header = $3 WHERE id = $4 RETURNING number",
                               {task_count, int64_t{job.can_fail_over},
                                Blob{header->SerializeAsString()}, header->job()}));
  const auto number = rows[0].AsScalar<int64_t>();
  for (const auto& [index, spec] : std::views::enumerate(job.cases)) {
    RETURN_IF_ERROR(store.Execute("INSERT INTO cases VALUES ($1, $2, $3)",
                                  {number, index, Blob{spec.SerializeAsString()}}));
  }
  for (const auto& [devices, case_indexes] : job.task_groups) {
    std::vector<std::string> device_ids;
    for (const Device& device : devices) {
      device_ids.push_back(device.id());
      if (device.host() == store.host()) RETURN_IF_ERROR(MarkPresent(store, device));
      RETURN_IF_ERROR(
          store.Execute("INSERT INTO job_devices VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                        {number, device.id(), Blob{device.SerializeAsString()}}));
    }
    ASSIGN_OR_RETURN(
        const QueueFront front,
        GetOrCreateQueue(store, {job.project, job.user, job.priority, job.lease, device_ids}));
    // Execute one statement for each range of consecutive case indexes.
    for (size_t begin = 0, end = 0; begin < case_indexes.size(); begin = end) {
      while (end < case_indexes.size() && case_indexes[end] - case_indexes[begin] == end - begin) {
        ++end;
      }
      RETURN_IF_ERROR(store.Execute(
          "INSERT INTO tasks (job, device, round, case_index, lane, turn) SELECT job, $2, 1, "
          "case_index, $3, $4 + case_index - $5 FROM cases WHERE job = $1 AND case_index BETWEEN "
          "$5 AND $6 ORDER BY case_index",
          {number, device_ids.front(), front.queue_id, front.position + static_cast<int64_t>(begin),
           case_indexes[begin], case_indexes[end - 1]}));
    }
  }
  store.SyncAtCommit();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Job> AddJob(Store& store, const NewJob& job) {
  Job header;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(header, AddJobHeader(store, job));
    return AddTasks(store, job, &header);
  }));
  return header;
}

absl::StatusOr<std::optional<Job>> FindJobByKey(Store& store, const JobKey& key) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT job, request_digest FROM job_keys WHERE digest = $1", {key.digest}));
  if (rows.empty()) return std::nullopt;
  const auto [job_id, request_digest] = rows[0].As<std::string, std::string>();
  if (request_digest == key.request_digest) return GetJob(store, job_id);
  return absl::FailedPreconditionError(fmt::format(
      "job {} has this idempotency key, and asked for something else: use a new key", job_id));
}

absl::Status SetJobKey(Store& store, const JobKey& key, const std::string& job_id) {
  return store.Execute("INSERT INTO job_keys VALUES ($1, $2, $3)",
                       {key.digest, key.request_digest, job_id});
}

absl::StatusOr<Job> AddWaitingJob(Store& store, const NewJob& job, const Schedule& submission) {
  Job header;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(header, AddJobHeader(store, job));
    const int64_t until_ms =
        store.now_ms() + static_cast<int64_t>(1000 * submission.request().wait_s());
    return store.Execute("INSERT INTO waiting_jobs VALUES ($1, $2, $3)",
                         {header.job(), until_ms, Blob{submission.SerializeAsString()}});
  }));
  return header;
}

absl::StatusOr<std::vector<WaitingJob>> ListWaitingJobs(Store& store) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT w.job, w.until_ms, w.request FROM waiting_jobs w ORDER BY (SELECT "
                  "number FROM jobs WHERE id = w.job)"));
  std::vector<WaitingJob> jobs;
  for (const SqlRow& row : rows) {
    const auto [job_id, until_ms, request] = row.As<std::string, int64_t, std::string>();
    jobs.push_back({job_id, until_ms <= GetWallClockMs()});
    RETURN_IF_ERROR(ParseStoredMessage(request, &jobs.back().submission));
  }
  return jobs;
}

absl::Status StartWaitingJob(Store& store, const std::string& id, const NewJob& job) {
  return store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const SqlRows deleted, store.Query(kDeleteWaitingJobSql, {id}));
    if (deleted.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(Job header, GetJob(store, id));
    return AddTasks(store, job, &header);
  });
}

absl::Status FailPendingJob(Store& store, const std::string& id, const std::string& error) {
  return store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const SqlRows deleted, store.Query(kDeleteWaitingJobSql, {id}));
    if (deleted.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(Job header, GetJob(store, id));
    header.set_error(error);
    return store.Execute("UPDATE jobs SET finished_ms = $1, header = $2 WHERE id = $3",
                         {store.now_ms(), Blob{header.SerializeAsString()}, id});
  });
}

absl::StatusOr<Job> GetJob(Store& store, const std::string& id) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(fmt::format("SELECT {} FROM jobs WHERE id = $1", kJobColumns), {id}));
  if (rows.empty()) return MakeJobNotFoundError(id);
  ASSIGN_OR_RETURN(NumberedJob numbered, DecodeJobRow(rows[0]));
  return std::move(numbered.job);
}

absl::Status MakeJobNotFoundError(const std::string& id) {
  return absl::NotFoundError(fmt::format("there is no job \"{}\": paddock jobs lists them", id));
}

absl::StatusOr<std::vector<NumberedJob>> ListJobs(Store& store, const JobFilter& filter) {
  std::vector<SqlValue> values = {filter.project, filter.before_number, filter.limit};
  std::string conditions = "WHERE project = $1";
  if (filter.only_unfinished) conditions += " AND finished_ms IS NULL";
  if (filter.only_comparisons) conditions += " AND compares = 1";
  if (filter.only_with_invalid) conditions += " AND valid_count < result_count";
  const std::string order_column = filter.labels.empty() ? "number" : "first_label.job";
  if (!filter.labels.empty()) {
    // Start from the index of one label, which may be highly selective.
    values.insert(values.end(), {filter.labels.begin()->first, filter.labels.begin()->second});
    conditions +=
        " AND number = first_label.job AND first_label.name = $4 AND first_label.value = $5" +
        BuildLabelConditions("number", filter.labels, &values);
  }
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(
          fmt::format("SELECT {0} FROM {1}jobs {2} AND {3} < $2 ORDER BY {3} DESC LIMIT $3",
                      kJobColumns, filter.labels.empty() ? "" : "labels first_label CROSS JOIN ",
                      conditions, order_column),
          values));
  std::vector<NumberedJob> jobs;
  for (const SqlRow& row : rows) {
    ASSIGN_OR_RETURN(jobs.emplace_back(), DecodeJobRow(row));
  }
  return jobs;
}

absl::StatusOr<Job> CancelJob(Store& store, const std::string& id) {
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(
        store.Execute("UPDATE jobs SET cancelled = 1 WHERE id = $1 AND finished_ms IS NULL", {id}));
    RETURN_IF_ERROR(FailPendingJob(store, id, ""));
    ASSIGN_OR_RETURN(const SqlRows found,
                     store.Query("SELECT number FROM jobs WHERE id = $1", {id}));
    if (found.empty()) return MakeJobNotFoundError(id);
    return FinishQueuedTasks(store, found[0].AsScalar<int64_t>(), "", Result::CANCELLED,
                             "cancelled");
  }));
  return GetJob(store, id);
}

}  // namespace paddock
