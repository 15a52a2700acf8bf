#pragma once

#include <tensorflow/lite/c/c_api.h>
#include <tensorflow/lite/c/c_api_experimental.h>

#include <cstddef>
#include <vector>

#include "agent/runner/core/shared_library.h"
#include "agent/runner/tflite/tflite_graph.h"

namespace paddock::runner {

// The selected subgraph of a TensorFlow Lite interpreter. The interpreter's own functions access
// only subgraph 0. The other subgraphs require a signature runner, which not every build exports.
// Indexes follow ModelGraph's order. A bool result is false on failure.
class SubgraphRunner {
 public:
  // The arguments must outlive every call.
  SubgraphRunner(const SharedLibrary& library, TfLiteInterpreter* interpreter,
                 const ModelGraph& graph);

  TfLiteTensor& GetInput(size_t index) const;
  const TfLiteTensor& GetOutput(size_t index) const;
  bool ResizeInput(size_t index, const std::vector<int>& dims);
  bool AllocateTensors();

  bool Invoke() {
    return (signature_ ? invoke_signature_(signature_.get()) : invoke_(interpreter_)) == kTfLiteOk;
  }

 private:
  const SharedLibrary& library_;
  TfLiteInterpreter* interpreter_;
  const ModelGraph& graph_;
  OwnedPointer<TfLiteSignatureRunner> signature_{nullptr, nullptr};
  // These functions are resolved in advance, because timed iterations call them.
  decltype(&TfLiteInterpreterGetInputTensor) get_input_ =
      PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterGetInputTensor);
  decltype(&TfLiteInterpreterGetOutputTensor) get_output_ =
      PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterGetOutputTensor);
  decltype(&TfLiteInterpreterInvoke) invoke_ =
      PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterInvoke);
  decltype(&TfLiteSignatureRunnerGetInputTensor) get_signature_input_ = nullptr;
  decltype(&TfLiteSignatureRunnerGetOutputTensor) get_signature_output_ = nullptr;
  decltype(&TfLiteSignatureRunnerInvoke) invoke_signature_ = nullptr;
};

}  // namespace paddock::runner
