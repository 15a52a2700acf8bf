#include "agent/workload/energy_phase.h"

#include <algorithm>

#include "agent/energy/energy_measurement.h"
#include "agent/process/process_tree.h"
#include "agent/sensors/power/power_track.h"
#include "agent/workload/workload.h"
#include "common/base/text.h"

namespace paddock {
namespace {

// Runs a Workload on the real clock. Each load starts new processes. As a result, an idle period
// has no spinning thread or active accelerator, and the confidence interval covers the variance
// between launches.
class MonitoredEnergyWorkload final : public EnergyWorkload {
 public:
  MonitoredEnergyWorkload(const Plan& plan, WorkloadContext* context)
      : context_(*context), workload_(CreateWorkload(plan, context)) {}

  int64_t GetTimeNs() const override { return NowNs(); }

  absl::Status Sleep(int64_t duration_ns) override { return context_.stop->Sleep(duration_ns); }

  absl::StatusOr<LoadWindow> RunLoad(const EnergySchedule& schedule) override {
    context_.monitor->PollBetweenBlocks();
    // While a tracer runs, the search for orphaned processes reads all of /proc. Setting this flag
    // defers the search, so that its energy is not added to each run of a command.
    context_.both_runners_loaded = true;
    absl::StatusOr<LoadWindow> load = StartAndRunLoad(schedule);
    context_.both_runners_loaded = false;
    context_.monitor->SetMeasuring(false);
    KillRemainingProcesses(context_.process_marker);
    return load;
  }

 private:
  absl::StatusOr<LoadWindow> StartAndRunLoad(const EnergySchedule& schedule) {
    ASSIGN_OR_RETURN(const Workload::RunWork run_work, workload_->StartEnergyLoad());
    RETURN_IF_ERROR(RunWindow(run_work, schedule.settle_ns).status());
    return RunWindow(run_work, schedule.window_ns);
  }

  absl::StatusOr<LoadWindow> RunWindow(const Workload::RunWork& run_work, int64_t duration_ns) {
    LoadWindow load{.window = {.start_ns = NowNs()}};
    const int64_t end_ns = load.window.start_ns + duration_ns;
    do {
      context_.monitor->SetMeasuring(true);
      ASSIGN_OR_RETURN(const WorkDone work, run_work(std::max<int64_t>(end_ns - NowNs(), 1)));
      load.work.unit_count += work.unit_count;
      load.work.busy_ns += work.busy_ns;
      load.window.end_ns = NowNs();
    } while (load.window.end_ns < end_ns);
    // The idle time of a paced case is part of its workload.
    const Case& spec = workload_->spec();
    if (spec.pause_s() > 0 || spec.has_rate_hz()) load.work.busy_ns = load.window.GetDurationNs();
    return load;
  }

  WorkloadContext& context_;
  const std::unique_ptr<Workload> workload_;
};

// `remaining_side_count` includes this side.
absl::Status MeasureSideEnergy(const Plan& plan, const SensorCatalog& sensors,
                               int remaining_side_count, WorkloadContext* context) {
  Event event;
  if (const auto source = SelectEnergySource(sensors, *context->stop); source.ok()) {
    RETURN_IF_ERROR(context->wait_for_cooldown());
    const int64_t deadline_ns =
        NowNs() + (context->stop->deadline_ns() - NowNs()) / remaining_side_count;
    const Event::Ended latency_output = context->ended;
    MonitoredEnergyWorkload workload(plan, context);
    ASSIGN_OR_RETURN(EnergyMeasurement measurement,
                     MeasureEnergy(*source, &workload, deadline_ns, *context->stop));
    context->ended = latency_output;
    sensors.power_track->AppendReadings(measurement.track_w);
    *event.mutable_energy() = std::move(measurement.energy);
  } else {
    event.mutable_energy()->set_problem(SanitizeUtf8(GetMessage(source.status())));
  }
  RETURN_IF_ERROR(context->CheckRunnable());
  context->events->EmitForSide(std::move(event));
  return absl::OkStatus();
}

}  // namespace

absl::Status RunEnergyPhase(const Plan& plan, const SensorCatalog& sensors,
                            WorkloadContext* context) {
  context->monitor->EndLatencyMeasurement();
  if (plan.has_base()) {
    context->SelectSide(/*is_base=*/true);
    const absl::Status status = MeasureSideEnergy(plan.base(), sensors, 2, context);
    context->SelectSide(/*is_base=*/false);
    RETURN_IF_ERROR(WithContext("measuring the energy of BASE", status));
  }
  return WithContext("measuring energy", MeasureSideEnergy(plan, sensors, 1, context));
}

}  // namespace paddock
