#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <array>

#include "common/case/model_options.h"
#include "host/domain/runtimes.h"
#include "host/suite/options/option_values.h"

namespace paddock::cli::options {
namespace {

// Swept options are applied last, so "cpu" in a sweep can clear the other accelerator options.
absl::Status ApplyAccelerator(const Value& value, Case& spec) {
  const std::string keyword = NormalizeKeyword(value);
  if (keyword.contains('/') || keyword.ends_with(".so")) {
    const std::string path(absl::StripAsciiWhitespace(value.text));
    return ApplyBuildFile<&Case::mutable_accelerator_library>(
        {path, value.directory, value.local_case}, spec);
  }
  if (keyword != "cpu") {
    spec.set_accelerator(keyword);
  } else if (value.has_multiple_values) {
    ClearAcceleratorOptions(&spec);
  }
  return absl::OkStatus();
}

absl::Status ApplyMinDelegated(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const double fraction, ParseFraction(value, 0.999));
  spec.set_min_delegated(fraction);
  return absl::OkStatus();
}

absl::Status ApplyCompileCache(const Value& value, Case& spec) {
  if (NormalizeKeyword(value) != "none") spec.set_compile_cache(NormalizeKeyword(value));
  return absl::OkStatus();
}

}  // namespace

OptionGroup GetAcceleratorOptions() {
  static const std::string accelerator_help = "cpu, " +
                                              absl::StrJoin(ListAcceleratorNames(), ", ") +
                                              ", or the file of a delegate\n"
                                              "or a provider; a list sweeps (default: cpu)";
  static const auto kOptions = std::to_array<CaseOption>({
      {"accelerator", kSweepsCommas, kModel, "NAME", accelerator_help, ApplyAccelerator},
      {"accelerator-option", kRepeats, kModel, "KEY=VALUE",
       "accelerator-specific option; repeatable", ApplyText<&Case::add_accelerator_options>},
      {"accelerator-device", kSingle, kModel, "NAME",
       "accelerator device, such as NNAPI's google-edgetpu",
       ApplyText<&Case::mutable_accelerator_device>},
      {"min-delegated", kSingle, kModel, "PERCENT",
       "report FALLBACK if less of the graph than this is delegated (default: 50%)",
       ApplyMinDelegated},
      {"skip-unsupported", kFlag, kModel, "",
       "mark a case SKIPPED if the accelerator does not support it",
       ApplyFlag<&Case::set_skip_unsupported>},
      {"compile-only", kFlag, kModel, "", "load and compile the model without running inference",
       ApplyFlag<&Case::set_compile_only>},
      {"compile-cache", kSweepsCommas, kModel, "STATE",
       "none, cold or cached; a list sweeps (default: none)", ApplyCompileCache},
      {"model-memory", kSweepsCommas, kModel, "MODE",
       "mapped or copied; a list sweeps (default: chosen by the runtime)",
       ApplyKeyword<&Case::mutable_model_memory>},
      {"buffers", kSweepsCommas, kModel, "MODE",
       "shared or copied inputs and outputs; a list sweeps (default: shared)",
       ApplyKeyword<&Case::mutable_buffers>},
  });
  return {"Accelerators", kOptions};
}

}  // namespace paddock::cli::options
