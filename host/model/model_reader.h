// Reads a model file of any supported format.
#pragma once

#include <filesystem>
#include <string_view>

#include "common/base/status.h"
#include "host/model/model_info.h"

namespace paddock {

// Returns UNIMPLEMENTED if no reader supports the format, and INVALID_ARGUMENT if the file is
// damaged. In the result, every index is valid and every string is UTF-8. `bytes` must be aligned
// to 8 bytes.
absl::StatusOr<ModelInfo> ParseModel(std::string_view bytes);

// Maps the file and calls ParseModel, so the pages that hold weights are never read.
absl::StatusOr<ModelInfo> ReadModelFile(const std::filesystem::path& path);

}  // namespace paddock
