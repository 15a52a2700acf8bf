#include "agent/runner/core/scorer.h"

#include "agent/runner/core/input_file.h"

namespace paddock::runner {
namespace {

// A saturated output can hide a model's state, so check several examples.
constexpr int64_t kStateCheckCount = 16;

std::vector<std::byte> CopyScores(Runtime& runtime) {
  std::vector<std::byte> copy;
  runtime.ReadOutput(
      0, [&](std::span<const std::byte> data) { copy.assign(data.begin(), data.end()); });
  return copy;
}

}  // namespace

Scorer::Scorer(const std::string& dataset, TensorSpec input, const Preprocess& preprocess,
               ModelProvider get_model)
    : dataset_(dataset),
      input_(std::move(input)),
      preprocess_(preprocess),
      get_model_(std::move(get_model)) {}

void Scorer::RunExample(Runtime& runtime, const Example& example) const {
  runtime.WriteInput(0, [&](std::span<std::byte> data) {
    DecodeInput(input_, "the data set's " + example.name, example.bytes, preprocess_, data);
  });
  runtime.Invoke();
}

// Returns true if the model's output for `example` depends on earlier inferences.
bool Scorer::DependsOnState(Runtime& runtime, const Example& example) const {
  RunExample(runtime, example);
  const std::vector<std::byte> first_scores = CopyScores(runtime);
  runtime.WriteInput(0, [&](std::span<std::byte> data) {
    FillWithSeededValues(input_, static_cast<uint64_t>(accuracy_.count), data);
  });
  runtime.Invoke();
  RunExample(runtime, example);
  return CopyScores(runtime) != first_scores;
}

void Scorer::ScoreNextExample() {
  if (accuracy_.done) return;
  const std::optional<Example> example = dataset_.ReadNextExample();
  if (!example) {
    if (accuracy_.count == 0) throw std::runtime_error("the data set is empty; add files to it");
    accuracy_.done = true;
    return;
  }
  if (accuracy_.count == 0) {
    const std::vector<TensorSpec> outputs = get_model_(false).GetOutputSpecs();
    if (!IsNumericTensor(input_) || outputs.empty() || !IsNumericTensor(outputs[0])) {
      throw std::runtime_error(
          "--dataset needs a model whose first input and first output are numeric tensors");
    }
  }
  if (!has_state_ && accuracy_.count < kStateCheckCount)
    has_state_ = DependsOnState(get_model_(false), *example);
  Runtime& runtime = get_model_(has_state_);
  RunExample(runtime, *example);
  const TensorSpec output = runtime.GetOutputSpecs().at(0);
  if (SqueezeShape(output.shape).size() != 1) {
    throw std::runtime_error(
        "--dataset needs a first output with one score for each class, and a "
        "batch of 1, but '" +
        output.name + "' is " + FormatTypeAndShape(output));
  }
  const std::vector<std::byte> data = CopyScores(runtime);
  const TensorView scores(output, data);
  if (example->class_index >= scores.size()) {
    throw std::runtime_error(example->name + " in the data set is of class " +
                             std::to_string(example->class_index) + ", but the model has only " +
                             std::to_string(scores.size()) +
                             " classes, numbered from 0; check the directory names and --labels");
  }
  ++accuracy_.count;
  if (scores.HasNan()) return;
  const std::vector<ScoredClass> top = FindTopClasses(output, data, 5);
  if (top.at(0).index == example->class_index) ++accuracy_.top1;
  for (const ScoredClass& entry : top) {
    if (entry.index == example->class_index) ++accuracy_.top5;
  }
}

}  // namespace paddock::runner
