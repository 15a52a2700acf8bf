// The classic TensorFlow Lite C API. Symbols are resolved on use, because builds differ in what
// they export.
#include "agent/runner/tflite/tflite_runtime.h"

#include <tensorflow/lite/c/c_api.h>
#include <tensorflow/lite/c/c_api_experimental.h>
#include <tensorflow/lite/profiling/telemetry/c/profiler.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <stdexcept>
#include <utility>

#include "agent/runner/core/error_log.h"
#include "agent/runner/core/gpu_adapter.h"
#include "agent/runner/tflite/tflite_abi.h"
#include "agent/runner/tflite/tflite_copies.h"
#include "agent/runner/tflite/tflite_delegates.h"
#include "agent/runner/tflite/tflite_kernels.h"
#include "agent/runner/tflite/tflite_model.h"
#include "agent/runner/tflite/tflite_profile.h"
#include "agent/runner/tflite/tflite_reachability.h"
#include "agent/runner/tflite/tflite_strings.h"
#include "agent/runner/tflite/tflite_subgraph.h"
#include "agent/runner/tflite/tflite_types.h"

namespace paddock::runner {
namespace {

// Receives the interpreter's events, and ignores them while `table` is absent.
struct OperatorListener {
  using Clock = std::chrono::steady_clock;
  using Profiler = TfLiteTelemetryProfilerStruct;

  static OperatorListener& FromProfiler(Profiler* profiler) {
    return *static_cast<OperatorListener*>(profiler->data);
  }

  static uint32_t OnOperatorBegin(Profiler* profiler, const char* type, int64_t node,
                                  int64_t subgraph) {
    OperatorListener& self = FromProfiler(profiler);
    if (!self.table) return 0;
    self.table->BeginEvent(type, node, subgraph);
    self.starts.push_back(Clock::now());
    return 0;
  }

  static void OnOperatorEnd(Profiler* profiler, uint32_t /*handle*/) {
    const Clock::time_point now = Clock::now();
    OperatorListener& self = FromProfiler(profiler);
    if (!self.table || self.starts.empty()) return;
    self.table->EndEvent(std::chrono::nanoseconds(now - self.starts.back()).count());
    self.starts.pop_back();
  }

  static void OnTimedOperator(Profiler* profiler, const char* type, uint64_t elapsed_us,
                              int64_t node, int64_t /*subgraph*/) {
    OperatorListener& self = FromProfiler(profiler);
    if (self.table)
      self.table->AddDelegatedOperator(type, node, static_cast<int64_t>(elapsed_us) * 1000);
  }

  std::optional<OperatorTable> table;
  std::vector<Clock::time_point> starts;
  Profiler profiler = {.data = this,
                       .ReportTelemetryEvent = [](auto...) {},
                       .ReportTelemetryOpEvent = [](auto...) {},
                       .ReportSettings = [](auto...) {},
                       .ReportBeginOpInvokeEvent = OnOperatorBegin,
                       .ReportEndOpInvokeEvent = OnOperatorEnd,
                       .ReportOpInvokeEvent = OnTimedOperator};
};

TensorSpec BuildTensorSpec(const TfLiteTensor& tensor) {
  TensorSpec spec = {"", tflite::GetElementTypeName(tensor.type), {}};
  const TfLiteIntArray* dims = tensor.dims;
  if (dims != nullptr) spec.shape.assign(dims->data, dims->data + dims->size);
  if (tensor.quantization.type == kTfLiteAffineQuantization) {
    const auto& affine = *static_cast<const TfLiteAffineQuantization*>(tensor.quantization.params);
    const std::span<const float> scales = tflite::GetElements(affine.scale);
    const std::span<const int> zero_points = tflite::GetElements(affine.zero_point);
    if (scales.empty() || scales[0] <= 0 || zero_points.empty()) return spec;
    spec.quantization = {{scales.begin(), scales.end()},
                         {zero_points.begin(), zero_points.end()},
                         static_cast<size_t>(affine.quantized_dimension)};
    spec.quantization->zero_points.resize(scales.size(), zero_points[0]);
  }
  return spec;
}

class TfLite final : public Runtime {
 public:
  explicit TfLite(const RuntimeLibrary& library)
      : library_(tflite::OpenCompatibleLibrary(library.path)) {}

  RuntimeIdentity GetIdentity() const override {
    RuntimeIdentity identity = {"tflite", PADDOCK_FIND_FUNCTION(library_, TfLiteVersion)(),
                                kPlatform};
    std::optional<bool> uses_xnnpack = xnnpack_.IsInExecutionPlan();
    if (file_) {
      file_->AddToIdentity(identity);
      uses_xnnpack = file_->RestrictXnnpackUse(uses_xnnpack);
    }
    return AddKernelDescription(std::move(identity), uses_xnnpack, load_options_.accelerator);
  }

  std::vector<TensorSpec> Load(const LoadOptions& options) override {
    load_options_ = options;
    const std::string& name = load_options_.accelerator.name;
    if (!load_options_.cache_directory.empty() && name != "gpu" && name != "nnapi" &&
        name != "qnn") {
      throw Unsupported(
          "TensorFlow Lite has a cache only for gpu, nnapi and qnn; for XNNPACK's, use --runtime "
          "litert");
    }
    file_ = std::make_unique<TfLiteModelFile>(load_options_);
    RunStepOrThrow("read the model", "Check that it is a complete .tflite file under 2 GiB", [&] {
      const auto create_model = PADDOCK_FIND_FUNCTION(library_, TfLiteModelCreate);
      model_ = {create_model(file_->bytes().data(), file_->bytes().size()),
                PADDOCK_FIND_FUNCTION(library_, TfLiteModelDelete)};
      return model_ != nullptr;
    });
    RunStepOrThrow("read the model", kRemedy, [&] { return CreateInterpreter({}); });
    const ModelGraph& graph = file_->GetGraph();
    subgraph_.emplace(library_, interpreter_.get(), graph);
    std::vector<TensorSpec> inputs;
    inputs.reserve(graph.inputs.size());
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      inputs.push_back(DescribeGraphInput(graph, i, BuildTensorSpec(subgraph_->GetInput(i))));
    }
    return inputs;
  }

  void Prepare(const std::vector<TensorSpec>& inputs) override {
    if (load_options_.accelerator.is_requested()) {
      delegate_ = CreateDelegate(library_, load_options_);
      const auto create_delegated_interpreter = [&] {
        return CreateInterpreter({counter_before_.delegate(), delegate_.handle.get(),
                                  counter_after_.delegate()}) &&
               AllocateTensors(inputs);
      };
      if (delegate_.name != "xnnpack" &&
          xnnpack_.TryPrepare(library_, load_options_.threads, create_delegated_interpreter))
        return;
      if (create_delegated_interpreter()) return;
      const std::string reason = CaptureErrorLines(create_delegated_interpreter);
      // Attribute the failure to the delegate only if preparation for the CPU succeeds.
      RunStepOrThrow("prepare the model", kRemedy,
                     [&] { return CreateInterpreter({}) && AllocateTensors(inputs); });
      throw Unsupported("the delegate " + delegate_.name +
                        " cannot prepare this model: " + (reason.empty() ? "see the log" : reason));
    }
    const auto recreate_interpreter = [&] {
      return CreateInterpreter({}) && AllocateTensors(inputs);
    };
    if (xnnpack_.TryPrepare(library_, load_options_.threads, recreate_interpreter)) return;
    RunStepOrThrow("prepare the model", kRemedy, [&] {
      return xnnpack_.was_attempted() ? recreate_interpreter() : AllocateTensors(inputs);
    });
  }

  void WriteInput(size_t index, const Writer& write) override {
    write(GetTensorBytes(subgraph_->GetInput(index)));
  }

  void WriteValue(size_t index, const Value& value) override {
    const std::vector<std::byte> bytes = EncodeStringTensor(value);
    TfLiteTensor& tensor = subgraph_->GetInput(index);
    PADDOCK_FIND_FUNCTION(library_, TfLiteTensorRealloc)(bytes.size(), &tensor);
    if (tensor.bytes != bytes.size()) {
      throw std::runtime_error("TensorFlow Lite cannot allocate " + std::to_string(bytes.size()) +
                               " bytes for input '" + value.spec.name + "'");
    }
    std::copy(bytes.begin(), bytes.end(), GetTensorBytes(tensor).begin());
  }

  void Invoke() override {
    RunStepOrThrow("run the model", kRemedy, [this] { return subgraph_->Invoke(); });
  }

  std::vector<TensorSpec> GetOutputSpecs() override {
    const ModelGraph& graph = file_->GetGraph();
    std::vector<TensorSpec> outputs;
    outputs.reserve(graph.outputs.size());
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      outputs.push_back(DescribeGraphOutput(graph, i, BuildTensorSpec(subgraph_->GetOutput(i))));
    }
    return outputs;
  }

  void ReadOutput(size_t index, const Reader& read) override {
    read(GetTensorBytes(subgraph_->GetOutput(index)));
  }

  Value ReadValue(size_t index) override {
    return DecodeStringTensor(GetOutputSpecs().at(index),
                              GetTensorBytes(subgraph_->GetOutput(index)));
  }

  Delegation GetDelegation() override {
    const int64_t total_nodes = counter_before_.GetTotalCounts().nodes;
    const int64_t nodes =
        std::min(total_nodes, file_->GetReachableNodeCountIfUnpruned().value_or(total_nodes));
    const NodeCounter::Counts remaining = counter_after_.GetTotalCounts();
    const int64_t delegated_nodes =
        remaining.partitions == 0 ? 0 : ComputeMinDelegatedNodes(nodes, remaining.nodes);
    Delegation delegation = {.accelerator = delegate_.name,
                             .nodes = nodes,
                             .delegated_nodes = delegated_nodes,
                             .partitions = std::min(remaining.partitions, delegated_nodes),
                             .complete = remaining.partitions > 0 && remaining.nodes == 0,
                             .precision = delegate_.precision};
    if (delegate_.name == "gpu") AddGpuAdapter("", delegation);
    return delegation;
  }

  void BeginProfile() override { listener_.table.emplace(file_->bytes(), delegate_.name); }

  void CollectProfile() override {
    if (listener_.table) listener_.table->EndInference();
  }

  std::vector<OperatorCost> EndProfile() override {
    const std::optional<OperatorTable> table = std::exchange(listener_.table, std::nullopt);
    return table ? table->rows() : std::vector<OperatorCost>();
  }

 private:
  static constexpr const char* kRemedy =
      "Check the inputs and their shapes, and that this version has the model's operators";

  // Error details are written only to stderr, so a failed step is repeated with stderr redirected.
  template <typename Step>
  static void RunStepOrThrow(const char* action, const char* remedy, const Step& step) {
    if (step()) return;
    const std::string reason = CaptureErrorLines(step);
    throw std::runtime_error(std::string("TensorFlow Lite cannot ") + action +
                             (reason.empty() ? "" : ": " + reason) + ". " + remedy);
  }

  static std::span<std::byte> GetTensorBytes(const TfLiteTensor& tensor) {
    if (tensor.data.data == nullptr && tensor.bytes > 0)
      throw std::runtime_error("TensorFlow Lite did not allocate a tensor's buffer");
    return {static_cast<std::byte*>(tensor.data.data), tensor.bytes};
  }

  bool CreateInterpreter(const std::vector<TfLiteDelegate*>& delegates) {
    interpreter_.reset();
    const OwnedPointer<TfLiteInterpreterOptions> options(
        PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterOptionsCreate)(),
        PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterOptionsDelete));
    const auto set_thread_count =
        PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterOptionsSetNumThreads);
    set_thread_count(options.get(), load_options_.threads);
    for (TfLiteDelegate* delegate : xnnpack_.AppendDelegates(delegates)) {
      PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterOptionsAddDelegate)(options.get(), delegate);
    }
    if (load_options_.profile) {
      constexpr const char* kSetProfiler = "TfLiteInterpreterOptionsSetTelemetryProfiler";
      if (!library_.Has(kSetProfiler)) {
        throw Unsupported(std::string("this TensorFlow Lite cannot profile: it has no ") +
                          kSetProfiler);
      }
      const auto set_profiler =
          PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterOptionsSetTelemetryProfiler);
      set_profiler(options.get(), &listener_.profiler);
    }
    const auto create_interpreter = PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterCreate);
    interpreter_ = {create_interpreter(model_.get(), options.get()),
                    PADDOCK_FIND_FUNCTION(library_, TfLiteInterpreterDelete)};
    return interpreter_ != nullptr;
  }

  bool AllocateTensors(const std::vector<TensorSpec>& inputs) {
    subgraph_.emplace(library_, interpreter_.get(), file_->GetGraph());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Shape& shape = inputs[i].shape;
      if (BuildTensorSpec(subgraph_->GetInput(i)).shape == shape) continue;
      if (!subgraph_->ResizeInput(i, {shape.begin(), shape.end()})) return false;
    }
    return subgraph_->AllocateTensors();
  }

  SharedLibrary library_;
  // Declaration order matters: each member refers to the members above it.
  LoadOptions load_options_;
  std::unique_ptr<TfLiteModelFile> file_;
  OwnedPointer<TfLiteModel> model_{nullptr, nullptr};
  OperatorListener listener_;
  CreatedDelegate delegate_;
  DefaultXnnpack xnnpack_;
  NodeCounter counter_before_;
  NodeCounter counter_after_;
  OwnedPointer<TfLiteInterpreter> interpreter_{nullptr, nullptr};
  std::optional<SubgraphRunner> subgraph_;  // AllocateTensors binds it to the latest interpreter.
};

}  // namespace

std::unique_ptr<Runtime> OpenTfLite(const RuntimeLibrary& library) {
  return WrapWithBufferCopies(std::make_unique<TfLite>(library));
}

}  // namespace paddock::runner
