#include "host/model/input_shapes.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "host/model/dimension_names.h"

namespace paddock {
namespace {

using Sizes = std::vector<int64_t>;

std::string FormatSizes(const Sizes& sizes) {
  return sizes.empty() ? "scalar" : absl::StrJoin(sizes, "x");
}

Sizes RemoveUnitSizes(Sizes sizes) {
  std::erase(sizes, 1);
  return sizes;
}

std::string QuoteForShell(const std::string& argument) {
  const bool is_plain = argument.find_first_of(" []()*?;&|<>$") == std::string::npos;
  return is_plain ? argument : "'" + argument + "'";
}

// If the model does not declare the rank of a container's elements, the runner chooses their shape.
bool NeedsShape(const InputPlan& input) {
  if (!input.tensor->type.contains('<')) return true;
  return input.file == nullptr && (input.tensor->has_rank || input.requested_shape != nullptr);
}

class ShapeSolver {
 public:
  ShapeSolver(std::span<InputPlan> inputs, Problems* problems) : problems_(*problems) {
    for (InputPlan& input : inputs) {
      if (NeedsShape(input)) inputs_.push_back({&input});
    }
    for (Entry& input : inputs_) AddDimensions(input);
    for (Entry& input : inputs_) ClassifyFirstAxis(input);
  }

  void Solve(const google::protobuf::RepeatedPtrField<Dimension>& dims) {
    for (const Dimension& dimension : dims) ApplyDimOption(dimension);
    for (Entry& input : inputs_) ApplyGivenShapes(input);
    EvaluateExpressions();
    for (Entry& input : inputs_) InferFromElementCount(input);
    ApplyBatchDefaults();
    EvaluateExpressions();
    for (Entry& input : inputs_) SetShape(input);
    ReportMissingNamedDimensions();
  }

 private:
  // A dynamic dimension. Axes with the same name share one Variable.
  struct Variable {
    std::string name;  // for an unnamed axis, "INPUT[AXIS]"
    bool is_named = false;
    DimensionNameKind kind = DimensionNameKind::kGenerated;
    bool is_batch = false;
    bool is_on_later_axis = false;
    std::vector<const InputPlan*> inputs;
    std::optional<int64_t> size;
    std::string source;  // the option that set `size`
    // An error already describes this dimension.
    bool is_reported = false;
  };
  struct Entry {
    InputPlan* plan;
    std::vector<Variable*> variables;  // for each axis; null if it is static
    bool has_invalid_shape = false;
  };

  void AddDimensions(Entry& input) {
    const ModelTensor& tensor = *input.plan->tensor;
    input.variables.resize(tensor.shape.size());
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      if (tensor.shape[axis] != kDynamicSize) continue;
      const std::string declared_name = GetDimensionName(tensor, axis);
      const std::string name =
          declared_name.empty() ? fmt::format("{}[{}]", input.plan->name, axis) : declared_name;
      Variable& variable = variables_[name];
      if (variable.inputs.empty()) {
        variable = {.name = name,
                    .is_named = !declared_name.empty(),
                    .kind = ClassifyDimensionName(declared_name)};
        variable.is_batch = variable.kind == DimensionNameKind::kBatch;
        ordered_variables_.push_back(&variable);
      }
      if (variable.inputs.empty() || variable.inputs.back() != input.plan) {
        variable.inputs.push_back(input.plan);
      }
      variable.is_on_later_axis |= axis > 0;
      input.variables[axis] = &variable;
    }
  }

  // The only axis of a vector is not a batch dimension: it counts elements, such as the samples of
  // a waveform.
  static void ClassifyFirstAxis(const Entry& input) {
    if (input.variables.size() < 2 || input.variables[0] == nullptr) return;
    Variable& first = *input.variables[0];
    const bool has_other_batch_axis =
        std::ranges::any_of(input.variables | std::views::drop(1), [](const Variable* variable) {
          return variable != nullptr && variable->kind == DimensionNameKind::kBatch;
        });
    if (has_other_batch_axis || !input.plan->tensor->upper_bounds.empty()) return;
    first.is_batch |= first.kind == DimensionNameKind::kBatchIfFirst ||
                      (first.kind == DimensionNameKind::kGenerated && !first.is_on_later_axis);
  }

  static bool IsAnonymousBatch(const Variable* variable) {
    return variable->is_batch && variable->kind == DimensionNameKind::kGenerated;
  }

  void SetSize(Variable& variable, int64_t size, const std::string& source) {
    if (!variable.size) {
      variable.size = size;
      variable.source = source;
    } else if (*variable.size != size && !std::exchange(variable.is_reported, true)) {
      problems_.push_back(
          fmt::format("dimension {} is {} in {}, but {} in {}: make them equal, or remove one",
                      variable.name, *variable.size, variable.source, size, source));
    }
  }

  void ApplyDimOption(const Dimension& dimension) {
    const std::string source = fmt::format("--dim {}={}", dimension.name(), dimension.size());
    if (const auto found = variables_.find(dimension.name()); found != variables_.end()) {
      SetSize(found->second, dimension.size(), source);
      return;
    }
    if (dimension.name() == "batch" && std::ranges::any_of(ordered_variables_, IsAnonymousBatch)) {
      for (Variable* variable : ordered_variables_ | std::views::filter(IsAnonymousBatch)) {
        SetSize(*variable, dimension.size(), source);
      }
      return;
    }
    const std::string names =
        absl::StrJoin(ordered_variables_, ", ",
                      [](std::string* text, const Variable* variable) { *text += variable->name; });
    problems_.push_back(
        fmt::format("{}: no input has a dimension \"{}\"; {}", source, dimension.name(),
                    names.empty() ? "no input has a dynamic dimension, so remove the option"
                                  : "the dynamic dimensions are " + names));
  }

  static bool FitsDeclaredShape(const ModelTensor& tensor, const Sizes& sizes) {
    return std::ranges::equal(tensor.shape, sizes, [](int64_t declared, int64_t size) {
      return declared == kDynamicSize || declared == size;
    });
  }

  void ApplyShape(Entry& input, const Sizes& sizes, const std::string& source) {
    InputPlan& plan = *input.plan;
    if (!plan.tensor->has_rank) {
      plan.shape = sizes;
    } else if (FitsDeclaredShape(*plan.tensor, sizes)) {
      for (const auto [variable, size] : std::views::zip(input.variables, sizes)) {
        if (variable != nullptr) SetSize(*variable, size, source);
      }
    } else {
      input.has_invalid_shape = true;
      problems_.push_back(fmt::format(
          "{} does not fit input '{}', whose shape is {}: only a dynamic dimension can be set",
          source, plan.name, FormatDeclaredShape(*plan.tensor)));
    }
  }

  void ApplyGivenShapes(Entry& input) {
    const InputPlan& plan = *input.plan;
    if (plan.requested_shape != nullptr) {
      const Sizes sizes(plan.requested_shape->dims().begin(), plan.requested_shape->dims().end());
      ApplyShape(input, sizes, fmt::format("--shape {}={}", plan.name, FormatSizes(sizes)));
    } else if (plan.file_shape && (!plan.tensor->has_rank ||
                                   std::ranges::contains(plan.tensor->shape, kDynamicSize))) {
      Sizes sizes = *plan.file_shape;
      if (sizes.size() + 1 == plan.tensor->shape.size()) sizes.insert(sizes.begin(), 1);
      ApplyShape(input, sizes,
                 fmt::format("{} of shape {}", plan.file->name(), FormatSizes(*plan.file_shape)));
    }
  }

  // If exactly one dimension is unknown, computes its size from the element count. If several are
  // unknown, a batch dimension is assumed to be 1.
  void InferFromElementCount(const Entry& input) {
    const InputPlan& plan = *input.plan;
    if (!plan.element_count || input.has_invalid_shape) return;
    double known_count = 1;
    std::vector<Variable*> unknown;
    for (const auto [variable, size] : std::views::zip(input.variables, plan.tensor->shape)) {
      if (variable != nullptr && !variable->size) {
        unknown.push_back(variable);
      } else {
        known_count *= static_cast<double>(variable == nullptr ? size : *variable->size);
      }
    }
    if (unknown.size() > 1) {
      std::erase_if(unknown, [](const Variable* variable) { return variable->is_batch; });
    }
    if (unknown.size() != 1 || known_count == 0) return;
    // SetShape reports an error if the element count is not a multiple of `known_count`.
    const double size = static_cast<double>(*plan.element_count) / known_count;
    SetSize(*unknown[0], static_cast<int64_t>(std::clamp<double>(size, 1, UINT32_MAX)),
            plan.element_count_source);
  }

  // An unnamed batch dimension cannot be matched by name, so it gets the batch size of the other
  // inputs.
  void ApplyBatchDefaults() {
    std::set<int64_t> batch_sizes;
    for (const Variable* variable : ordered_variables_) {
      if (variable->is_batch && variable->size) batch_sizes.insert(*variable->size);
    }
    for (Variable* variable : ordered_variables_) {
      if (!variable->is_batch || variable->size) continue;
      variable->size =
          IsAnonymousBatch(variable) && batch_sizes.size() == 1 ? *batch_sizes.begin() : 1;
    }
  }

  std::optional<int64_t> EvaluateExpression(const Variable& variable, bool assumes_sizes) const {
    if (!variable.is_named || !IsDimensionExpression(variable.name)) return std::nullopt;
    return EvaluateDimensionExpression(
        variable.name, [&](const std::string& name) -> std::optional<int64_t> {
          const auto found = variables_.find(name);
          if (found == variables_.end()) return std::nullopt;
          constexpr int64_t kAssumedSize = 64;
          return assumes_sizes ? found->second.size.value_or(kAssumedSize) : found->second.size;
        });
  }

  void EvaluateExpressions() {
    for (Variable* variable : ordered_variables_) {
      if (!variable->size) variable->size = EvaluateExpression(*variable, /*assumes_sizes=*/false);
    }
  }

  void ReportMissingUnnamedDimensions(const Entry& input) {
    const ModelTensor& tensor = *input.plan->tensor;
    std::vector<std::string> example;
    for (const auto [variable, size] : std::views::zip(input.variables, tensor.shape)) {
      const std::optional<int64_t> known_size = variable == nullptr ? size : variable->size;
      example.push_back(known_size ? std::to_string(*known_size) : "N");
    }
    const bool has_bounds = !tensor.upper_bounds.empty();
    problems_.push_back(fmt::format(
        "input '{}' has the dynamic shape {}: add --shape {}{}", input.plan->name,
        FormatDeclaredShape(tensor),
        QuoteForShell(
            input.plan->name + "=" +
            (has_bounds ? FormatSizes(tensor.upper_bounds) : absl::StrJoin(example, "x"))),
        has_bounds ? ", or smaller sizes" : ", with a size for each N"));
  }

  void CheckResolvedShape(const InputPlan& plan) {
    const Sizes& shape = *plan.shape;
    const Sizes& bounds = plan.tensor->upper_bounds;
    if (!bounds.empty() && !std::ranges::equal(shape, bounds, std::less_equal())) {
      problems_.push_back(fmt::format(
          "input '{}' has shape {}, but the model's upper bound is {}: use smaller sizes",
          plan.name, FormatSizes(shape), FormatSizes(bounds)));
    }
    if (plan.file_shape && RemoveUnitSizes(*plan.file_shape) != RemoveUnitSizes(shape)) {
      problems_.push_back(fmt::format(
          "{} has shape {}, but input '{}' has shape {}: transpose or reshape the array",
          plan.file->name(), FormatSizes(*plan.file_shape), plan.name, FormatSizes(shape)));
    }
    const double count = std::ranges::fold_left(shape, 1.0, [](double product, int64_t size) {
      return product * static_cast<double>(size);
    });
    if (plan.element_count && static_cast<double>(*plan.element_count) != count) {
      problems_.push_back(
          fmt::format("{} has {} elements, but input '{}' of shape {} has {:.0f}: give that many{}",
                      plan.element_count_source, *plan.element_count, plan.name, FormatSizes(shape),
                      count, plan.value == nullptr ? "" : ", or one that fills the tensor"));
    }
  }

  void SetShape(Entry& input) {
    InputPlan& plan = *input.plan;
    plan.has_batch_axis =
        !input.variables.empty() && input.variables[0] != nullptr && input.variables[0]->is_batch;
    if (input.has_invalid_shape) {
      for (Variable* variable : input.variables) {
        if (variable != nullptr) variable->is_reported = true;
      }
      return;
    }
    if (!plan.tensor->has_rank) {
      if (plan.shape) return CheckResolvedShape(plan);
      problems_.push_back(fmt::format(
          "input '{}' has no declared rank: add --shape {}, or an .npy file with --input",
          plan.name, QuoteForShell(plan.name + "=DIMS")));
      return;
    }
    Sizes shape = plan.tensor->shape;
    bool has_conflict = false;
    for (auto [variable, size] : std::views::zip(input.variables, shape)) {
      if (variable == nullptr) continue;
      if (!variable->size && !variable->is_named) return ReportMissingUnnamedDimensions(input);
      size = variable->size.value_or(kDynamicSize);
      has_conflict |= variable->is_reported;
    }
    if (has_conflict || std::ranges::contains(shape, kDynamicSize)) return;
    plan.shape = std::move(shape);
    CheckResolvedShape(plan);
  }

  void ReportMissingNamedDimensions() {
    const auto is_missing = [](const Variable* variable) {
      return variable->is_named && !variable->size && !variable->is_reported;
    };
    // An expression is computed from its operands, so report it only if all its operands are known.
    const bool lacks_operands = std::ranges::any_of(ordered_variables_, [&](const Variable* each) {
      return is_missing(each) && !IsDimensionExpression(each->name);
    });
    for (const Variable* variable : ordered_variables_ | std::views::filter(is_missing)) {
      if (lacks_operands && EvaluateExpression(*variable, /*assumes_sizes=*/true)) continue;
      const size_t other_count = variable->inputs.size() - 1;
      problems_.push_back(
          fmt::format("dimension {} of input '{}'{} has no size: add --dim {}, or a --shape",
                      variable->name, variable->inputs[0]->name,
                      other_count == 0 ? "" : fmt::format(" and {} more", other_count),
                      QuoteForShell(variable->name + "=N")));
    }
  }

  Problems& problems_;
  std::vector<Entry> inputs_;
  std::map<std::string, Variable> variables_;
  std::vector<Variable*> ordered_variables_;  // in the model's order
};

}  // namespace

void ResolveInputShapes(const google::protobuf::RepeatedPtrField<Dimension>& dims,
                        std::span<InputPlan> inputs, Problems* problems) {
  ShapeSolver(inputs, problems).Solve(dims);
}

}  // namespace paddock
