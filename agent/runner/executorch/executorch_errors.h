// ExecuTorch returns only an error code, and writes the cause to its log.
#pragma once

#include <executorch/runtime/core/error.h>

#include <string_view>

namespace paddock::runner {

// Retains the first few error lines of ExecuTorch's log. Call it before any ExecuTorch function.
void CaptureExecuTorchLog();

// Throws "ExecuTorch cannot ACTION: LOG LINES. REMEDY", and discards the lines.
[[noreturn]] void ThrowExecuTorchError(executorch::runtime::Error error, std::string_view action,
                                       std::string_view remedy);

inline void CheckExecuTorchResult(executorch::runtime::Error error, std::string_view action,
                                  std::string_view remedy) {
  if (error != executorch::runtime::Error::Ok) ThrowExecuTorchError(error, action, remedy);
}

}  // namespace paddock::runner
