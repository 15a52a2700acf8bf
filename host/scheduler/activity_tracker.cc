#include "host/scheduler/activity_tracker.h"

#include "common/base/clock.h"

namespace paddock {

void ActivityTracker::SetActivity(const std::string& device_id, const std::string& job_id,
                                  const Activity& activity) {
  const MutexLock lock(mutex_);
  activity_by_device_[device_id] = {job_id, activity};
}

void ActivityTracker::SetWaitReason(const std::string& device_id, const std::string& reason) {
  const MutexLock lock(mutex_);
  Activity& activity = activity_by_device_[device_id].second;
  activity.set_phase(Activity::WAITING);
  activity.set_detail(reason);
}

void ActivityTracker::Clear(const std::string& device_id) {
  const MutexLock lock(mutex_);
  activity_by_device_.erase(device_id);
}

std::vector<Activity> ActivityTracker::GetActivities(const std::string& job_id) const {
  const MutexLock lock(mutex_);
  std::vector<Activity> activities;
  for (const auto& [device_id, entry] : activity_by_device_) {
    if (entry.first == job_id) activities.push_back(entry.second);
  }
  return activities;
}

absl::StatusOr<std::vector<Activity>> ActivityTracker::GetCachedWaitReasons(
    const std::string& job_id,
    const std::function<absl::StatusOr<std::vector<Activity>>()>& compute_reasons) {
  const int64_t start_ns = NowNs();
  {
    const MutexLock lock(mutex_);
    CachedWaitReasons& cached = wait_reasons_by_job_[job_id];
    if (start_ns < cached.expiry_ns) return cached.reasons;
    // Concurrent callers get the previous result during the computation.
    cached.expiry_ns = INT64_MAX;
    std::erase_if(wait_reasons_by_job_, [&](const auto& entry) {
      return entry.second.expiry_ns < start_ns - 60 * kNsPerS;
    });
  }
  absl::StatusOr<std::vector<Activity>> reasons = compute_reasons();
  const MutexLock lock(mutex_);
  CachedWaitReasons& cached = wait_reasons_by_job_[job_id];
  cached.expiry_ns = NowNs() + kNsPerS / 2 + 20 * (NowNs() - start_ns);
  if (reasons.ok()) cached.reasons = *reasons;
  return reasons;
}

uint64_t ActivityTracker::finished_job_count() const {
  const MutexLock lock(mutex_);
  return finished_job_count_;
}

void ActivityTracker::NotifyJobFinished() {
  const MutexLock lock(mutex_);
  ++finished_job_count_;
  job_finished_.notify_all();
}

void ActivityTracker::WaitForJobFinished(uint64_t seen_count, std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  const MutexLock lock(mutex_);
  while (finished_job_count_ == seen_count) {
    if (job_finished_.wait_until(mutex_, deadline) == std::cv_status::timeout) return;
  }
}

}  // namespace paddock
