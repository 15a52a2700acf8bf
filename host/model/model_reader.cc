#include "host/model/model_reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "common/base/files.h"
#include "common/base/text.h"
#include "host/domain/runtimes.h"
#include "host/model/model_format.h"
#include "host/model/onnx_reader.h"
#include "host/model/pte_reader.h"
#include "host/model/tflite_reader.h"

namespace paddock {
namespace {

struct ModelParser {
  std::string_view extension;
  absl::StatusOr<ModelInfo> (*parse)(std::string_view bytes);
};

constexpr auto kModelParsers = std::to_array<ModelParser>({
    {".tflite", ParseTfliteModel},
    {".onnx", ParseOnnxModel},
    {".pte", ParsePteModel},
});

void SanitizeModelText(ModelInfo& model) {
  const auto sanitize = [](std::string& text) { text = SanitizeUtf8(text); };
  for (ModelTensor& tensor : model.tensors) {
    sanitize(tensor.name);
    std::ranges::for_each(tensor.dim_names, sanitize);
  }
  for (ModelGraph& graph : model.graphs) {
    for (ModelNode& node : graph.nodes) {
      sanitize(node.name);
      sanitize(node.operation);
    }
  }
  for (ModelSignature& signature : model.signatures) {
    sanitize(signature.name);
    for (auto* tensors : {&signature.inputs, &signature.outputs}) {
      for (SignatureTensor& tensor : *tensors) sanitize(tensor.name);
    }
  }
}

absl::Status CheckSignatureIndexes(const ModelInfo& model) {
  if (model.signatures.empty()) return absl::InvalidArgumentError("it has no graph");
  for (const ModelSignature& signature : model.signatures) {
    for (const auto* tensors : {&signature.inputs, &signature.outputs}) {
      for (const SignatureTensor& tensor : *tensors) {
        if (tensor.tensor_index >= 0 && tensor.tensor_index < std::ssize(model.tensors)) continue;
        return absl::InvalidArgumentError("one of its inputs or outputs has no tensor");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ModelInfo> ParseModel(std::string_view bytes) {
  const absl::StatusOr<std::string> runtime = ChooseRuntime(bytes.substr(0, kModelHeaderBytes), "");
  if (!runtime.ok()) return absl::UnimplementedError(GetMessage(runtime.status()));
  const std::string& extension = FindRuntime(*runtime)->format->extension;
  const auto parser = std::ranges::find(kModelParsers, extension, &ModelParser::extension);
  if (parser == kModelParsers.end()) {
    return absl::UnimplementedError(fmt::format("{} files cannot be inspected", extension));
  }
  absl::StatusOr<ModelInfo> model = parser->parse(bytes);
  const absl::Status status = model.ok() ? CheckSignatureIndexes(*model) : model.status();
  if (!status.ok()) {
    return absl::InvalidArgumentError(
        fmt::format("the {} file is damaged or truncated: {}. Export or download it again",
                    extension, GetMessage(status)));
  }
  model->format = extension.substr(1);
  SanitizeModelText(*model);
  return model;
}

absl::StatusOr<ModelInfo> ReadModelFile(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY | O_NONBLOCK));
  struct stat info{};
  if (fstat(fd.get(), &info) != 0) return SystemError("cannot stat " + path.string());
  const auto size_bytes = static_cast<size_t>(info.st_size);
  if (size_bytes == 0) return ParseModel("");
  void* data = mmap(nullptr, size_bytes, PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (data == MAP_FAILED) return SystemError("cannot map " + path.string());
  madvise(data, size_bytes, MADV_RANDOM);  // Read-ahead would load the weights.
  absl::StatusOr<ModelInfo> model = ParseModel({static_cast<const char*>(data), size_bytes});
  munmap(data, size_bytes);
  return model;
}

}  // namespace paddock
