#include "agent/executor/run_plan.h"

#include "agent/events/event_sink.h"
#include "agent/executor/file_names.h"
#include "agent/executor/pack_isa.h"
#include "agent/executor/result_status.h"
#include "agent/monitor/baseline_cap.h"
#include "agent/monitor/cooldown.h"
#include "agent/monitor/monitor.h"
#include "agent/process/affinity.h"
#include "agent/workload/comparison.h"
#include "agent/workload/energy_phase.h"
#include "agent/workload/tool_affinity.h"
#include "agent/workload/working_directory.h"
#include "agent/workload/workload.h"
#include "common/base/files.h"

namespace paddock {
namespace {

absl::Status RunMonitoredWorkload(const Plan& plan, Event started, SensorReader* sensor_reader,
                                  WorkloadContext* context) {
  const Vitals vitals = sensor_reader->ReadVitals();
  std::vector<std::optional<double>> baseline_caps_khz;
  for (const ClockPolicy& policy : sensor_reader->sensors().policies) {
    // With locked clocks, the current cap is the requested frequency.
    baseline_caps_khz.push_back(plan.case_().lock_clocks()
                                    ? policy.cap->Read()
                                    : ComputeBaselineCapKhz(ReadPolicyLimits(policy), vitals));
  }
  const Monitor::Target target{.events = context->events,
                               .stop = context->stop,
                               .device = &context->device,
                               .cpus = context->cpus,
                               .affinity_monitor = context->affinity_monitor,
                               .cpu_waker = context->cpu_waker};
  Monitor monitor(plan.case_(), sensor_reader, baseline_caps_khz, target);
  for (Event::Sensor& sensor : monitor.GetSensorDescriptions()) {
    *started.mutable_started()->add_sensors() = std::move(sensor);
  }
  context->events->Emit(std::move(started));
  monitor.Start();
  context->monitor = &monitor;
  absl::Status status =
      plan.has_base() ? RunComparison(plan, context) : CreateWorkload(plan, context)->Run();
  if (status.ok() && plan.case_().energy()) {
    status = RunEnergyPhase(plan, sensor_reader->sensors(), context);
  }
  context->monitor = nullptr;
  return status;
}

absl::StatusOr<CpuChooser::Choice> AssignCpus(const Case& spec, AgentContext* agent,
                                              WorkloadContext* context) {
  ASSIGN_OR_RETURN(CpuChooser::Choice cpus,
                   agent->cpu_chooser().ChooseCpus(spec, context->device, *context->stop));
  context->cpus = cpus.pinned.empty() ? cpus.allowed : cpus.pinned;
  agent->sensor_reader().RefreshSensors(context->device, context->cpus);
  return cpus;
}

absl::Status PrepareAndRunCase(const Plan& plan, AgentContext* agent, WorkloadContext* context) {
  Case spec = plan.case_();
  // The default CPU selection must have enough cores for either side.
  spec.set_threads(std::max(spec.threads(), spec.base().threads()));
  context->device = agent->device();
  SelectToolCpus(context->device, &spec);
  ASSIGN_OR_RETURN(CpuChooser::Choice cpus, AssignCpus(spec, agent, context));
  RETURN_IF_ERROR(CheckPackIsa(plan, agent->system(), context->device, context->cpus));
  SensorReader* sensor_reader = &agent->sensor_reader();
  RETURN_IF_ERROR(PopulateWorkingDirectory(plan, agent->cache(), context->directory));
  if (plan.has_base()) {
    RETURN_IF_ERROR(
        PopulateWorkingDirectory(plan.base(), agent->cache(), context->inactive_side_directory));
  }
  const auto wait_until_ready = [&] {
    return WaitUntilReady(spec, plan.job(), context->cpus, sensor_reader,
                          &agent->thermal_baseline(), context->events, *context->stop);
  };
  context->wait_for_cooldown = [&]() -> absl::Status { return wait_until_ready().status(); };

  ASSIGN_OR_RETURN(const std::string kept_awake_by, agent->settings().BeginPlan(*context->stop));
  Event started;
  Conditions* conditions = started.mutable_started()->mutable_conditions();
  ASSIGN_OR_RETURN(*conditions, wait_until_ready());
  if (conditions->waited_ms() > 0) {
    // Core control may have halted idle cores during the wait.
    ASSIGN_OR_RETURN(cpus, AssignCpus(spec, agent, context));
  }
  cpus.pinned.CopyTo(started.mutable_started()->mutable_cpus());
  SetProcessAffinity(cpus.pinned == cpus.allowed ? cpus.allowed : cpus.allowed - cpus.pinned);
  conditions->set_kept_awake_by(kept_awake_by);
  if (spec.lock_clocks()) {
    ASSIGN_OR_RETURN(*conditions->mutable_clock_lock(),
                     agent->settings().LockClocks(context->cpus, *context->stop));
  }

  AffinityMonitor affinity_monitor(cpus.pinned, spec);
  context->affinity_monitor = &affinity_monitor;
  // A probe wakes each core itself.
  CpuWaker cpu_waker(&agent->system(), &context->device, spec.probe() ? CpuSet() : cpus.pinned,
                     spec.threads());
  context->cpu_waker = &cpu_waker;
  absl::Status status = RunMonitoredWorkload(plan, std::move(started), sensor_reader, context);
  context->affinity_monitor = nullptr;
  context->cpu_waker = nullptr;
  status.Update(agent->settings().CheckLockHeld());
  affinity_monitor.GetObservedCpus().CopyTo(context->ended.mutable_observed_cpus());
  if (const std::optional<AffinityMonitor::Violation> violation =
          affinity_monitor.GetFirstViolation()) {
    context->events->EmitFinding(Finding::AFFINITY_LOST, violation->detail, violation->at_ns);
  }
  if (context->crashed && agent->is_android()) {
    context->ended.set_logcat(RunTool({"logcat", "-d", "-t", "50"}, kNsPerS).value_or(""));
  }
  return status;
}

}  // namespace

Event ExecutePlan(const Plan& plan, AgentContext* agent, Spool* spool, StopSignal* stop) {
  EventSink events(spool, NowNs());
  WorkloadContext context{
      .events = &events,
      .stop = stop,
      .cache = &agent->cache(),
      .directory = agent->root() / "work" / plan.id(),
      .process_marker = BuildProcessMarker(plan.id()),
      .inactive_side_directory = agent->root() / "work" / (plan.id() + ".base")};
  const absl::Status status = PrepareAndRunCase(plan, agent, &context);
  if (plan.case_().lock_clocks()) agent->settings().RestoreClocks();
  RemoveTree(context.directory);
  if (plan.has_base()) {
    RemoveTree(context.inactive_side_directory);
    *context.ended.mutable_base() = std::move(context.inactive_side_ended);
  }

  context.ended.set_status(GetResultStatus(plan.case_(), status));
  context.ended.set_error(ReplaceCachePaths(plan, GetMessage(status)));
  context.ended.set_duration_ns(NowNs() - events.origin_ns());
  Event end;
  *end.mutable_ended() = std::move(context.ended);
  return end;
}

}  // namespace paddock
