#include "host/model/case_resolution.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "common/base/image_format.h"
#include "common/base/npy_header.h"
#include "common/base/relative_path.h"
#include "common/base/text.h"
#include "host/model/element_type.h"
#include "host/model/input_plan.h"
#include "host/model/input_shapes.h"
#include "host/model/input_values.h"

namespace paddock {
namespace {

constexpr size_t kMaxListedNames = 10;

// Formats that the runner does not decode, and whose size is not that of a tensor.
constexpr LazyRE2 kEncodedFileName = {
    R"((?i).*\.(wav|flac|mp3|ogg|opus|m4a|mp4|txt|csv|tsv|json|pt|pth|pkl|safetensors|h5|gz|zip))"};

template <typename Range>
std::string ListQuotedNames(const Range& entries) {
  std::string text;
  for (const auto& entry : entries | std::views::take(kMaxListedNames)) {
    text += fmt::format("{}'{}'", text.empty() ? "" : ", ", entry.name);
  }
  if (entries.size() <= kMaxListedNames) return text;
  return fmt::format("{} and {} more (see paddock inspect)", text,
                     entries.size() - kMaxListedNames);
}

void CheckExternalFiles(const ModelInfo& model, const Case& spec, Problems* problems) {
  for (const auto& [path, min_size_bytes] : model.external_files) {
    const auto file = std::ranges::find(spec.model_files(), path, &FileRef::name);
    if (!IsContainedRelativePath(path)) {
      problems->push_back(
          fmt::format("the external data path \"{}\" escapes the model's directory: export the "
                      "model with a relative path that has no \"..\"",
                      path));
    } else if (file == spec.model_files().end()) {
      problems->push_back(
          fmt::format("the external data file {} is missing: put it at that path in the model's "
                      "directory, or add it with --model-file",
                      path));
    } else if (file->size_bytes() < static_cast<double>(min_size_bytes)) {
      problems->push_back(fmt::format(
          "the external data file {} has {:.0f} bytes, but the model needs {}: download it again",
          path, file->size_bytes(), min_size_bytes));
    }
  }
}

// Calls `assign` with each entry and its input. Like the runner, matches the entries that have a
// name first, and gives each other entry the first remaining input that has no value.
template <typename Entry, typename Assign>
void MatchToInputs(const google::protobuf::RepeatedPtrField<Entry>& entries, const char* option,
                   std::span<InputPlan> inputs, Problems* problems, const Assign& assign) {
  std::vector<bool> is_matched(inputs.size());
  const auto describe_inputs = [&] {
    return inputs.empty() ? "it has no inputs" : "its inputs are " + ListQuotedNames(inputs);
  };
  for (const Entry& entry : entries) {
    if (entry.tensor().empty()) continue;
    auto input = std::ranges::find(inputs, entry.tensor(), &InputPlan::name);
    if (input == inputs.end()) {
      input = std::ranges::find_if(
          inputs, [&](const InputPlan& each) { return each.tensor->name == entry.tensor(); });
    }
    if (input == inputs.end()) {
      problems->push_back(fmt::format("{}: the model has no input '{}'; {}", option, entry.tensor(),
                                      describe_inputs()));
    } else if (is_matched[input - inputs.begin()]) {
      problems->push_back(
          fmt::format("{} is specified twice for '{}': remove one", option, input->name));
    } else {
      is_matched[input - inputs.begin()] = true;
      assign(entry, *input);
    }
  }
  size_t index = 0;
  for (const Entry& entry : entries) {
    if (!entry.tensor().empty()) continue;
    while (index < inputs.size() && (is_matched[index] || inputs[index].value != nullptr)) ++index;
    if (index == inputs.size()) {
      problems->push_back(fmt::format("{} is specified more times than the model has inputs; {}",
                                      option, describe_inputs()));
      return;
    }
    assign(entry, inputs[index++]);
  }
}

void ReadInputFileHeader(const Case& spec, const FileHeadReader& read_head, InputPlan& input,
                         Problems* problems) {
  const FileRef& file = *input.file;
  const absl::StatusOr<std::string> head = read_head(file);
  if (!head.ok()) {
    problems->push_back(GetMessage(head.status()));
    return;
  }
  if (std::optional<NpyFields> fields = ParseNpyFields(*head)) {
    for (int64_t& size : fields->shape) size = std::min<int64_t>(size, UINT32_MAX);
    input.file_shape = std::move(fields->shape);
    return;
  }
  // A user's runner may decode other formats.
  const NumericType* type = FindNumericType(input.tensor->type);
  if (type == nullptr || spec.has_pack() || head->starts_with(kNpyMagic) ||
      HasImageSuffix(file.name()) || HasImageSignature(*head)) {
    return;
  }
  // A model that decodes the file itself takes it as bytes.
  if (type->size_bytes > 1 && std::ranges::contains(input.tensor->shape, kDynamicSize) &&
      RE2::FullMatch(file.name(), *kEncodedFileName)) {
    problems->push_back(fmt::format(
        "{} is not a raw {} tensor, and Paddock does not decode its format: save the values of "
        "input '{}' as an .npy file",
        file.name(), type->name, input.name));
    return;
  }
  const auto size_bytes = static_cast<size_t>(file.size_bytes());
  input.element_count_source =
      fmt::format("{} ({} bytes, read as raw {})", file.name(), size_bytes, type->name);
  input.element_count = size_bytes / type->size_bytes;
}

std::vector<InputPlan> PlanModelInputs(const AnalyzedModel& model, size_t signature_index,
                                       const Case& spec, const FileHeadReader& read_head,
                                       Problems* problems) {
  std::vector<InputPlan> inputs;
  for (const auto& [input, usage] : std::views::zip(model.info.signatures[signature_index].inputs,
                                                    model.input_usages[signature_index])) {
    inputs.push_back({input.name, &model.info.tensors[input.tensor_index], &usage});
  }
  MatchToInputs(spec.shapes(), "--shape", inputs, problems,
                [](const Shape& shape, InputPlan& input) { input.requested_shape = &shape; });
  MatchToInputs(spec.values(), "--value", inputs, problems,
                [](const InputValue& value, InputPlan& input) { input.value = &value; });
  MatchToInputs(spec.inputs(), "--input", inputs, problems,
                [&](const Input& entry, InputPlan& input) {
                  input.file = &entry.file();
                  ReadInputFileHeader(spec, read_head, input, problems);
                });
  for (InputPlan& input : inputs) {
    if (input.value == nullptr) continue;
    CheckInputValue(input, problems);
    if (input.value->elements_size() < 2 || input.file != nullptr) continue;
    input.element_count = input.value->elements_size();
    input.element_count_source = "--value " + input.name;
  }
  return inputs;
}

// Whether the input's shape is the default that the runner protocol uses if a request has no shape
// for the input.
bool IsRunnerDefaultShape(const InputPlan& input) {
  if (input.file_shape) return true;
  std::vector<int64_t> shape = input.tensor->shape;
  if (shape.size() >= 2 && shape[0] == kDynamicSize) shape[0] = 1;
  return shape == input.shape;
}

google::protobuf::RepeatedPtrField<Shape> ListCompleteShapes(const Case& spec,
                                                             std::span<const InputPlan> inputs) {
  // A user's runner may name or order the inputs differently, so pass the user's entries unchanged,
  // and add only the shapes that the runner needs.
  google::protobuf::RepeatedPtrField<Shape> shapes;
  if (spec.has_pack()) shapes = spec.shapes();
  for (const InputPlan& input : inputs) {
    if (!input.shape) continue;
    const bool is_requested = input.requested_shape != nullptr;
    const bool is_dynamic = !input.tensor->has_rank || input.shape != input.tensor->shape;
    const bool is_needed = spec.has_pack() ? !is_requested && !IsRunnerDefaultShape(input)
                                           : is_requested || is_dynamic;
    if (!is_needed) continue;
    Shape& shape = *shapes.Add();
    shape.set_tensor(input.name);
    for (const int64_t size : *input.shape) shape.add_dims(static_cast<uint32_t>(size));
  }
  return shapes;
}

Problems ResolveSignatureInputs(const AnalyzedModel& model, size_t signature_index,
                                const FileHeadReader& read_head, Case* spec) {
  Problems problems;
  std::vector<InputPlan> inputs =
      PlanModelInputs(model, signature_index, *spec, read_head, &problems);
  ResolveInputShapes(spec->dims(), inputs, &problems);
  google::protobuf::RepeatedPtrField<InputRange> ranges;
  google::protobuf::RepeatedPtrField<InputValue> values;
  for (const InputPlan& input : inputs) {
    if (input.value != nullptr) {
      *values.Add() = *input.value;
      values.rbegin()->set_tensor(input.name);
    } else if (input.file == nullptr && !spec->compile_only()) {
      if (auto range = ChooseGeneratedRange(model.info, inputs, input, &problems)) {
        *ranges.Add() = *std::move(range);
      }
    }
  }
  if (!problems.empty()) return problems;

  *spec->mutable_shapes() = ListCompleteShapes(*spec, inputs);
  *spec->mutable_input_ranges() = std::move(ranges);
  *spec->mutable_values() = values;
  CaseKey& key = *spec->mutable_key();
  *key.mutable_configuration()->mutable_values() = std::move(values);
  if (!spec->dims().empty()) *key.mutable_input_shapes() = spec->shapes();
  // A runner reports the signature only if the model has several. A user's runner may never report
  // it.
  const bool has_signature_in_key =
      model.info.signatures.size() > 1 && (!spec->has_pack() || !spec->signature().empty());
  key.set_signature(has_signature_in_key ? model.info.signatures[signature_index].name : "");
  return problems;
}

Problems CheckUnreadableModel(const absl::Status& error, const Case& spec) {
  // A user's build may be able to read a model that Paddock cannot read. Admission reports an
  // unsupported format.
  if (!spec.has_pack() && !spec.has_runtime_library() && !absl::IsUnimplemented(error)) {
    return {GetMessage(error)};
  }
  if (spec.dims().empty()) return {};
  return {"--dim needs a model that Paddock can read, so use --shape: " + GetMessage(error)};
}

}  // namespace

std::vector<std::string> ResolveModelCase(const ModelOrError& model,
                                          const FileHeadReader& read_head, Case* spec) {
  // A vendor tool chooses its own inputs.
  if (spec->has_tool()) return {};
  if (!model.ok()) return CheckUnreadableModel(model.status(), *spec);
  const ModelInfo& info = (*model)->info;
  Problems problems;
  CheckExternalFiles(info, *spec, &problems);
  const auto signature =
      spec->signature().empty()
          ? info.signatures.begin()
          : std::ranges::find(info.signatures, spec->signature(), &ModelSignature::name);
  if (signature != info.signatures.end()) {
    if (!signature->problem.empty()) problems.push_back(signature->problem);
    problems.append_range(
        ResolveSignatureInputs(**model, signature - info.signatures.begin(), read_head, spec));
    return problems;
  }
  problems.push_back(fmt::format(
      "--signature: the model has no signature '{}'; {}", spec->signature(),
      info.signatures[0].name.empty() ? "it has no signatures, so remove the option"
                                      : "its signatures are " + ListQuotedNames(info.signatures)));
  return problems;
}

absl::Status ConvertProblemsToStatus(const std::vector<std::string>& problems, size_t max_bytes) {
  if (problems.empty()) return absl::OkStatus();
  if (problems.size() == 1) return absl::InvalidArgumentError(EscapeControlCharacters(problems[0]));
  std::string message = fmt::format("the request has {} problems:", problems.size());
  size_t listed_count = 0;
  for (; listed_count < problems.size() && message.size() < max_bytes; ++listed_count) {
    message += "\n  " + EscapeControlCharacters(problems[listed_count]);
  }
  if (listed_count < problems.size()) {
    message += fmt::format("\n  and {} more", problems.size() - listed_count);
  }
  return absl::InvalidArgumentError(message);
}

}  // namespace paddock
