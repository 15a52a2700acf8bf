// Include toml++ only through this header, so that every file uses the same configuration macros.
#pragma once

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <filesystem>
#include <string>

#include "common/base/status.h"

namespace paddock {

// Parses `text`, the content of the file at `path`. An error names the path and the line.
absl::StatusOr<toml::table> ParseTomlDocument(const std::string& text,
                                              const std::filesystem::path& path);

}  // namespace paddock
