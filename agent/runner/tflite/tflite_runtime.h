#pragma once

#include <memory>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// Throws if `library` cannot be loaded or is not a supported version of TensorFlow Lite.
std::unique_ptr<Runtime> OpenTfLite(const RuntimeLibrary& library);

}  // namespace paddock::runner
