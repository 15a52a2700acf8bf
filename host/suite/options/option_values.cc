#include "host/suite/options/option_values.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace paddock::cli::options {

std::string NormalizeKeyword(const Value& value) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value.text));
}

absl::StatusOr<bool> ParseFlag(const Value& value) {
  const std::string keyword = NormalizeKeyword(value);
  if (keyword != "true" && keyword != "false") {
    return absl::InvalidArgumentError(
        fmt::format("expected true or false, not \"{}\"", value.text));
  }
  return keyword == "true";
}

std::pair<std::string, std::string> SplitTensorName(const std::string& text) {
  const size_t equals_index = text.find('=');
  if (equals_index == std::string::npos) return {"", text};
  return {text.substr(0, equals_index), text.substr(equals_index + 1)};
}

absl::Status ParseTensorFile(const Value& value, TensorRole role) {
  auto [tensor, file] = SplitTensorName(value.text);
  if (std::error_code ignored; std::filesystem::exists(value.directory / value.text, ignored)) {
    tensor.clear();  // the "=" is part of a file's name
    file = value.text;
  }
  if (file.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("\"{}\" names no file: write NAME=FILE", value.text));
  }
  return AddTensorFiles(value.directory / file, tensor, role, value.local_case);
}

absl::StatusOr<double> ParseFraction(const Value& value, double max_bare_fraction) {
  ASSIGN_OR_RETURN(const double number, ParseNumber(value.text));
  if (value.text.contains('%')) return number / 100;
  // "1" without a percent sign means 1% if `max_bare_fraction` is below 0.5. Otherwise it could
  // also mean 100%.
  if (number > 1 || (number == 1 && max_bare_fraction < 0.5)) return number / 100;
  if (number <= max_bare_fraction) return number;
  return absl::InvalidArgumentError(
      fmt::format("\"{}\" is ambiguous: write {:g}% or {:g}%", value.text, number, 100 * number));
}

}  // namespace paddock::cli::options
