#include "agent/runner/onnxruntime/onnxruntime_runtime.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "agent/runner/onnxruntime/onnxruntime_api.h"
#include "agent/runner/onnxruntime/onnxruntime_loader.h"
#include "agent/runner/onnxruntime/onnxruntime_profile.h"
#include "agent/runner/onnxruntime/onnxruntime_values.h"

namespace paddock::runner {
namespace {

// A session stores every profile event in memory, at about 2 KiB each, and cannot start a second
// profile. A long profile therefore uses several sessions, each with its own warm-up.
constexpr int64_t kEventsPerSession = 20'000;
constexpr int64_t kWarmupsPerSession = 3;

class OnnxRuntime final : public Runtime {
 public:
  explicit OnnxRuntime(const RuntimeLibrary& library) : api_(library.path) {
    OrtEnv* environment = nullptr;
    CheckStatus(api_->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "paddock", &environment));
    environment_.reset(environment);
    CheckStatus(api_->DisableTelemetryEvents(environment));
    CheckStatus(api_->GetAllocatorWithDefaultOptions(&allocator_));
    converter_.emplace(api_, environment, allocator_);
  }

  OnnxRuntime(const OnnxRuntime&) = delete;
  OnnxRuntime& operator=(const OnnxRuntime&) = delete;
  ~OnnxRuntime() override {
    ReleaseValues(inputs_);
    ReleaseValues(outputs_);
  }

  RuntimeIdentity GetIdentity() const override {
    std::string build = kPlatform;
    if (api_.SupportsVersion(ort::kBuildInfoApiVersion))
      build += std::string(", ") + api_->GetBuildInfoString();
    return {"onnxruntime", api_.GetReleaseVersion(), build};
  }

  std::vector<TensorSpec> Load(const LoadOptions& options) override {
    copy_buffers_ = options.copy_buffers;
    if (options.profile) profile_.emplace();
    loader_.emplace(api_, environment_.get(), options);
    OpenSession();
    DescribeTensors(
        {api_->SessionGetInputCount, api_->SessionGetInputName, api_->SessionGetInputTypeInfo},
        inputs_);
    DescribeTensors(
        {api_->SessionGetOutputCount, api_->SessionGetOutputName, api_->SessionGetOutputTypeInfo},
        outputs_);
    return inputs_.specs;
  }

  void Prepare(const std::vector<TensorSpec>& inputs) override {
    bool recompile = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      TensorSpec& spec = inputs_.specs[i];
      spec.shape = inputs[i].shape;
      recompile |= loader_->FixDimensions(inputs_.dim_names[i], spec.shape);
      if (!IsNumericTensor(spec)) continue;
      inputs_.values[i] = converter_->CreateTensor(spec).release();
      if (copy_buffers_) inputs_.copies[i].resize(ort::ComputeStoredSize(spec));
    }
    UpdateFeeds();
    if (recompile) OpenSession();
    loader_->RecordPlacement(session_.get());
  }

  void WriteInput(size_t index, const Writer& write) override {
    ort::WriteStoredElements(
        inputs_.specs.at(index),
        copy_buffers_ ? std::span(inputs_.copies[index]) : GetTensorData(inputs_, index), write);
  }

  void WriteValue(size_t index, const Value& value) override {
    api_->ReleaseValue(
        std::exchange(inputs_.values.at(index), converter_->CreateValue(value).release()));
    UpdateFeeds();
  }

  void Invoke() override {
    if (copy_buffers_) CopyInputsIn();
    RunSession();
    if (copy_buffers_) CopyOutputsOut();
    // The first session is profiled only to count the events per inference.
    if (profile_ && events_per_run_ == 0) events_per_run_ = ort::CountEvents(EndTrace());
  }

  std::vector<TensorSpec> GetOutputSpecs() override {
    UpdateOutputShapes();
    std::vector<TensorSpec> specs = outputs_.specs;
    for (size_t i = 0; i < specs.size(); ++i) {
      if (IsContainer(specs[i]) && outputs_.values[i] != nullptr) specs[i] = ReadValue(i).spec;
    }
    return specs;
  }

  void ReadOutput(size_t index, const Reader& read) override {
    UpdateOutputShapes();
    ort::ReadStoredElements(
        outputs_.specs.at(index),
        copy_buffers_ ? std::span(outputs_.copies[index]) : GetTensorData(outputs_, index), read);
  }

  Value ReadValue(size_t index) override {
    return converter_->ReadValue(outputs_.specs.at(index), outputs_.values[index]);
  }

  Delegation GetDelegation() override {
    if (loader_->needs_placement_probe()) {
      session_.reset();
      loader_->ProbePlacement();
      OpenSession();
    }
    return loader_->placement().delegation;
  }

  void BeginProfile() override {
    if (events_per_run_ == 0) Invoke();
    StartProfiledSession();
  }

  void CollectProfile() override {
    // QNN adds an event for each node inside its partitions.
    const int64_t events = events_per_run_ + std::ssize(loader_->placement().node_types);
    if (++profiled_runs_ * events < kEventsPerSession) return;
    AddToProfile();
    StartProfiledSession();
  }

  std::vector<OperatorCost> EndProfile() override {
    AddToProfile();
    return profile_->GetOperatorCosts();
  }

 private:
  // Parallel arrays, because ONNX Runtime requires one array of names and one of values.
  struct Tensors {
    std::vector<TensorSpec> specs;
    std::vector<std::vector<std::string>> dim_names;
    std::vector<const char*> names;              // Point into `specs`.
    std::vector<OrtValue*> values;               // Owned, or null.
    std::vector<std::vector<std::byte>> copies;  // The caller's buffers, for `copy_buffers`.
  };

  // The functions that describe either the inputs or the outputs; both have the same signatures.
  struct TensorGetters {
    decltype(OrtApi::SessionGetInputCount) get_count;
    decltype(OrtApi::SessionGetInputName) get_name;
    decltype(OrtApi::SessionGetInputTypeInfo) get_type_info;
  };

  void CheckStatus(OrtStatus* status) const { api_.CheckStatus(status); }

  void OpenSession(const ort::ProfileFiles& files) {
    ReleaseValues(outputs_);
    session_.reset();  // Released first, so that the weights are never in memory twice.
    session_ = loader_->CreateSession(files);
  }

  void OpenSession() {
    OpenSession({.trace_prefix = profile_ ? profile_->files().trace_prefix : ""});
  }

  // An optional input without an element is omitted from the feeds.
  void UpdateFeeds() {
    feed_names_.clear();
    feed_values_.clear();
    for (size_t i = 0; i < inputs_.values.size(); ++i) {
      if (inputs_.values[i] == nullptr) continue;
      feed_names_.push_back(inputs_.names[i]);
      feed_values_.push_back(inputs_.values[i]);
    }
  }

  void UpdateOutputShapes() {
    for (size_t i = 0; i < outputs_.values.size(); ++i) {
      TensorSpec& spec = outputs_.specs[i];
      if (outputs_.values[i] == nullptr || IsContainer(spec)) continue;
      int is_tensor = 0;
      CheckStatus(api_->IsTensor(outputs_.values[i], &is_tensor));
      if (is_tensor == 0) continue;
      spec.shape = converter_->GetTensorShape(outputs_.values[i]);
      spec.has_unknown_rank = false;
    }
  }

  // The runtime allocates the outputs from its arena, as their shapes can depend on the data.
  void RunSession() {
    ReleaseValues(outputs_);
    api_.CheckStatus(api_->Run(session_.get(), nullptr, feed_names_.data(), feed_values_.data(),
                               feed_values_.size(), outputs_.names.data(), outputs_.values.size(),
                               outputs_.values.data()),
                     "cannot run the model", ". Check the inputs and their shapes");
  }

  void CopyInputsIn() {
    for (size_t i = 0; i < inputs_.copies.size(); ++i) {
      if (inputs_.copies[i].empty()) continue;
      std::copy(inputs_.copies[i].begin(), inputs_.copies[i].end(),
                GetTensorData(inputs_, i).begin());
    }
  }

  void CopyOutputsOut() {
    UpdateOutputShapes();
    for (size_t i = 0; i < outputs_.copies.size(); ++i) {
      if (!IsNumericTensor(outputs_.specs[i])) continue;
      const auto data = GetTensorData(outputs_, i);
      outputs_.copies[i].assign(data.begin(), data.end());
    }
  }

  void StartProfiledSession() {
    OpenSession(profile_->files());
    for (int64_t i = 0; i < kWarmupsPerSession; ++i) RunSession();
    profile_->EndWarmup();
    profiled_runs_ = 0;
  }

  void AddToProfile() {
    profile_->AddTrace(EndTrace(), kWarmupsPerSession, profiled_runs_, loader_->placement());
  }

  // Returns the path of the session's trace.
  std::string EndTrace() {
    char* name = nullptr;
    CheckStatus(api_->SessionEndProfiling(session_.get(), allocator_, &name));
    std::string path = name;
    CheckStatus(api_->AllocatorFree(allocator_, name));
    return path;
  }

  void DescribeTensors(const TensorGetters& getters, Tensors& tensors) const {
    size_t count = 0;
    CheckStatus(getters.get_count(session_.get(), &count));
    tensors.specs.resize(count);
    tensors.dim_names.resize(count);
    tensors.values.resize(count);
    tensors.copies.resize(count);
    for (size_t i = 0; i < count; ++i) {
      OrtTypeInfo* type_info = nullptr;
      CheckStatus(getters.get_type_info(session_.get(), i, &type_info));
      const OwnedPointer<OrtTypeInfo> owned_type_info(type_info, api_->ReleaseTypeInfo);
      TensorSpec& spec = tensors.specs[i] = converter_->DescribeType(type_info);
      tensors.dim_names[i] = converter_->GetDimensionNames(type_info);

      char* name = nullptr;
      CheckStatus(getters.get_name(session_.get(), i, allocator_, &name));
      spec.name = name;
      CheckStatus(api_->AllocatorFree(allocator_, name));
      tensors.names.push_back(spec.name.c_str());
    }
  }

  std::span<std::byte> GetTensorData(const Tensors& tensors, size_t index) const {
    return converter_->GetTensorData(tensors.values.at(index), tensors.specs[index]);
  }

  void ReleaseValues(Tensors& tensors) const {
    for (OrtValue*& value : tensors.values) api_->ReleaseValue(std::exchange(value, nullptr));
  }

  ort::Api api_;
  OrtAllocator* allocator_ = nullptr;
  OwnedPointer<OrtEnv> environment_{nullptr, api_->ReleaseEnv};
  std::optional<ort::ValueConverter> converter_;
  std::optional<ort::Profile> profile_;
  std::optional<ort::Loader> loader_;
  OwnedPointer<OrtSession> session_{nullptr, api_->ReleaseSession};
  Tensors inputs_;
  Tensors outputs_;
  std::vector<const char*> feed_names_;
  std::vector<const OrtValue*> feed_values_;
  bool copy_buffers_ = false;
  int64_t events_per_run_ = 0;
  int64_t profiled_runs_ = 0;  // In this session.
};

}  // namespace

std::unique_ptr<Runtime> OpenOnnxRuntime(const RuntimeLibrary& library) {
  // The pack also sets this variable, but telemetry must be disabled for a manually started runner
  // too.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);  // NOLINT(concurrency-mt-unsafe): no other thread yet.
  return std::make_unique<OnnxRuntime>(library);
}

}  // namespace paddock::runner
