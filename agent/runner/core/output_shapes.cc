#include "agent/runner/core/output_shapes.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace paddock::runner {
namespace {

// A feature vector has the same type and shape as logits, so only its name identifies it.
bool HasFeatureVectorName(const TensorSpec& output) {
  constexpr std::array kNameParts = {"embed", "hidden", "feature", "pooler", "pooled"};
  std::string name = output.name.substr(output.name.rfind('/') + 1);
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return std::any_of(kNameParts.begin(), kNameParts.end(),
                     [&](const char* part) { return name.find(part) != std::string::npos; });
}

bool IsBatchSize(const ModelInterface& model, int64_t size) {
  return std::any_of(model.inputs.begin(), model.inputs.end(), [&](const TensorSpec& input) {
    return input.shape.size() > 1 && input.shape[0] == size;
  });
}

bool IsEmptyTensor(const TensorSpec& spec) {
  return !IsContainer(spec) &&
         std::find(spec.shape.begin(), spec.shape.end(), 0) != spec.shape.end();
}

}  // namespace

bool HoldsClassScores(const ModelInterface& model, const TensorSpec& output) {
  if (!IsNumericTensor(output) || output.shape.empty() || HasFeatureVectorName(output)) {
    return false;
  }
  if (!GetElementType(output).is_float() && !IsQuantized(output)) return false;
  const bool has_batch = IsBatchSize(model, output.shape[0]);
  if (output.shape.size() > 1 && output.shape[0] != 1 && !has_batch) return false;
  const Shape& declared = model.outputs.at(0).shape;
  size_t class_axis_count = 0;
  for (size_t axis = has_batch ? 1 : 0; axis < output.shape.size(); ++axis) {
    if (output.shape[axis] == 1) continue;
    // The class count is a constant of the model, unlike a sample count or a detection count.
    if (declared.size() == output.shape.size() && declared[axis] < 0) return false;
    ++class_axis_count;
  }
  return class_axis_count == 1;
}

TensorSpec GetFirstRowSpec(TensorSpec output) {
  if (SqueezeShape(output.shape).size() > 1 && output.shape[0] > 1) output.shape[0] = 1;
  return output;
}

void CheckOutputsNotEmpty(const ModelInterface& model, const std::vector<TensorSpec>& outputs) {
  if (std::any_of(model.inputs.begin(), model.inputs.end(), IsEmptyTensor)) return;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!IsEmptyTensor(outputs[i]) || IsEmptyTensor(model.outputs.at(i))) continue;
    throw std::runtime_error("output '" + outputs[i].name + "' (" + FormatTypeAndShape(outputs[i]) +
                             ") is empty, so the latency would not represent a real inference");
  }
}

}  // namespace paddock::runner
