#include "agent/runner/core/value.h"

#include <algorithm>
#include <random>
#include <utility>

#include "agent/runner/core/input_values.h"

namespace paddock::runner {
namespace {

// Generated index inputs are 0 or 1, so a generated container needs two entries.
constexpr int64_t kGeneratedEntryCount = 2;
constexpr size_t kGeneratedWordLength = 6;

Value GenerateTensor(TensorSpec spec, uint64_t seed) {
  if (std::exchange(spec.has_unknown_rank, false)) spec.shape = {1};
  std::replace_if(spec.shape.begin(), spec.shape.end(), [](int64_t size) { return size < 0; }, 1);
  Value tensor{spec};
  if (!IsStringTensor(spec)) {
    tensor.data.resize(ComputeByteSize(spec));
    FillWithSeededValues(spec, seed, tensor.data);
    return tensor;
  }
  std::mt19937_64 generator(seed);
  tensor.strings.resize(CountStrings(spec), std::string(kGeneratedWordLength, 'a'));
  for (std::string& word : tensor.strings) {
    for (char& letter : word) letter = static_cast<char>('a' + generator() % 26);
  }
  return tensor;
}

Value GenerateMap(const TensorSpec& spec, uint64_t seed) {
  std::vector<Value> columns;
  for (size_t i = 0; i < 2; ++i) {
    TensorSpec column = GetElementSpec(spec, i);
    column.shape = {kGeneratedEntryCount};
    columns.push_back(GenerateTensor(column, seed + i));
  }
  if (Value& keys = columns[0]; IsNumericTensor(keys.spec)) {  // Keys must be distinct.
    const ElementType& type = GetElementType(keys.spec);
    for (size_t i = 0; i < kGeneratedEntryCount; ++i) {
      EncodeElement(type, static_cast<double>(i), &keys.data[i * type.bytes]);
    }
  }
  return MakeContainer(spec, std::move(columns));
}

}  // namespace

TensorSpec GetElementSpec(const TensorSpec& container, size_t index) {
  TensorSpec element = container;
  const size_t start = container.type.find('<') + 1;
  element.type = container.type.substr(start, container.type.size() - start - 1);
  if (!IsMap(container)) return element;
  const size_t comma_index = element.type.find(',');
  element.type =
      index == 0 ? element.type.substr(0, comma_index) : element.type.substr(comma_index + 1);
  element.shape = {-1};
  element.has_unknown_rank = false;
  return element;
}

Value MakeContainer(const TensorSpec& spec, std::vector<Value> elements) {
  Shape shape = elements.empty() ? Shape{0} : elements[0].spec.shape;
  if (IsSequence(spec) && !elements.empty()) {
    const auto has_other_shape = [&](const Value& element) { return element.spec.shape != shape; };
    if (std::any_of(elements.begin(), elements.end(), has_other_shape)) shape.clear();
    shape.insert(shape.begin(), static_cast<int64_t>(elements.size()));
  }
  return {.spec = {spec.name, spec.type, shape}, .elements = std::move(elements)};
}

Value MakeStringValue(const TensorSpec& spec, const std::vector<std::string>& elements) {
  const size_t count = CountStrings(spec);
  if (elements.size() == 1) return {.spec = spec, .strings = std::vector(count, elements[0])};
  CheckElementCount(spec, elements.size());
  return {.spec = spec, .strings = elements};
}

Value GenerateValue(const TensorSpec& spec, uint64_t seed) {
  if (!IsContainer(spec)) return GenerateTensor(spec, seed);
  if (IsMap(spec)) return GenerateMap(spec, seed);
  const size_t count = IsSequence(spec) ? kGeneratedEntryCount : 1;
  std::vector<Value> elements;
  elements.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    elements.push_back(GenerateValue(GetElementSpec(spec, i), seed + i));
  }
  return MakeContainer(spec, std::move(elements));
}

bool IsEmptyValue(const Value& value) {
  return value.data.empty() && value.strings.empty() &&
         std::all_of(value.elements.begin(), value.elements.end(), IsEmptyValue);
}

}  // namespace paddock::runner
