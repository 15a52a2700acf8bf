#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "agent/cache/file_cache.h"
#include "agent/events/event_spool.h"
#include "agent/process/agent_clock.h"
#include "agent/process/stop_signal.h"
#include "common/base/mutex.h"

namespace paddock {

// Accepts plans from any daemon, runs one at a time, and retains each plan's events until the host
// has stored them. Thread-safe.
class PlanExecutor {
 public:
  struct Admission {
    std::shared_ptr<Spool> spool;            // set if the plan is running or finished
    std::vector<std::string> missing_files;  // otherwise, the hashes to upload first
  };

  // The pointers must outlive the executor. The functions are never called concurrently.
  struct Dependencies {
    std::filesystem::path root;  // the agent's private directory
    FileCache* cache = nullptr;
    const AgentClock* clock = AgentClock::GetSystemClock();
    // Runs the plan and appends its events to the spool. The Ended event is returned instead of
    // appended.
    std::function<Event(const Plan&, Spool*, StopSignal*)> execute_plan;
    // Terminates the processes that a previous agent started for a plan.
    std::function<void(const std::string& plan_id)> terminate_processes;
    std::function<void()> restore_settings;
    std::function<void()> poll_battery;  // called periodically while idle
  };

  // Recovers from a previous agent: restores the device settings, terminates its processes, and
  // ends its unfinished plans as LOST.
  explicit PlanExecutor(Dependencies dependencies);
  ~PlanExecutor();

  // Starts the plan, or returns its spool if it has already started. Every error has a PlanError
  // cause, which is DEVICE_BUSY if another plan is still running after a short wait.
  absl::StatusOr<Admission> StartOrResumePlan(const Plan& plan, bool resume_only);
  // Cancels the plan, even if it has not started yet.
  void CancelPlan(const std::string& plan_id);
  // Deletes the plan's events, and cancels the plan if it is still running.
  void DeleteSpool(const std::string& plan_id);

  bool IsBusy() const;
  // If no plan is running, rejects all further plans and returns true.
  bool CloseIfIdle();
  // Restarts the timeout of CloseIfInactive. Call on each request from a daemon.
  void RecordActivity() { last_activity_ns_ = clock_.GetMonotonicNs(); }
  // Like CloseIfIdle, but returns false until `timeout_ns` has elapsed since the last
  // RecordActivity.
  bool CloseIfInactive(int64_t timeout_ns);

 private:
  struct PendingPlan {
    Plan plan;
    std::shared_ptr<Spool> spool;
    std::shared_ptr<StopSignal> stop;
  };

  std::filesystem::path GetSpoolPath(const std::string& plan_id) const;
  absl::StatusOr<Admission> AdmitPlan(const Plan& plan, bool resume_only);
  void RecoverSpools();
  void StopIfRunning(const std::string& plan_id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EnqueuePlan(const Plan& plan, const std::shared_ptr<Spool>& spool)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The body of the plan thread. Restores the device settings whenever it becomes idle.
  void RunWorkerLoop();
  // Blocks until a plan is pending or the executor is shutting down, and returns true. Returns
  // false if `timeout_ns` elapses first.
  bool WaitForWork(int64_t timeout_ns);
  std::optional<PendingPlan> TakePendingPlan();

  const Dependencies dependencies_;
  const AgentClock& clock_;
  std::atomic<int64_t> last_activity_ns_;
  std::thread worker_;

  mutable Mutex mutex_;
  std::condition_variable_any idle_condition_;
  std::condition_variable_any work_condition_;
  // The plan that the plan thread has not yet started.
  std::optional<PendingPlan> pending_plan_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<Spool>> spools_ ABSL_GUARDED_BY(mutex_);
  std::string running_id_ ABSL_GUARDED_BY(mutex_);  // empty when idle
  std::string last_cancelled_id_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<StopSignal> stop_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  bool shutting_down_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace paddock
