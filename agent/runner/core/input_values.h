// Fills a packed numeric tensor from a request's inline elements or from its range of values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "agent/runner/core/tensor.h"

namespace paddock::runner {

// Throws unless `element_count` is 1 or equals the tensor's element count.
void CheckElementCount(const TensorSpec& spec, size_t element_count);

// If `elements` has a single entry, it is repeated to fill the tensor. For a quantized tensor,
// `elements` are real (dequantized) values. Throws if the tensor's type cannot represent an
// element.
void FillWithElements(const TensorSpec& spec, const std::vector<std::string>& elements,
                      std::span<std::byte> data);

// Generates deterministic, uniformly distributed real values from `low` to `high`. If the type has
// no value in that range, uses the representable value nearest to `low`.
void FillWithSeededRange(const TensorSpec& spec, double low, double high, uint64_t seed,
                         std::span<std::byte> data);

}  // namespace paddock::runner
