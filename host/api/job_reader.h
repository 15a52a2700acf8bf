#pragma once

#include <functional>
#include <optional>
#include <span>

#include "host/scheduler/activity_tracker.h"
#include "host/store/store.h"
#include "proto/farm.pb.h"

namespace paddock {

// Produces the sequence of a job's updates for one watcher.
class JobReader {
 public:
  // `check_access` is called about once a second, because a token can be revoked.
  JobReader(Store* store, ActivityTracker* activity_tracker, bool is_multi_host,
            WatchRequest request, std::function<absl::Status()> check_access);

  // Waits at most 100 ms for a change. Returns nullopt after the last update.
  absl::StatusOr<std::optional<JobUpdate>> ReadNextUpdate();
  // The number of results returned so far, plus the request's `after`.
  uint32_t position() const { return position_; }

 private:
  absl::Status AddActivities(JobUpdate* update);

  Store* store_;
  ActivityTracker* activity_tracker_;
  bool is_multi_host_;
  WatchRequest request_;
  std::function<absl::Status()> check_access_;
  uint32_t position_;
  // Set when the next read must first wait for a notification.
  std::optional<uint64_t> seen_finished_job_count_;
  int64_t next_check_ns_;
  bool is_done_ = false;
  std::vector<Activity> wait_reasons_;
};

struct ResultPage {
  uint32_t after = 0;
  uint32_t max_result_count = 0;
  size_t target_bytes = 0;
  bool raw = false;
};
// Adds one page of results, limited to the first `job->result_count()`.
absl::Status AddResults(Store* store, const ResultPage& page, Job* job);

// Adds the iterations and samples of the result and of its earlier attempts.
absl::Status AddRawData(Store* store, int64_t task, Result* result);

// Adds the comparisons of the job's results so far, and their summary.
absl::Status AddComparisons(Store* store, Job* job);

// Adds a verdict to each job that has ended but has no verdict yet, and saves the verdict in the
// store. The `comparisons` field of each job must be empty.
absl::Status AddVerdicts(Store* store, std::span<Job* const> jobs);
inline absl::Status AddVerdict(Store* store, Job* job) { return AddVerdicts(store, {&job, 1}); }

}  // namespace paddock
