#pragma once

#include "agent/workload/workload.h"

namespace paddock {

// Runs a vendor's benchmark tool and emits its output, which the host parses.
class VendorToolWorkload final : public Workload {
 public:
  static const WorkloadType kType;

  using Workload::Workload;

  absl::Status Run() override;
  absl::StatusOr<std::optional<LaunchTimes>> MeasureLaunch(const LaunchOptions& options) override;
  // Runs the profiling launch, if the case requests one.
  absl::Status Finish() override;
  std::string GetSeparateLaunchReason() const override {
    return "a vendor's program cannot stay loaded";
  }

 private:
  absl::Status LaunchTool(bool is_profiled);
};

}  // namespace paddock
