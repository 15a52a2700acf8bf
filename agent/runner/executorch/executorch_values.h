// Conversions between ExecuTorch's values and the runner's packed, row-major tensors.
#pragma once

#include <executorch/extension/tensor/tensor_ptr.h>
#include <executorch/runtime/core/evalue.h>

#include <cstddef>
#include <string>
#include <vector>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// `value` must be a tensor or a scalar. The shape is the current one.
TensorSpec DescribeExecuTorchValue(std::string name, const executorch::runtime::EValue& value);

// Returns a zeroed tensor of `spec`'s shape, with the type and the dimension order of `declared`.
executorch::extension::TensorPtr AllocateExecuTorchTensor(const executorch::aten::Tensor& declared,
                                                          const TensorSpec& spec);

// A tensor in a dimension order other than row-major, such as channels last, is transposed through
// a temporary buffer.
void WriteExecuTorchTensor(const executorch::aten::Tensor& tensor, const Runtime::Writer& write);
void ReadExecuTorchValue(const executorch::runtime::EValue& value, const Runtime::Reader& read);

}  // namespace paddock::runner
