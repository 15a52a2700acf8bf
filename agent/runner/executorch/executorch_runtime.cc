#include "agent/runner/executorch/executorch_runtime.h"

#include <executorch/extension/module/module.h>
#include <executorch/extension/threadpool/threadpool.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/runner/core/shared_library.h"
#include "agent/runner/executorch/executorch_errors.h"
#include "agent/runner/executorch/executorch_profile.h"
#include "agent/runner/executorch/executorch_values.h"
#include "common/base/pte_conventions.h"

namespace paddock::runner {
namespace {

using executorch::extension::Module;
using executorch::extension::TensorPtr;
using executorch::runtime::Error;
using executorch::runtime::EValue;
using executorch::runtime::Method;
using executorch::runtime::MethodMeta;
using executorch::runtime::Program;

constexpr const char* kXnnpackBackend = "XnnpackBackend";
constexpr const char* kCorruptProgramRemedy = "Check that it is a complete .pte file";

template <typename Value>
Value UnwrapProgramResult(executorch::runtime::Result<Value> result) {
  CheckExecuTorchResult(result.error(), "read the model", kCorruptProgramRemedy);
  return std::move(*result);
}

void CheckExecuTorchOptions(const LoadOptions& options) {
  const Accelerator& accelerator = options.accelerator;
  if (accelerator.is_requested() &&
      (accelerator.name != "xnnpack" || !accelerator.library.empty())) {
    throw Unsupported("ExecuTorch cannot use the accelerator " +
                      (accelerator.library.empty() ? accelerator.name : accelerator.library) +
                      ": a .pte file's backend is chosen at export, and this build has only "
                      "xnnpack; remove the accelerator");
  }
  if (!accelerator.options.empty() || !accelerator.device.empty()) {
    throw std::runtime_error(
        "ExecuTorch's xnnpack is configured at export; remove --accelerator-option and "
        "--accelerator-device");
  }
  if (!options.cache_directory.empty())
    throw Unsupported("ExecuTorch has no cache of compiled models; remove --compile-cache");
}

// XNNPACK continues to use the thread pool that existed when the method was loaded.
void SetExecuTorchThreadCount(int thread_count) {
  auto* pool = executorch::extension::threadpool::get_threadpool();
  if (pool == nullptr || !pool->_unsafe_reset_threadpool(static_cast<uint32_t>(thread_count))) {
    ThrowExecuTorchError(Error::Internal, "start " + std::to_string(thread_count) + " threads",
                         "Check --threads, and that /proc/cpuinfo is readable");
  }
}

// A program names its external weights, but not their files, so use every .ptd file in the
// program's directory.
std::vector<std::string> ListWeightFiles(const std::string& model_path) {
  std::vector<std::string> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::absolute(model_path).parent_path())) {
    if (entry.path().extension() == ".ptd") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<std::string> ListProgramSignatures(const Program& program) {
  std::vector<pte::MethodSummary> methods;
  for (size_t i = 0; i < program.num_methods(); ++i) {
    const char* name = UnwrapProgramResult(program.get_method_name(i));
    const MethodMeta meta = UnwrapProgramResult(program.method_meta(name));
    methods.push_back({name, meta.num_inputs() == 0 && meta.num_instructions() == 0});
  }
  return pte::ListSignatures(methods);
}

const char* GetLoadRemedy(Error error) {
  if (error == Error::OperatorMissing)
    return "Export the model without custom operators, or decompose them";
  if (error == Error::InvalidExternalData || error == Error::NotFound ||
      error == Error::InvalidState)
    return "If the model has external weights, add its .ptd files with --model-file";
  return "Check that the file is complete, and that no later ExecuTorch exported it";
}

class ExecuTorch final : public Runtime {
 public:
  explicit ExecuTorch(const RuntimeLibrary& library)
      : identity_{"executorch", library.version, kPlatform} {}

  RuntimeIdentity GetIdentity() const override { return identity_; }

  // Only a loaded method reports which inputs are dynamic, so Load loads the method, which also
  // initializes XNNPACK.
  std::vector<TensorSpec> Load(const LoadOptions& options) override {
    CheckExecuTorchOptions(options);
    copy_buffers_ = options.copy_buffers;
    SetExecuTorchThreadCount(options.threads);
    module_ = std::make_unique<Module>(
        options.model_path, ListWeightFiles(options.model_path),
        options.map_model.value_or(false) ? Module::LoadMode::Mmap : Module::LoadMode::File);
    CheckExecuTorchResult(module_->load(Program::Verification::InternalConsistency),
                          "read the model", kCorruptProgramRemedy);
    if (!module_->program()) throw std::runtime_error("the model is not a .pte file");
    SelectMethod(options.signature);
    IdentifyBackends(options.accelerator.is_requested());
    const Error error =
        module_->load_method(identity_.signature, nullptr, options.profile ? &profiler_ : nullptr);
    CheckExecuTorchResult(error, "load method '" + identity_.signature + "'", GetLoadRemedy(error));
    method_ = UnwrapProgramResult(module_->method(identity_.signature));
    return ReadDeclaredInputs();
  }

  void Prepare(const std::vector<TensorSpec>& specs) override {
    for (size_t i = 0; i < specs.size(); ++i) {
      Input& input = inputs_.at(i);
      const TensorSpec& spec = specs[i];
      EValue& argument = arguments_[input.argument_index];
      const Shape bounds = DescribeExecuTorchValue("", argument).shape;
      if (!std::equal(spec.shape.begin(), spec.shape.end(), bounds.begin(), bounds.end(),
                      std::less_equal())) {
        throw std::runtime_error("the shape " + FormatShape(spec.shape) + " of input '" +
                                 spec.name + "' exceeds its upper bounds, " + FormatShape(bounds) +
                                 "; use a smaller shape, or export with larger bounds");
      }
      input.tensor = AllocateExecuTorchTensor(argument.toTensor(), spec);
      const bool is_copied_by_runtime =
          UnwrapProgramResult(method_->method_meta().input_tensor_meta(input.argument_index))
              .is_memory_planned();
      input.source = copy_buffers_ && !is_copied_by_runtime
                         ? AllocateExecuTorchTensor(argument.toTensor(), spec)
                         : input.tensor;
      argument = *input.tensor;
    }
    PrepareOutputs();
  }

  void WriteInput(size_t index, const Writer& write) override {
    WriteExecuTorchTensor(*inputs_.at(index).source, write);
  }

  // The memory plan reuses the inputs' buffers, so each inference must set the inputs again.
  void Invoke() override {
    for (const Input& input : inputs_) {
      if (input.source != input.tensor && input.tensor->nbytes() > 0) {
        std::memcpy(input.tensor->mutable_data_ptr(), input.source->const_data_ptr(),
                    input.tensor->nbytes());
      }
    }
    Error error = method_->set_inputs({arguments_.data(), arguments_.size()});
    if (error == Error::Ok) error = method_->execute();
    CheckExecuTorchResult(error, "run the model", "Check the inputs and their shapes");
    has_run_ = true;
    if (copy_buffers_) CopyOutputs();
  }

  std::vector<TensorSpec> GetOutputSpecs() override {
    std::vector<TensorSpec> specs;
    for (const Output& output : outputs_) {
      const EValue& value = method_->get_output(output.result_index);
      specs.push_back(DescribeExecuTorchValue(pte::FormatOutputName(output.result_index), value));
      if (!has_run_) MarkDynamicDimensions(value, specs.back());
    }
    return specs;
  }

  void ReadOutput(size_t index, const Reader& read) override {
    ReadExecuTorchValue(method_->get_output(outputs_.at(index).result_index), read);
  }

  // A partition is one instruction, and the number of its nodes is not available.
  Delegation GetDelegation() override {
    const MethodMeta meta = method_->method_meta();
    return {.accelerator = "xnnpack",
            .partitions = static_cast<int64_t>(meta.num_backends()),
            .complete = meta.num_instructions() == meta.num_backends()};
  }

  void BeginProfile() override { profiler_.TakeRows(); }
  std::vector<OperatorCost> EndProfile() override { return profiler_.TakeRows(); }

 private:
  struct Input {
    size_t argument_index;
    TensorPtr tensor = {};
    // WriteInput fills this tensor. It is `tensor` itself, unless Invoke must copy the input into
    // `tensor`.
    TensorPtr source = {};
  };

  struct Output {
    size_t result_index;
    std::vector<std::byte> buffer = {};  // Only if the memory plan does not include the output.
    std::vector<std::byte> copy = {};
  };

  // The file has an upper bound for each dimension of a dynamic tensor, but does not specify which
  // dimensions can vary.
  static void MarkDynamicDimensions(const EValue& value, TensorSpec& spec) {
    if (value.isTensor() &&
        value.toTensor().shape_dynamism() != executorch::aten::TensorShapeDynamism::STATIC) {
      std::fill(spec.shape.begin(), spec.shape.end(), -1);
    }
  }

  void SelectMethod(const std::string& requested) {
    std::vector<std::string> names = ListProgramSignatures(*module_->program());
    if (names.empty()) throw std::runtime_error("the model has no method to run; export it again");
    const auto selected =
        requested.empty() ? names.begin() : std::find(names.begin(), names.end(), requested);
    if (selected == names.end()) {
      std::string list;
      for (const std::string& name : names) list += (list.empty() ? "'" : ", '") + name + "'";
      throw std::runtime_error("--signature: the model has no method '" + requested +
                               "' to run; its methods are " + list);
    }
    identity_.signature = *selected;
    names.erase(selected);
    identity_.other_signatures = std::move(names);
  }

  void IdentifyBackends(bool requires_xnnpack) {
    const MethodMeta meta = UnwrapProgramResult(module_->method_meta(identity_.signature));
    const std::string subject = "method '" + identity_.signature + "' was exported ";
    for (size_t i = 0; i < meta.num_backends(); ++i) {
      const std::string backend = UnwrapProgramResult(meta.get_backend_name(i));
      if (backend == kXnnpackBackend) continue;
      throw Unsupported(subject + "for " + backend +
                        ", which this ExecuTorch build lacks; export it with XnnpackPartitioner");
    }
    if (meta.num_backends() > 0) {
      identity_.build += ", XNNPACK";
    } else if (requires_xnnpack) {
      throw Unsupported(subject +
                        "without XNNPACK; export it with XnnpackPartitioner, or remove "
                        "--accelerator");
    } else {
      identity_.kernel_note = "no XNNPACK";
    }
  }

  // For an input that is not a tensor, a method accepts only the value with which it was exported.
  // Such an input retains that value and is not reported.
  std::vector<TensorSpec> ReadDeclaredInputs() {
    std::vector<TensorSpec> specs;
    for (size_t i = 0; i < method_->inputs_size(); ++i) {
      const EValue& argument = arguments_.emplace_back(method_->get_input(i));
      if (!argument.isTensor()) continue;
      inputs_.push_back({i});
      specs.push_back(DescribeExecuTorchValue(pte::FormatInputName(i), argument));
      MarkDynamicDimensions(argument, specs.back());
    }
    return specs;
  }

  void PrepareOutputs() {
    for (size_t i = 0; i < method_->outputs_size(); ++i) {
      const EValue& value = method_->get_output(i);
      if (!value.isTensor() && !value.isScalar()) continue;
      outputs_.push_back({i});
      if (!value.isTensor()) continue;
      const auto meta = UnwrapProgramResult(method_->method_meta().output_tensor_meta(i));
      if (meta.is_memory_planned() || meta.nbytes() == 0) continue;
      std::vector<std::byte>& buffer = outputs_.back().buffer;
      buffer.resize(meta.nbytes());
      CheckExecuTorchResult(method_->set_output_data_ptr(buffer.data(), buffer.size(), i),
                            "allocate an output", kCorruptProgramRemedy);
    }
  }

  void CopyOutputs() {
    for (Output& output : outputs_) {
      const EValue& value = method_->get_output(output.result_index);
      if (!value.isTensor()) continue;
      const auto* data = static_cast<const std::byte*>(value.toTensor().const_data_ptr());
      output.copy.assign(data, data + value.toTensor().nbytes());
    }
  }

  RuntimeIdentity identity_;
  bool copy_buffers_ = false;
  bool has_run_ = false;
  ExecuTorchProfiler profiler_;  // `module_` refers to it.
  std::unique_ptr<Module> module_;
  Method* method_ = nullptr;  // Owned by `module_`.
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<EValue> arguments_;
};

}  // namespace

std::unique_ptr<Runtime> OpenExecuTorch(const RuntimeLibrary& library) {
  CaptureExecuTorchLog();
  return std::make_unique<ExecuTorch>(library);
}

}  // namespace paddock::runner
