// Runs a process from exec to exit, for the workloads that do not use a runner.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/workload/workload_context.h"

namespace paddock {

struct FinishedRun {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint64_t peak_resident_kib = 0;
  bool output_is_truncated = false;
  std::optional<int64_t> cpu_wait_ns;  // of the main thread; absent without schedstat
};

// Runs `command` under the plan's monitors. If the command does not exit with status 0, returns an
// error whose message starts with `process_name`.
absl::StatusOr<FinishedRun> RunTimedProcess(const std::string& process_name,
                                            const ChildSpec& command, bool is_measured,
                                            WorkloadContext* context);

// Records the run's peak memory, unless it is indistinguishable from the agent's peak memory.
void RecordProcessPeakMemory(const FinishedRun& run, WorkloadContext* context);

}  // namespace paddock
