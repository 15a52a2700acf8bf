#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/runner/core/input_file.h"
#include "agent/runner/core/tensor.h"

namespace paddock::runner {

// An entry with an empty name matches the first remaining input, after the entries with names and
// the earlier unnamed entries have been matched.
struct InputShape {
  std::string name;
  Shape dims;
};

// An input's elements as text. A single element is repeated to fill the tensor.
struct InputValue {
  std::string name;
  std::vector<std::string> elements;
};

// The inclusive range of the real values to generate for an input.
struct InputRange {
  std::string name;
  double low = 0;
  double high = 0;
};

// The values are generated unless `file` or `elements` is present.
struct PlannedInput {
  TensorSpec spec;  // Only a container can have a dynamic dimension.
  std::optional<InputFile> file = {};
  std::optional<std::vector<std::string>> elements = {};
  std::optional<InputRange> range = {};
};

// Resolves the shape and the source of each model input, in the model's order. An .npy file or a
// list of elements supplies its own shape, and a dynamic batch dimension defaults to 1. Throws if
// a shape is missing, or if an entry is incompatible with the model. Ignores unmatched ranges.
std::vector<PlannedInput> PlanInputs(const std::vector<TensorSpec>& declared,
                                     const std::vector<InputShape>& shapes,
                                     const std::vector<InputFile>& files,
                                     const std::vector<InputValue>& values = {},
                                     const std::vector<InputRange>& ranges = {});

// Returns the reference file of each output, matched by the same rules as inputs.
std::vector<std::optional<InputFile>> MatchReferences(const std::vector<TensorSpec>& outputs,
                                                      const std::vector<InputFile>& files);

}  // namespace paddock::runner
