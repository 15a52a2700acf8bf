// The --runtime-library option. docs/own-builds.md has its rules.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/suite/options/option_values.h"

namespace paddock::cli::options {

// Groups the option's `paths` into builds, and returns one sweep value for each build. A value is a
// list of paths separated by NUL bytes. The first path is the file that contains the runtime.
absl::StatusOr<std::vector<std::string>> GroupRuntimeLibraries(
    const std::vector<std::string>& paths, const std::filesystem::path& base_directory);

// Applies one of the values that GroupRuntimeLibraries returns.
absl::Status ApplyRuntimeLibrary(const Value& value, Case& spec);

}  // namespace paddock::cli::options
