// The header of a NumPy .npy file. The runner also includes this file, so the file uses only the
// C++20 standard library.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr size_t kMaxNpyHeaderBytes = 4096;

struct NpyFields {
  std::string dtype;  // such as "<f4"
  bool is_fortran_order = false;
  std::vector<int64_t> shape;
  size_t data_offset = 0;
};

// Returns the value that follows `key` in `header`. The value starts after `open` and ends before
// the next character that is in `close`.
inline std::optional<std::string_view> FindNpyValue(std::string_view header, std::string_view key,
                                                    std::string_view open, std::string_view close) {
  size_t offset = header.find(key);
  if (offset != std::string_view::npos) {
    offset = header.find_first_not_of("'\": ", offset + key.size());
  }
  if (offset == std::string_view::npos || !header.substr(offset).starts_with(open)) {
    return std::nullopt;
  }
  offset += open.size();
  return header.substr(offset, header.find_first_of(close, offset) - offset);
}

// Returns nullopt unless the first kMaxNpyHeaderBytes of `bytes` hold a header of version 1 to 3.
inline std::optional<NpyFields> ParseNpyFields(std::string_view bytes) {
  bytes = bytes.substr(0, kMaxNpyHeaderBytes);
  if (bytes.size() < 12 || !bytes.starts_with(kNpyMagic) || bytes[6] < 1 || bytes[6] > 3) {
    return std::nullopt;
  }
  const size_t start = bytes[6] == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], start - 8);
  if (length > bytes.size() - start) return std::nullopt;
  const std::string_view header = bytes.substr(start, length);
  const auto dtype = FindNpyValue(header, "descr", "", "'\"");
  const auto order = FindNpyValue(header, "fortran_order", "", ", }");
  auto dims = FindNpyValue(header, "shape", "(", ")");
  if (!dtype || !order || !dims) return std::nullopt;

  NpyFields fields{std::string(*dtype), *order != "False", {}, start + length};
  while (dims->find_first_not_of(", L") != std::string_view::npos) {
    dims->remove_prefix(dims->find_first_not_of(", L"));
    int64_t dimension = -1;
    const auto parsed = std::from_chars(dims->data(), dims->data() + dims->size(), dimension);
    if (dimension < 0) return std::nullopt;
    dims->remove_prefix(static_cast<size_t>(parsed.ptr - dims->data()));
    fields.shape.push_back(dimension);
  }
  return fields;
}

}  // namespace paddock
