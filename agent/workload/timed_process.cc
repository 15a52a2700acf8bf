#include "agent/workload/timed_process.h"

#include <sys/resource.h>

#include <algorithm>

#include "agent/workload/cpu_wait.h"

namespace paddock {
namespace {

int64_t GetReapedChildrenRunNs() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kNsPerS +
         (int64_t{usage.ru_utime.tv_usec} + usage.ru_stime.tv_usec) * 1000;
}

}  // namespace

absl::StatusOr<FinishedRun> RunTimedProcess(const std::string& process_name,
                                            const ChildSpec& command, bool is_measured,
                                            WorkloadContext* context) {
  context->monitor->SetMeasuring(is_measured);
  ASSIGN_OR_RETURN(const std::unique_ptr<Child> child, context->StartChild(command));
  context->affinity_monitor->BeginTracking(child->pid(), context->events->is_base_side());
  const absl::Status wait_status = child->Wait(*context->stop);
  const int64_t end_ns = NowNs();
  context->monitor->SetMeasuring(false);
  context->affinity_monitor->EndTracking();
  // The main thread's counters remain readable until the process is reaped.
  const std::optional<ThreadCounters> counters = ReadThreadCounters(child->pid(), child->pid());
  const int64_t earlier_run_ns = GetReapedChildrenRunNs();
  const ChildExit exit = context->FinishChild(child.get());
  RETURN_IF_ERROR(wait_status);

  if (exit.code) context->ended.set_exit_code(*exit.code);
  if (exit.code != 0) return absl::UnknownError(DescribeExit(process_name, exit, *child));
  FinishedRun run{child->started_ns(), end_ns, exit.peak_resident_kib,
                  child->out().is_truncated() || child->err().is_truncated()};
  if (counters) {
    const int64_t duration_ns = run.end_ns - run.start_ns;
    const CpuUsage usage{{*counters},
                         std::max(GetReapedChildrenRunNs() - earlier_run_ns, counters->run_ns)};
    // The counters start at fork, before start_ns, so they can include earlier waiting. Limit the
    // wait to the part of `duration_ns` in which the thread did not run.
    run.cpu_wait_ns = std::min(EstimateCpuWaitNs(usage, duration_ns, 0, /*cpu_count=*/1),
                               std::max<int64_t>(duration_ns - counters->run_ns, 0));
  }
  return run;
}

void RecordProcessPeakMemory(const FinishedRun& run, WorkloadContext* context) {
  // A child inherits its parent's ru_maxrss, so a lower peak cannot be measured.
  rusage agent_usage{};
  if (getrusage(RUSAGE_SELF, &agent_usage) == 0 &&
      run.peak_resident_kib > static_cast<uint64_t>(agent_usage.ru_maxrss)) {
    context->RecordPeakMemory(run.peak_resident_kib);
  }
}

}  // namespace paddock
