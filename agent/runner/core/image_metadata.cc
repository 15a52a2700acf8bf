// The EXIF libraries need glibc or a build for each Android ABI, so this file parses the
// orientation tag itself.
#include "agent/runner/core/image_metadata.h"

#include <algorithm>
#include <bit>
#include <cstddef>

namespace paddock::runner {
namespace {

std::string_view SliceImageBytes(std::string_view bytes, uint64_t offset, uint32_t size) {
  return bytes.substr(static_cast<size_t>(std::min<uint64_t>(offset, bytes.size())), size);
}

// Returns 0 if the field extends beyond `bytes`.
uint32_t ReadImageField(std::string_view bytes, uint64_t offset, uint32_t size, std::endian order) {
  const std::string_view field = SliceImageBytes(bytes, offset, size);
  if (field.size() < size) return 0;
  uint32_t value = 0;
  for (size_t i = 0; i < size; ++i) {
    value = value << 8 | static_cast<uint8_t>(field[order == std::endian::big ? i : size - 1 - i]);
  }
  return value;
}

// Returns the TIFF structure in the first Exif segment, or an empty view.
std::string_view FindJpegExif(std::string_view file) {
  constexpr std::string_view kExifPrefix("Exif\0\0", 6);
  for (size_t offset = 2; offset + 4 <= file.size();) {
    const auto marker = static_cast<uint8_t>(file[offset + 1]);
    if (file[offset] != '\xff' || marker == 0xff) {  // Padding between segments.
      ++offset;
      continue;
    }
    const uint32_t length = ReadImageField(file, offset + 2, 2, std::endian::big);
    if (marker == 0xda || length < 2) break;  // The compressed data starts at marker 0xda.
    const std::string_view payload = SliceImageBytes(file, offset + 4, length - 2);
    if (marker == 0xe1 && payload.starts_with(kExifPrefix))
      return payload.substr(kExifPrefix.size());
    offset += 2 + length;
  }
  return {};
}

// Returns the TIFF structure in the eXIf chunk, or an empty view.
std::string_view FindPngExif(std::string_view file) {
  for (uint64_t offset = 8; offset < file.size();) {
    const uint32_t length = ReadImageField(file, offset, 4, std::endian::big);
    if (SliceImageBytes(file, offset + 4, 4) == "eXIf")
      return SliceImageBytes(file, offset + 8, length);
    offset += uint64_t{12} + length;
  }
  return {};
}

}  // namespace

int ReadExifOrientation(std::string_view file) {
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint32_t kLongType = 4;
  constexpr uint64_t kEntryBytes = 12;
  std::string_view tiff;
  if (file.starts_with("\xff\xd8")) tiff = FindJpegExif(file);
  if (file.starts_with("\x89PNG")) tiff = FindPngExif(file);
  const std::endian order = tiff.starts_with("MM") ? std::endian::big : std::endian::little;
  // Only the first directory describes the image; the second describes its thumbnail.
  const uint64_t directory_offset = ReadImageField(tiff, 4, 4, order);
  const uint32_t entry_count = ReadImageField(tiff, directory_offset, 2, order);
  for (uint32_t i = 0; i < entry_count; ++i) {
    const uint64_t offset = directory_offset + 2 + i * kEntryBytes;
    if (ReadImageField(tiff, offset, 2, order) != kOrientationTag) continue;
    // The standard type is a 16-bit integer, but some cameras write a 32-bit one.
    const uint32_t value_bytes = ReadImageField(tiff, offset + 2, 2, order) == kLongType ? 4 : 2;
    const uint32_t orientation = ReadImageField(tiff, offset + 8, value_bytes, order);
    return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
  }
  return 1;
}

uint64_t ComputeBmpFileBytes(std::string_view file, uint32_t width, uint32_t height) {
  constexpr uint32_t kOs2HeaderBytes = 12;
  const bool has_os2_header = ReadImageField(file, 14, 4, std::endian::little) == kOs2HeaderBytes;
  const uint64_t row_bits =
      uint64_t{width} * ReadImageField(file, has_os2_header ? 24 : 28, 2, std::endian::little);
  const uint64_t padded_row_bytes = (row_bits + 31) / 32 * 4;
  // Some writers omit the last row's padding.
  return ReadImageField(file, 10, 4, std::endian::little) + padded_row_bytes * (height - 1) +
         (row_bits + 7) / 8;
}

}  // namespace paddock::runner
