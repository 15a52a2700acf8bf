#pragma once

#include <memory>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// The executable links ExecuTorch, so `library` supplies only the version.
std::unique_ptr<Runtime> OpenExecuTorch(const RuntimeLibrary& library);

}  // namespace paddock::runner
