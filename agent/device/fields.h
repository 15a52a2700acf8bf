// Parsing helpers for text written by kernels and firmware.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

inline constexpr size_t kMaxLabelBytes = 200;

// Removes a byte order mark, and leading and trailing whitespace and NULs.
std::string TrimText(std::string_view text);

// Splits at any of `separators`, trims the fields, and omits empty ones.
std::vector<std::string> SplitFields(std::string_view text, std::string_view separators);

struct KeyValue {
  std::string key;  // In lower case.
  std::string value;
};

// Splits each line at its first `separator` and trims both sides. Skips lines without one.
std::vector<KeyValue> ParseKeyValues(std::string_view text, char separator);

// Parses a decimal number, or a hexadecimal one with the prefix "0x".
std::optional<uint32_t> ParseUnsigned(std::string_view text);

// Returns one line of printable UTF-8 without repeated spaces. Its length is at most
// kMaxLabelBytes.
std::string SanitizeLabel(std::string_view text);

}  // namespace paddock
