// Classifies the errors of the host's own storage.
#pragma once

#include "common/base/status.h"

namespace paddock {

// Whether the database or the artifact store failed, as opposed to rejecting the request.
inline bool IsStorageFault(const absl::Status& status) { return absl::IsInternal(status); }

// Whether the error is a storage fault or a full disk. The host may recover from these errors.
inline bool IsTransientHostError(const absl::Status& status) {
  return IsStorageFault(status) || absl::IsResourceExhausted(status);
}

}  // namespace paddock
