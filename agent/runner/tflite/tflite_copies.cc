#include "agent/runner/tflite/tflite_copies.h"

#include <algorithm>
#include <map>
#include <utility>

namespace paddock::runner {
namespace {

class CopyingRuntime final : public Runtime {
 public:
  explicit CopyingRuntime(std::unique_ptr<Runtime> inner) : inner_(std::move(inner)) {}

  std::vector<TensorSpec> Load(const LoadOptions& options) override {
    copy_buffers_ = options.copy_buffers;
    return inner_->Load(options);
  }

  void Prepare(const std::vector<TensorSpec>& inputs) override {
    inner_->Prepare(inputs);
    if (!copy_buffers_) return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (IsNumericTensor(inputs[i])) inputs_[i].resize(ComputeByteSize(inputs[i]));
    }
    const std::vector<TensorSpec> outputs = inner_->GetOutputSpecs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (IsNumericTensor(outputs[i])) outputs_.try_emplace(i);
    }
  }

  void WriteInput(size_t index, const Writer& write) override {
    copy_buffers_ ? write(inputs_.at(index)) : inner_->WriteInput(index, write);
  }

  void Invoke() override {
    for (const auto& input : inputs_) {
      inner_->WriteInput(input.first, [&](std::span<std::byte> data) {
        std::copy(input.second.begin(), input.second.end(), data.begin());
      });
    }
    inner_->Invoke();
    for (auto& output : outputs_) {
      inner_->ReadOutput(output.first, [&](std::span<const std::byte> data) {
        output.second.assign(data.begin(), data.end());
      });
    }
  }

  void ReadOutput(size_t index, const Reader& read) override { inner_->ReadOutput(index, read); }
  void WriteValue(size_t index, const Value& value) override { inner_->WriteValue(index, value); }
  Value ReadValue(size_t index) override { return inner_->ReadValue(index); }
  RuntimeIdentity GetIdentity() const override { return inner_->GetIdentity(); }
  std::vector<TensorSpec> GetOutputSpecs() override { return inner_->GetOutputSpecs(); }
  Delegation GetDelegation() override { return inner_->GetDelegation(); }
  void BeginProfile() override { inner_->BeginProfile(); }
  void CollectProfile() override { inner_->CollectProfile(); }
  std::vector<OperatorCost> EndProfile() override { return inner_->EndProfile(); }

 private:
  std::unique_ptr<Runtime> inner_;
  bool copy_buffers_ = false;
  // The copies of the numeric tensors, by index.
  std::map<size_t, std::vector<std::byte>> inputs_;
  std::map<size_t, std::vector<std::byte>> outputs_;
};

}  // namespace

std::unique_ptr<Runtime> WrapWithBufferCopies(std::unique_ptr<Runtime> runtime) {
  return std::make_unique<CopyingRuntime>(std::move(runtime));
}

}  // namespace paddock::runner
