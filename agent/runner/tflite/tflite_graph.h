// Selects the subgraph of a .tflite file that runs, and names its inputs and outputs. The LiteRT
// and TensorFlow Lite runners both use this code, so that they agree on the graph, the names and
// their order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/runner/core/tensor.h"

namespace paddock::runner {

struct GraphTensor {
  uint32_t index = 0;  // In the subgraph's tensors.
  std::string name;    // The signature's name for the tensor, or else `tensor_name`.
  std::string tensor_name;
  Shape declared_shape;  // -1 for each dynamic dimension.
  bool has_rank = true;
};

struct ModelGraph {
  std::optional<size_t> signature_index;  // Absent if the file has no signatures.
  std::string signature;
  std::vector<std::string> other_signatures;
  size_t subgraph_index = 0;
  // In the subgraph's order, which may differ from the signature's.
  std::vector<GraphTensor> inputs;
  std::vector<GraphTensor> outputs;
  // True if the signature does not list exactly the subgraph's inputs and outputs.
  bool has_partial_signature = false;
  // True if the subgraph has an input and no tensor in the file declares a rank. Old converters
  // write a scalar as a tensor without a rank.
  bool has_legacy_scalars = false;
};

// Selects the subgraph of `signature`. An empty `signature` selects the first signature, or
// subgraph 0 if the file has no signatures. Returns nullopt if the file is corrupt. Throws if the
// file has no such signature.
std::optional<ModelGraph> SelectGraph(std::span<const uint8_t> model, const std::string& signature);

// Both functions complete `spec`, a runtime's description of a tensor, with the information that
// the file declares.
TensorSpec DescribeGraphInput(const ModelGraph& graph, size_t index, TensorSpec spec);
TensorSpec DescribeGraphOutput(const ModelGraph& graph, size_t index, TensorSpec spec);

}  // namespace paddock::runner
