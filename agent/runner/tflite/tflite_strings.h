// The buffer of a string tensor: the string count, the offset of each string and of the end (all
// int32), then the strings' bytes.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "agent/runner/core/value.h"

namespace paddock::runner {

// Throws Unsupported unless `value` is a string tensor.
std::vector<std::byte> EncodeStringTensor(const Value& value);

// Throws Unsupported unless `spec` is a string tensor, and std::runtime_error if `bytes` is
// malformed. `bytes` may extend past the last string.
Value DecodeStringTensor(const TensorSpec& spec, std::span<const std::byte> bytes);

}  // namespace paddock::runner
