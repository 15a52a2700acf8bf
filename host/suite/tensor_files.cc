#include "host/suite/tensor_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "common/base/files.h"
#include "host/suite/local_files.h"
#include "host/suite/tensor_conversion.h"

namespace paddock::cli {
namespace {

google::protobuf::RepeatedPtrField<Input>& GetTensorEntries(TensorRole role, Case& spec) {
  return role == TensorRole::kInput ? *spec.mutable_inputs() : *spec.mutable_references();
}

bool HasSignatureTensor(const ModelInfo& model, TensorRole role, const std::string& name) {
  const auto has_name = [&](const SignatureTensor& tensor) {
    return tensor.name == name || model.tensors[tensor.tensor_index].name == name;
  };
  return std::ranges::any_of(model.signatures, [&](const ModelSignature& signature) {
    return std::ranges::any_of(role == TensorRole::kInput ? signature.inputs : signature.outputs,
                               has_name);
  });
}

// Returns input_0.pb, input_1.pb and so on, or output_0.pb and so on.
absl::StatusOr<std::vector<std::filesystem::path>> ListDataSetFiles(
    const std::filesystem::path& directory, TensorRole role) {
  const std::string prefix = role == TensorRole::kInput ? "input_" : "output_";
  std::set<std::string> names;
  for (const std::string& name : ListDirectory(directory)) {
    if (name.starts_with(prefix) && name.ends_with(".pb")) names.insert(name);
  }
  std::vector<std::filesystem::path> paths;
  do {
    const std::string name = fmt::format("{}{}.pb", prefix, paths.size());
    if (!names.contains(name)) {
      return absl::InvalidArgumentError(fmt::format(
          "{} is a directory without {}: specify a tensor file, or a test_data_set_N directory "
          "whose files are numbered from 0",
          directory.string(), name));
    }
    paths.push_back(directory / name);
  } while (paths.size() < names.size());
  return paths;
}

}  // namespace

absl::Status AddTensorFiles(const std::filesystem::path& path, const std::string& tensor_name,
                            TensorRole role, LocalCase& local_case) {
  if (std::error_code ignored; tensor_name.empty() && is_directory(path, ignored)) {
    ASSIGN_OR_RETURN(const auto paths, ListDataSetFiles(path, role));
    for (const std::filesystem::path& file : paths) {
      RETURN_IF_ERROR(OpenLocalFile(file).status());  // Rejects a nested directory.
      RETURN_IF_ERROR(AddTensorFiles(file, "", role, local_case));
    }
    return absl::OkStatus();
  }
  auto& entries = GetTensorEntries(role, local_case.spec());
  if (!RequiresTensorConversion(path)) {
    Input* entry = entries.Add();
    entry->set_tensor(tensor_name);
    return local_case.SetFile(entry->mutable_file(), path, EmptyFilePolicy::kRejected);
  }
  ASSIGN_OR_RETURN(const std::vector<ConvertedTensor> tensors,
                   ConvertTensorFile(path, tensor_name));
  for (const ConvertedTensor& tensor : tensors) {
    Input* entry = entries.Add();
    entry->set_tensor(tensor.tensor_name);
    RETURN_IF_ERROR(
        local_case.SetFile(entry->mutable_file(), tensor.path, EmptyFilePolicy::kRejected));
    entry->mutable_file()->set_name(tensor.file_name);
  }
  return absl::OkStatus();
}

void ClearUnknownEmbeddedNames(const ModelInfo& model, LocalCase& local_case) {
  for (const TensorRole role : {TensorRole::kInput, TensorRole::kReference}) {
    std::map<std::string, std::vector<Input*>> entries_by_name;
    for (Input& entry : GetTensorEntries(role, local_case.spec())) {
      if (HasEmbeddedTensorName(local_case.GetPath(entry.file()))) {
        entries_by_name[entry.tensor()].push_back(&entry);
      }
    }
    for (const auto& [name, entries] : entries_by_name) {
      if (entries.size() == 1 && HasSignatureTensor(model, role, name)) continue;
      for (Input* entry : entries) entry->clear_tensor();
    }
  }
}

}  // namespace paddock::cli
