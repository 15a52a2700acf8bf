#include "agent/workload/probe.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/monitor/monitor.h"
#include "agent/probe/process.h"
#include "agent/probe/slices.h"
#include "agent/workload/probe_clock.h"
#include "agent/workload/timed_process.h"
#include "common/base/files.h"
#include "common/case/cpu_selection.h"

namespace paddock {
namespace {

const Cluster& FindClusterByCpu(const Device& device, uint32_t cpu) {
  for (const Cluster& cluster : device.clusters()) {
    if (CpuSet::FromRange(cluster.cpus()).Has(cpu)) return cluster;
  }
  return Cluster::default_instance();
}

// Returns the cores to probe individually, including unavailable ones.
absl::StatusOr<CpuSet> SelectCoresToProbe(const Case& spec, const WorkloadContext& context) {
  if (!spec.cpus().empty()) return SelectCpus(context.device, spec.cpus(), 1, context.cpus);
  CpuSet cores;
  for (const Cluster& cluster : context.device.clusters()) {
    const CpuSet all = CpuSet::FromRange(cluster.cpus());
    const CpuSet usable = all & context.cpus;
    if (!all.empty()) cores.Add((usable.empty() ? all : usable).ToVector().back());
  }
  return cores;
}

ChildSpec BuildProbeCommand(const CpuSet& cores, const WorkloadContext& context) {
  ChildSpec command{.arguments = {GetExecutablePath(), probe::kProbeArgument,
                                  (cores & context.cpus).FormatList()}};
  int cluster_count = 0;
  for (int i = 0; i < context.device.clusters_size(); ++i) {
    const CpuSet cpus = CpuSet::FromRange(context.device.clusters(i).cpus()) & context.cpus;
    cluster_count += cpus.empty() ? 0 : 1;
    if (cpus.size() > 1)
      command.arguments.push_back(fmt::format("cluster:{}={}", i, cpus.FormatList()));
  }
  if (cluster_count > 1) command.arguments.push_back("chip=" + context.cpus.FormatList());
  return command;
}

// Assumes that each core of the group has the single-core peak of its cluster's probed core.
void AddScaling(const Device& device, const ProbeReport& report, GroupProbe* group) {
  double single_core_sum_gops = 0;
  for (const uint32_t cpu : group->cpus()) {
    double best_gops = 0;
    for (const CoreProbe& core : report.cores()) {
      if (&FindClusterByCpu(device, core.cpu()) != &FindClusterByCpu(device, cpu)) continue;
      for (const Peak& peak : core.peaks()) {
        if (peak.type() == group->peak().type()) best_gops = std::max(best_gops, peak.gops());
      }
    }
    if (best_gops == 0) return;
    single_core_sum_gops += best_gops;
  }
  group->set_scaling(group->peak().gops() / single_core_sum_gops);
}

std::optional<std::string> DescribeDisturbance(const ProbeReport& report) {
  for (const CoreProbe& core : report.cores()) {
    if (core.has_on_cpu_share() && core.on_cpu_share() < probe::kMinCpuFraction) {
      return fmt::format("other processes used {:.0f}% of CPU {}", 100 * (1 - core.on_cpu_share()),
                         core.cpu());
    }
    for (const Peak& peak : core.peaks()) {
      if (!peak.disturbed()) continue;
      return fmt::format("another process shared CPU {} while its {} {} peak was measured",
                         core.cpu(), peak.isa(), peak.type());
    }
  }
  for (const GroupProbe& group : report.groups()) {
    if (group.peak().disturbed()) {
      return "other processes ran while the " + group.name() + " was loaded";
    }
  }
  return std::nullopt;
}

}  // namespace

constinit const WorkloadType ProbeWorkload::kType{.create = InstantiateWorkload<ProbeWorkload>,
                                                  .requires_project_isolation = false};

absl::Status ProbeWorkload::Run() {
  ASSIGN_OR_RETURN(const CpuSet cores, SelectCoresToProbe(spec(), *context_));
  RETURN_IF_ERROR(RunTimedProcess("the probe", BuildProbeCommand(cores, *context_),
                                  /*is_measured=*/true, context_)
                      .status());
  Event event;
  ProbeReport* report = event.mutable_probed();
  const bool is_parsed = report->ParseFromString(context_->ended.stdout());
  context_->ended.clear_stdout();
  context_->ended.clear_exit_code();
  if (!is_parsed) {
    return absl::InternalError(
        "cannot parse the probe's report, which may be truncated: pass fewer CPUs to --cpus");
  }

  const auto is_measured = [](const CoreProbe& core) { return core.has_measured_ghz(); };
  if (std::none_of(report->cores().begin(), report->cores().end(), is_measured)) {
    return absl::FailedPreconditionError(
        fmt::format("cannot pin to CPU {}, or it was halted: select other CPUs with --cpus",
                    cores.FormatList()));
  }
  for (const CoreProbe& core : report->cores()) {
    if (spec().lock_clocks() || !HasLowProbeClock(core, SystemFiles())) continue;
    context_->monitor->ReportFinding(
        Finding::CAPPED,
        fmt::format(
            "CPU {} ran at {:.2f} of its {:.2f} GHz under full load, so its measured peaks are low",
            core.cpu(), core.measured_ghz(), core.max_ghz()));
  }

  for (const uint32_t cpu : (cores - context_->cpus).ToVector()) {
    CoreProbe* core = report->add_cores();
    core->set_cpu(cpu);
    core->set_error("it is offline, halted or outside the agent's cpuset");
  }
  std::sort(report->mutable_cores()->begin(), report->mutable_cores()->end(),
            [](const CoreProbe& a, const CoreProbe& b) { return a.cpu() < b.cpu(); });
  for (CoreProbe& core : *report->mutable_cores()) {
    core.set_core(FindClusterByCpu(context_->device, core.cpu()).core());
  }
  for (GroupProbe& group : *report->mutable_groups()) AddScaling(context_->device, *report, &group);
  if (const std::optional<std::string> disturbance = DescribeDisturbance(*report)) {
    context_->monitor->ReportFinding(Finding::BUSY,
                                     *disturbance + ", so its measured peaks may be low");
  }
  context_->events->EmitForSide(std::move(event));
  return absl::OkStatus();
}

}  // namespace paddock
