#pragma once

#include <string>

#include "agent/runner/core/shared_library.h"

namespace paddock::runner::tflite {

// Loads TensorFlow Lite. Throws unless its TfLiteTensor has the fields that the runner reads.
SharedLibrary OpenCompatibleLibrary(const std::string& path);

}  // namespace paddock::runner::tflite
