#include "agent/settings/wake_lock.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "agent/settings/privileged_write.h"
#include "common/base/files.h"

namespace paddock {
namespace {

constexpr const char* kKernelWakeEntry = "kernel-wake-lock";
constexpr const char* kAndroidWakeEntry = "android-wake-lock";
constexpr const char* kWakeLockFile = "/sys/power/wake_lock";
constexpr const char* kWakeLockName = "paddock";
constexpr const char* kWakeLockLevel = "PARTIAL_WAKE_LOCK";
// The margin covers the plan's cleanup and the wait for the next plan.
constexpr int64_t kWakeLockTimeoutMarginNs = 10 * kNsPerS;
// A failure can be temporary, for example while Android is booting.
constexpr int64_t kWakeLockRetryIntervalNs = 300 * kNsPerS;

enum class KernelUnlockResult { kReleased, kNotHeld };

absl::StatusOr<KernelUnlockResult> ReleaseKernelLock(const std::filesystem::path& unlock_path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(unlock_path, O_WRONLY | O_TRUNC));
  const std::string line = fmt::format("{}\n", kWakeLockName);
  if (TEMP_FAILURE_RETRY(write(file.get(), line.data(), line.size())) >= 0) {
    return KernelUnlockResult::kReleased;
  }
  // The kernel has no lock of that name.
  if (errno == EINVAL) return KernelUnlockResult::kNotHeld;
  return SystemError(unlock_path.string());
}

// Fails if this Android version lacks `cmd power set-wakelock`.
absl::StatusOr<bool> IsAndroidLockHeld(const StopSignal& stop) {
  ASSIGN_OR_RETURN(const std::string list, RunPowerCommand({"set-wakelock", "list"}, stop));
  if (!absl::StrContains(list, "Wakelocks:"))
    return absl::UnknownError("cmd power does not support set-wakelock");
  for (const absl::string_view line : absl::StrSplit(list, '\n')) {
    if (absl::StrContains(line, kWakeLockLevel) && absl::StrContains(line, "held=true")) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string WakeLock::Acquire(const StopSignal& stop) {
  if (!kernel_lock_unavailable_ && AcquireKernelLock(stop).ok()) return kWakeLockFile;
  if (!holds_android_lock_ && NowNs() >= next_android_attempt_ns_) {
    holds_android_lock_ = AcquireAndroidLock(stop).ok();
    if (!holds_android_lock_ && stop.Check().ok()) {
      next_android_attempt_ns_ = NowNs() + kWakeLockRetryIntervalNs;
    }
  }
  return holds_android_lock_ ? "cmd power set-wakelock" : "";
}

absl::Status WakeLock::Release(const StopSignal& stop) {
  if (journal_.FindEntry(kKernelWakeEntry)) {
    // The lock is released after this call, whether or not it was held.
    RETURN_IF_ERROR(ReleaseKernelLock(system_.Path("/sys/power/wake_unlock")).status());
    journal_.EraseEntry(kKernelWakeEntry);
  }
  return ReleaseAndroidLock(stop);
}

absl::Status WakeLock::AcquireKernelLock(const StopSignal& stop) {
  const std::filesystem::path file = system_.Path(kWakeLockFile);
  kernel_lock_unavailable_ = access(file.c_str(), W_OK) != 0;
  if (kernel_lock_unavailable_) return SystemError(kWakeLockFile);
  RETURN_IF_ERROR(journal_.RecordEntry(kKernelWakeEntry));
  const int64_t timeout_ns =
      std::max<int64_t>(stop.deadline_ns() - NowNs(), 0) + kWakeLockTimeoutMarginNs;
  absl::Status status = WriteFiles(PrivilegeMethod::kDirect,
                                   {{file, fmt::format("{} {}", kWakeLockName, timeout_ns)}}, stop);
  // The write also requires CAP_BLOCK_SUSPEND.
  kernel_lock_unavailable_ = !status.ok();
  if (kernel_lock_unavailable_) journal_.EraseEntry(kKernelWakeEntry);
  return status;
}

absl::Status WakeLock::AcquireAndroidLock(const StopSignal& stop) {
  // Android counts acquisitions, so release any stale acquisition first.
  RETURN_IF_ERROR(ReleaseAndroidLock(stop));
  RETURN_IF_ERROR(IsAndroidLockHeld(stop).status());
  RETURN_IF_ERROR(journal_.RecordEntry(kAndroidWakeEntry));
  return RunPowerCommand({"set-wakelock", "acquire", kWakeLockLevel}, stop).status();
}

absl::Status WakeLock::ReleaseAndroidLock(const StopSignal& stop) {
  if (!journal_.FindEntry(kAndroidWakeEntry)) return absl::OkStatus();
  holds_android_lock_ = false;
  absl::Status status = RunPowerCommand({"set-wakelock", "release", kWakeLockLevel}, stop).status();
  // The command also fails if the lock is not held. Ignore the error in that case.
  if (!status.ok() && IsAndroidLockHeld(stop).value_or(true)) return status;
  journal_.EraseEntry(kAndroidWakeEntry);
  return absl::OkStatus();
}

}  // namespace paddock
