#pragma once

#include "agent/runner/core/runtime.h"
#include "agent/runner/core/shared_library.h"

namespace paddock::runner::litert {

// Loads LiteRT. Throws unless its C ABI is the one that litert_api.h declares.
SharedLibrary OpenCompatibleLibrary(const RuntimeLibrary& runtime_library);

}  // namespace paddock::runner::litert
