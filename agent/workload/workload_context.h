#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "agent/cache/file_cache.h"
#include "agent/device/cpu_waker.h"
#include "agent/events/event_sink.h"
#include "agent/monitor/affinity_monitor.h"
#include "agent/monitor/monitor.h"
#include "agent/process/child.h"

namespace paddock {

// The per-plan environment of a workload: its CPUs, working directory and processes. Only the plan
// thread may use it. The pointers are not owned.
struct WorkloadContext {
  // Starts a process on the measured CPUs, in the working directory.
  absl::StatusOr<std::unique_ptr<Child>> StartChild(ChildSpec spec) const;
  // Terminates and reaps `child` and its descendants, and stores its output in `ended`.
  ChildExit FinishChild(Child* child);

  // In a comparison, switches the working directory, `ended` and later events to BASE or NEW.
  void SelectSide(bool is_base);

  void RecordPeakMemory(uint64_t kib);
  // Makes a file available for the host to download. `path` is relative to the working directory.
  absl::Status PublishOutputFile(const std::filesystem::path& path) const;
  // Returns an error if the plan must stop.
  absl::Status CheckRunnable() const;

  EventSink* events = nullptr;
  StopSignal* stop = nullptr;
  FileCache* cache = nullptr;
  std::filesystem::path directory;  // the working directory of the selected side
  std::string process_marker;       // NAME=VALUE, in the environment of each process
  Device device;
  CpuSet cpus;
  AffinityMonitor* affinity_monitor = nullptr;
  CpuWaker* cpu_waker = nullptr;
  Monitor* monitor = nullptr;
  size_t iteration_count = 0;
  bool crashed = false;  // a process was killed by a signal that the agent did not send
  Event::Ended ended;
  bool has_left_orphans = false;  // a descendant has outlived a process of the workload

  // Used only by a comparison.
  std::function<absl::Status()> wait_for_cooldown;
  std::filesystem::path inactive_side_directory;
  Event::Ended inactive_side_ended;
  // If true, FinishChild must not kill the other side's processes.
  bool both_runners_loaded = false;
};

// Returns "`process_name` exited with status 1", followed by the last lines of its output.
std::string DescribeExit(const std::string& process_name, const ChildExit& exit,
                         const Child& child);

}  // namespace paddock
