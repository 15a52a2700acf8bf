// Writes the header of a NumPy .npy file. The runner also includes this file, so the file uses only
// the C++20 standard library.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/npy_header.h"

namespace paddock {

// The dtype of a sequence, an optional or a map. A header of shape (N,) is followed by N .npy
// files.
inline constexpr std::string_view kNpyContainerDtype = "|V0";

// Returns the bytes that precede the data of an array in C order.
inline std::string FormatNpyHeader(std::string_view dtype, const std::vector<int64_t>& shape) {
  std::string fields = "{'descr': '" + std::string(dtype) + "', 'fortran_order': False, 'shape': (";
  for (const int64_t dimension : shape) fields += std::to_string(dimension) + ", ";
  fields += "), }";
  // Pad so that the data starts at a multiple of 64 bytes; 10 bytes precede `fields`.
  fields.append(63 - (fields.size() + 10) % 64, ' ').push_back('\n');
  return std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(fields.size() & 0xff) +
         static_cast<char>(fields.size() >> 8) + fields;
}

}  // namespace paddock
