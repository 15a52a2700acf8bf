#include "host/suite/options/input_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <map>

namespace paddock::cli::options {

std::vector<std::vector<std::string>> SplitNamedSweeps(const std::vector<std::string>& texts) {
  std::vector<std::vector<std::string>> sweeps;
  std::map<std::string, size_t> sweep_indexes;
  for (const std::string& text : texts) {
    const std::string prefix = text.substr(0, text.rfind('=') + 1);
    const auto [entry, is_new] = sweep_indexes.try_emplace(prefix, sweeps.size());
    if (is_new) sweeps.emplace_back();
    const std::string list = text.substr(prefix.size());
    for (const absl::string_view item : absl::StrSplit(list, ',')) {
      sweeps[entry->second].push_back(prefix + std::string(item));
    }
  }
  return sweeps;
}

absl::Status ApplyDimension(const Value& value, Case& spec) {
  const size_t equals_index = value.text.rfind('=');
  if (equals_index == std::string::npos || equals_index == 0) {
    return absl::InvalidArgumentError(
        fmt::format("\"{}\" is not NAME=SIZE, as in sequence_length=128; paddock inspect lists a "
                    "model's dimensions",
                    value.text));
  }
  ASSIGN_OR_RETURN(const uint32_t size, ParseCount(value.text.substr(equals_index + 1)));
  Dimension& dimension = *spec.add_dims();
  dimension.set_name(value.text.substr(0, equals_index));
  absl::StripAsciiWhitespace(dimension.mutable_name());
  dimension.set_size(size);
  return absl::OkStatus();
}

absl::Status ApplyInputValue(const Value& value, Case& spec) {
  const auto [tensor, elements] = SplitTensorName(value.text);
  if (tensor.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("\"{}\" is not INPUT=VALUE,..., as in scales=0.667,1,0.8", value.text));
  }
  InputValue& input_value = *spec.add_values();
  input_value.set_tensor(tensor);
  for (const absl::string_view element : absl::StrSplit(elements, ',')) {
    input_value.add_elements(std::string(element));
  }
  return absl::OkStatus();
}

}  // namespace paddock::cli::options
