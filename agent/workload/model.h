#pragma once

#include "agent/workload/workload.h"

namespace paddock {

// Times a model in the pack's runner, in as many launches as the stopping rules require.
class ModelWorkload final : public Workload {
 public:
  static const WorkloadType kType;

  using Workload::Workload;

  absl::Status Run() override;
  absl::Status Prepare() override;
  absl::StatusOr<std::optional<LaunchTimes>> MeasureLaunch(const LaunchOptions& options) override;
  absl::Status Finish() override;
  std::string GetSeparateLaunchReason() const override;
  absl::StatusOr<std::unique_ptr<ModelLaunch>> LoadModel() override;
  absl::StatusOr<RunWork> StartEnergyLoad() override;
  bool HasOutputTensors() const override { return !spec().compile_only(); }
};

}  // namespace paddock
