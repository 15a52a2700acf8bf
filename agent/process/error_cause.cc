#include "agent/process/error_cause.h"

namespace paddock {
namespace {

constexpr const char* kCausePayloadKey = "paddock/ErrorCause";

}  // namespace

absl::Status MakeTypedError(ErrorCause cause, const std::string& message) {
  const bool is_timeout = cause == ErrorCause::kPlanTimeout || cause == ErrorCause::kProgramTimeout;
  absl::Status error(is_timeout ? absl::StatusCode::kDeadlineExceeded : absl::StatusCode::kUnknown,
                     message);
  error.SetPayload(kCausePayloadKey, absl::Cord(std::string(1, static_cast<char>(cause))));
  return error;
}

ErrorCause GetErrorCause(const absl::Status& status) {
  const auto payload = status.GetPayload(kCausePayloadKey);
  return payload ? static_cast<ErrorCause>((*payload)[0]) : ErrorCause::kUnspecified;
}

}  // namespace paddock
