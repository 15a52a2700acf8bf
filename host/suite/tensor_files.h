// The files of --input and --reference. An .npz archive, an ONNX .pb file or a directory of ONNX
// test data becomes one temporary .npy file for each tensor, so that a runner needs no other
// format.
#pragma once

#include <filesystem>
#include <string>

#include "common/base/status.h"
#include "host/model/model_info.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

enum class TensorRole { kInput, kReference };

// Adds each tensor in `path` to the inputs or the references of `local_case`. If `tensor_name` is
// not empty, adds one entry with that name.
absl::Status AddTensorFiles(const std::filesystem::path& path, const std::string& tensor_name,
                            TensorRole role, LocalCase& local_case);

// ONNX's own tools match .pb files by position, so the tensor names in those files may differ from
// the model's. This function clears each name from a .pb file that is repeated or is not in
// `model`.
void ClearUnknownEmbeddedNames(const ModelInfo& model, LocalCase& local_case);

}  // namespace paddock::cli
