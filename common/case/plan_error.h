// The cause of an error that interrupts a plan. The cause, not the status code, determines whether
// the host retries the plan and which status the result gets.
#pragma once

#include <grpcpp/support/status.h>

#include <string>

#include "common/base/status.h"
#include "proto/agent.pb.h"

namespace paddock {

absl::Status MakePlanError(PlanError::Cause cause, const std::string& message);

// Returns `status` with `cause` attached. If `status` is OK or already has a cause, returns it
// unchanged.
absl::Status WithPlanErrorCause(PlanError::Cause cause, absl::Status status);

// Returns FARM_FAULT for an error without a cause, such as an RPC's timeout.
PlanError::Cause GetPlanErrorCause(const absl::Status& error);

// These functions transmit the cause as a serialized PlanError in the status's details.
grpc::Status EncodePlanStatus(const absl::Status& status);
absl::Status DecodePlanStatus(const grpc::Status& status);

}  // namespace paddock
