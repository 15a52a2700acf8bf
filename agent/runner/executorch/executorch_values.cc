#include "agent/runner/executorch/executorch_values.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "common/base/pte_conventions.h"

namespace paddock::runner {
namespace {

using executorch::aten::Tensor;

bool IsRowMajor(const Tensor& tensor) {
  return std::is_sorted(tensor.dim_order().begin(), tensor.dim_order().end());
}

std::span<std::byte> GetStoredBytes(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.mutable_data_ptr()), tensor.nbytes()};
}

// Returns the address of the element that has `row_major_index`.
std::byte* GetElementAddress(const Tensor& tensor, size_t row_major_index) {
  size_t stored_index = 0;
  for (size_t axis = tensor.sizes().size(); axis-- > 0;) {
    const auto size = static_cast<size_t>(tensor.sizes()[axis]);
    stored_index += row_major_index % size * static_cast<size_t>(tensor.strides()[axis]);
    row_major_index /= size;
  }
  return &GetStoredBytes(tensor)[stored_index * static_cast<size_t>(tensor.element_size())];
}

template <typename Scalar>
void ReadScalar(Scalar scalar, const Runtime::Reader& read) {
  read(std::as_bytes(std::span(&scalar, 1)));
}

}  // namespace

TensorSpec DescribeExecuTorchValue(std::string name, const executorch::runtime::EValue& value) {
  if (!value.isTensor())
    return {std::move(name), value.isBool() ? "bool" : value.isInt() ? "int64" : "float64", {}};
  const Tensor& tensor = value.toTensor();
  return {std::move(name), pte::GetTypeName(static_cast<int>(tensor.scalar_type())),
          Shape(tensor.sizes().begin(), tensor.sizes().end())};
}

executorch::extension::TensorPtr AllocateExecuTorchTensor(const Tensor& declared,
                                                          const TensorSpec& spec) {
  // Kernels may read up to 16 bytes beyond an input, so the capacity exceeds the size.
  constexpr size_t kPaddingBytes = 64;
  std::vector<uint8_t> data(ComputeByteSize(spec) + kPaddingBytes);
  data.resize(ComputeByteSize(spec));
  return executorch::extension::make_tensor_ptr(
      std::vector<executorch::aten::SizesType>(spec.shape.begin(), spec.shape.end()),
      std::move(data),
      std::vector<executorch::aten::DimOrderType>(declared.dim_order().begin(),
                                                  declared.dim_order().end()),
      {}, declared.scalar_type());
}

void WriteExecuTorchTensor(const Tensor& tensor, const Runtime::Writer& write) {
  if (IsRowMajor(tensor)) return write(GetStoredBytes(tensor));
  std::vector<std::byte> row_major(tensor.nbytes());
  write(row_major);
  const auto element_bytes = static_cast<size_t>(tensor.element_size());
  for (size_t i = 0; i * element_bytes < row_major.size(); ++i)
    std::memcpy(GetElementAddress(tensor, i), &row_major[i * element_bytes], element_bytes);
}

void ReadExecuTorchValue(const executorch::runtime::EValue& value, const Runtime::Reader& read) {
  if (value.isBool()) return ReadScalar(value.toBool(), read);
  if (value.isInt()) return ReadScalar(value.toInt(), read);
  if (value.isDouble()) return ReadScalar(value.toDouble(), read);
  const Tensor& tensor = value.toTensor();
  if (IsRowMajor(tensor)) return read(GetStoredBytes(tensor));
  std::vector<std::byte> row_major(tensor.nbytes());
  const auto element_bytes = static_cast<size_t>(tensor.element_size());
  for (size_t i = 0; i * element_bytes < row_major.size(); ++i)
    std::memcpy(&row_major[i * element_bytes], GetElementAddress(tensor, i), element_bytes);
  read(row_major);
}

}  // namespace paddock::runner
