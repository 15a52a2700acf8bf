#include "agent/monitor/affinity_monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agent/process/affinity.h"
#include "agent/process/proc_files.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/case/delegation.h"

namespace paddock {
namespace {

// Polling backs off with the age of the process, since programs set their affinity at startup.
constexpr int64_t kFirstPollDelayNs = 5 * kNsPerMs;
constexpr int64_t kMaxPollIntervalMs = 250;
// Scanning /proc for new child processes costs more than a poll.
constexpr int64_t kMaxScanIntervalMs = 500;
// A new thread briefly has its creator's mask, so a single sample in which threads share a core is
// not sufficient evidence.
constexpr size_t kMinSharingSamples = 2;
constexpr double kMinSharingFraction = 0.25;

// Searches for an augmenting path from `thread_index` in the bipartite matching `thread_by_cpu`.
// Returns whether the thread was assigned a CPU.
bool AssignCpu(const std::vector<CpuSet>& masks, size_t thread_index,
               std::map<uint32_t, size_t>& thread_by_cpu, CpuSet& visited) {
  for (const uint32_t cpu : masks[thread_index].ToVector()) {
    if (visited.Has(cpu)) continue;
    visited.Add(cpu);
    const auto owner = thread_by_cpu.find(cpu);
    if (owner == thread_by_cpu.end() || AssignCpu(masks, owner->second, thread_by_cpu, visited)) {
      thread_by_cpu[cpu] = thread_index;
      return true;
    }
  }
  return false;
}

}  // namespace

bool UsesDriver(const Case& spec) {
  return RequestsAccelerator(spec) && spec.accelerator() != "xnnpack" &&
         spec.accelerator_device() != "cpu";
}

size_t CountConcurrentThreads(const std::vector<CpuSet>& masks) {
  std::map<uint32_t, size_t> thread_by_cpu;
  for (size_t thread_index = 0; thread_index < masks.size(); ++thread_index) {
    CpuSet visited;
    AssignCpu(masks, thread_index, thread_by_cpu, visited);
  }
  return thread_by_cpu.size();
}

AffinityMonitor::AffinityMonitor(const CpuSet& pinned, const Case& spec)
    : pinned_cpus_(pinned),
      requires_all_cpus_(!spec.probe()),
      new_uses_driver_(UsesDriver(spec)),
      base_uses_driver_(UsesDriver(spec.base())) {}

void AffinityMonitor::BeginTracking(pid_t workload, bool is_base) {
  const MutexLock lock(mutex_);
  tracked_process_ = workload;
  (is_base ? base_process_ : new_process_) = workload;
  // The sides of a comparison alternate, so the state is reset only for a new process.
  if (workload == recent_workloads_[0] || workload == recent_workloads_[1]) return;
  recent_workloads_ = {workload, recent_workloads_[0]};
  processes_ = {workload};
  launched_ns_ = NowNs();
  next_poll_ns_ = next_scan_ns_ = launched_ns_ + kFirstPollDelayNs;
}

void AffinityMonitor::EndTracking() {
  const MutexLock lock(mutex_);
  CheckProcess(std::exchange(tracked_process_, 0));
}

void AffinityMonitor::Poll(int64_t now_ns) {
  const MutexLock lock(mutex_);
  if (tracked_process_ == 0 || now_ns < next_poll_ns_) return;
  const int64_t age_ns = now_ns - launched_ns_;
  next_poll_ns_ = now_ns + ComputeBackoffNs(age_ns, 0, kMaxPollIntervalMs);
  if (now_ns >= next_scan_ns_) {
    next_scan_ns_ = now_ns + ComputeBackoffNs(2 * age_ns, 0, kMaxScanIntervalMs);
    processes_ = tree_.FindDescendants();
  }
  std::vector<CpuSet> runnable_masks;
  for (const pid_t process : processes_) {
    const std::vector<CpuSet> masks = CheckProcess(process);
    runnable_masks.insert(runnable_masks.end(), masks.begin(), masks.end());
  }
  CheckCoreSharing(runnable_masks);
}

bool AffinityMonitor::IsTracking() const {
  const MutexLock lock(mutex_);
  return tracked_process_ != 0;
}

std::vector<pid_t> AffinityMonitor::GetProcesses() const {
  const MutexLock lock(mutex_);
  return processes_;
}

CpuSet AffinityMonitor::GetObservedCpus() const {
  const MutexLock lock(mutex_);
  return observed_cpus_;
}

std::optional<AffinityMonitor::Violation> AffinityMonitor::GetFirstViolation() const {
  const MutexLock lock(mutex_);
  if (violation_) return violation_;
  const bool is_sharing_persistent =
      sharing_sample_count_ >= kMinSharingSamples &&
      static_cast<double>(sharing_sample_count_) >=
          kMinSharingFraction * static_cast<double>(parallel_sample_count_);
  return is_sharing_persistent ? first_sharing_violation_ : std::nullopt;
}

bool AffinityMonitor::MayHaveDriverThreads(pid_t process) const {
  if (process == new_process_) return new_uses_driver_;
  if (process == base_process_) return base_uses_driver_;
  return new_uses_driver_ || base_uses_driver_;  // a child process of either side
}

void AffinityMonitor::CheckCoreSharing(const std::vector<CpuSet>& runnable_masks) {
  if (pinned_cpus_.size() < 2 || !requires_all_cpus_ || runnable_masks.size() < 2) return;
  ++parallel_sample_count_;
  const size_t core_count = CountConcurrentThreads(runnable_masks);
  if (core_count >= std::min<size_t>(runnable_masks.size(), pinned_cpus_.size())) return;
  if (sharing_sample_count_++ > 0) return;
  first_sharing_violation_ =
      Violation{fmt::format("the workload narrowed its affinity, so that {} runnable threads "
                            "shared {} of the {} pinned CPUs ({}): remove its own affinity "
                            "setting, or pass only the CPUs that it uses to --cpus",
                            runnable_masks.size(), core_count, pinned_cpus_.size(),
                            pinned_cpus_.FormatList()),
                NowNs()};
}

std::vector<CpuSet> AffinityMonitor::CheckProcess(pid_t process) {
  std::vector<CpuSet> runnable_masks;
  for (const pid_t thread : ListThreads(process)) {
    if (const auto mask = CheckThread(process, thread)) runnable_masks.push_back(*mask);
  }
  return runnable_masks;
}

std::optional<CpuSet> AffinityMonitor::CheckThread(pid_t process, pid_t thread) {
  const std::optional<CpuSet> mask = GetAffinity(thread);
  const std::optional<TaskStat> stat = ReadTaskStat(process, thread);
  if (!mask || !stat) return std::nullopt;
  // The main thread runs the inference. Any other thread with its own affinity may belong to a
  // driver.
  if (thread != process && !pinned_cpus_.empty() && MayHaveDriverThreads(process) &&
      (*mask != pinned_cpus_ || !pinned_cpus_.Has(stat->cpu))) {
    return std::nullopt;
  }
  observed_cpus_.Add(stat->cpu);
  if (pinned_cpus_.empty() || violation_) return std::nullopt;

  if (!(*mask - pinned_cpus_).empty() || !pinned_cpus_.Has(stat->cpu)) {
    violation_ = Violation{
        fmt::format("thread {} ({}) was pinned to CPUs {}, but ran on CPU {} with affinity mask "
                    "{}: a core went offline, or the workload set its own affinity",
                    thread, EscapeControlCharacters(stat->name), pinned_cpus_.FormatList(),
                    stat->cpu, mask->FormatList()),
        NowNs()};
  } else if (*mask != pinned_cpus_ && requires_all_cpus_) {
    // A workload may narrow the masks of its own threads. The narrower mask is a violation only if
    // the kernel removed a CPU.
    if (const CpuSet removed_cpus = pinned_cpus_ - GetAllowedCpus(); !removed_cpus.empty()) {
      violation_ = Violation{
          fmt::format("CPU {} went offline or left the cpuset", removed_cpus.FormatList()),
          NowNs()};
    }
  }
  return stat->is_runnable ? mask : std::nullopt;
}

}  // namespace paddock
