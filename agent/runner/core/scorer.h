#pragma once

#include <functional>

#include "agent/runner/core/dataset.h"
#include "agent/runner/core/preprocess.h"
#include "agent/runner/core/runtime.h"

namespace paddock::runner {

struct Accuracy {
  int64_t count = 0;
  int64_t top1 = 0;
  int64_t top5 = 0;
  bool done = false;
};

// Computes top-1 and top-5 accuracy over a data set.
class Scorer {
 public:
  // Returns the model. If `reload` is true, reloads the model first to discard the state of earlier
  // inferences.
  using ModelProvider = std::function<Runtime&(bool reload)>;

  Scorer(const std::string& dataset, TensorSpec input, const Preprocess& preprocess,
         ModelProvider get_model);

  // Scores the next example, or sets accuracy().done if there is none.
  void ScoreNextExample();

  const Accuracy& accuracy() const { return accuracy_; }

 private:
  void RunExample(Runtime& runtime, const Example& example) const;
  bool DependsOnState(Runtime& runtime, const Example& example) const;

  Dataset dataset_;
  TensorSpec input_;
  Preprocess preprocess_;
  ModelProvider get_model_;
  bool has_state_ = false;
  Accuracy accuracy_;
};

}  // namespace paddock::runner
