#include "host/store/attempt_store.h"

#include <fmt/core.h>

#include "host/store/result_store.h"
#include "host/store/series_store.h"
#include "host/store/stored_message.h"

namespace paddock {
namespace {

absl::StatusOr<int64_t> ReadLastEventNumber(Store& store, const AttemptKey& key) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT MAX(last_event) FROM events WHERE task = $1 AND attempt = $2",
                  {key.task, key.number}));
  return rows[0].AsScalar<int64_t>();
}

}  // namespace

std::string Attempt::GetPlanId() const {
  return fmt::format("{}-{}-{}", job_id, key.task, key.number);
}

absl::StatusOr<std::optional<Attempt>> ClaimOpenAttempt(Store& store,
                                                        const std::string& device_id) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(
          "SELECT t.id, t.attempt, j.id, j.cancelled, c.spec, d.description, t.started_ms, "
          "j.started, t.round, t.case_index, t.host, j.project, t.lane FROM tasks t JOIN jobs j "
          "ON j.number = t.job JOIN cases c ON c.job = t.job AND c.case_index = t.case_index "
          "JOIN job_devices d ON d.job = t.job AND d.device = t.device WHERE t.device = $1 AND "
          "t.host IS NOT NULL",
          {device_id}));
  if (rows.empty()) return std::nullopt;
  const auto [task, attempt_number, job_id, is_cancelled, spec_bytes, device_bytes, started_ms,
              is_job_started, round, case_index, attempt_host, project, queue_id] =
      rows[0]
          .As<int64_t, uint32_t, std::string, bool, std::string, std::string, int64_t, bool,
              uint32_t, uint32_t, std::string, std::string, std::string>();
  Attempt attempt{.key = {task, attempt_number},
                  .job_id = job_id,
                  .round = round,
                  .case_index = case_index,
                  .started_ms = started_ms,
                  .cancelled = is_cancelled,
                  .project = project,
                  .queue_id = queue_id};
  RETURN_IF_ERROR(ParseStoredMessage(spec_bytes, &attempt.spec));
  RETURN_IF_ERROR(ParseStoredMessage(device_bytes, &attempt.device));
  ASSIGN_OR_RETURN(attempt.last_event, ReadLastEventNumber(store, attempt.key));
  if (!is_job_started) {
    RETURN_IF_ERROR(store.Execute("UPDATE jobs SET started = 1 WHERE id = $1", {attempt.job_id}));
  }
  // The device has moved to this host, and its agent still has the plan.
  if (attempt_host != store.host()) {
    RETURN_IF_ERROR(store.Execute("UPDATE tasks SET host = $1 WHERE id = $2",
                                  {store.host(), attempt.key.task}));
  }
  return attempt;
}

absl::StatusOr<bool> IsAttemptOpen(Store& store, const AttemptKey& key) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT 1 FROM tasks WHERE id = $1 AND attempt = $2 AND host = $3",
                               {key.task, key.number, store.host()}));
  return !rows.empty();
}

absl::Status CheckAttemptIsOpen(Store& store, const AttemptKey& key) {
  ASSIGN_OR_RETURN(const bool is_open, IsAttemptOpen(store, key));
  return is_open ? absl::OkStatus() : absl::AbortedError("the attempt is no longer open");
}

bool IsContiguous(int64_t last_event, const EventBatch& batch) {
  for (const Event& event : batch.events()) {
    if (event.number() != ++last_event) return false;
  }
  return true;
}

absl::Status AddEvents(Store& store, const AttemptKey& key, const EventBatch& batch) {
  if (batch.events().empty()) return absl::OkStatus();
  return store.Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckAttemptIsOpen(store, key));
    ASSIGN_OR_RETURN(const int64_t last_stored_event, ReadLastEventNumber(store, key));
    if (!IsContiguous(last_stored_event, batch)) {
      return absl::OutOfRangeError(
          "the event numbers have a gap: expected consecutive numbers from " +
          std::to_string(last_stored_event + 1));
    }
    const int64_t last_event = last_stored_event + batch.events_size();
    return store.Execute("INSERT INTO events VALUES ($1, $2, $3, $4)",
                         {key.task, key.number, last_event, Blob{batch.SerializeAsString()}});
  });
}

absl::Status ForEachEvent(Store& store, const AttemptKey& key,
                          const std::function<void(const Event&)>& visit) {
  constexpr int64_t kBatchesPerPage = 32;
  for (int64_t after_event = 0;;) {
    ASSIGN_OR_RETURN(
        const SqlRows rows,
        store.Query("SELECT last_event, batch FROM events WHERE task = $1 AND attempt = $2 "
                    "AND last_event > $3 ORDER BY last_event LIMIT $4",
                    {key.task, key.number, after_event, kBatchesPerPage}));
    for (const SqlRow& row : rows) {
      const auto [last_event, batch_bytes] = row.As<int64_t, std::string>();
      EventBatch batch;
      RETURN_IF_ERROR(ParseStoredMessage(batch_bytes, &batch));
      for (const Event& event : batch.events()) visit(event);
      after_event = last_event;
    }
    if (rows.size() < kBatchesPerPage) return absl::OkStatus();
  }
}

absl::Status ReplaceAttempt(Store& store, const AttemptKey& key, const Result& result) {
  return store.Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckAttemptIsOpen(store, key));
    return RequeueTask(store, key, result);
  });
}

absl::Status RequeueTask(Store& store, const AttemptKey& key, const Result& result) {
  RETURN_IF_ERROR(store.Execute("INSERT INTO replaced_attempts VALUES ($1, $2, $3)",
                                {key.task, key.number, Blob{result.SerializeAsString()}}));
  RETURN_IF_ERROR(store.Execute(
      "UPDATE tasks SET host = NULL, turn = COALESCE((SELECT MIN(w.turn) FROM tasks w "
      "WHERE w.lane = tasks.lane AND w.turn IS NOT NULL), 0) - 1 WHERE id = $1",
      {key.task}));
  ASSIGN_OR_RETURN(
      const SqlRows cancelled_jobs,
      store.Query("SELECT t.job FROM tasks t JOIN jobs j ON j.number = t.job WHERE t.id = "
                  "$1 AND j.cancelled = 1",
                  {key.task}));
  if (cancelled_jobs.empty()) return absl::OkStatus();
  return FinishQueuedTasks(store, cancelled_jobs[0].AsScalar<int64_t>(), "", Result::CANCELLED,
                           "cancelled");
}

absl::StatusOr<bool> FinishAttempt(Store& store, const AttemptKey& key, const Result& result,
                                   std::optional<Series> series) {
  bool job_ended = false;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckAttemptIsOpen(store, key));
    ASSIGN_OR_RETURN(
        const SqlRows rows,
        store.Query(
            "SELECT t.job, j.cancelled = 0 AND (t.round < j.rounds OR (j.rounds = 0 AND EXISTS "
            "(SELECT 1 FROM lane_devices d JOIN devices v ON v.id = d.device WHERE d.lane = t.lane "
            "AND v.hold <> $2))), j.project, j.id, j.result_count + 1, COALESCE(j.source_job, "
            "j.number), j.diagnostic FROM tasks t JOIN jobs j ON j.number = t.job WHERE t.id = $1",
            {key.task, int64_t{Device::DRAINED}}));
    const auto [job, has_next_round, project, job_id, result_number, source_job, is_diagnostic] =
        rows[0].As<int64_t, bool, std::string, std::string, int64_t, int64_t, bool>();
    // Rounds are enqueued one at a time, because the round count may be unlimited.
    if (has_next_round) {
      RETURN_IF_ERROR(store.Execute(
          "INSERT INTO tasks (job, device, round, case_index, lane, turn) SELECT job, device, "
          "round + 1, case_index, lane, COALESCE((SELECT MAX(w.turn) FROM tasks w WHERE w.lane = "
          "t.lane AND w.turn IS NOT NULL), 0) + 1 FROM tasks t WHERE id = $1",
          {key.task}));
      RETURN_IF_ERROR(
          store.Execute("UPDATE jobs SET open_count = open_count + 1 WHERE number = $1", {job}));
    }
    SqlValue series_id;
    SqlValue point;
    if (series && !is_diagnostic) {
      for (Point& new_point : *series->mutable_points()) {
        new_point.set_job(job_id);
        new_point.set_result(result_number);
      }
      ASSIGN_OR_RETURN(series_id, AddToSeries(store, project, key.task, *series, result.valid()));
      if (!series->points().empty()) point = Blob{series->points(0).SerializeAsString()};
    }
    const int64_t valid = result.valid() ? 1 : 0;
    ASSIGN_OR_RETURN(const JobProgress progress, IncrementResultCounts(store, job, 1, valid));
    job_ended = progress.has_ended;
    return store.Execute(
        "UPDATE tasks SET host = NULL, result_number = $1, valid = $2, series = $3, point = $4, "
        "result = $5, source_job = $7 WHERE id = $6",
        {progress.result_count, valid, series_id, point, Blob{result.SerializeAsString()}, key.task,
         source_job});
  }));
  return job_ended;
}

}  // namespace paddock
