#include "host/model/dimension_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <vector>

namespace paddock {
namespace {

constexpr LazyRE2 kPlaceholderName = {R"((?i)\?|\*|-1|none|null|unk|unknown|dynamic|any)"};
constexpr LazyRE2 kBatchName = {R"((?i)[\w. ]*batch[\w. ]*|bsz?|n_?b)"};
constexpr LazyRE2 kBatchIfFirstName = {"(?i)n|b"};
// The patterns of tf2onnx, torch.onnx, torch.export, Paddle2ONNX and others.
constexpr LazyRE2 kGeneratedName = {
    R"((?i)|unk_*\d+|[sdm]\d+|.*dynamic_?(axes|dim(ension)?)[_.]?\d+|(.*_)?dim_?\d+|.*_0)"};

}  // namespace

std::string GetDimensionName(const ModelTensor& tensor, size_t axis) {
  if (axis >= tensor.dim_names.size()) return "";
  return RE2::FullMatch(tensor.dim_names[axis], *kPlaceholderName) ? "" : tensor.dim_names[axis];
}

DimensionNameKind ClassifyDimensionName(const std::string& name) {
  if (RE2::FullMatch(name, *kBatchName)) return DimensionNameKind::kBatch;
  if (RE2::FullMatch(name, *kBatchIfFirstName)) return DimensionNameKind::kBatchIfFirst;
  if (RE2::FullMatch(name, *kGeneratedName)) return DimensionNameKind::kGenerated;
  return DimensionNameKind::kOther;
}

bool IsDimensionExpression(const std::string& name) {
  return name.find_first_of("+-*") != std::string::npos;
}

std::optional<int64_t> EvaluateDimensionExpression(
    const std::string& expression,
    const std::function<std::optional<int64_t>(const std::string&)>& get_size) {
  double sum = 0;
  double term = 1;
  for (size_t start = 0; start <= expression.size();) {
    const size_t end = std::min(expression.find_first_of("+-*", start), expression.size());
    std::string operand = expression.substr(start, end - start);
    absl::StripAsciiWhitespace(&operand);
    int64_t literal = 0;
    const std::optional<int64_t> size =
        absl::SimpleAtoi(operand, &literal) ? literal : get_size(operand);
    if (!size) return std::nullopt;
    term *= static_cast<double>(*size);
    if (expression[end] != '*') {
      sum += term;
      term = expression[end] == '-' ? -1 : 1;
    }
    start = end + 1;
  }
  if (!(sum >= 0 && sum <= UINT32_MAX)) return std::nullopt;
  return static_cast<int64_t>(sum);
}

std::string FormatDeclaredShape(const ModelTensor& tensor) {
  if (!tensor.has_rank) return "unknown rank";
  if (tensor.shape.empty()) return "scalar";
  std::vector<std::string> sizes;
  bool has_names = false;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const std::string name = GetDimensionName(tensor, axis);
    if (tensor.shape[axis] != kDynamicSize) {
      sizes.push_back(std::to_string(tensor.shape[axis]));
    } else if (name.empty()) {
      sizes.emplace_back("?");
    } else {
      sizes.push_back(name.contains(' ') ? "(" + name + ")" : name);
      has_names = true;
    }
  }
  std::string text = absl::StrJoin(sizes, has_names ? " x " : "x");
  if (!tensor.upper_bounds.empty()) text += " up to " + absl::StrJoin(tensor.upper_bounds, "x");
  return text;
}

}  // namespace paddock
