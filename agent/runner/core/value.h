// Inputs and outputs that are not numeric tensors: string tensors and containers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "agent/runner/core/tensor.h"

namespace paddock::runner {

// A tensor or a container that owns its data. One of the last three members is used.
struct Value {
  TensorSpec spec;                        // MakeContainer describes the shape of a container.
  std::vector<std::byte> data = {};       // A numeric tensor.
  std::vector<std::string> strings = {};  // A string tensor, in row-major order.
  // An optional has 0 or 1 elements. A map has {keys, values}.
  std::vector<Value> elements = {};
};

// Returns the declared spec of element `index` of a container.
TensorSpec GetElementSpec(const TensorSpec& container, size_t index);

// Returns a container of `spec`'s name and type. The shape of a sequence is its length, followed by
// the shape of its elements if they all have the same shape. The shape of a map is its entry count.
// An optional has the shape of its element, or the shape {0} if it has no element.
Value MakeContainer(const TensorSpec& spec, std::vector<Value> elements);

// Returns a string tensor of `spec`'s shape. A single element is repeated to fill the tensor.
Value MakeStringValue(const TensorSpec& spec, const std::vector<std::string>& elements);

// Returns deterministic data: lowercase words for strings, two entries for a sequence or a map, and
// an element for an optional. A dynamic dimension has size 1.
Value GenerateValue(const TensorSpec& spec, uint64_t seed);

// Returns true if `value` contains no number and no string.
bool IsEmptyValue(const Value& value);

}  // namespace paddock::runner
