#include "agent/workload/vendor_tool.h"

#include <algorithm>

#include "agent/workload/timed_process.h"
#include "agent/workload/tool_affinity.h"
#include "agent/workload/working_directory.h"

namespace paddock {
namespace {

// The head and tail of both stdout and stderr must fit in one event.
constexpr size_t kVendorOutputEndBytes = 768 << 10;

}  // namespace

constinit const WorkloadType VendorToolWorkload::kType{
    .create = InstantiateWorkload<VendorToolWorkload>,
    // A vendor tool may depend on the file name extension.
    .list_files = [](const Case& spec) { return ListModelFiles(spec, FileNaming::kOriginal); },
    .requires_pack_command = true};

absl::Status VendorToolWorkload::Run() {
  for (uint32_t launch = 0; launch < std::max(spec().launches(), 1U); ++launch) {
    if (launch > 0) context_->monitor->PollBetweenBlocks();
    RETURN_IF_ERROR(LaunchTool(/*is_profiled=*/false));
  }
  return Finish();
}

absl::StatusOr<std::optional<LaunchTimes>> VendorToolWorkload::MeasureLaunch(
    const LaunchOptions& /*options*/) {
  context_->monitor->PollBetweenBlocks();
  RETURN_IF_ERROR(LaunchTool(/*is_profiled=*/false));
  return std::optional<LaunchTimes>();
}

absl::Status VendorToolWorkload::Finish() {
  return spec().profile() ? LaunchTool(/*is_profiled=*/true) : absl::OkStatus();
}

absl::Status VendorToolWorkload::LaunchTool(bool is_profiled) {
  ChildSpec command = BuildChildSpec(
      plan_, is_profiled ? plan_.profile_command() : plan_.pack().command(), context_->directory);
  command.output_head_and_tail_bytes = kVendorOutputEndBytes;
  RETURN_IF_ERROR(AdaptToolToCpus(spec(), context_->device, context_->cpus, &command.arguments));
  ASSIGN_OR_RETURN(const FinishedRun run,
                   RunTimedProcess(spec().tool().name(), command, !is_profiled, context_));
  if (!is_profiled) RecordProcessPeakMemory(run, context_);
  Event event;
  Event::Printed* printed = event.mutable_printed();
  printed->set_stdout(context_->ended.stdout());
  printed->set_stderr(context_->ended.stderr());
  printed->set_start_ns(run.start_ns - context_->events->origin_ns());
  printed->set_duration_ns(run.end_ns - run.start_ns);
  printed->set_profiled(is_profiled);
  printed->set_cut(run.output_is_truncated);
  context_->events->EmitForSide(std::move(event));
  return absl::OkStatus();
}

}  // namespace paddock
