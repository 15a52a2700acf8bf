#pragma once

#include <atomic>
#include <cstdint>

#include "host/artifacts/artifacts.h"
#include "host/base/config.h"
#include "host/jobs/job_service.h"
#include "host/store/store.h"

namespace paddock {

// Runs the periodic operations that can be slow, and so must not delay the Coordinator: waiting
// jobs, health checks, schedules and retention.
class MaintenanceLoop {
 public:
  MaintenanceLoop(const Config& config, Store& store, const Artifacts& artifacts,
                  const DeviceService& device_service, const JobService& job_service)
      : config_(config),
        store_(store),
        artifacts_(artifacts),
        device_service_(device_service),
        job_service_(job_service) {}

  // Call on a dedicated thread.
  [[noreturn]] void Run();

  // If true, an idle daemon must not exit. Thread-safe.
  bool has_scheduled_work() const { return has_scheduled_work_; }

 private:
  // One tick is about one second.
  absl::Status RunOnce(uint64_t tick);
  absl::Status ApplyRetention() const;

  const Config& config_;
  Store& store_;
  const Artifacts& artifacts_;
  const DeviceService& device_service_;
  const JobService& job_service_;
  std::atomic<bool> has_scheduled_work_ = false;
};

}  // namespace paddock
