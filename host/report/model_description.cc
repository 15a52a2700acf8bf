#include "host/report/model_description.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <ranges>

#include "common/base/text.h"
#include "host/model/dimension_names.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

ModelDescription::Tensor DescribeSignatureTensor(const ModelInfo& model,
                                                 const SignatureTensor& entry) {
  const ModelTensor& tensor = model.tensors[entry.tensor_index];
  const auto narrow_size = [](int64_t size) {
    return static_cast<int32_t>(std::min<int64_t>(size, INT32_MAX));
  };
  ModelDescription::Tensor description;
  description.set_name(entry.name);
  description.set_type(tensor.type);
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    description.add_shape(narrow_size(tensor.shape[axis]));
    description.add_dim_names(GetDimensionName(tensor, axis));
  }
  for (const int64_t bound : tensor.upper_bounds) description.add_upper_bounds(narrow_size(bound));
  if (!tensor.has_rank) description.set_unknown_rank(true);
  return description;
}

}  // namespace

ModelDescription DescribeModel(const ModelInfo& model) {
  ModelDescription description;
  description.set_format(model.format);
  for (const ModelSignature& signature : model.signatures) {
    ModelDescription::Signature& entry = *description.add_signatures();
    entry.set_name(signature.name);
    for (const SignatureTensor& input : signature.inputs) {
      *entry.add_inputs() = DescribeSignatureTensor(model, input);
    }
    for (const SignatureTensor& output : signature.outputs) {
      *entry.add_outputs() = DescribeSignatureTensor(model, output);
    }
  }
  for (const std::string& path : model.external_files | std::views::keys) {
    description.add_external_files(path);
  }
  return description;
}

std::string FormatModelDescription(const ModelInfo& model) {
  std::string text = "Format: " + model.format + "\n";
  for (const std::string& path : model.external_files | std::views::keys) {
    text += "External file: " + EscapeControlCharacters(path) + "\n";
  }
  for (const ModelSignature& signature : model.signatures) {
    text += "\n";
    if (!signature.name.empty()) {
      const bool is_default = model.signatures.size() > 1 && &signature == &model.signatures[0];
      text += fmt::format("Signature {}{}\n", EscapeControlCharacters(signature.name),
                          TextIf(is_default, " (default)"));
    }
    Table table({{""}, {"name"}, {"type"}, {"shape"}});
    const auto add_rows = [&](const char* direction, const std::vector<SignatureTensor>& entries) {
      for (const SignatureTensor& entry : entries) {
        const ModelTensor& tensor = model.tensors[entry.tensor_index];
        table.Add({direction, entry.name, tensor.type, FormatDeclaredShape(tensor)});
      }
    };
    add_rows("input", signature.inputs);
    add_rows("output", signature.outputs);
    text += table.Render();
  }
  return text;
}

}  // namespace paddock::cli
