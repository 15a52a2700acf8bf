#include "agent/settings/settings.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "agent/process/error_cause.h"
#include "agent/settings/cpufreq_lock.h"
#include "agent/settings/fixed_performance.h"

namespace paddock {
namespace {

// This timeout plus a workload's termination timeout is at most 2 s, the time limit for
// cancellation.
constexpr int64_t kRestoreTimeoutNs = kNsPerS;
// Without this delay, every case of a suite would wait for an unattended su prompt.
constexpr int64_t kSuRetryIntervalNs = 60 * kNsPerS;

StopSignal MakeRestoreTimeout() {
  return {kRestoreTimeoutNs, absl::DeadlineExceededError("timed out after 1 s")};
}

void LogFailedRestore(const char* setting, const absl::Status& status) {
  if (!status.ok()) spdlog::error("cannot restore {}: {}", setting, GetMessage(status));
}

// Returns the stop reason if `stop` has fired, since that reason determines the result's status.
absl::Status FailUnlessStopped(const std::string& message, const StopSignal& stop) {
  RETURN_IF_ERROR(stop.Check());
  return absl::FailedPreconditionError(message);
}

}  // namespace

Settings::Settings(const SystemFiles* system, const std::filesystem::path& journal_file,
                   bool is_android)
    : system_(system),
      is_android_(is_android),
      journal_(journal_file, system->Read("/proc/sys/kernel/random/boot_id").value_or("")) {}

absl::StatusOr<std::string> Settings::BeginPlan(const StopSignal& stop) {
  if (const absl::Status status = UnlockClocks(stop); !status.ok()) {
    return FailUnlessStopped(
        fmt::format("an earlier case's clock lock cannot be undone ({}); reboot the device",
                    GetMessage(status)),
        stop);
  }
  // Only Android suspends whenever no wake lock is held; other systems ignore wake locks.
  return is_android_ ? wake_lock_.Acquire(stop) : "";
}

absl::StatusOr<ClockLock> Settings::LockClocks(const CpuSet& cpus, const StopSignal& stop) {
  const std::vector<Cpufreq> policies = Cpufreq::FindPolicies(system_, cpus);
  const absl::StatusOr<std::string> method = LockClocksWithFallback(policies, stop);
  if (!method.ok()) {
    return FailUnlessStopped("cannot lock the clocks: " + GetMessage(method.status()), stop);
  }
  ClockLock lock;
  lock.set_method(*method);
  for (const Cpufreq& policy : policies) {
    const std::optional<ClockLimits> limits = policy.ReadCurrentLimits();
    if (!limits || limits->floor_khz != limits->cap_khz) {
      return FailUnlessStopped("cannot lock the clocks: the lock did not hold (" +
                                   DescribeLimits(policy) + "); run without --lock-clocks",
                               stop);
    }
    locked_limits_.emplace_back(policy, *limits);
    ClockLock::Policy* reported_policy = lock.add_policies();
    policy.ReadRelatedCpus().CopyTo(reported_policy->mutable_cpus());
    reported_policy->set_khz(static_cast<uint32_t>(limits->cap_khz));
  }
  return lock;
}

absl::Status Settings::CheckLockHeld() const {
  for (const auto& [policy, locked] : locked_limits_) {
    const ClockLimits current = policy.ReadCurrentLimits().value_or(locked);
    if (current.cap_khz > locked.cap_khz ||
        current.floor_khz < std::min(locked.floor_khz, current.cap_khz)) {
      return absl::FailedPreconditionError(
          fmt::format("the clock lock was overridden during the run by a thermal or boost service "
                      "({}); turn the screen off, or run without --lock-clocks",
                      DescribeLimits(policy)));
    }
  }
  return absl::OkStatus();
}

void Settings::RestoreClocks() {
  LogFailedRestore("the clocks", UnlockClocks(MakeRestoreTimeout()));
}

void Settings::RestoreAll() {
  const StopSignal timeout = MakeRestoreTimeout();
  LogFailedRestore("the clocks", UnlockClocks(timeout));
  LogFailedRestore("the wake lock", wake_lock_.Release(timeout));
}

absl::StatusOr<PrivilegeMethod> Settings::FindPrivilegeMethod(const std::vector<Cpufreq>& policies,
                                                              const StopSignal& stop) {
  const auto unwritable_policy = std::find_if_not(
      policies.begin(), policies.end(), [](const Cpufreq& policy) { return policy.IsWritable(); });
  if (unwritable_policy == policies.end()) return PrivilegeMethod::kDirect;
  if (!unwritable_policy->ReadCurrentLimits())
    return absl::NotFoundError(DescribeLimits(*unwritable_policy));
  // On a Linux board, su requires a password and counts failures against the account.
  if (!is_android_)
    return absl::PermissionDeniedError("the agent has no permission to write the cpufreq files");
  if (NowNs() < next_su_attempt_ns_) return absl::UnknownError("su timed out less than 60 s ago");
  absl::StatusOr<PrivilegeMethod> su = FindSu(unwritable_policy->GetCapPath(), stop);
  if (GetErrorCause(su.status()) == ErrorCause::kProgramTimeout && stop.Check().ok()) {
    next_su_attempt_ns_ = NowNs() + kSuRetryIntervalNs;
  }
  return su;
}

absl::StatusOr<std::string> Settings::LockClocksWithFallback(const std::vector<Cpufreq>& policies,
                                                             const StopSignal& stop) {
  const absl::StatusOr<PrivilegeMethod> privilege = FindPrivilegeMethod(policies, stop);
  RETURN_IF_ERROR(stop.Check());
  if (privilege.ok()) {
    RETURN_IF_ERROR(LockCpufreq(policies, *privilege, &journal_, stop));
    return *privilege == PrivilegeMethod::kDirect ? "root" : "su";
  }
  if (!is_android_) {
    return absl::FailedPreconditionError(
        GetMessage(privilege.status()) +
        "; locking requires root and a cpufreq driver, so run as root, or without --lock-clocks");
  }
  const absl::Status fixed_mode_status = EnterFixedPerformance(policies, &journal_, stop);
  if (fixed_mode_status.ok()) return "fixed-performance-mode";
  return absl::FailedPreconditionError(
      fmt::format("no root ({}) and no fixed-performance mode ({}); use `adb root`, grant su to "
                  "the shell, or run without --lock-clocks",
                  GetMessage(privilege.status()), GetMessage(fixed_mode_status)));
}

absl::Status Settings::UnlockClocks(const StopSignal& stop) {
  locked_limits_.clear();
  absl::Status status = UnlockCpufreq(system_, &journal_, stop);
  status.Update(ExitFixedPerformance(&journal_, stop));
  return status;
}

}  // namespace paddock
