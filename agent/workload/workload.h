#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/energy/energy_cycle.h"
#include "agent/workload/model_launch.h"
#include "agent/workload/net_mean.h"
#include "agent/workload/workload_context.h"
#include "agent/workload/workload_type.h"

namespace paddock {

// Executes one kind of case. To add a kind, implement this interface, define its WorkloadType, and
// select that in GetWorkloadType.
//
// A plan without a base calls Run. A comparison calls Prepare, then either MeasureLaunch or
// LoadModel once per pair, then Finish; it selects the workload's side before each call.
class Workload {
 public:
  struct LaunchOptions {
    bool is_first = false;  // the workload's first measured launch
    // Called between loading and measuring, by a workload that uses a runner.
    std::function<absl::Status(ModelLaunch*)> start_and_warm_up;
  };

  // `plan` and `context` must outlive the workload.
  Workload(const Plan& plan, WorkloadContext* context) : plan_(plan), context_(context) {}
  virtual ~Workload() = default;

  // Runs all launches of the case.
  virtual absl::Status Run() = 0;

  // Does the unmeasured work that precedes the first launch.
  virtual absl::Status Prepare() { return absl::OkStatus(); }
  // Runs one measured launch. Returns nullopt if only the host can compute its times.
  virtual absl::StatusOr<std::optional<LaunchTimes>> MeasureLaunch(
      const LaunchOptions& options) = 0;
  // Does the unmeasured work that follows the last launch.
  virtual absl::Status Finish() { return absl::OkStatus(); }

  // Returns why a comparison cannot interleave blocks of this workload, or "" if it can.
  virtual std::string GetSeparateLaunchReason() const = 0;
  // Starts a launch for interleaving. Requires that GetSeparateLaunchReason returns "".
  virtual absl::StatusOr<std::unique_ptr<ModelLaunch>> LoadModel() {
    return absl::InternalError("this workload does not support interleaved blocks");
  }
  // Whether a launch produces output tensors that can be compared with the other side's output
  // tensors.
  virtual bool HasOutputTensors() const { return false; }

  // Runs at least one unit of work, for at most about `budget_ns`. Emits no event.
  using RunWork = std::function<absl::StatusOr<WorkDone>(int64_t budget_ns)>;
  // Prepares one load of the energy measurement. Destroying the result terminates the load's
  // processes.
  virtual absl::StatusOr<RunWork> StartEnergyLoad() {
    return absl::InvalidArgumentError("this kind of workload does not support --energy");
  }

  const Case& spec() const { return plan_.case_(); }

 protected:
  const Plan& plan_;
  WorkloadContext* const context_;
};

// The value of WorkloadType::create for `Implementation`.
template <typename Implementation>
std::unique_ptr<Workload> InstantiateWorkload(const Plan& plan, WorkloadContext* context) {
  return std::make_unique<Implementation>(plan, context);
}

// Returns the implementation for the plan's own case, ignoring its base.
std::unique_ptr<Workload> CreateWorkload(const Plan& plan, WorkloadContext* context);

}  // namespace paddock
