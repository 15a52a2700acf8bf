#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"

namespace paddock {

inline constexpr size_t kModelHeaderBytes = 64;

// Returns the runtime for a model file that starts with `header`. `requested` must be empty, or
// name a runtime that supports the file's format.
absl::StatusOr<std::string> ChooseRuntime(std::string_view header, const std::string& requested);

}  // namespace paddock
