#pragma once

#include <span>

#include "host/model/input_plan.h"

namespace paddock {

// Sets the shape of each input from `dims` and from the sizes that other inputs share with it.
// docs/models.md has the rules.
void ResolveInputShapes(const google::protobuf::RepeatedPtrField<Dimension>& dims,
                        std::span<InputPlan> inputs, Problems* problems);

}  // namespace paddock
