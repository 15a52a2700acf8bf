#include "host/suite/values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace paddock::cli {
namespace {

size_t ComputeEditDistance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t substitution_cost = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substitution_cost, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

absl::StatusOr<uint32_t> ParseCount(const std::string& text, uint32_t min_value) {
  uint32_t count = 0;
  const bool is_parsed =
      text.starts_with("0x") ? absl::SimpleHexAtoi(text, &count) : absl::SimpleAtoi(text, &count);
  if (is_parsed && count >= min_value) return count;
  return absl::InvalidArgumentError(
      fmt::format("\"{}\" is not a whole number from {} to {}", text, min_value, UINT32_MAX));
}

absl::StatusOr<double> ParseNumber(const std::string& text) {
  double number = 0;
  if (absl::SimpleAtod(absl::StripSuffix(absl::StripAsciiWhitespace(text), "%"), &number)) {
    return number;
  }
  return absl::InvalidArgumentError(fmt::format("\"{}\" is not a number, such as 30 or 0.5", text));
}

absl::StatusOr<std::vector<uint32_t>> ParseDimensions(const std::string& text) {
  std::vector<uint32_t> dimensions;
  if (text == "scalar") return dimensions;
  for (const absl::string_view part : absl::StrSplit(text, absl::ByAnyChar("xX,"))) {
    uint32_t size = 0;
    if (!absl::SimpleAtoi(part, &size)) {
      return absl::InvalidArgumentError(
          fmt::format("\"{}\" is not a shape: write sizes of 0 or more, as 1x3x224x224", text));
    }
    dimensions.push_back(size);
  }
  return dimensions;
}

absl::StatusOr<std::map<std::string, std::string>> ParseLabelPairs(
    const std::vector<std::string>& texts) {
  std::map<std::string, std::string> labels;
  for (const std::string& text : texts) {
    const size_t equals_index = std::min(text.find('='), text.size());
    const std::string name =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(0, equals_index)));
    const std::string value(
        absl::StripAsciiWhitespace(text.substr(std::min(equals_index + 1, text.size()))));
    if (name.empty() || value.empty()) {
      return absl::InvalidArgumentError(
          fmt::format("\"{}\" is not KEY=VALUE, as in branch=main", text));
    }
    if (!labels.emplace(name, value).second) {
      return absl::InvalidArgumentError(name + " is given twice: remove one");
    }
  }
  return labels;
}

std::optional<std::string> SuggestName(const std::string& input,
                                       const std::vector<std::string>& names) {
  std::optional<std::string> suggestion;
  size_t best_distance = input.size() > 3 ? 3 : 2;
  for (const std::string& name : names) {
    const std::string lowercase_input = absl::AsciiStrToLower(input);
    const std::string candidate = absl::AsciiStrToLower(name);
    size_t distance = ComputeEditDistance(lowercase_input, candidate);
    if (distance == 2 && std::ranges::is_permutation(lowercase_input, candidate))
      distance = 1;  // transposition
    if (distance < best_distance) {
      best_distance = distance;
      suggestion = fmt::format("did you mean {}?", name);
    }
  }
  return suggestion;
}

}  // namespace paddock::cli
