// Maps the agent's errors to the status of a result.
#pragma once

#include "common/base/status.h"
#include "proto/result.pb.h"

namespace paddock {

// Returns the status of a case whose execution returned `status`. An error is FAILED unless its
// ErrorCause implies another status; the error's code and message are ignored.
Result::Status GetResultStatus(const Case& spec, const absl::Status& status);

}  // namespace paddock
