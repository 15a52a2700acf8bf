#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "host/domain/runtimes.h"
#include "host/suite/options/input_options.h"
#include "host/suite/options/option_values.h"

namespace paddock::cli::options {
namespace {

absl::Status ApplyCommand(const Value& value, Case& spec) {
  if (spec.command().empty() && value.text.empty()) {
    return absl::InvalidArgumentError("the program name is empty");
  }
  spec.add_command(value.text);
  return absl::OkStatus();
}

// The conventional paths of a model's external weight files.
std::vector<std::filesystem::path> GetWeightFilePaths(std::filesystem::path model) {
  const std::string extension = absl::AsciiStrToLower(model.extension().string());
  if (extension == ".param") return {model.replace_extension(".bin")};  // for ncnn's vendor tool
  std::vector<std::filesystem::path> paths;
  for (const ModelFileFormat* format : ListModelFormats()) {
    if (format->extension != extension) continue;
    for (const std::string& suffix : format->weight_file_suffixes) {
      paths.emplace_back(model.string() + suffix);
    }
  }
  return paths;
}

// Swept options are applied last, so --model-file has already been applied.
absl::Status ApplyModel(const Value& value, Case& spec) {
  RETURN_IF_ERROR(ApplyFile<&Case::mutable_model>(value, spec));
  // An explicit name identifies the model, wherever its file is.
  if (spec.name().empty()) {
    *spec.mutable_model()->mutable_origin() =
        FindFileOrigin(value.directory, value.text, FileRole::kModel);
  }
  for (const std::filesystem::path& path : GetWeightFilePaths(value.directory / value.text)) {
    std::error_code ignored;
    if (!is_regular_file(path, ignored) ||
        std::ranges::contains(spec.model_files(), path.filename().string(), &FileRef::name)) {
      continue;
    }
    RETURN_IF_ERROR(
        value.local_case.SetFile(spec.add_model_files(), path, EmptyFilePolicy::kAllowed));
  }
  return absl::OkStatus();
}

absl::Status ApplyShape(const Value& value, Case& spec) {
  const auto [tensor, text] = SplitTensorName(value.text);
  ASSIGN_OR_RETURN(const std::vector<uint32_t> dimensions, ParseDimensions(text));
  Shape& shape = *spec.add_shapes();
  shape.set_tensor(tensor);
  shape.mutable_dims()->Add(dimensions.begin(), dimensions.end());
  return absl::OkStatus();
}

}  // namespace

OptionGroup GetModelOptions() {
  static const std::string runtime_help =
      FormatRuntimeNames() +
      "; a list sweeps (default: detected from the\n"
      "file). With --tool, the tool's runtime: tflite, paddle-lite, ncnn,\n"
      "mnn, onnxruntime, hexagon-nn or llama-cpp";
  static const auto kOptions = std::to_array<CaseOption>({
      {"name", kSingle, kAny, "", "", ApplyText<&Case::mutable_name>},
      {"case-name", kSingle, kAny, "NAME",
       "name in history and baselines (default: the file name or the command)",
       ApplyText<&Case::mutable_name>, "name"},
      {"model", kSweeps, kModel, "", "", ApplyModel},
      {"probe", kFlag, kProbe, "", "", ApplyFlag<&Case::set_probe>},
      {"runtime", kSweepsCommas, kModel, "NAME", runtime_help,
       ApplyKeyword<&Case::mutable_runtime>},
      {"model-file", kRepeats, kModel, "FILE", "additional model file, such as weights; repeatable",
       ApplyFile<&Case::add_model_files, EmptyFilePolicy::kAllowed>},
      {"input", kRepeats, kModel, "[NAME=]FILE",
       "input tensor: raw bytes, .npy, PNG, JPEG or BMP; repeatable\n"
       "(default: generated)",
       ApplyTensorFile<&Case::add_inputs>},
      {"preprocess", kSingle, kModel, "STEPS",
       "steps that convert an image to a tensor; see docs/correctness.md",
       ApplyText<&Case::mutable_preprocess>},
      {"shape", kRepeats, kModel, "[NAME=]DIMS",
       "shape of a dynamic input, such as 1x3x224x224; repeatable", ApplyShape},
      {"signature", kSweepsCommas, kModel, "NAME",
       "signature or method to run, or all; a list sweeps (default: the first)",
       ApplyText<&Case::mutable_signature>},
      {"dim", kSweepsByName, kModel, "NAME=SIZE",
       "size of a named dimension in every input; a list sweeps; repeatable", ApplyDimension},
      {"value", kRepeats, kModel, "INPUT=VALUE,...",
       "an input's elements; one value fills the tensor; repeatable", ApplyInputValue},
      {"seed", kSingle, kModel, "N", "random seed for generated inputs",
       ApplyCount<&Case::set_seed, 0>},
      {"profile", kFlag, kModel, "", "time each operator, in a separate launch",
       ApplyFlag<&Case::set_profile>},
  });
  return {"Models", kOptions};
}

OptionGroup GetCommandOptions() {
  static constexpr auto kOptions = std::to_array<CaseOption>({
      {"command", kRepeats, kCommand, "", "", ApplyCommand},
      {"push", kRepeats, kCommand, "FILE",
       "copy this file to the command's working directory; repeatable",
       ApplyBuildFile<&Case::add_push, EmptyFilePolicy::kAllowed>},
      {"pull", kRepeats, kCommand, "NAME",
       "download this file from the working directory afterwards; repeatable",
       ApplyText<&Case::add_pull>},
  });
  return {"Commands", kOptions};
}

}  // namespace paddock::cli::options
