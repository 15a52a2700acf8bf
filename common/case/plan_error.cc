#include "common/case/plan_error.h"

#include <absl/strings/cord.h>

#include "common/base/grpc_status.h"

namespace paddock {
namespace {

constexpr const char* kPlanErrorPayloadKey = "paddock.PlanError";

std::string GetSerializedPlanError(const absl::Status& status) {
  return std::string(status.GetPayload(kPlanErrorPayloadKey).value_or(absl::Cord()));
}

}  // namespace

absl::Status MakePlanError(PlanError::Cause cause, const std::string& message) {
  return WithPlanErrorCause(cause, absl::UnknownError(message));
}

absl::Status WithPlanErrorCause(PlanError::Cause cause, absl::Status status) {
  if (status.ok() || status.GetPayload(kPlanErrorPayloadKey)) return status;
  PlanError details;
  details.set_cause(cause);
  status.SetPayload(kPlanErrorPayloadKey, absl::Cord(details.SerializeAsString()));
  return status;
}

PlanError::Cause GetPlanErrorCause(const absl::Status& error) {
  PlanError details;
  const bool has_cause = details.ParseFromString(GetSerializedPlanError(error)) &&
                         details.cause() != PlanError::CAUSE_UNSPECIFIED;
  return has_cause ? details.cause() : PlanError::FARM_FAULT;
}

grpc::Status EncodePlanStatus(const absl::Status& status) {
  return {ToGrpc(status).error_code(), GetMessage(status), GetSerializedPlanError(status)};
}

absl::Status DecodePlanStatus(const grpc::Status& status) {
  absl::Status decoded = FromGrpc(status);
  if (!status.error_details().empty()) {
    decoded.SetPayload(kPlanErrorPayloadKey, absl::Cord(status.error_details()));
  }
  return decoded;
}

}  // namespace paddock
