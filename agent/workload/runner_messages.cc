#include "agent/workload/runner_messages.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "agent/process/error_cause.h"
#include "agent/workload/working_directory.h"
#include "common/base/clock.h"
#include "common/case/model_options.h"

namespace paddock {
namespace {

using nlohmann::json;

// JSON has no NaN or infinity: such a number arrives as null.
bool HasNumber(const json& object, const char* key) {
  return object.contains(key) && object[key].is_number();
}

// Converts to any integer type, and throws if the value is out of range. nlohmann's own conversion
// would wrap around.
struct CheckedInteger {
  template <std::integral T>
  operator T() const {
    if (value.is_number_unsigned() && std::in_range<T>(value.get<uint64_t>())) return value;
    const auto real = value.get<double>();
    if (real >= 0 && real < static_cast<double>(std::numeric_limits<T>::max())) {
      return static_cast<T>(real);
    }
    throw json::out_of_range::create(406, value.dump() + " is out of range", &value);
  }
  const json& value;
};

const json& GetArrayOrEmpty(const json& object, const char* key) {
  static const json kEmptyArray = json::array();
  return object.contains(key) ? object[key] : kEmptyArray;
}

json BuildFileList(const google::protobuf::RepeatedPtrField<Input>& files,
                   std::string (*get_link_name)(int)) {
  json list = json::array();
  for (int i = 0; i < files.size(); ++i) {
    list.push_back({{"name", files[i].tensor()},
                    {"path", get_link_name(i)},
                    {"label", files[i].file().name()}});
  }
  return list;
}

json BuildAcceleratorRequest(const Case& spec) {
  json accelerator = {{"name", spec.accelerator()},
                      {"device", spec.accelerator_device()},
                      {"options", json::object()}};
  if (spec.has_accelerator_library()) {
    accelerator["library"] = "./" + spec.accelerator_library().name();
  }
  for (const std::string& option : spec.accelerator_options()) {
    const size_t separator_index = option.find('=');
    accelerator["options"][option.substr(0, separator_index)] = option.substr(separator_index + 1);
  }
  return accelerator;
}

bool HasDynamicDimension(const json& tensor) {
  const json& shape = GetArrayOrEmpty(tensor, "shape");
  return std::any_of(shape.begin(), shape.end(), [](const json& size) { return size < 0; });
}

void ReadTensors(const json& list, google::protobuf::RepeatedPtrField<Tensor>* tensors) {
  for (const json& entry : list) {
    Tensor* tensor = tensors->Add();
    tensor->set_name(entry.value("name", ""));
    tensor->set_type(entry.value("type", ""));
    for (const json& dimension : GetArrayOrEmpty(entry, "shape")) {
      tensor->add_shape(dimension < 0 ? 0U : static_cast<uint32_t>(CheckedInteger{dimension}));
    }
  }
}

void ReadDelegation(const json& entry, Delegation* delegation) {
  delegation->set_accelerator(entry.value("accelerator", ""));
  delegation->set_precision(entry.value("precision", ""));
  if (HasNumber(entry, "nodes")) delegation->set_nodes(CheckedInteger{entry["nodes"]});
  if (HasNumber(entry, "delegated_nodes")) {
    delegation->set_delegated_nodes(CheckedInteger{entry["delegated_nodes"]});
  }
  if (HasNumber(entry, "partitions")) {
    delegation->set_partitions(CheckedInteger{entry["partitions"]});
  }
  if (entry.contains("complete")) delegation->set_complete(entry["complete"]);
  delegation->set_adapter(entry.value("adapter", ""));
  if (entry.contains("software")) delegation->set_software(entry["software"]);
  if (entry.value("share_unknown", false)) delegation->set_share_unknown(true);
}

void ReadClasses(const json& list, google::protobuf::RepeatedPtrField<TopClass>* classes) {
  for (const json& entry : list) {
    if (classes->size() == kMaxTopClasses || !HasNumber(entry, "score")) continue;
    TopClass* top_class = classes->Add();
    top_class->set_index(CheckedInteger{entry.at("index")});
    top_class->set_score(entry["score"]);
  }
}

void ReadAgreement(const json& entry, Agreement* agreement) {
  agreement->set_against(entry.at("against").get<std::string>());
  agreement->set_output(entry.value("output", ""));
  agreement->set_elements(CheckedInteger{entry.at("elements")});
  agreement->set_mismatches(CheckedInteger{entry.at("mismatches")});
  agreement->set_non_finite(0);
  if (entry.contains("non_finite")) agreement->set_non_finite(CheckedInteger{entry["non_finite"]});
  if (HasNumber(entry, "max_error")) agreement->set_max_error(entry["max_error"]);
  if (HasNumber(entry, "cosine")) agreement->set_cosine(entry["cosine"]);
  if (HasNumber(entry, "relative_error")) agreement->set_relative_error(entry["relative_error"]);
}

void ReadMetric(const json& entry, Metric* metric) {
  metric->set_name(entry.at("name").get<std::string>());
  metric->set_unit(entry.value("unit", ""));
  if (HasNumber(entry, "value")) metric->set_value(entry["value"]);
  const std::string better = entry.value("better", "");
  if (better == "higher" || better == "HIGHER") metric->set_better(Metric::HIGHER);
  if (better == "lower" || better == "LOWER") metric->set_better(Metric::LOWER);
}

}  // namespace

json BuildLoadRequest(const Case& spec, LaunchPurpose purpose) {
  json request = {{"op", "load"},
                  {"model", kModelLink},
                  {"threads", std::max(spec.threads(), 1U)},
                  {"seed", spec.seed()},
                  {"inputs", BuildFileList(spec.inputs(), GetInputLinkName)},
                  {"shapes", json::array()}};
  for (const Shape& shape : spec.shapes()) {
    request["shapes"].push_back({{"name", shape.tensor()}, {"dims", shape.dims()}});
  }
  for (const InputValue& value : spec.values()) {
    request["values"].push_back({{"name", value.tensor()}, {"elements", value.elements()}});
  }
  for (const InputRange& range : spec.input_ranges()) {
    request["ranges"].push_back(
        {{"name", range.tensor()}, {"low", range.low()}, {"high", range.high()}});
  }
  if (!spec.signature().empty()) request["signature"] = spec.signature();
  if (!spec.preprocess().empty()) request["preprocess"] = spec.preprocess();
  if (purpose == LaunchPurpose::kCpuReference) return request;
  if (purpose == LaunchPurpose::kProfile) request["profile"] = true;
  if (RequestsAccelerator(spec)) request["accelerator"] = BuildAcceleratorRequest(spec);
  if (!spec.compile_cache().empty()) request["cache"] = kCompileCacheDirectory;
  if (!spec.model_memory().empty()) request["model_memory"] = spec.model_memory();
  if (!spec.buffers().empty()) request["buffers"] = spec.buffers();
  return request;
}

absl::Status CheckRunnerFeatures(const Case& spec, const LoadReply& loaded) {
  const auto require_feature = [&](const std::string& feature, const std::string& option) {
    if (std::ranges::find(loaded.features, feature) != loaded.features.end()) {
      return absl::OkStatus();
    }
    return MakeTypedError(ErrorCause::kUnsupported,
                          "the pack's runner does not support " + option +
                              ": its reply to 'load' does not list '" + feature +
                              "' in 'features'; update the runner or remove the option");
  };
  if (!spec.signature().empty()) RETURN_IF_ERROR(require_feature("signature", "--signature"));
  return spec.values().empty() ? absl::OkStatus() : require_feature("values", "--value");
}

std::string DescribeGeneratedInputs(const LoadReply& loaded) {
  constexpr size_t kMaxListedCount = 5;
  const std::vector<std::string>& names = loaded.generated_inputs;
  if (names.empty()) return "";
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMaxListedCount); ++i) {
    list += (i == 0 ? "'" : ", '") + names[i] + "'";
  }
  if (names.size() > kMaxListedCount) {
    list += " and " + std::to_string(names.size() - kMaxListedCount) + " more";
  }
  return ". The values of " + list + " were generated; supply real ones, as with --value " +
         names[0] + "=VALUES or --input " + names[0] + "=FILE";
}

json BuildCheckRequest(const Case& spec) {
  json request = {{"op", "outputs"}};
  // Specifying labels also asserts that the first output holds class scores.
  if (!spec.expect_top().empty() || spec.has_labels()) request["classes"] = spec.expect_top();
  if (!spec.references().empty()) {
    request["references"] = BuildFileList(spec.references(), GetReferenceLinkName);
  }
  if (IsCpuCheckEnabled(spec)) request["compare"] = kCpuOutputsDirectory;
  if (spec.save_outputs()) request["save"] = kOutputsDirectory;
  if (spec.has_atol()) request["atol"] = spec.atol();
  if (spec.has_rtol()) request["rtol"] = spec.rtol();
  return request;
}

void ReadReply(const json& reply, LoadReply* loaded) {
  for (const json& feature : GetArrayOrEmpty(reply, "features")) {
    loaded->features.push_back(feature.get<std::string>());
  }
  for (const json& name : GetArrayOrEmpty(reply, "generated_inputs")) {
    loaded->generated_inputs.push_back(name.get<std::string>());
  }
  ReadReply(reply, &loaded->launched);
}

void ReadReply(const json& reply, Event::Launched* launched) {
  if (reply.contains("load_ns")) launched->set_load_ns(CheckedInteger{reply["load_ns"]});
  if (reply.contains("prepare_ns")) launched->set_prepare_ns(CheckedInteger{reply["prepare_ns"]});
  const json& runtime_json = reply.at("runtime");
  RuntimeInfo* runtime = launched->mutable_runtime();
  runtime->set_name(runtime_json.value("name", ""));
  runtime->set_version(runtime_json.value("version", ""));
  runtime->set_build(runtime_json.value("build", ""));
  runtime->set_signature(runtime_json.value("signature", ""));
  for (const json& signature : GetArrayOrEmpty(runtime_json, "other_signatures")) {
    runtime->add_other_signatures(signature.get<std::string>());
  }
  runtime->set_kernel_note(runtime_json.value("kernel_note", ""));
  ReadTensors(GetArrayOrEmpty(reply, "inputs"), runtime->mutable_inputs());
  // A Tensor cannot represent a dynamic dimension; the reply to `outputs` supplies those shapes.
  const json& outputs = GetArrayOrEmpty(reply, "outputs");
  if (std::none_of(outputs.begin(), outputs.end(), HasDynamicDimension)) {
    ReadTensors(outputs, runtime->mutable_outputs());
  }
  if (reply.contains("delegation")) {
    ReadDelegation(reply["delegation"], launched->mutable_delegation());
  }
}

void ReadReply(const json& reply, Event::Iterations* iterations) {
  for (const json& start : reply.at("start_ns")) iterations->add_start_ns(CheckedInteger{start});
  for (const json& duration : reply.at("duration_ns")) {
    iterations->add_duration_ns(CheckedInteger{duration});
  }
  if (!reply.contains("cycles")) return;
  iterations->set_cycles(CheckedInteger{reply["cycles"]});
  if (reply.contains("counted_ns")) iterations->set_counted_ns(CheckedInteger{reply["counted_ns"]});
  iterations->set_counted_user_mode_only(reply.value("user_mode_only", false));
  if (reply.contains("instructions")) {
    iterations->set_instructions(CheckedInteger{reply["instructions"]});
  }
}

void ReadReply(const json& reply, Event::Outputs* outputs) {
  ReadClasses(GetArrayOrEmpty(reply, "top"), outputs->mutable_top());
  ReadClasses(GetArrayOrEmpty(reply, "classes"), outputs->mutable_expected());
  if (HasNumber(reply, "score_step")) outputs->set_score_step(reply["score_step"]);
  if (HasNumber(reply, "lowest_score")) outputs->set_lowest_score(reply["lowest_score"]);
  for (const json& entry : GetArrayOrEmpty(reply, "agreements")) {
    ReadAgreement(entry, outputs->add_agreements());
  }
  for (const json& entry : GetArrayOrEmpty(reply, "metrics")) {
    ReadMetric(entry, outputs->add_metrics());
  }
}

void ReadReply(const json& reply, OutputsReply* described) {
  ReadReply(reply, &described->outputs);
  ReadTensors(GetArrayOrEmpty(reply, "outputs"), described->runtime.mutable_outputs());
  described->runtime.set_kernel_note(reply.value("kernel_note", ""));
}

void ReadReply(const json& reply, Event::Profiled* profiled) {
  profiled->set_iterations(CheckedInteger{reply.at("iterations")});
  profiled->set_inference_ns(CheckedInteger{reply.at("inference_ns")});
  for (const json& entry : reply.at("ops")) {
    Operator* op = profiled->add_ops();
    op->set_name(entry.value("name", ""));
    op->set_type(entry.value("type", ""));
    op->set_ran_on(entry.value("ran_on", ""));
    op->set_executions(CheckedInteger{entry.at("executions")});
    if (HasNumber(entry, "total_ns")) {
      op->set_total_ms(NsToMs(static_cast<int64_t>(CheckedInteger{entry["total_ns"]})));
    }
    if (HasNumber(entry, "cycles")) op->set_cycles(entry["cycles"]);
  }
}

void ReadReply(const json& reply, AccuracyProgress* progress) {
  progress->accuracy.set_count(CheckedInteger{reply.at("count")});
  progress->accuracy.set_top1_count(CheckedInteger{reply.at("top1")});
  progress->accuracy.set_top5_count(CheckedInteger{reply.at("top5")});
  progress->is_done = reply.at("done");
}

}  // namespace paddock
