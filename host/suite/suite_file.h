#pragma once

#include <filesystem>

#include "host/suite/suite_expansion.h"

namespace paddock::cli {

// Whether `path` ends in .toml.
bool IsSuiteFile(const std::filesystem::path& path);

// The suite has at least one entry, and only known keys. Values are parsed later, by AddCases.
absl::StatusOr<Suite> ReadSuiteFile(const std::filesystem::path& path);

}  // namespace paddock::cli
