// Converts between gRPC and Abseil statuses, whose codes have the same numeric values.
#pragma once

#include <grpcpp/support/status.h>

#include "common/base/status.h"

namespace paddock {

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), GetMessage(status)};
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace paddock
