// Converts types and values between ONNX Runtime's representation and the runner's.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "agent/runner/core/runtime.h"
#include "agent/runner/core/value.h"
#include "agent/runner/onnxruntime/onnxruntime_api.h"

namespace paddock::runner::ort {

// ONNX packs several elements of fewer than 8 bits into a byte. These functions convert between
// that layout, in `stored`, and the runner's layout of one element per byte. For any other type,
// they do not copy the data.
size_t ComputeStoredSize(const TensorSpec& spec);
void WriteStoredElements(const TensorSpec& spec, std::span<std::byte> stored,
                         const Runtime::Writer& write);
void ReadStoredElements(const TensorSpec& spec, std::span<const std::byte> stored,
                        const Runtime::Reader& read);

class ValueConverter {
 public:
  ValueConverter(const Api& api, OrtEnv* environment, OrtAllocator* allocator)
      : api_(api), environment_(environment), allocator_(allocator) {}

  // Returns a spec without a name.
  TensorSpec DescribeType(const OrtTypeInfo* type_info) const;
  // Returns an empty list unless the type is a tensor.
  std::vector<std::string> GetDimensionNames(const OrtTypeInfo* type_info) const;

  // Returns an uninitialized tensor.
  OwnedPointer<OrtValue> CreateTensor(const TensorSpec& spec) const;
  Shape GetTensorShape(const OrtValue* tensor) const;
  // Returns the stored elements of a numeric tensor whose type and shape are `spec`'s.
  std::span<std::byte> GetTensorData(OrtValue* tensor, const TensorSpec& spec) const;

  // Returns null for an optional without an element.
  OwnedPointer<OrtValue> CreateValue(const Value& value) const;
  // Uses only the name and the type of `spec`.
  Value ReadValue(const TensorSpec& spec, OrtValue* value) const;

 private:
  TensorSpec DescribeContainedType(OrtTypeInfo* owned_type_info, const std::string& prefix) const;
  Shape GetDimensions(const OrtTensorTypeAndShapeInfo* tensor_info) const;
  OwnedPointer<OrtValue> CreateEmptySequence(const TensorSpec& spec) const;
  Value ReadTensor(const TensorSpec& spec, OrtValue* tensor) const;

  const Api& api_;
  OrtEnv* environment_;
  OrtAllocator* allocator_;
};

}  // namespace paddock::runner::ort
