#include "host/store/result_store.h"

#include <fmt/core.h>

#include "host/domain/case_key.h"
#include "host/store/stored_message.h"

namespace paddock {
namespace {

absl::StatusOr<std::vector<StoredResult>> SelectResults(Store& store, const std::string& sql_suffix,
                                                        const std::vector<SqlValue>& values) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT t.result_number, t.id, t.result, c.spec, d.description, "
                  "t.case_index, t.round, t.attempt, (SELECT id FROM jobs WHERE number = "
                  "t.job) FROM tasks t JOIN cases c ON c.job = t.job AND c.case_index = "
                  "t.case_index JOIN job_devices d ON d.job = t.job AND d.device = t.device " +
                      sql_suffix,
                  values));
  std::vector<StoredResult> page;
  for (const SqlRow& row : rows) {
    const auto [number, task, result_bytes, spec_bytes, device_bytes, case_index, round,
                attempt_count, job_id] =
        row.As<int64_t, int64_t, std::string, std::string, std::string, int64_t, int64_t, int64_t,
               std::string>();
    page.push_back({.number = number, .task = task, .job = job_id});
    Result& result = page.back().result;
    RETURN_IF_ERROR(ParseStoredMessage(result_bytes, &result));
    RETURN_IF_ERROR(ParseStoredMessage(spec_bytes, result.mutable_case_()));
    if (!result.has_device()) {
      RETURN_IF_ERROR(ParseStoredMessage(device_bytes, result.mutable_device()));
    }
    ResolveResultKeys(&result);
    result.set_case_index(case_index);
    result.set_round(round);
    if (attempt_count == 0 || result.attempt() == 1) continue;
    ASSIGN_OR_RETURN(
        const SqlRows replaced,
        store.Query("SELECT result FROM replaced_attempts WHERE task = $1 ORDER BY attempt",
                    {task}));
    for (const SqlRow& attempt : replaced) {
      RETURN_IF_ERROR(ParseStoredMessage(attempt.AsScalar<std::string>(), result.add_attempts()));
    }
  }
  return page;
}

}  // namespace

absl::StatusOr<std::vector<StoredResult>> ReadResults(Store& store, const std::string& job_id,
                                                      int64_t after_number, int64_t limit) {
  return SelectResults(
      store,
      "WHERE t.job = (SELECT number FROM jobs WHERE id = $1) AND t.result_number > $2 ORDER BY "
      "t.result_number LIMIT $3",
      {job_id, after_number, limit});
}

absl::StatusOr<StoredResult> ReadTaskResult(Store& store, int64_t task) {
  ASSIGN_OR_RETURN(std::vector<StoredResult> found,
                   SelectResults(store, "WHERE t.id = $1", {task}));
  if (found.empty()) {
    return absl::DataLossError(fmt::format("task {} is missing from the store", task));
  }
  return std::move(found[0]);
}

absl::StatusOr<JobProgress> IncrementResultCounts(Store& store, int64_t job, int64_t count,
                                                  int64_t valid_count) {
  ASSIGN_OR_RETURN(
      const SqlRows counts,
      store.Query(
          "UPDATE jobs SET open_count = open_count - $1, result_count = result_count + $1, "
          "valid_count = valid_count + $2 WHERE number = $3 RETURNING result_count, open_count",
          {count, valid_count, job}));
  const auto [result_count, open_count] = counts[0].As<int64_t, int64_t>();
  const bool has_ended = open_count == 0;
  if (has_ended) {
    store.SyncAtCommit();
    RETURN_IF_ERROR(
        store.Execute("UPDATE jobs SET finished_ms = $1 WHERE number = $2", {store.now_ms(), job}));
  }
  return JobProgress{result_count, has_ended};
}

// Uses a single UPDATE, because a job can have a million tasks.
absl::Status FinishQueuedTasks(Store& store, int64_t job, const std::string& queue_id,
                               Result::Status status, const std::string& reason) {
  const std::string queued_tasks_sql =
      "FROM tasks WHERE job = $1 AND result_number IS NULL AND host IS NULL AND ($2 = '' OR lane = "
      "$2)";
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT COUNT(*) " + queued_tasks_sql, {job, queue_id}));
  const auto count = rows[0].AsScalar<int64_t>();
  if (count == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const JobProgress progress, IncrementResultCounts(store, job, count, 0));
  Result result;
  result.set_status(status);
  result.set_error(reason);
  result.set_valid(false);
  return store.Execute(
      "UPDATE tasks SET turn = NULL, result_number = $3 + w.row_index, valid = 0, result = $4 FROM "
      "(SELECT id, ROW_NUMBER() OVER (ORDER BY id) AS row_index " +
          queued_tasks_sql + ") w WHERE tasks.id = w.id",
      {job, queue_id, progress.result_count - count, Blob{result.SerializeAsString()}});
}

}  // namespace paddock
