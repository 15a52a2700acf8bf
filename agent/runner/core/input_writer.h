#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/runner/core/inputs.h"
#include "agent/runner/core/preprocess.h"
#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// Fills every input of a prepared runtime from its file, its elements or `seed`. Returns the specs
// of the written inputs.
std::vector<TensorSpec> WriteInputs(Runtime& runtime, const std::vector<PlannedInput>& plan,
                                    const Preprocess& preprocess, uint64_t seed);

// Returns the names of the non-empty inputs whose values are generated. The inputs that most often
// control the computation come first: integer tensors, then smaller tensors.
std::vector<std::string> ListGeneratedInputs(const std::vector<PlannedInput>& plan);

}  // namespace paddock::runner
