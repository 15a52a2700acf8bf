#pragma once

#include <memory>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// Implements `copy_buffers` for a runtime that always shares its buffers with the caller.
std::unique_ptr<Runtime> WrapWithBufferCopies(std::unique_ptr<Runtime> runtime);

}  // namespace paddock::runner
