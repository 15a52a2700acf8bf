#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace paddock {

// Replaces invalid UTF-8 sequences with U+FFFD. Protobuf strings must be valid UTF-8.
std::string SanitizeUtf8(std::string_view bytes);

// Makes `bytes` safe for a terminal or a log: control characters become escapes such as \x1b. Line
// feeds and tabs are unchanged if `preserve_lines` is true.
std::string EscapeControlCharacters(std::string_view bytes, bool preserve_lines = false);

// Returns `byte_count` cryptographically random bytes in hexadecimal.
std::string GenerateRandomHex(size_t byte_count);

}  // namespace paddock
