#include "common/base/text.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>

namespace paddock {

std::string SanitizeUtf8(std::string_view bytes) {
  using nlohmann::json;
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string EscapeControlCharacters(std::string_view bytes, bool preserve_lines) {
  const std::string text = SanitizeUtf8(bytes);
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are also control characters.
    if (byte == 0xc2 && static_cast<unsigned char>(text[i + 1]) < 0xa0) {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if ((byte < 0x20 || byte == 0x7f) &&
               !(preserve_lines && (byte == '\n' || byte == '\t'))) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

std::string GenerateRandomHex(size_t byte_count) {
  std::random_device random("/dev/urandom");
  std::string hex;
  while (hex.size() < 2 * byte_count) hex += fmt::format("{:08x}", random());
  hex.resize(2 * byte_count);
  return hex;
}

}  // namespace paddock
