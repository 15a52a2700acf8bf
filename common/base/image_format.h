// Detects image files. Self-contained, so that the runner and the host use the same rules.
#pragma once

#include <strings.h>

#include <cstddef>
#include <string_view>

namespace paddock {

inline constexpr size_t kImageSignatureBytes = 18;

inline bool HasImageSuffix(std::string_view name) {
  for (const std::string_view suffix : {".png", ".jpg", ".jpeg", ".bmp"}) {
    if (name.size() >= suffix.size() &&
        strncasecmp(&name[name.size() - suffix.size()], suffix.data(), suffix.size()) == 0) {
      return true;
    }
  }
  return false;
}

// Returns the format of a file that starts with `head`, such as "PNG", or "" if it is not an image.
// Also detects common formats that the runner cannot decode, so that its error can name them.
inline std::string_view DetectImageFormat(std::string_view head) {
  using namespace std::string_view_literals;
  const auto has_bytes = [&](size_t offset, std::string_view bytes) {
    return head.size() >= offset && head.substr(offset).starts_with(bytes);
  };
  if (has_bytes(0, "\x89PNG")) return "PNG";
  if (has_bytes(0, "\xff\xd8\xff")) return "JPEG";
  // "BM" alone is common in other data, so also check that the 32-bit header size is below 256.
  if (has_bytes(0, "BM") && has_bytes(15, "\0\0\0"sv)) return "BMP";
  if (has_bytes(0, "GIF87a") || has_bytes(0, "GIF89a")) return "GIF";
  if (has_bytes(0, "RIFF") && has_bytes(8, "WEBP")) return "WebP";
  if (has_bytes(0, "II*\0"sv) || has_bytes(0, "MM\0*"sv)) return "TIFF";
  if (has_bytes(4, "ftyphei") || has_bytes(4, "ftypmif1")) return "HEIF";
  if (has_bytes(4, "ftypavif")) return "AVIF";
  return "";
}

inline bool HasImageSignature(std::string_view head) { return !DetectImageFormat(head).empty(); }

}  // namespace paddock
