#pragma once

#include <string>

#include "agent/device/system_files.h"
#include "agent/process/stop_signal.h"
#include "agent/settings/journal.h"

namespace paddock {

// Prevents Android from suspending, without affecting the screen.
class WakeLock {
 public:
  WakeLock(const SystemFiles* system, Journal* journal) : system_(*system), journal_(*journal) {}

  // Holds the lock until Release, or at least until the deadline of `stop`. Returns the mechanism,
  // or "" if there is none. Cheap if the lock is already held or known to be unavailable.
  std::string Acquire(const StopSignal& stop);
  // Also releases a previous agent's lock. On failure the journal entry is retained.
  absl::Status Release(const StopSignal& stop);

 private:
  absl::Status AcquireKernelLock(const StopSignal& stop);
  absl::Status AcquireAndroidLock(const StopSignal& stop);
  absl::Status ReleaseAndroidLock(const StopSignal& stop);

  const SystemFiles& system_;
  Journal& journal_;
  bool kernel_lock_unavailable_ = false;
  bool holds_android_lock_ = false;
  int64_t next_android_attempt_ns_ = 0;
};

}  // namespace paddock
