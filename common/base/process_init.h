#pragma once

#include <absl/synchronization/mutex.h>
#include <malloc.h>

namespace paddock {

// Call at the start of main in each program that links gRPC.
inline void InitializeProcess() {
  // Debian's Abseil otherwise maintains a deadlock detection graph of all of gRPC's mutexes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Otherwise malloc maps new pages for each file chunk, which is slower than hashing the chunk.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

}  // namespace paddock
