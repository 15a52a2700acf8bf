#pragma once

#include <filesystem>

#include "common/base/status.h"

namespace paddock {

// Whether any file in the dataset archive at `path` is an image. Fails if the archive is invalid.
absl::StatusOr<bool> ContainsDatasetImage(const std::filesystem::path& path);

}  // namespace paddock
