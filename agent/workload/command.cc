#include "agent/workload/command.h"

#include <algorithm>

#include "agent/workload/timed_process.h"
#include "agent/workload/working_directory.h"
#include "common/case/validation.h"
#include "common/stats/statistics.h"

namespace paddock {

constinit const WorkloadType CommandWorkload::kType{.create = InstantiateWorkload<CommandWorkload>};

absl::Status CommandWorkload::Run() {
  absl::Status status;
  for (uint32_t launch = 0; status.ok() && launch < std::max(spec().launches(), 1U); ++launch) {
    status = RunBatch(spec().warmup()).status();
  }
  // The output files of a failed command help to diagnose it.
  status.Update(Finish());
  return status;
}

absl::StatusOr<std::optional<LaunchTimes>> CommandWorkload::MeasureLaunch(
    const LaunchOptions& options) {
  const uint32_t warmup_count = spec().has_warmup() ? spec().warmup() : 1;
  ASSIGN_OR_RETURN(const LaunchTimes times, RunBatch(options.is_first ? warmup_count : 0));
  return std::optional<LaunchTimes>(times);
}

absl::Status CommandWorkload::Finish() {
  absl::Status status;
  for (const std::string& path : spec().pull()) status.Update(context_->PublishOutputFile(path));
  return status;
}

absl::StatusOr<Workload::RunWork> CommandWorkload::StartEnergyLoad() {
  const ChildSpec command = BuildChildSpec(plan_, spec().command(), context_->directory);
  return RunWork([this, command](int64_t /*budget_ns*/) -> absl::StatusOr<WorkDone> {
    RETURN_IF_ERROR(context_->stop->Sleep(SecondsToNs(spec().pause_s())));
    ASSIGN_OR_RETURN(const FinishedRun run,
                     RunTimedProcess("the command", command, /*is_measured=*/true, context_));
    return WorkDone{1, run.end_ns - run.start_ns};
  });
}

absl::StatusOr<LaunchTimes> CommandWorkload::RunBatch(uint32_t warmup_count) {
  const ChildSpec command = BuildChildSpec(plan_, spec().command(), context_->directory);
  const int64_t sustain_until_ns = NowNs() + SecondsToNs(spec().sustain_s());
  for (uint32_t run = 0; run < warmup_count; ++run) {
    RETURN_IF_ERROR(RunOnce(command, /*warmup=*/true).status());
  }
  std::vector<Event::Iterations> runs;
  while (runs.size() < std::max(spec().runs(), 1U) ||
         (NowNs() < sustain_until_ns && context_->iteration_count < kMaxIterationsInCase)) {
    ASSIGN_OR_RETURN(runs.emplace_back(), RunOnce(command, /*warmup=*/false));
  }
  NetMean net_mean;
  std::vector<double> times;
  for (size_t i = spec().has_sustain_s() ? runs.size() * 3 / 4 : 0; i < runs.size(); ++i) {
    net_mean.AddBlock(runs[i]);
    times.push_back(static_cast<double>(runs[i].duration_ns(0)));
  }
  return LaunchTimes{ComputeMedian(std::move(times)), net_mean};
}

absl::StatusOr<Event::Iterations> CommandWorkload::RunOnce(const ChildSpec& command, bool warmup) {
  if (context_->iteration_count++ > 0) {
    context_->monitor->PollBetweenBlocks();
    RETURN_IF_ERROR(context_->stop->Sleep(SecondsToNs(spec().pause_s())));
  }
  ASSIGN_OR_RETURN(const FinishedRun run,
                   RunTimedProcess("the command", command, !warmup, context_));
  RecordProcessPeakMemory(run, context_);

  Event launched;
  launched.mutable_launched();
  context_->events->EmitForSide(std::move(launched));
  Event timed;
  timed.mutable_iterations()->set_warmup(warmup);
  timed.mutable_iterations()->add_start_ns(run.start_ns - context_->events->origin_ns());
  timed.mutable_iterations()->add_duration_ns(run.end_ns - run.start_ns);
  if (run.cpu_wait_ns) timed.mutable_iterations()->add_cpu_wait_ns(*run.cpu_wait_ns);
  context_->events->EmitForSide(timed);
  return timed.iterations();
}

}  // namespace paddock
