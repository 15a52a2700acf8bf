#include "agent/runner/core/inputs.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "agent/runner/core/input_values.h"

namespace paddock::runner {
namespace {

std::string ListTensors(const std::vector<TensorSpec>& specs, const std::string& role) {
  std::string list;
  for (const TensorSpec& spec : specs) {
    list += (list.empty() ? "'" : ", '") + spec.name + "' (" + FormatTypeAndShape(spec) + ")";
  }
  return list.empty() ? "it has no " + role + "s" : "its " + role + "s are " + list;
}

// A tensor's name takes precedence over another tensor's alias.
std::optional<size_t> FindTensorIndex(const std::vector<TensorSpec>& tensors,
                                      const std::string& name) {
  for (const auto member : {&TensorSpec::name, &TensorSpec::alias}) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!name.empty() && tensors[i].*member == name) return i;
    }
  }
  return std::nullopt;
}

// Returns the matching entry, or null, for each tensor. An entry without a name never matches a
// tensor that has an entry in `values`.
template <typename Entry>
std::vector<const Entry*> MatchToTensors(const std::vector<TensorSpec>& tensors,
                                         const std::vector<Entry>& entries,
                                         const std::string& option,
                                         const std::string& role = "input",
                                         const std::vector<const InputValue*>& values = {}) {
  std::vector<const Entry*> matched(tensors.size());
  for (const Entry& entry : entries) {
    if (entry.name.empty()) continue;
    const std::optional<size_t> index = FindTensorIndex(tensors, entry.name);
    if (!index) {
      throw std::runtime_error(option + ": the model has no " + role + " '" + entry.name + "'; " +
                               ListTensors(tensors, role));
    }
    const Entry*& slot = matched[*index];
    if (slot != nullptr) {
      throw std::runtime_error(option + " is specified twice for '" + entry.name + "'; remove one");
    }
    slot = &entry;
  }
  for (const Entry& entry : entries) {
    if (!entry.name.empty()) continue;
    size_t index = 0;
    while (index < matched.size() && (matched[index] || (!values.empty() && values[index])))
      ++index;
    if (index == matched.size()) {
      throw std::runtime_error(option + " is specified more times than the model has " + role +
                               "s; " + ListTensors(tensors, role));
    }
    matched[index] = &entry;
  }
  return matched;
}

bool IsDynamicDimension(int64_t size) { return size < 0; }

// The only dimension of a vector is a length, such as a sample count, and not a batch size.
Shape ApplyDefaultBatchSize(Shape shape) {
  if (shape.size() > 1 && shape[0] < 0) shape[0] = 1;
  return shape;
}

Shape GetDefaultShape(const TensorSpec& input) {
  if (input.has_unknown_rank && !input.defaults_to_scalar) {
    throw std::runtime_error("input '" + input.name +
                             "' has no declared rank; specify its shape, for example --shape " +
                             input.name + "=1x224, or an .npy file with --input");
  }
  Shape shape = ApplyDefaultBatchSize(input.shape);
  if (std::none_of(shape.begin(), shape.end(), IsDynamicDimension)) return shape;
  std::replace_if(shape.begin(), shape.end(), IsDynamicDimension, 224);
  throw std::runtime_error(
      "input '" + input.name + "' has the dynamic shape " + FormatShape(input.shape) +
      "; specify its dimensions, for example --shape " + input.name + "=" + FormatShape(shape));
}

// Returns nullopt unless `element_count` determines the shape.
std::optional<Shape> InferShapeFromCount(const TensorSpec& input, size_t element_count) {
  if (element_count < 2) return std::nullopt;
  auto remaining_count = static_cast<int64_t>(element_count);
  if (input.has_unknown_rank) return Shape{remaining_count};
  Shape shape = input.shape;
  const auto count_dynamic = [&] {
    return std::count_if(shape.begin(), shape.end(), IsDynamicDimension);
  };
  if (count_dynamic() > 1) shape = ApplyDefaultBatchSize(shape);
  if (count_dynamic() != 1) return std::nullopt;
  for (const int64_t size : shape) {
    if (size < 0) continue;
    if (size == 0 || remaining_count % size != 0) return std::nullopt;
    remaining_count /= size;
  }
  std::replace_if(shape.begin(), shape.end(), IsDynamicDimension, remaining_count);
  return shape;
}

Shape ValidateShape(const TensorSpec& input, const Shape& requested, const std::string& source) {
  const auto is_compatible_dimension = [](int64_t declared, int64_t given) {
    return given >= 0 && (declared < 0 || declared == given);
  };
  const Shape declared = input.has_unknown_rank ? Shape(requested.size(), -1) : input.shape;
  if (!std::equal(declared.begin(), declared.end(), requested.begin(), requested.end(),
                  is_compatible_dimension)) {
    throw std::runtime_error(source + " " + FormatShape(requested) + " does not fit input '" +
                             input.name + "', whose shape is " + FormatShape(input.shape) +
                             "; only a dynamic dimension (?) can be set");
  }
  return requested;
}

Shape ResolveShape(const TensorSpec& input, const InputShape* given, const InputFile* file,
                   const InputValue* value) {
  if (given != nullptr) return ValidateShape(input, given->dims, "--shape");
  if (value != nullptr) {
    const std::optional<Shape> shape = InferShapeFromCount(input, value->elements.size());
    return shape ? *shape : GetDefaultShape(input);
  }
  const bool is_dynamic = input.has_unknown_rank ||
                          std::any_of(input.shape.begin(), input.shape.end(), IsDynamicDimension);
  std::optional<Shape> shape = is_dynamic && file != nullptr ? ReadFileShape(*file) : std::nullopt;
  if (!shape) return GetDefaultShape(input);
  if (shape->size() + 1 == input.shape.size()) shape->insert(shape->begin(), 1);
  return ValidateShape(input, *shape, file->label + " of shape");
}

PlannedInput PlanInput(const TensorSpec& declared, const InputShape* shape, const InputFile* file,
                       const InputValue* value) {
  if (value != nullptr && file != nullptr) {
    throw std::runtime_error("input '" + declared.name +
                             "' has both --value and --input; remove one");
  }
  if (value != nullptr && IsContainer(declared)) {
    throw std::runtime_error("--value: input '" + declared.name + "' is of type " + declared.type +
                             ", which is not a tensor; use --input");
  }
  PlannedInput input{declared};
  if (shape != nullptr || !IsContainer(declared)) {
    input.spec.shape = ResolveShape(declared, shape, file, value);
    input.spec.has_unknown_rank = false;
  }
  // These calls reject an invalid type or size before allocation.
  if (IsStringTensor(declared)) {
    CountStrings(input.spec);
  } else if (!IsContainer(declared)) {
    ComputeByteSize(input.spec);
  }
  if (file != nullptr) input.file = *file;
  if (value != nullptr) {
    CheckElementCount(input.spec, value->elements.size());
    input.elements = value->elements;
  }
  return input;
}

}  // namespace

std::vector<PlannedInput> PlanInputs(const std::vector<TensorSpec>& declared,
                                     const std::vector<InputShape>& shapes,
                                     const std::vector<InputFile>& files,
                                     const std::vector<InputValue>& values,
                                     const std::vector<InputRange>& ranges) {
  const auto shape_by_input = MatchToTensors(declared, shapes, "--shape");
  const auto value_by_input = MatchToTensors(declared, values, "--value");
  const auto file_by_input = MatchToTensors(declared, files, "--input", "input", value_by_input);
  std::vector<PlannedInput> plan;
  plan.reserve(declared.size());
  for (size_t i = 0; i < declared.size(); ++i) {
    plan.push_back(PlanInput(declared[i], shape_by_input[i], file_by_input[i], value_by_input[i]));
  }
  for (const InputRange& range : ranges) {
    if (range.low > range.high) {
      throw std::runtime_error("the range of '" + range.name + "' has low " +
                               std::to_string(range.low) + ", which exceeds high " +
                               std::to_string(range.high));
    }
    if (const auto index = FindTensorIndex(declared, range.name)) plan[*index].range = range;
  }
  return plan;
}

std::vector<std::optional<InputFile>> MatchReferences(const std::vector<TensorSpec>& outputs,
                                                      const std::vector<InputFile>& files) {
  std::vector<std::optional<InputFile>> matched;
  for (const InputFile* file : MatchToTensors(outputs, files, "--reference", "output")) {
    matched.push_back(file != nullptr ? std::optional(*file) : std::nullopt);
  }
  return matched;
}

}  // namespace paddock::runner
