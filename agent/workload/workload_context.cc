#include "agent/workload/workload_context.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/process/process_tree.h"

namespace paddock {

absl::StatusOr<std::unique_ptr<Child>> WorkloadContext::StartChild(ChildSpec spec) const {
  RETURN_IF_ERROR(CheckRunnable());
  spec.directory = directory;
  spec.cpus = cpus;
  spec.environment.push_back(process_marker);
  std::unique_ptr<Child> child;
  RETURN_IF_ERROR(cpu_waker->WakeAndSpawn(*stop, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(child, Child::Start(spec));
    return absl::OkStatus();
  }));
  return child;
}

ChildExit WorkloadContext::FinishChild(Child* child) {
  const bool had_exited = child->HasExited();
  if (!had_exited && !both_runners_loaded) TerminateProcesses(process_marker);
  const ChildExit exit = child->Reap();
  crashed |= had_exited && !exit.code;
  if (!both_runners_loaded) has_left_orphans |= KillRemainingProcesses(process_marker);
  ended.set_stdout(child->out().GetText());
  ended.set_stderr(child->err().GetText());
  return exit;
}

void WorkloadContext::SelectSide(bool is_base) {
  if (events->is_base_side() == is_base) return;
  events->SelectSide(is_base);
  directory.swap(inactive_side_directory);
  ended.Swap(&inactive_side_ended);
}

void WorkloadContext::RecordPeakMemory(uint64_t kib) {
  ended.set_peak_memory_kib(std::max(ended.peak_memory_kib(), kib));
}

absl::Status WorkloadContext::PublishOutputFile(const std::filesystem::path& path) const {
  const absl::StatusOr<FileRef> file = cache->ImportFile(directory / path, *stop);
  RETURN_IF_ERROR(WithContext("cannot retrieve " + path.string(), file.status()));
  Event event;
  *event.mutable_produced() = *file;
  events->EmitForSide(std::move(event));
  return absl::OkStatus();
}

absl::Status WorkloadContext::CheckRunnable() const {
  RETURN_IF_ERROR(events->status());
  return stop->Check();
}

std::string DescribeExit(const std::string& process_name, const ChildExit& exit,
                         const Child& child) {
  std::string last_lines = child.err().GetLastLines();
  if (last_lines.empty()) last_lines = child.out().GetLastLines();
  return fmt::format("{} {}{}{}", process_name, exit.Describe(),
                     last_lines.empty() ? "" : "; last lines of output:\n", last_lines);
}

}  // namespace paddock
