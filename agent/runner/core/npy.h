#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

#include "agent/runner/core/tensor.h"
#include "common/base/npy_header.h"

namespace paddock::runner {

// The type name for a header whose dtype is "|V0". value_file.h describes such files.
inline constexpr std::string_view kStoredContainerType = "a container of length";

struct NpyHeader {
  TensorSpec spec;  // Named after the file.
  size_t data_offset;
  size_t element_bytes = 0;
  bool is_utf32 = false;  // Whether strings are encoded as UTF-32 instead of as bytes.
};

// Throws unless the array is little-endian, is in C order, and contains numbers or strings. A type
// that NumPy lacks is given either by its name, such as "bfloat16", or by its size, such as "|V2".
NpyHeader ParseNpyHeader(const std::string& label, std::string_view bytes);

// Returns the array in `bytes` as values for `target`. If the array has the target's type, its
// values have the target's quantization. Otherwise they are real values. Throws unless the shapes
// are equal, ignoring dimensions of size 1.
TensorView ViewNpy(const std::string& label, std::string_view bytes, const TensorSpec& target);

// Both overloads write the stored values, without dequantizing them. A type that NumPy lacks is
// widened to float32, int8 or uint8.
void WriteNpy(std::ostream& stream, const TensorView& tensor);
void WriteNpy(const std::string& path, const TensorView& tensor);

// Creates the file `path`, with the content that `write` produces. Throws if that fails.
void WriteOutputFile(const std::string& path, const std::function<void(std::ostream&)>& write);

}  // namespace paddock::runner
