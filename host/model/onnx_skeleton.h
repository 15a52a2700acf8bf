#pragma once

#include <onnx/onnx.pb.h>

#include <string_view>

#include "common/base/status.h"

namespace paddock {

// Parses a serialized model. Skips the elements of each tensor, unless the tensor is very small.
absl::Status ParseOnnxWithoutWeights(std::string_view bytes, onnx::ModelProto* model);

}  // namespace paddock
