#pragma once

#include "agent/runner/core/input_file.h"
#include "agent/runner/core/tensor_comparison.h"
#include "agent/runner/core/value.h"

namespace paddock::runner {

// Compares each tensor in `actual` with its counterpart in `file`, and returns the total counts and
// the worst metrics. Strings and the keys of a map must be equal. Throws if the structures differ.
Agreement CompareValueWithFile(const Value& actual, const InputFile& file,
                               const Tolerance& tolerance);

}  // namespace paddock::runner
