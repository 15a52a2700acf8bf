#pragma once

#include <string>
#include <string_view>

#include "agent/runner/core/preprocess.h"
#include "agent/runner/core/tensor.h"

namespace paddock::runner {

// Each function in this file throws if the file is incompatible with the tensor.

struct InputFile {
  std::string name;  // If empty, matches the first unassigned tensor.
  std::string path;
  std::string label;  // The user's name for the file; `path` is the agent's copy.
};

std::string ReadFile(const InputFile& file);

// Returns nullopt unless the file is in .npy format.
std::optional<Shape> ReadFileShape(const InputFile& file);

// Returns a view of the contents of a raw or .npy file as values for `spec`.
TensorView ViewTensorFile(const TensorSpec& spec, const std::string& label, std::string_view bytes);

// Throws if storing `value` in element `index` of a quantized input would clamp the value by more
// than one quantization step. The one-step margin allows the end of a range, such as 1.0 for a
// scale of 1/256.
void CheckNotSaturated(const std::string& label, const TensorSpec& spec, const ElementType& type,
                       size_t index, double value);

// Fills `data` with `values`, converted to the type and the quantization of `spec`.
void CopyElements(const std::string& label, const TensorView& values, const TensorSpec& spec,
                  std::span<std::byte> data);

// Both functions fill `data` from a raw, .npy, PNG, JPEG or BMP file.
void DecodeInput(const TensorSpec& spec, const std::string& label, std::string_view bytes,
                 const Preprocess& preprocess, std::span<std::byte> data);
void ReadInputFile(const TensorSpec& spec, const InputFile& file, const Preprocess& preprocess,
                   std::span<std::byte> data);

}  // namespace paddock::runner
