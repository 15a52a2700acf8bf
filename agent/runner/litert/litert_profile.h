#pragma once

#include <vector>

#include "agent/runner/litert/litert_api.h"
#include "agent/runner/tflite/tflite_profile.h"

namespace paddock::runner::litert {

// Runs the profiler of a model that was compiled with profiling enabled.
class Profile {
 public:
  Profile(const Api& api, Handle compiled, OperatorTable table);

  // Call after each inference, because LiteRT drops events when its buffer is full.
  void CollectEvents();
  std::vector<OperatorCost> StopProfiler();

 private:
  const Api& api_;
  Handle profiler_ = nullptr;
  OperatorTable table_;
};

}  // namespace paddock::runner::litert
