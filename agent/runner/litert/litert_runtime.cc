#include "agent/runner/litert/litert_runtime.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "agent/runner/core/error_log.h"
#include "agent/runner/core/vulkan_observer.h"
#include "agent/runner/litert/litert_abi.h"
#include "agent/runner/litert/litert_accelerator.h"
#include "agent/runner/litert/litert_api.h"
#include "agent/runner/litert/litert_buffers.h"
#include "agent/runner/litert/litert_delegation.h"
#include "agent/runner/litert/litert_kernels.h"
#include "agent/runner/litert/litert_profile.h"
#include "agent/runner/tflite/tflite_copies.h"
#include "agent/runner/tflite/tflite_kernels.h"
#include "agent/runner/tflite/tflite_model.h"
#include "agent/runner/tflite/tflite_strings.h"
#include "agent/runner/tflite/tflite_types.h"

namespace paddock::runner {
namespace {

using litert::CheckStatus;
using litert::Handle;

// The size limit of an output whose size is known only after the inference.
constexpr size_t kDynamicOutputBytes = size_t{1} << 30;

// LiteRT writes error details only to stderr, so a failed call is repeated with stderr redirected.
// Redirecting the first call would slow it down, and lose the log on a crash.
template <typename Call>
void CheckWithErrorLog(const char* action, const char* remedy, const Call& call) {
  const litert::Status status = call();
  if (status == 0) return;
  std::string reason = CaptureErrorLines(call);
  if (reason.empty()) reason = litert::FormatStatus(status);
  const std::string message =
      std::string("LiteRT cannot ") + action + ": " + reason + ". " + remedy;
  // These errors mean that an operator allocates an output itself, or has enlarged an output beyond
  // the caller's buffer.
  if (reason.find("tensor->allocation_type") != std::string::npos ||
      reason.find("Custom allocation is too small") != std::string::npos) {
    throw DynamicOutputsRequired(message + ", or use --runtime tflite");
  }
  throw std::runtime_error(message);
}

Shape GetLayoutShape(const litert::Layout& layout) {
  return {layout.dims.begin(), layout.dims.begin() + std::min<size_t>(layout.rank, 8)};
}

class LiteRt final : public Runtime {
 public:
  explicit LiteRt(const RuntimeLibrary& library)
      : api_{litert::OpenCompatibleLibrary(library)}, version_(library.version) {
    environment_ = litert::CreateEnvironment(api_, litert::kCpuAccelerator, {});
  }

  RuntimeIdentity GetIdentity() const override {
    RuntimeIdentity identity = {"litert", version_, kPlatform};
    std::optional<bool> uses_xnnpack = litert::DetectXnnpack(api_, compiled_.get(), hardware_);
    if (file_) {
      file_->AddToIdentity(identity);
      uses_xnnpack = file_->RestrictXnnpackUse(uses_xnnpack);
    }
    return AddKernelDescription(std::move(identity), uses_xnnpack, load_options_.accelerator);
  }

  std::vector<TensorSpec> Load(const LoadOptions& options) override {
    load_options_ = options;
    hardware_ = litert::SelectHardware(options.accelerator);
    sections_ = litert::BuildOptionSections(hardware_, options);
    if (hardware_ != litert::kCpuAccelerator) {
      environment_ = litert::CreateEnvironment(api_, hardware_, options);
    }
    OpenModel();
    const ModelGraph& graph = file_->GetGraph();
    // If a model has no signatures, LiteRT creates a default signature.
    signature_index_ = graph.signature_index.value_or(0);
    Handle signature = nullptr;
    CheckStatus(api_.signature(model_.get(), signature_index_, &signature));
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      AddTensor(api_.inputs, signature, inputs_);
      inputs_.specs[i] = DescribeGraphInput(graph, i, inputs_.specs[i]);
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      AddTensor(api_.outputs, signature, outputs_);
      outputs_.specs[i] = DescribeGraphOutput(graph, i, outputs_.specs[i]);
    }
    return inputs_.specs;
  }

  void Prepare(const std::vector<TensorSpec>& inputs) override {
    Compile();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].shape != inputs_.specs[i].shape) ResizeInput(i, inputs[i].shape);
    }
    UpdateOutputShapes(/*allocate=*/true);
    for (size_t i = 0; i < inputs.size(); ++i) {
      // WriteValue creates the buffer of a string tensor, whose size depends on its content.
      if (!IsStringTensor(inputs[i])) CreateBuffer(api_.inputs, i, inputs_);
    }
    for (size_t i = 0; i < outputs_.specs.size(); ++i) {
      const TensorSpec& spec = outputs_.specs[i];
      if (IsStringTensor(spec) || (load_options_.has_dynamic_outputs && IsNumericTensor(spec))) {
        outputs_.SetBuffer(i, {api_, outputs_.types[i], kDynamicOutputBytes});
      } else {
        CreateBuffer(api_.outputs, i, outputs_);
      }
    }
  }

  void WriteInput(size_t index, const Writer& write) override {
    inputs_.buffers.at(index)->Access(ComputeByteSize(inputs_.specs[index]), litert::kLockToWrite,
                                      write);
  }

  void WriteValue(size_t index, const Value& value) override {
    const std::vector<std::byte> bytes = EncodeStringTensor(value);
    inputs_.SetBuffer(index, {api_, inputs_.types.at(index), bytes.size()});
    inputs_.buffers[index]->Access(
        bytes.size(), litert::kLockToWrite,
        [&](std::span<std::byte> data) { std::copy(bytes.begin(), bytes.end(), data.begin()); });
  }

  void Invoke() override {
    CheckWithErrorLog("run the model", kUnsupportedRemedy, [this] {
      return api_.run(compiled_.get(), signature_index_, inputs_.handles.size(),
                      inputs_.handles.data(), outputs_.handles.size(), outputs_.handles.data());
    });
  }

  // An inference can shrink an output without an error.
  std::vector<TensorSpec> GetOutputSpecs() override {
    UpdateOutputShapes(/*allocate=*/false);
    return outputs_.specs;
  }

  void ReadOutput(size_t index, const Reader& read) override {
    if (load_options_.has_dynamic_outputs) UpdateOutputShapes(/*allocate=*/false);
    outputs_.buffers.at(index)->Access(ComputeByteSize(outputs_.specs[index]), litert::kLockToRead,
                                       read);
  }

  Value ReadValue(size_t index) override {
    const TensorSpec spec = GetOutputSpecs().at(index);
    Value value;
    outputs_.buffers[index]->Access(
        IsStringTensor(spec) ? kDynamicOutputBytes : 0, litert::kLockToRead,
        [&](std::span<std::byte> data) { value = DecodeStringTensor(spec, data); });
    return value;
  }

  Delegation GetDelegation() override {
    return litert::ReadDelegation(api_, compiled_.get(), hardware_, load_options_.accelerator,
                                  *file_, compile_log_);
  }

  void BeginProfile() override {
    profile_.emplace(api_, compiled_.get(),
                     OperatorTable(file_->bytes(), litert::GetHardwareName(hardware_)));
  }

  void CollectProfile() override {
    if (profile_) profile_->CollectEvents();
  }

  std::vector<OperatorCost> EndProfile() override {
    return profile_ ? profile_->StopProfiler() : std::vector<OperatorCost>();
  }

 private:
  static constexpr const char* kUnsupportedRemedy =
      "Check the inputs and their shapes, and that the model was converted for the CPU with "
      "built-in operators";

  // Parallel arrays, because LiteRT requires the buffers in one array.
  struct Tensors {
    void SetBuffer(size_t index, litert::TensorBuffer buffer) {
      handles.at(index) = buffer.handle();
      buffers[index].emplace(std::move(buffer));
    }

    std::vector<TensorSpec> specs;
    std::vector<litert::TensorType> types;
    std::vector<std::optional<litert::TensorBuffer>> buffers;
    std::vector<Handle> handles;
  };

  // Loads from memory, because LiteRT verifies a buffer but not a file, and crashes on a truncated
  // file.
  void OpenModel() {
    file_ = std::make_unique<TfLiteModelFile>(load_options_);
    const std::span<uint8_t> bytes = file_->bytes();
    // LiteRT's parser rejects variable and intermediate tensors (LSTM state), although its
    // interpreter supports them. The interpreter is built later from the same bytes, so clear the
    // declarations of those tensors only while parsing.
    std::map<size_t, uint8_t> original_bytes;
    for (const size_t offset : FindStateDeclarations(bytes)) {
      original_bytes.try_emplace(offset, std::exchange(bytes[offset], 0));
    }
    Handle model = nullptr;
    CheckWithErrorLog(
        "read the model", "Check that it is a complete .tflite file under 2 GiB",
        [&] { return api_.open_model(environment_.get(), bytes.data(), bytes.size(), &model); });
    model_.reset(model);
    for (const auto& [offset, byte] : original_bytes) bytes[offset] = byte;
  }

  std::optional<Quantization> ReadQuantization(Handle tensor) const {
    int kind = 0;
    CheckStatus(api_.quantization_kind(tensor, &kind));
    if (kind == litert::kQuantizedPerTensor) {
      litert::TensorScale per_tensor{};
      CheckStatus(api_.tensor_scale(tensor, &per_tensor));
      if (per_tensor.scale > 0) return Quantization{{per_tensor.scale}, {per_tensor.zero_point}};
    } else if (kind == litert::kQuantizedPerChannel) {
      litert::ChannelScales channels{};
      CheckStatus(api_.channel_scales(tensor, &channels));
      return Quantization{{channels.scales, channels.scales + channels.count},
                          {channels.zero_points, channels.zero_points + channels.count},
                          static_cast<size_t>(channels.axis)};
    }
    return std::nullopt;
  }

  // Appends the signature's next tensor, without its name and shape.
  void AddTensor(const litert::Direction& direction, Handle signature, Tensors& tensors) const {
    Handle tensor = nullptr;
    litert::TensorType type{};
    CheckStatus(direction.tensor(signature, tensors.specs.size(), &tensor));
    CheckStatus(api_.tensor_type(tensor, &type));
    tensors.specs.push_back(
        {"", tflite::GetElementTypeName(type.element), {}, ReadQuantization(tensor)});
    tensors.types.push_back(type);
    tensors.buffers.emplace_back();
    tensors.handles.push_back(nullptr);
  }

  void AddOptions(const char* section_name, const std::string& toml) {
    Handle section = nullptr;
    CheckStatus(api_.create_section(section_name, strdup(toml.c_str()), std::free, &section));
    CheckStatus(api_.add_section(options_.get(), section));
  }

  void Compile() {
    Handle options = nullptr;
    CheckStatus(api_.create_options(&options));
    options_.reset(options);
    // Include the CPU, so that partial delegation succeeds and can be reported.
    CheckStatus(api_.set_accelerators(options, hardware_ | litert::kCpuAccelerator));
    for (const auto& [name, toml] : sections_) AddOptions(name.c_str(), toml);
    Handle compiled = nullptr;
    const auto compile_model = [&] {
      return litert::CompileAndKeepLog(
          api_, load_options_.accelerator,
          [&] { return api_.compile(environment_.get(), model_.get(), options, &compiled); },
          compile_log_);
    };
    try {
      CheckWithErrorLog("compile the model", kUnsupportedRemedy, compile_model);
    } catch (const std::runtime_error& error) {
      if (hardware_ == litert::kCpuAccelerator) throw;
      CheckVulkanDevice();
      // Attribute the failure to the accelerator only if compilation for the CPU succeeds.
      CheckStatus(api_.set_accelerators(options, litert::kCpuAccelerator));
      if (compile_model() != 0) throw;
      api_.destroy_compiled(compiled);
      throw Unsupported("on the " + litert::GetHardwareName(hardware_) + ", " + error.what());
    }
    compiled_.reset(compiled);
  }

  void ResizeInput(size_t index, const Shape& shape) {
    TensorSpec& spec = inputs_.specs[index];
    litert::Layout& layout = inputs_.types[index].layout;
    if (shape.size() > layout.dims.size()) {
      throw std::runtime_error("input '" + spec.name + "' has the rank " +
                               std::to_string(shape.size()) +
                               ", which exceeds LiteRT's limit of 8; use --runtime tflite");
    }
    spec.shape = shape;
    layout.rank = shape.size() & 0x7f;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      layout.dims[axis] = static_cast<int32_t>(shape[axis]);
    }
    const decltype(api_.resize_input) resize_input =
        spec.has_unknown_rank ? api_.GetSymbol("LiteRtCompiledModelResizeInputTensorNonStrict")
                              : api_.resize_input;
    CheckWithErrorLog("resize an input", "Check --shape", [&] {
      return resize_input(compiled_.get(), signature_index_, index, layout.dims.data(),
                          shape.size());
    });
  }

  void UpdateOutputShapes(bool allocate) {
    std::vector<litert::Layout> layouts(outputs_.specs.size());
    if (layouts.empty()) return;  // LiteRT rejects an empty list.
    CheckWithErrorLog("prepare the model", kUnsupportedRemedy, [&] {
      return api_.output_layouts(compiled_.get(), signature_index_, layouts.size(), layouts.data(),
                                 allocate);
    });
    for (size_t i = 0; i < layouts.size(); ++i) {
      outputs_.types[i].layout = layouts[i];
      outputs_.specs[i].shape = GetLayoutShape(layouts[i]);
    }
  }

  void CreateBuffer(const litert::Direction& direction, size_t index, Tensors& tensors) {
    Handle requirements = nullptr;
    Handle buffer = nullptr;
    CheckStatus(direction.requirements(compiled_.get(), signature_index_, index, &requirements));
    CheckWithErrorLog("allocate a tensor", "Check --shape and the device's free memory", [&] {
      return api_.create_buffer(environment_.get(), &tensors.types[index], requirements, &buffer);
    });
    tensors.SetBuffer(index, {api_, buffer});
  }

  litert::Api api_;
  std::string version_;
  size_t signature_index_ = 0;
  LoadOptions load_options_;
  int hardware_ = litert::kCpuAccelerator;
  litert::Sections sections_;
  std::string compile_log_;
  // Declaration order matters: each member refers to the members above it.
  std::unique_ptr<TfLiteModelFile> file_;
  OwnedHandle environment_{nullptr, api_.destroy_environment};
  OwnedHandle model_{nullptr, api_.destroy_model};
  OwnedHandle options_{nullptr, api_.destroy_options};
  Tensors inputs_;
  Tensors outputs_;
  OwnedHandle compiled_{nullptr, api_.destroy_compiled};
  std::optional<litert::Profile> profile_;
};

}  // namespace

std::unique_ptr<Runtime> OpenLiteRt(const RuntimeLibrary& library) {
  return WrapWithBufferCopies(std::make_unique<LiteRt>(library));
}

}  // namespace paddock::runner
