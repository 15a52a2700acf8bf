// Stores the schedules of recurring jobs.
#pragma once

#include "host/store/store.h"
#include "proto/lab.pb.h"

namespace paddock {

struct StoredSchedule {
  Schedule schedule;
  int64_t next_ms = 0;
  int64_t source_job = 0;  // the newest job's number when the schedule was added; set by the store
};

absl::Status AddSchedule(Store& store, const StoredSchedule& stored);
// Compare-and-swap: updates the schedule only if it exists and is due at `expected_next_ms`.
absl::Status AdvanceSchedule(Store& store, const StoredSchedule& stored, int64_t expected_next_ms);
// Returns the schedules that are due by `due_ms`. An empty `project` matches all projects.
absl::StatusOr<std::vector<StoredSchedule>> ListSchedules(Store& store, const std::string& project,
                                                          int64_t due_ms = INT64_MAX);
absl::Status RemoveSchedule(Store& store, const std::string& id);

// Whether there is a schedule, a waiting job, or a queue that has not been pruned.
absl::StatusOr<bool> HasScheduledWork(Store& store);

}  // namespace paddock
