#include "agent/runner/tflite/tflite_abi.h"

#include <tensorflow/lite/c/c_api.h>

#include <cstdlib>
#include <stdexcept>

namespace paddock::runner::tflite {

SharedLibrary OpenCompatibleLibrary(const std::string& path) {
  constexpr unsigned long kMinMinorVersion = 2;  // Version 2.2 added TfLiteTensor::dims_signature.
  SharedLibrary library(path);
  const std::string version = PADDOCK_FIND_FUNCTION(library, TfLiteVersion)();
  if (!version.starts_with("2.") ||
      std::strtoul(version.c_str() + 2, nullptr, 10) < kMinMinorVersion) {
    throw std::runtime_error("TensorFlow Lite " + version +
                             " has an incompatible ABI; use 2.2 or a later 2.x version");
  }
  return library;
}

}  // namespace paddock::runner::tflite
