#include "agent/settings/cpufreq_lock.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace paddock {
namespace {

constexpr const char* kCpufreqEntry = "cpufreq";
constexpr int kMaxLockAttempts = 5;
// Since Linux 5.4, a written limit takes effect asynchronously.
constexpr int64_t kLimitsSettleNs = 20 * kNsPerMs;

struct PolicyChange {
  Cpufreq policy;
  ClockLimits original;
  int64_t locked_khz = 0;  // 0 until the lock is verified.
  int64_t target_khz = 0;
  int64_t tolerance_khz = 0;
};
using PolicyChanges = std::vector<PolicyChange>;

// Stores only numbers, so that the journal's contents cannot be injected into a root command.
absl::Status RecordChanges(const PolicyChanges& changes, PrivilegeMethod method, Journal* journal) {
  std::string undo = std::to_string(static_cast<int>(method));
  for (const PolicyChange& change : changes) {
    undo += fmt::format(" {} {} {} {}", change.policy.cpu(), change.original.floor_khz,
                        change.original.cap_khz, change.locked_khz);
  }
  return journal->RecordEntry(kCpufreqEntry, undo);
}

absl::StatusOr<PolicyChange> PlanChange(const Cpufreq& policy) {
  const std::optional<ClockLimits> hardware_limits = policy.ReadHardwareLimits();
  const std::optional<ClockLimits> current_limits = policy.ReadCurrentLimits();
  if (!hardware_limits || !current_limits) {
    return absl::FailedPreconditionError(
        fmt::format("cannot read the frequency limits of CPU {}; run without --lock-clocks",
                    policy.ReadRelatedCpus().FormatList()));
  }
  const std::optional<int64_t> step_khz = policy.FindSustainableStepKhz();
  const int64_t target_khz =
      step_khz.value_or(std::max(hardware_limits->cap_khz / 2, hardware_limits->floor_khz));
  // A thermal daemon may have set the cap, so do not raise the cap.
  if (current_limits->cap_khz < target_khz) {
    return absl::FailedPreconditionError(
        fmt::format("{}, below the lock frequency of {} MHz; wait for thermal throttling to end, "
                    "or raise scaling_max_freq",
                    DescribeLimits(policy), target_khz / 1000));
  }
  // A driver that lists no steps rounds the target to an internal step.
  return PolicyChange{.policy = policy,
                      .original = *current_limits,
                      .target_khz = target_khz,
                      .tolerance_khz = step_khz ? 0 : target_khz / 10};
}

// A limit that is narrower than the hardware limit has one of two causes. If a program wrote the
// limit, it must be restored. If it is the kernel's transient thermal cap or boost, restoring it
// would make it permanent. This function distinguishes the two by writing the hardware limits,
// which changes only a limit that a program wrote.
absl::Status ExcludeTransientLimits(PolicyChanges* changes, PrivilegeMethod method,
                                    const StopSignal& stop) {
  std::vector<FileWrite> writes;
  for (const PolicyChange& change : *changes) {
    const ClockLimits hardware_limits =
        change.policy.ReadHardwareLimits().value_or(change.original);
    if (change.original != hardware_limits) change.policy.AddWrites(hardware_limits, &writes);
  }
  if (writes.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(WriteFiles(method, writes, stop));
  RETURN_IF_ERROR(stop.Sleep(kLimitsSettleNs));
  for (PolicyChange& change : *changes) {
    const ClockLimits hardware_limits =
        change.policy.ReadHardwareLimits().value_or(change.original);
    const ClockLimits widened_limits = change.policy.ReadCurrentLimits().value_or(hardware_limits);
    if (widened_limits.cap_khz <= change.original.cap_khz)
      change.original.cap_khz = hardware_limits.cap_khz;
    if (widened_limits.floor_khz >= change.original.floor_khz)
      change.original.floor_khz = hardware_limits.floor_khz;
  }
  return absl::OkStatus();
}

absl::Status TryToLock(PolicyChanges* changes, PrivilegeMethod method, int64_t settle_ns,
                       const StopSignal& stop) {
  std::vector<FileWrite> writes;
  for (const PolicyChange& change : *changes) {
    change.policy.AddWrites({change.target_khz, change.target_khz}, &writes);
  }
  const absl::Status write_status = WriteFiles(method, writes, stop);
  RETURN_IF_ERROR(stop.Sleep(settle_ns));
  RETURN_IF_ERROR(write_status);
  for (PolicyChange& change : *changes) {
    const ClockLimits current_limits = change.policy.ReadCurrentLimits().value_or(ClockLimits{});
    if (current_limits.floor_khz != current_limits.cap_khz ||
        std::abs(current_limits.cap_khz - change.target_khz) > change.tolerance_khz) {
      return absl::FailedPreconditionError(fmt::format(
          "the clock lock at {} MHz was not applied ({}): a thermal or boost service overrides it; "
          "turn the screen off and wait for throttling to end, or run without --lock-clocks",
          change.target_khz / 1000, DescribeLimits(change.policy)));
    }
    change.locked_khz = current_limits.cap_khz;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LockCpufreq(const std::vector<Cpufreq>& policies, PrivilegeMethod method,
                         Journal* journal, const StopSignal& stop) {
  PolicyChanges changes;
  for (const Cpufreq& policy : policies) {
    ASSIGN_OR_RETURN(const PolicyChange change, PlanChange(policy));
    changes.push_back(change);
  }
  RETURN_IF_ERROR(RecordChanges(changes, method, journal));
  RETURN_IF_ERROR(ExcludeTransientLimits(&changes, method, stop));
  RETURN_IF_ERROR(RecordChanges(changes, method, journal));
  absl::Status status;
  for (int attempt = 1; attempt <= kMaxLockAttempts && stop.Check().ok(); ++attempt) {
    status = TryToLock(&changes, method, attempt * kLimitsSettleNs, stop);
    if (status.ok()) return RecordChanges(changes, method, journal);
  }
  RETURN_IF_ERROR(stop.Check());
  return status;
}

absl::Status UnlockCpufreq(const SystemFiles* system, Journal* journal, const StopSignal& stop) {
  const std::optional<std::string> undo = journal->FindEntry(kCpufreqEntry);
  if (!undo) return absl::OkStatus();
  std::istringstream numbers(*undo);
  int method = 0;
  numbers >> method;
  std::vector<FileWrite> writes;
  uint32_t cpu = 0;
  int64_t locked_khz = 0;
  for (ClockLimits original;
       numbers >> cpu >> original.floor_khz >> original.cap_khz >> locked_khz;) {
    const Cpufreq policy(system, cpu);
    // If the cap is above the locked frequency, another program wrote it after the lock. For
    // example, a thermal daemon may have lifted the cap that the journal saved.
    const int64_t cap_khz = policy.ReadCurrentLimits().value_or(original).cap_khz;
    if (locked_khz != 0 && cap_khz > locked_khz)
      original.cap_khz = std::max(original.cap_khz, cap_khz);
    policy.AddWrites(original, &writes);
  }
  RETURN_IF_ERROR(WriteFiles(static_cast<PrivilegeMethod>(method), writes, stop));
  journal->EraseEntry(kCpufreqEntry);
  // Otherwise the next plan could misread the lock's cap as throttling.
  stop.Sleep(kLimitsSettleNs).IgnoreError();
  return absl::OkStatus();
}

std::string DescribeLimits(const Cpufreq& policy) {
  const std::optional<ClockLimits> current_limits = policy.ReadCurrentLimits();
  if (!current_limits)
    return fmt::format("CPU {} reports no frequency limits", policy.ReadRelatedCpus().FormatList());
  return fmt::format("CPU {} has limits of {} to {} MHz", policy.ReadRelatedCpus().FormatList(),
                     current_limits->floor_khz / 1000, current_limits->cap_khz / 1000);
}

}  // namespace paddock
