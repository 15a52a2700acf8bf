#include "host/jobs/job_options.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "common/base/image_format.h"
#include "common/case/case_files.h"
#include "common/case/model_options.h"

namespace paddock {
namespace {

// The role of one side of a case in its job.
struct SideRole {
  bool is_compared = false;
  bool compares_outputs = false;  // NEW's outputs are compared with BASE's, with NEW's tolerances
};

struct OptionUse {
  std::string_view name;
  bool is_set;
  bool applies;
  std::string_view requirement;
};

// The runner detects an image by its suffix or its magic number.
bool MayBeImage(const FileRef& file, const FileHeadReader& read_head) {
  if (HasImageSuffix(file.name())) return true;
  // An unreadable file counts as an image here, because admission reports the read error later.
  const absl::StatusOr<std::string> head = read_head(file);
  return !head.ok() || HasImageSignature(*head);
}

bool UsesPreprocess(const Case& spec, const FileHeadReader& read_head,
                    const DatasetImageCheck& contains_image) {
  if (spec.preprocess().empty()) return false;
  // A user's runner may decode other formats.
  if (spec.has_pack()) return spec.has_dataset() || !spec.inputs().empty();
  // An invalid dataset is accepted here, because admission or the runner reports the error later.
  return (spec.has_dataset() && contains_image(spec.dataset()).value_or(true)) ||
         std::ranges::any_of(spec.inputs(), [&](const Input& input) {
           return MayBeImage(input.file(), read_head);
         });
}

bool CanSaveOutputs(const Case& spec) {
  return spec.has_model() && !spec.has_tool() && !spec.compile_only();
}

// Whether the case requires a feature that a device or a runtime build may not support.
bool MayBeUnsupported(const Case& spec) {
  return RequestsAccelerator(spec) || spec.has_tool() || spec.has_pack() ||
         spec.has_runtime_library() || spec.profile() || !spec.compile_cache().empty() ||
         !spec.model_memory().empty();
}

std::vector<OptionUse> ListOptionUses(const Case& spec, SideRole role, bool uses_preprocess) {
  constexpr std::string_view kNeedsOutputCheck =
      "--reference, --check-cpu or a comparison of two models";
  constexpr std::string_view kNeedsAccelerator = "--accelerator";
  constexpr std::string_view kNeedsInference = "an inference, and --compile-only runs none";
  constexpr std::string_view kNeedsProgram = "a model or a command";
  const bool checks_outputs = !spec.references().empty() || IsCpuCheckEnabled(spec);
  const bool uses_tolerances = checks_outputs || role.compares_outputs;
  const bool uses_accelerator = RequestsAccelerator(spec);
  const bool has_preprocess = !spec.preprocess().empty();
  const bool has_multiple_runs = spec.has_model() || role.is_compared || spec.has_sustain_s() ||
                                 spec.runs() > 1 || spec.launches() > 1 || spec.warmup() > 0;
  const CompareOptions& compare = spec.compare();
  return {
      {"tie", spec.has_tie(), !spec.expect_top().empty(), "--expect-top"},
      {"atol", spec.has_atol(), uses_tolerances, kNeedsOutputCheck},
      {"rtol", spec.has_rtol(), uses_tolerances, kNeedsOutputCheck},
      {"min-cosine", spec.has_min_cosine(), checks_outputs, "--reference or --check-cpu"},
      {"preprocess", has_preprocess, uses_preprocess,
       "an image (PNG, JPEG or BMP) as --input or in --dataset"},
      {"accelerator-option", !spec.accelerator_options().empty(), uses_accelerator,
       kNeedsAccelerator},
      {"accelerator-device", !spec.accelerator_device().empty(), uses_accelerator,
       kNeedsAccelerator},
      {"min-delegated", spec.has_min_delegated(), uses_accelerator, kNeedsAccelerator},
      {"skip-unsupported", spec.skip_unsupported(), MayBeUnsupported(spec), kNeedsAccelerator},
      {"buffers", !spec.buffers().empty(), !spec.compile_only(), kNeedsInference},
      {"seed", spec.has_seed(), !spec.compile_only(), kNeedsInference},
      {"labels", spec.has_labels(), !spec.compile_only(), kNeedsInference},
      {"pause", spec.pause_s() > 0, has_multiple_runs, "more than one run"},
      {"library", !spec.libraries().empty(), !spec.probe(), kNeedsProgram},
      {"library-path", !spec.library_paths().empty(), !spec.probe(), kNeedsProgram},
      {"dsp-path", !spec.dsp_paths().empty(), !spec.probe(), kNeedsProgram},
      {"threshold", compare.has_threshold(), role.is_compared, "a comparison"},
      {"separately", compare.separately(), role.is_compared, "a comparison"},
  };
}

}  // namespace

absl::Status ResolveJobOptions(std::span<Case> cases, bool has_baseline,
                               const FileHeadReader& read_head,
                               const DatasetImageCheck& contains_image) {
  std::map<std::string_view, OptionUse> specified_options;
  for (Case& spec : cases) {
    const bool is_compared = spec.has_base() || has_baseline;
    const bool compares_outputs =
        CanSaveOutputs(spec) && (spec.has_base() ? CanSaveOutputs(spec.base()) : has_baseline);
    for (Case* side : GetComparisonSides(spec)) {
      if (absl::EqualsIgnoreCase(side->accelerator(), "cpu")) side->clear_accelerator();
      const SideRole role{is_compared, compares_outputs && side == &spec};
      const bool uses_preprocess = UsesPreprocess(*side, read_head, contains_image);
      for (const OptionUse& use : ListOptionUses(*side, role, uses_preprocess)) {
        if (use.is_set)
          specified_options.try_emplace(use.name, use).first->second.applies |= use.applies;
      }
      if (!RequestsAccelerator(*side)) ClearAcceleratorOptions(side);
    }
  }
  for (const auto& [name, use] : specified_options) {
    if (use.applies) continue;
    return absl::InvalidArgumentError(fmt::format(
        "--{} applies to no case of this job: it needs {}. Remove it, or change the cases", name,
        use.requirement));
  }
  return absl::OkStatus();
}

}  // namespace paddock
