// Typed causes for the errors that the agent branches on. A status code cannot identify a cause,
// because SystemError derives codes from errno: ETIMEDOUT also yields DEADLINE_EXCEEDED.
#pragma once

#include <string>

#include "common/base/status.h"

namespace paddock {

enum class ErrorCause : char {
  kUnspecified,

  // The reasons for which a plan is stopped.
  kPlanTimeout,
  kCancellation,
  kSafetyLimit,
  kAgentShutdown,

  kUnsupported,  // the runner replied that the device or the runtime does not support the request
  kCpuFallback,  // the model did not load on its accelerator; the host supplies the message
  kRejected,     // the runner or a system program received the request and reported an error
  kProgramNotFound,
  kProgramTimeout,
  kSensorAbsent,
  kAffinityRejected,  // the kernel refused a mask whose CPUs are all halted or offline
};

// Returns an error that carries `cause` as a payload. WithContext preserves the payload, but gRPC
// does not. The status code is DEADLINE_EXCEEDED for a timeout, and UNKNOWN otherwise.
absl::Status MakeTypedError(ErrorCause cause, const std::string& message);

// Returns kUnspecified unless `status` originates from MakeTypedError.
ErrorCause GetErrorCause(const absl::Status& status);

}  // namespace paddock
