#include "host/tools/flags.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>

namespace paddock {
namespace {

constexpr uint32_t kDefaultToolRunCount = 50;
constexpr uint32_t kDefaultToolWarmupCount = 10;

// The options that only some tools support, and whether `spec` sets each. Admission rejects the
// options that no tool supports.
std::vector<std::pair<std::string, bool>> GetToolDependentOptions(const Case& spec) {
  return {{"--threads", spec.threads() > 1},
          {"--runs", spec.has_runs()},
          {"--warmup", spec.has_warmup()},
          {"--pause", spec.pause_s() > 0},
          {"--seed", spec.has_seed()},
          {"--input", !spec.inputs().empty()},
          {"--shape", !spec.shapes().empty()},
          {"--profile", spec.profile()},
          {"--expect-top", !spec.expect_top().empty()},
          {"--tie", spec.has_tie()},
          {"--labels", spec.has_labels()},
          {"--atol", spec.has_atol()},
          {"--rtol", spec.has_rtol()},
          {"--min-cosine", spec.has_min_cosine()},
          {"--min-delegated", spec.has_min_delegated()},
          {"--accelerator-option", !spec.accelerator_options().empty()},
          {"--accelerator-device", !spec.accelerator_device().empty()},
          {"--compile-cache", !spec.compile_cache().empty()}};
}

bool ContainsName(std::initializer_list<std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

absl::Status RejectUnsupportedToolOptions(const Case& spec, const std::string& program,
                                          std::initializer_list<std::string_view> options,
                                          std::initializer_list<std::string_view> accelerators) {
  for (const auto& [option, is_set] : GetToolDependentOptions(spec)) {
    if (is_set && !ContainsName(options, option)) {
      return absl::InvalidArgumentError(
          absl::StrCat(program, " does not support ", option, ": remove the option"));
    }
  }
  const std::string accelerator = GetToolAccelerator(spec);
  if (accelerator.empty() &&
      (!spec.accelerator_options().empty() || !spec.accelerator_device().empty())) {
    return absl::InvalidArgumentError(
        "--accelerator-option and --accelerator-device need --accelerator");
  }
  if (!accelerator.empty() && !ContainsName(accelerators, accelerator)) {
    const ToolArguments supported(accelerators.begin(), accelerators.end());
    return absl::InvalidArgumentError(absl::StrCat(program, " has no --accelerator ", accelerator,
                                                   ": it supports ",
                                                   absl::StrJoin(supported, ", ")));
  }
  const auto is_named = [](const auto& tensor) { return !tensor.tensor().empty(); };
  if (std::ranges::any_of(spec.inputs(), is_named) ||
      std::ranges::any_of(spec.shapes(), is_named)) {
    return absl::InvalidArgumentError(
        program + " takes --input and --shape in the model's order: omit the tensor names");
  }
  return absl::OkStatus();
}

std::string GetToolAccelerator(const Case& spec) {
  if (spec.has_accelerator_library()) return "library";
  return spec.accelerator() == "cpu" ? "" : spec.accelerator();
}

std::vector<std::pair<std::string, std::string>> ParseToolAcceleratorOptions(const Case& spec) {
  std::vector<std::pair<std::string, std::string>> options;
  options.reserve(spec.accelerator_options_size());
  for (const std::string& option : spec.accelerator_options()) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(option, absl::MaxSplits('=', 1));
    options.push_back(parts);
  }
  return options;
}

std::string FormatThreadsArgument(const Case& spec) {
  return std::to_string(std::max(spec.threads(), 1U));
}

std::string FormatRunsArgument(const Case& spec) {
  return std::to_string(spec.has_runs() ? spec.runs() : kDefaultToolRunCount);
}

std::string FormatWarmupArgument(const Case& spec) {
  return std::to_string(spec.has_warmup() ? spec.warmup() : kDefaultToolWarmupCount);
}

std::string FormatShapesArgument(const Case& spec) {
  return absl::StrJoin(spec.shapes(), ":", [](std::string* out, const Shape& shape) {
    out->append(absl::StrJoin(shape.dims(), ","));
  });
}

std::string FormatPathArgument(const FileRef& file) { return "./" + file.name(); }

absl::Status RejectEncodedInputs(const Case& spec, const std::string& program) {
  for (const Input& input : spec.inputs()) {
    if (RE2::PartialMatch(input.file().name(), R"((?i)\.(npy|png|jpe?g|bmp)$)")) {
      return absl::InvalidArgumentError(absl::StrCat(
          program, " cannot decode --input ", input.file().name(), ": provide the raw tensor"));
    }
  }
  return absl::OkStatus();
}

}  // namespace paddock
