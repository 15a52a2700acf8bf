#pragma once

#include <string_view>

#include "common/base/status.h"
#include "host/model/model_info.h"

namespace paddock {

// The .onnx parser of ParseModel. An error says what is wrong with the file.
absl::StatusOr<ModelInfo> ParseOnnxModel(std::string_view bytes);

}  // namespace paddock
