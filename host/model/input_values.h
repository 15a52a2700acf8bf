// Decides which inputs may be generated, and from which values. docs/models.md has the rules.
#pragma once

#include <optional>
#include <span>

#include "host/model/input_plan.h"

namespace paddock {

// Checks that the input's type can represent each element of its --value.
void CheckInputValue(const InputPlan& input, Problems* problems);

// Call for an input whose values will be generated. Adds a problem if the values determine how much
// work the model does. Otherwise returns the range of values that the model accepts, or nullopt if
// the range is unrestricted.
std::optional<InputRange> ChooseGeneratedRange(const ModelInfo& model,
                                               std::span<const InputPlan> all_inputs,
                                               const InputPlan& input, Problems* problems);

}  // namespace paddock
