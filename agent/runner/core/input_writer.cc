#include "agent/runner/core/input_writer.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <tuple>

#include "agent/runner/core/input_values.h"
#include "agent/runner/core/value_file.h"

namespace paddock::runner {
namespace {

Value BuildInputValue(const PlannedInput& input, uint64_t seed) {
  if (input.file) return ReadValueFile(input.spec, *input.file);
  if (input.elements) return MakeStringValue(input.spec, *input.elements);
  return GenerateValue(input.spec, seed);
}

void FillNumericInput(const PlannedInput& input, const Preprocess& preprocess, uint64_t seed,
                      std::span<std::byte> data) {
  if (input.file) {
    ReadInputFile(input.spec, *input.file, preprocess, data);
  } else if (input.elements) {
    FillWithElements(input.spec, *input.elements, data);
  } else if (input.range) {
    FillWithSeededRange(input.spec, input.range->low, input.range->high, seed, data);
  } else {
    FillWithSeededValues(input.spec, seed, data);
  }
}

}  // namespace

std::vector<TensorSpec> WriteInputs(Runtime& runtime, const std::vector<PlannedInput>& plan,
                                    const Preprocess& preprocess, uint64_t seed) {
  std::vector<TensorSpec> written;
  for (size_t i = 0; i < plan.size(); ++i) {
    if (IsNumericTensor(plan[i].spec)) {
      runtime.WriteInput(i, [&](std::span<std::byte> data) {
        FillNumericInput(plan[i], preprocess, seed + i, data);
      });
      written.push_back(plan[i].spec);
    } else {
      const Value value = BuildInputValue(plan[i], seed + i);
      runtime.WriteValue(i, value);
      written.push_back(value.spec);
    }
  }
  return written;
}

std::vector<std::string> ListGeneratedInputs(const std::vector<PlannedInput>& plan) {
  std::vector<std::tuple<bool, size_t, size_t>> sort_keys;
  for (size_t i = 0; i < plan.size(); ++i) {
    const TensorSpec& spec = plan[i].spec;
    const size_t element_count = IsContainer(spec) ? SIZE_MAX : CountElements(spec);
    if (plan[i].file || plan[i].elements || element_count == 0) continue;
    const bool is_integer =
        IsNumericTensor(spec) && !GetElementType(spec).is_float() && !IsQuantized(spec);
    sort_keys.emplace_back(!is_integer, element_count, i);
  }
  std::sort(sort_keys.begin(), sort_keys.end());
  std::vector<std::string> names;
  names.reserve(sort_keys.size());
  for (const auto& key : sort_keys) names.push_back(plan[std::get<2>(key)].spec.name);
  return names;
}

}  // namespace paddock::runner
