// Converts .npz archives and ONNX .pb files to temporary .npy files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace paddock::cli {

struct ConvertedTensor {
  std::string tensor_name;  // empty for a tensor that is matched by position
  std::string file_name;    // for messages and results, such as "inputs.npz:mask.npy"
  std::string path;         // readable by this process until it exits
};

// A raw tensor can have any content, so only the suffix identifies these formats.
bool RequiresTensorConversion(const std::filesystem::path& path);

// Returns the tensors in `path`. If `tensor_name` is not empty, returns a single tensor with that
// name. That tensor is the file's only tensor, the archive's array of that name, or a sequence of
// the archive's unnamed arrays. Repeated calls return the same temporary files. Not thread-safe.
absl::StatusOr<std::vector<ConvertedTensor>> ConvertTensorFile(const std::filesystem::path& path,
                                                               const std::string& tensor_name);

// Whether the name of the tensor at `converted_path` was read from its .pb file.
bool HasEmbeddedTensorName(const std::string& converted_path);

}  // namespace paddock::cli
