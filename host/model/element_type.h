// The numeric element types whose encoding the host needs to know.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace paddock {

struct NumericType {
  enum class Kind { kFloat, kSigned, kUnsigned, kBool };
  std::string_view name;
  Kind kind;
  size_t size_bytes;
};

// Returns nullptr if `name` is not one of these types, for example a string, a sequence or a 4-bit
// integer.
const NumericType* FindNumericType(std::string_view name);

// The maximum size of ModelTensor::values.
inline constexpr size_t kMaxConstantValues = 8;

// Decodes the little-endian `data` of a constant. The supported values of `type` are float32,
// float64, int32 and int64. Returns an empty vector if `type` is unsupported, or if the constant
// has more than kMaxConstantValues elements.
std::vector<double> DecodeSmallConstant(std::string_view type, std::string_view data);

}  // namespace paddock
