#pragma once

#include "agent/runner/core/runtime.h"

namespace paddock::runner::litert {

// Applies ValidateOptionKeys with the GPU or NPU keys of LiteRT 2.1.6 to 2.5.1. An NPU's keys have
// the form VENDOR.KEY. Also throws if the value of a boolean or integer option has another type.
Accelerator ValidateOptions(int hardware, const Accelerator& accelerator);

}  // namespace paddock::runner::litert
