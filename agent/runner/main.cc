#include <array>

#include "agent/runner/core/runner_main.h"
#include "agent/runner/litert/litert_runtime.h"
#include "agent/runner/onnxruntime/onnxruntime_runtime.h"
#include "agent/runner/tflite/tflite_runtime.h"

namespace paddock::runner {
namespace {

constexpr std::array kRuntimeFactories = {
    NamedRuntimeFactory{"litert", OpenLiteRt},
    NamedRuntimeFactory{"tflite", OpenTfLite},
    NamedRuntimeFactory{"onnxruntime", OpenOnnxRuntime},
};

}  // namespace
}  // namespace paddock::runner

int main(int argc, char** argv) {
  return paddock::runner::RunMain(paddock::runner::kRuntimeFactories, {argv, argv + argc});
}
