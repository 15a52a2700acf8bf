#pragma once

#include "agent/workload/workload.h"

namespace paddock {

// Times a user's command from exec to exit. Each run is a process, so it is reported as a launch.
class CommandWorkload final : public Workload {
 public:
  static const WorkloadType kType;

  using Workload::Workload;

  absl::Status Run() override;
  absl::StatusOr<std::optional<LaunchTimes>> MeasureLaunch(const LaunchOptions& options) override;
  // Publishes the files that the case pulls.
  absl::Status Finish() override;
  std::string GetSeparateLaunchReason() const override { return "a command cannot stay loaded"; }
  absl::StatusOr<RunWork> StartEnergyLoad() override;

 private:
  // Runs `warmup_count` unmeasured runs, then the case's runs. Returns the statistics of the
  // measured runs. In a sustained case, the statistics cover only the last quarter of those runs.
  absl::StatusOr<LaunchTimes> RunBatch(uint32_t warmup_count);
  absl::StatusOr<Event::Iterations> RunOnce(const ChildSpec& command, bool warmup);
};

}  // namespace paddock
