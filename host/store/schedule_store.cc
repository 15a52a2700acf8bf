#include "host/store/schedule_store.h"

#include "host/store/stored_message.h"

namespace paddock {

absl::Status AddSchedule(Store& store, const StoredSchedule& stored) {
  return store.Transact([&] {
    store.SyncAtCommit();
    return store.Execute(
        "INSERT INTO schedules VALUES ($1, $2, $3, $4, (SELECT COALESCE(MAX(number), 0) FROM "
        "jobs))",
        {stored.schedule.id(), stored.schedule.project(), stored.next_ms,
         Blob{stored.schedule.SerializeAsString()}});
  });
}

absl::Status AdvanceSchedule(Store& store, const StoredSchedule& stored, int64_t expected_next_ms) {
  return store.Execute(
      "UPDATE schedules SET next_ms = $1, schedule = $2 WHERE id = $3 AND next_ms = $4",
      {stored.next_ms, Blob{stored.schedule.SerializeAsString()}, stored.schedule.id(),
       expected_next_ms});
}

absl::StatusOr<std::vector<StoredSchedule>> ListSchedules(Store& store, const std::string& project,
                                                          int64_t due_ms) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT schedule, next_ms, source_job FROM schedules WHERE ($1 = '' "
                               "OR project = $1) AND next_ms <= $2 ORDER BY id",
                               {project, due_ms}));
  std::vector<StoredSchedule> schedules;
  for (const SqlRow& row : rows) {
    const auto [schedule_bytes, next_ms, source_job] = row.As<std::string, int64_t, int64_t>();
    schedules.push_back({.next_ms = next_ms, .source_job = source_job});
    RETURN_IF_ERROR(ParseStoredMessage(schedule_bytes, &schedules.back().schedule));
  }
  return schedules;
}

absl::Status RemoveSchedule(Store& store, const std::string& id) {
  return store.Execute("DELETE FROM schedules WHERE id = $1", {id});
}

absl::StatusOr<bool> HasScheduledWork(Store& store) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT id FROM schedules UNION ALL SELECT job FROM waiting_jobs "
                               "UNION ALL SELECT id FROM lanes LIMIT 1"));
  return !rows.empty();
}

}  // namespace paddock
