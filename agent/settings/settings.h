#pragma once

#include "agent/settings/cpufreq.h"
#include "agent/settings/journal.h"
#include "agent/settings/wake_lock.h"
#include "proto/result.pb.h"

namespace paddock {

// Applies and restores all of the agent's changes to the device. It runs subprocesses, so use it
// only from the plan thread and never while a workload runs.
class Settings {
 public:
  Settings(const SystemFiles* system, const std::filesystem::path& journal_file, bool is_android);

  // Call before each plan. Fails if an earlier clock lock cannot be undone, because it would affect
  // the measurements. Returns the wake lock mechanism, or "" if there is none.
  absl::StatusOr<std::string> BeginPlan(const StopSignal& stop);

  // Locks the clocks of `cpus` with the best method available on the device.
  absl::StatusOr<ClockLock> LockClocks(const CpuSet& cpus, const StopSignal& stop);
  // Fails if the limits were widened after LockClocks. A lowered cap is reported by the monitor
  // instead.
  absl::Status CheckLockHeld() const;

  // Each of these methods has a timeout of 1 s. A change that cannot be undone is logged and
  // remains in the journal.
  void RestoreClocks();
  void RestoreAll();

 private:
  absl::StatusOr<PrivilegeMethod> FindPrivilegeMethod(const std::vector<Cpufreq>& policies,
                                                      const StopSignal& stop);
  absl::StatusOr<std::string> LockClocksWithFallback(const std::vector<Cpufreq>& policies,
                                                     const StopSignal& stop);
  absl::Status UnlockClocks(const StopSignal& stop);

  const SystemFiles* const system_;
  const bool is_android_;
  Journal journal_;
  WakeLock wake_lock_{system_, &journal_};
  std::vector<std::pair<Cpufreq, ClockLimits>> locked_limits_;
  int64_t next_su_attempt_ns_ = 0;
};

}  // namespace paddock
