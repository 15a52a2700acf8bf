#include "common/case/model_options.h"

#include <fmt/core.h>

#include <set>

namespace paddock {
namespace {

using OptionStates = std::initializer_list<std::pair<bool, const char*>>;

// Fails with "OPTION `reason`" for the first of `options` that is set.
absl::Status RejectOptionsIfSet(OptionStates options, const char* reason) {
  for (const auto& [is_set, name] : options) {
    if (is_set) return absl::InvalidArgumentError(fmt::format("{} {}", name, reason));
  }
  return absl::OkStatus();
}

absl::Status RejectOutputCheckOptions(const Case& spec, const char* reason) {
  return RejectOptionsIfSet({{!spec.references().empty(), "reference"},
                             {spec.has_dataset(), "dataset"},
                             {spec.save_outputs(), "save-outputs"},
                             {spec.check_cpu(), "check-cpu"}},
                            reason);
}

absl::Status RejectRunnerOptions(const Case& spec, const char* reason) {
  RETURN_IF_ERROR(RejectOutputCheckOptions(spec, reason));
  return RejectOptionsIfSet({{spec.compile_only(), "compile-only"},
                             {spec.has_runtime_library(), "runtime-library"},
                             {spec.has_pack(), "pack"},
                             {!spec.model_memory().empty(), "model-memory"},
                             {!spec.buffers().empty(), "buffers"},
                             {!spec.preprocess().empty(), "preprocess"},
                             {!spec.dims().empty(), "dim"},
                             {!spec.values().empty(), "value"},
                             {!spec.signature().empty(), "signature"},
                             {spec.has_rate_hz(), "rate"},
                             {spec.has_precision(), "precision"},
                             {spec.has_budget_s(), "budget"}},
                            reason);
}

absl::Status RejectModelOnlyOptions(const Case& spec) {
  const char* reason = "is for a model";
  RETURN_IF_ERROR(RejectOptionsIfSet({{!spec.runtime().empty(), "runtime"},
                                      {!spec.shapes().empty(), "shape"},
                                      {spec.has_seed(), "seed"},
                                      {!spec.model_files().empty(), "model-file"},
                                      {spec.profile(), "profile"},
                                      {!spec.expect_top().empty(), "expect-top"},
                                      {spec.has_labels(), "labels"},
                                      {RequestsAccelerator(spec), "accelerator"},
                                      {!spec.compile_cache().empty(), "compile-cache"},
                                      {spec.has_retries(), "retries"},
                                      {spec.has_tool(), "tool"}},
                                     reason));
  RETURN_IF_ERROR(RejectOptionsIfSet({{!spec.inputs().empty(), "input"}},
                                     "is for a model; use push to send files to a command"));
  return RejectRunnerOptions(spec, reason);
}

absl::Status CheckChoice(const char* option, const std::string& value, const char* first_choice,
                         const char* second_choice) {
  if (value.empty() || value == first_choice || value == second_choice) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("{} is \"{}\": it must be {} or {}", option, value, first_choice, second_choice));
}

absl::Status CheckOptionValues(const Case& spec) {
  RETURN_IF_ERROR(CheckChoice("compile-cache", spec.compile_cache(), "cold", "cached"));
  RETURN_IF_ERROR(CheckChoice("model-memory", spec.model_memory(), "mapped", "copied"));
  RETURN_IF_ERROR(CheckChoice("buffers", spec.buffers(), "shared", "copied"));
  for (const std::string& option : spec.accelerator_options()) {
    if (option.starts_with('=') || !option.contains('=')) {
      return absl::InvalidArgumentError(
          fmt::format("accelerator-option is \"{}\": write KEY=VALUE", option));
    }
  }
  const std::set<uint32_t> classes(spec.expect_top().begin(), spec.expect_top().end());
  if (spec.expect_top_size() > kMaxTopClasses || std::ssize(classes) != spec.expect_top_size()) {
    return absl::InvalidArgumentError(fmt::format(
        "expect-top has {} classes, {} of them distinct: it takes up to {} different classes",
        spec.expect_top_size(), classes.size(), kMaxTopClasses));
  }
  if (spec.has_pack() && spec.pack().command().empty()) {
    return absl::InvalidArgumentError("the pack has no command: add one to its pack.json");
  }
  return absl::OkStatus();
}

}  // namespace

void ClearAcceleratorOptions(Case* spec) {
  spec->clear_accelerator_options();
  spec->clear_accelerator_device();
  spec->clear_min_delegated();
}

absl::Status CheckModelOptions(const Case& spec) {
  RETURN_IF_ERROR(CheckOptionValues(spec));
  if (!spec.has_model()) RETURN_IF_ERROR(RejectModelOnlyOptions(spec));
  if (spec.has_tool()) {
    const char* reason = "needs Paddock's own runner: remove this option, or remove tool";
    RETURN_IF_ERROR(RejectRunnerOptions(spec, reason));
    RETURN_IF_ERROR(RejectOptionsIfSet({{spec.has_sustain_s(), "sustain"}}, reason));
  } else {
    RETURN_IF_ERROR(
        RejectOptionsIfSet({{!spec.tool_arguments().empty(), "tool-arg"}}, "needs tool"));
  }
  if (spec.compile_only()) {
    const char* reason = "needs an inference, and compile-only runs none";
    RETURN_IF_ERROR(RejectOutputCheckOptions(spec, reason));
    RETURN_IF_ERROR(RejectOptionsIfSet({{spec.has_runs(), "runs"},
                                        {spec.has_warmup(), "warmup"},
                                        {spec.has_sustain_s(), "sustain"},
                                        {spec.has_rate_hz(), "rate"},
                                        {spec.has_pause_s(), "pause"},
                                        {spec.profile(), "profile"},
                                        {!spec.expect_top().empty(), "expect-top"}},
                                       reason));
  }
  return RejectOptionsIfSet(
      {{spec.has_pack() && spec.has_runtime_library(), "runtime-library"}},
      "applies only to built-in packs: put the library into your own pack instead");
}

}  // namespace paddock
