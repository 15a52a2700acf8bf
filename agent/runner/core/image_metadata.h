// Reads the image metadata that stb_image ignores.
#pragma once

#include <cstdint>
#include <string_view>

namespace paddock::runner {

// Returns the EXIF orientation of a JPEG or PNG file, from 1 to 8. Like image viewers, returns 1
// (upright) if the tag is absent or invalid.
int ReadExifOrientation(std::string_view file);

// Returns the file size that the header of an uncompressed BMP image implies. stb_image decodes
// missing rows as black without an error.
uint64_t ComputeBmpFileBytes(std::string_view file, uint32_t width, uint32_t height);

}  // namespace paddock::runner
