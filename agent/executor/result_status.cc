#include "agent/executor/result_status.h"

#include "agent/process/error_cause.h"

namespace paddock {

Result::Status GetResultStatus(const Case& spec, const absl::Status& status) {
  if (status.ok()) return Result::OK;
  switch (GetErrorCause(status)) {
    case ErrorCause::kPlanTimeout:
      return Result::TIMEOUT;
    case ErrorCause::kCancellation:
    case ErrorCause::kSafetyLimit:
      return Result::CANCELLED;
    case ErrorCause::kAgentShutdown:
      return Result::LOST;
    case ErrorCause::kUnsupported:
    case ErrorCause::kCpuFallback:
      return spec.skip_unsupported() || spec.base().skip_unsupported() ? Result::SKIPPED
                                                                       : Result::FAILED;
    default:
      return Result::FAILED;
  }
}

}  // namespace paddock
