// Converts the .pb files of ONNX's test data to the .npy files that the runner reads.
#pragma once

#include <cstddef>
#include <string>

#include "common/base/status.h"

namespace paddock {

// The maximum size of a tensor in the runner, which is also the maximum size of a protobuf message.
inline constexpr size_t kMaxTensorFileBytes = size_t{2} << 30;

struct OnnxValue {
  std::string name;  // may be empty
  std::string npy_bytes;
};

// `bytes` is a serialized TensorProto, SequenceProto, OptionalProto or MapProto. Returns
// INVALID_ARGUMENT otherwise. A map becomes a container of its keys and its values.
absl::StatusOr<OnnxValue> ConvertOnnxValue(const std::string& bytes);

}  // namespace paddock
