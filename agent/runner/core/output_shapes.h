// What the shapes of a model's outputs imply about their content.
#pragma once

#include <vector>

#include "agent/runner/core/tensor.h"

namespace paddock::runner {

// The tensors of a prepared model, as known before its first inference.
struct ModelInterface {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;  // A dimension may be dynamic.
};

// Returns true if `output`, the first output of an inference, has one row of class scores for each
// example in the batch.
bool HoldsClassScores(const ModelInterface& model, const TensorSpec& output);

// Returns the spec of the first row if `output` has several rows, and otherwise `output`.
TensorSpec GetFirstRowSpec(TensorSpec output);

// Throws if one of `outputs` is an empty tensor. An empty output is allowed if the model declares
// it as empty, or if one of the model's inputs is empty.
void CheckOutputsNotEmpty(const ModelInterface& model, const std::vector<TensorSpec>& outputs);

}  // namespace paddock::runner
