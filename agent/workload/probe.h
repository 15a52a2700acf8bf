#pragma once

#include "agent/workload/workload.h"

namespace paddock {

// Runs the hardware probe in a child process. The report also lists the unavailable cores.
class ProbeWorkload final : public Workload {
 public:
  static const WorkloadType kType;

  using Workload::Workload;

  absl::Status Run() override;
  absl::StatusOr<std::optional<LaunchTimes>> MeasureLaunch(
      const LaunchOptions& /*options*/) override {
    return absl::InvalidArgumentError("a probe cannot be a side of a comparison");
  }
  std::string GetSeparateLaunchReason() const override { return "a probe cannot stay loaded"; }
};

}  // namespace paddock
