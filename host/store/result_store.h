// Assigns numbers to the final results of tasks, and reads those results.
#pragma once

#include "host/store/store.h"
#include "proto/result.pb.h"

namespace paddock {

struct StoredResult {
  int64_t number = 0;  // within its job, in completion order
  int64_t task = 0;
  std::string job;
  Result result;
};

struct JobProgress {
  int64_t result_count = 0;
  bool has_ended = false;
};

// Returns up to `limit` results after `after_number`; empty if there are no more.
absl::StatusOr<std::vector<StoredResult>> ReadResults(Store& store, const std::string& job_id,
                                                      int64_t after_number, int64_t limit = 64);
absl::StatusOr<StoredResult> ReadTaskResult(Store& store, int64_t task);

// Adds `count` results to the job's counters, and ends the job if it has no open task. Call it only
// inside a transaction.
absl::StatusOr<JobProgress> IncrementResultCounts(Store& store, int64_t job, int64_t count,
                                                  int64_t valid_count);
// Finishes the job's queued tasks in `queue_id`, or in all queues if `queue_id` is empty. Call it
// only inside a transaction.
absl::Status FinishQueuedTasks(Store& store, int64_t job, const std::string& queue_id,
                               Result::Status status, const std::string& reason);

}  // namespace paddock
