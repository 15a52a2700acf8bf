#include <array>

#include "agent/runner/core/runner_main.h"
#include "agent/runner/executorch/executorch_runtime.h"

int main(int argc, char** argv) {
  constexpr std::array kFactories = {
      paddock::runner::NamedRuntimeFactory{"executorch", paddock::runner::OpenExecuTorch}};
  return paddock::runner::RunMain(kFactories, {argv, argv + argc});
}
