#include "host/model/input_values.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/model/dimension_names.h"
#include "host/model/element_type.h"

namespace paddock {
namespace {

using NumberKind = NumericType::Kind;

// Sizes, scales and flags have at most this many elements for each batch entry.
constexpr double kMaxParameterElements = 8;

constexpr LazyRE2 kMaskName = {R"((?i).*masks?([_:.]\d+)*)"};
constexpr LazyRE2 kAttentionName = {"(?i)attention|attn"};
constexpr LazyRE2 kPaddingName = {"(?i)pad"};
constexpr LazyRE2 kContainerType = {R"((?:sequence<|optional<)+(\w+)>+)"};

// Returns an empty string if `text` is valid, and otherwise a description of the valid values.
std::string DescribeExpectedElement(const NumericType& type, bool is_quantized,
                                    const std::string& text) {
  if (type.kind == NumberKind::kBool) {
    return text == "true" || text == "false" || text == "1" || text == "0" ? "" : "true or false";
  }
  if (double real = 0; type.kind == NumberKind::kFloat || is_quantized) {
    return absl::SimpleAtod(text, &real) ? "" : "a number";
  }
  const uint64_t unsigned_max = UINT64_MAX >> (64 - 8 * type.size_bytes);
  if (uint64_t integer = 0; type.kind == NumberKind::kUnsigned) {
    const bool is_valid = absl::SimpleAtoi(text, &integer) && integer <= unsigned_max;
    return is_valid ? "" : fmt::format("an integer from 0 to {}", unsigned_max);
  }
  const auto max = static_cast<int64_t>(unsigned_max >> 1);
  int64_t integer = 0;
  const bool is_valid = absl::SimpleAtoi(text, &integer) && integer <= max && integer >= -max - 1;
  return is_valid ? "" : fmt::format("an integer from {} to {}", -max - 1, max);
}

// Infinite if a dimension is unknown.
double CountElementsPerBatchEntry(const InputPlan& input) {
  if (!input.shape && !input.tensor->has_rank) return INFINITY;
  const std::vector<int64_t>& shape = input.shape ? *input.shape : input.tensor->shape;
  double count = 1;
  for (size_t axis = input.has_batch_axis ? 1 : 0; axis < shape.size(); ++axis) {
    if (shape[axis] == kDynamicSize) return INFINITY;
    count *= static_cast<double>(shape[axis]);
  }
  return count;
}

size_t GetInputRank(const InputPlan& input) {
  return input.shape ? input.shape->size() : input.tensor->shape.size();
}

// Whether the input holds IDs, counts or flags, as opposed to an image, audio or features.
bool IsDiscreteInput(const InputPlan& input, const NumericType& type) {
  if (input.tensor->is_quantized || type.kind == NumberKind::kFloat) return false;
  return type.kind == NumberKind::kBool || type.size_bytes >= 4;
}

// A padding mask is 1 for padding in PyTorch, but 1 for tokens in Keras. A single element with a
// name such as "num_masks" may be a count.
bool IsAmbiguousMask(const InputPlan& input) {
  if (RE2::PartialMatch(input.name, *kPaddingName)) return true;
  return CountElementsPerBatchEntry(input) == 1 && !RE2::PartialMatch(input.name, *kAttentionName);
}

bool IsMaskInput(const InputPlan& input, const NumericType& type) {
  const bool decides_work = IsDiscreteInput(input, type) && GetInputRank(input) <= 2 &&
                            (!input.usage->control_use.empty() || !input.usage->filter_use.empty());
  if (decides_work && IsAmbiguousMask(input)) return false;
  if (input.tensor->is_quantized || !input.usage->index_uses.empty()) return false;
  // An input with a single element is a flag, not a mask.
  if (GetInputRank(input) < 2 && CountElementsPerBatchEntry(input) == 1) return false;
  if (RE2::FullMatch(input.name, *kMaskName)) {
    return type.kind != NumberKind::kFloat || RE2::PartialMatch(input.name, *kAttentionName);
  }
  return input.usage->is_subtracted_from_one && IsDiscreteInput(input, type) &&
         GetInputRank(input) >= 2;
}

// Returns the use of the input through which its values determine how much work the model does, or
// an empty string if there is none. Such a use makes generated values unrepresentative.
std::string FindWorkDecidingUse(const InputPlan& input, const NumericType& type) {
  const InputUsage& usage = *input.usage;
  const double element_count = CountElementsPerBatchEntry(input);
  const bool is_small = element_count <= kMaxParameterElements;
  const bool is_image = !is_small && GetInputRank(input) > 2;
  if (!usage.control_use.empty() && !is_image) return usage.control_use;
  const bool is_discrete = IsDiscreteInput(input, type) && !is_image;
  return element_count == 1 || is_discrete ? usage.filter_use : "";
}

// Returns the size of the indexed axis, or 1 if it is unknown.
double GetIndexedSize(const ModelInfo& model, std::span<const InputPlan> inputs,
                      const IndexUse& use) {
  if (use.table_index == kNoTensor) return 1;
  const ModelTensor& table = model.tensors[use.table_index];
  const auto input = std::ranges::find(inputs, &table, &InputPlan::tensor);
  const std::vector<int64_t>& shape =
      input != inputs.end() && input->shape ? *input->shape : table.shape;
  const int64_t rank = std::ssize(shape);
  if (rank == 0 || (use.axis && (*use.axis < -rank || *use.axis >= rank))) return 1;
  const int64_t size = use.axis ? shape[(*use.axis + rank) % rank] : std::ranges::min(shape);
  return static_cast<double>(std::max<int64_t>(size, 1));
}

InputRange MakeInputRange(const InputPlan& input, double low, double high) {
  InputRange range;
  range.set_tensor(input.name);
  range.set_low(low);
  range.set_high(high);
  return range;
}

std::string FormatValueRemedy(const InputPlan& input) {
  return fmt::format("add --value {0}=VALUE{1} or --input {0}=FILE", input.name,
                     CountElementsPerBatchEntry(input) == 1 ? "" : ",...");
}

// The runner generates a container's elements in their type's default range.
void CheckGeneratedContainer(const InputPlan& input, Problems* problems) {
  std::string element_type;
  if (!RE2::FullMatch(input.tensor->type, *kContainerType, &element_type)) return;
  const NumericType* type = FindNumericType(element_type);
  if (type == nullptr) return;
  const std::string use = FindWorkDecidingUse(input, *type);
  if (use.empty()) return;
  problems->push_back(fmt::format(
      "the values of input '{0}' ({1}) decide {2}, so they cannot be generated: add --input "
      "{0}=FILE",
      input.name, input.tensor->type, use));
}

}  // namespace

void CheckInputValue(const InputPlan& input, Problems* problems) {
  const std::string option = "--value " + input.name;
  const std::string& type_name = input.tensor->type;
  if (input.value->elements().empty()) {
    problems->push_back(option + " has no elements: give at least one");
  } else if (input.file != nullptr) {
    problems->push_back(fmt::format("input '{}' has both a --value and the file {}: remove one",
                                    input.name, input.file->name()));
  } else if (type_name.contains('<')) {
    problems->push_back(
        fmt::format("{}: the input is a {}, not a tensor: use --input", option, type_name));
  } else if (const NumericType* type = FindNumericType(type_name)) {
    for (const std::string& text : input.value->elements()) {
      const std::string expected = DescribeExpectedElement(*type, input.tensor->is_quantized, text);
      if (expected.empty()) continue;
      problems->push_back(fmt::format("{}: the input is {}, so \"{}\" must be {}", option,
                                      type_name, text, expected));
      break;
    }
  }
}

std::optional<InputRange> ChooseGeneratedRange(const ModelInfo& model,
                                               std::span<const InputPlan> all_inputs,
                                               const InputPlan& input, Problems* problems) {
  CheckGeneratedContainer(input, problems);
  const NumericType* type = FindNumericType(input.tensor->type);
  if (type == nullptr || CountElementsPerBatchEntry(input) == 0) return std::nullopt;
  if (IsMaskInput(input, *type)) {
    // Generate a mask that attends to every position. In a padding mask, 1 marks a position to
    // skip, so use 0.
    const double value = RE2::PartialMatch(input.name, *kPaddingName) ? 0 : 1;
    return MakeInputRange(input, value, value);
  }
  if (const std::string use = FindWorkDecidingUse(input, *type); !use.empty()) {
    problems->push_back(fmt::format(
        "the values of input '{}' ({} {}) decide {}, so they cannot be generated: {}", input.name,
        input.tensor->type, FormatDeclaredShape(*input.tensor), use, FormatValueRemedy(input)));
    return std::nullopt;
  }
  const InputUsage& usage = *input.usage;
  if (usage.index_uses.empty() || input.tensor->is_quantized) {
    if (usage.must_be_positive) return MakeInputRange(input, 1, 2);
    return std::nullopt;
  }
  double low = usage.must_be_positive ? 1 : 0;
  // A 16-bit float could round a larger index up, beyond the table.
  double high = type->kind == NumberKind::kFloat && type->size_bytes == 2
                    ? 256
                    : std::numeric_limits<int32_t>::max();
  for (const IndexUse& use : usage.index_uses) {
    low = std::max(low, -use.offset);
    // Without a table size, only the lowest value is known to be valid.
    const double size = GetIndexedSize(model, all_inputs, use);
    high = std::min(high, size == 1 ? low : size - 1 - use.offset);
  }
  if (low <= high) return MakeInputRange(input, low, high);
  problems->push_back(
      fmt::format("input '{}' holds indices, and no value is valid for every use: {}", input.name,
                  FormatValueRemedy(input)));
  return std::nullopt;
}

}  // namespace paddock
