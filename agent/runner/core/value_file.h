// Files of string tensors and containers. A string tensor is an .npy file. A container is an .npy
// header of dtype "|V0" and shape (N,), followed by the files of its N elements.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/runner/core/input_file.h"
#include "agent/runner/core/npy.h"
#include "agent/runner/core/value.h"

namespace paddock::runner {

// A view of one tensor or container in a file.
struct StoredValue {
  NpyHeader header;
  std::string_view bytes;  // Includes the header and any elements.
  std::vector<StoredValue> elements = {};
};

// Throws unless `bytes` is exactly one tensor or container. `bytes` must outlive the result.
StoredValue ParseStoredValue(const std::string& label, std::string_view bytes);

// Returns the elements that `stored` supplies for `container`. If the file holds a single element,
// it is treated as a sequence or an optional that contains that element.
std::vector<const StoredValue*> ListStoredElements(const TensorSpec& container,
                                                   const StoredValue& stored);

// Throws unless `stored` is a string tensor of `spec`'s shape, ignoring dimensions of size 1.
std::vector<std::string> ReadStoredStrings(const TensorSpec& spec, const StoredValue& stored);

// Converts `stored` to the type of `spec`. Each tensor has its stored shape.
Value ConvertStoredValue(TensorSpec spec, const StoredValue& stored);

// For a tensor of one string, a file that is not in .npy format supplies its whole content as that
// string.
Value ReadValueFile(const TensorSpec& spec, const InputFile& file);

void WriteValueFile(const std::string& path, const Value& value);

}  // namespace paddock::runner
