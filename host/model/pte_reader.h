#pragma once

#include <string_view>

#include "common/base/status.h"
#include "host/model/model_info.h"

namespace paddock {

// Reads an ExecuTorch program. Each method is a signature, and a delegate's partition is one node.
absl::StatusOr<ModelInfo> ParsePteModel(std::string_view bytes);

}  // namespace paddock
