#pragma once

#include <chrono>
#include <map>
#include <set>

#include "host/artifacts/artifacts.h"
#include "host/artifacts/install_tree.h"
#include "host/scheduler/activity_tracker.h"
#include "host/scheduler/device_gateway.h"
#include "host/store/attempt_store.h"
#include "proto/farm.pb.h"

namespace paddock {

// Runs one attempt on its device, reconnecting as often as necessary: sends missing files, starts
// or resumes the plan, and stores its events. Use it only on the loop thread.
class AttemptRunner {
 public:
  // The referenced objects must outlive the runner.
  struct Dependencies {
    Loop& loop;
    Store& store;
    DeviceGateway& devices;
    Artifacts& artifacts;
    InstallTree& install_tree;
    ActivityTracker& activity_tracker;
    std::chrono::seconds reconnect_timeout;  // how long an attempt waits for a disconnected device
  };

  struct Outcome {
    Device device;  // the most recent description
    // The final batch of events. It is stored in the same transaction as the result.
    EventBatch last_batch;
    // The status and error to use if the agent sent no final event.
    Result::Status status = Result::STATUS_UNSPECIFIED;
    std::string error;
    bool device_disconnected = false;
    absl::Status retryable_error;  // if not OK, the attempt is unfinished and must be resumed
  };

  AttemptRunner(const Dependencies& dependencies, Attempt attempt);

  Task<Outcome> Run();
  void Cancel();
  const Attempt& attempt() const { return attempt_; }

 private:
  // Returns the outcome of an attempt that has no final event. A cancellation overrides `status`.
  Outcome EndWithoutFinalEvent(Result::Status status, std::string error);
  Task<bool> WaitForDevice();
  Task<absl::Status> RunPlanOnAgent();
  Task<absl::Status> PreparePlan(Plan* plan);
  Task<absl::Status> OnBatch(const EventBatch& batch);
  Task<absl::Status> SendMissingFiles(const Plan& plan);
  Task<absl::Status> FetchFile(const FileRef& file);
  absl::Status MarkIfRetryable(const absl::Status& status);
  bool has_final_batch() const { return !outcome_.last_batch.events().empty(); }
  void PublishActivity(Activity::Phase phase, const std::string& detail = "");

  const Dependencies dependencies_;
  Attempt attempt_;
  Outcome outcome_;
  Activity activity_;
  std::shared_ptr<AgentConnection> connection_;
  std::map<std::string, std::filesystem::path> pack_paths_;  // by SHA-256
  std::set<std::string> missing_files_;
  size_t event_bytes_ = 0;
  std::set<std::string> fetched_names_;
};

}  // namespace paddock
