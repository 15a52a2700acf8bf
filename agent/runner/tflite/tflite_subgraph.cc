#include "agent/runner/tflite/tflite_subgraph.h"

#include <stdexcept>
#include <string>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {
namespace {

template <typename Tensor>
Tensor& RequireTensor(Tensor* tensor, const std::string& name) {
  if (tensor == nullptr) throw std::runtime_error("TensorFlow Lite has no tensor '" + name + "'");
  return *tensor;
}

}  // namespace

SubgraphRunner::SubgraphRunner(const SharedLibrary& library, TfLiteInterpreter* interpreter,
                               const ModelGraph& graph)
    : library_(library), interpreter_(interpreter), graph_(graph) {
  if (graph.subgraph_index == 0) return;
  if (!library.Has("TfLiteInterpreterGetSignatureRunner")) {
    throw Unsupported("this TensorFlow Lite cannot run the signature '" + graph.signature +
                      "': it has no TfLiteInterpreterGetSignatureRunner; use --runtime litert");
  }
  const auto get_runner = PADDOCK_FIND_FUNCTION(library, TfLiteInterpreterGetSignatureRunner);
  signature_ = {get_runner(interpreter, graph.signature.c_str()),
                PADDOCK_FIND_FUNCTION(library, TfLiteSignatureRunnerDelete)};
  if (!signature_) {
    throw std::runtime_error("TensorFlow Lite cannot open the signature '" + graph.signature + "'");
  }
  get_signature_input_ = PADDOCK_FIND_FUNCTION(library, TfLiteSignatureRunnerGetInputTensor);
  get_signature_output_ = PADDOCK_FIND_FUNCTION(library, TfLiteSignatureRunnerGetOutputTensor);
  invoke_signature_ = PADDOCK_FIND_FUNCTION(library, TfLiteSignatureRunnerInvoke);
}

TfLiteTensor& SubgraphRunner::GetInput(size_t index) const {
  const std::string& name = graph_.inputs.at(index).name;
  return RequireTensor(signature_ ? get_signature_input_(signature_.get(), name.c_str())
                                  : get_input_(interpreter_, static_cast<int>(index)),
                       name);
}

const TfLiteTensor& SubgraphRunner::GetOutput(size_t index) const {
  const std::string& name = graph_.outputs.at(index).name;
  return RequireTensor(signature_ ? get_signature_output_(signature_.get(), name.c_str())
                                  : get_output_(interpreter_, static_cast<int>(index)),
                       name);
}

bool SubgraphRunner::ResizeInput(size_t index, const std::vector<int>& dims) {
  const auto rank = static_cast<int>(dims.size());
  if (signature_) {
    const auto resize = PADDOCK_FIND_FUNCTION(library_, TfLiteSignatureRunnerResizeInputTensor);
    return resize(signature_.get(), graph_.inputs.at(index).name.c_str(), dims.data(), rank) ==
           kTfLiteOk;
  }
  const auto resize = PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterResizeInputTensor);
  return resize(interpreter_, static_cast<int>(index), dims.data(), rank) == kTfLiteOk;
}

bool SubgraphRunner::AllocateTensors() {
  const TfLiteStatus status =
      signature_
          ? PADDOCK_FIND_FUNCTION(library_, TfLiteSignatureRunnerAllocateTensors)(signature_.get())
          : PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterAllocateTensors)(interpreter_);
  return status == kTfLiteOk;
}

}  // namespace paddock::runner
