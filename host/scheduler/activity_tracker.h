#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/status.h"
#include "proto/farm.pb.h"

namespace paddock {

// Tracks the current activity of each device, and notifies watchers when a job finishes.
// Thread-safe.
class ActivityTracker {
 public:
  void SetActivity(const std::string& device_id, const std::string& job_id,
                   const Activity& activity);
  // Marks the device as waiting for `reason`, without changing its job and case.
  void SetWaitReason(const std::string& device_id, const std::string& reason);
  void Clear(const std::string& device_id);
  std::vector<Activity> GetActivities(const std::string& job_id) const;

  // Returns the result of `compute_reasons` for the job. The computation is expensive, so all
  // watchers share a cached result.
  absl::StatusOr<std::vector<Activity>> GetCachedWaitReasons(
      const std::string& job_id,
      const std::function<absl::StatusOr<std::vector<Activity>>()>& compute_reasons);

  // To avoid a missed notification, read this count before querying the store, then pass it to
  // WaitForJobFinished.
  uint64_t finished_job_count() const;
  void NotifyJobFinished();
  void WaitForJobFinished(uint64_t seen_count, std::chrono::milliseconds timeout);

 private:
  struct CachedWaitReasons {
    int64_t expiry_ns = 0;
    std::vector<Activity> reasons;
  };

  mutable Mutex mutex_;
  std::condition_variable_any job_finished_;
  uint64_t finished_job_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // By device id: the job id and the activity.
  std::map<std::string, std::pair<std::string, Activity>> activity_by_device_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, CachedWaitReasons> wait_reasons_by_job_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace paddock
