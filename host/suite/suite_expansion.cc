#include "host/suite/suite_expansion.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/case/validation.h"
#include "host/domain/case_key.h"
#include "host/suite/case_options.h"
#include "host/suite/file_origin.h"
#include "host/suite/local_model_resolver.h"
#include "host/suite/options/input_options.h"
#include "host/suite/options/runtime_library.h"

namespace paddock::cli {
namespace {

using Kind = CaseOption::Kind;
using Workload = CaseOption::Workload;

constexpr size_t kMaxJobBytes = 64 << 20;

struct ResolvedOption {
  const CaseOption* option;
  const Setting* setting;
  std::vector<std::string> values;

  bool IsSwept() const {
    return option->kind == Kind::kSweeps || option->kind == Kind::kSweepsCommas ||
           option->kind == Kind::kSweepsByName;
  }
};

bool SetsOption(const Settings& level, const CaseOption& option) {
  return std::ranges::any_of(level, [&](const auto& name_and_setting) {
    return name_and_setting.first == option.name || name_and_setting.first == option.alias_of ||
           FindCaseOption(name_and_setting.first)->alias_of == option.name;
  });
}

absl::Status CheckNoAliasConflict(const Settings& level) {
  for (const auto& [name, setting] : level) {
    if (const std::string_view other = FindCaseOption(name)->alias_of; level.contains(other)) {
      return absl::InvalidArgumentError(
          fmt::format("{}: {} is given too: specify only one of them", setting.origin, other));
    }
  }
  return absl::OkStatus();
}

Workload GetEntryWorkload(const Suite& suite, const Suite::Entry& entry) {
  for (const Settings* level : {&entry.settings, &suite.top}) {
    const bool has_model = level->contains("model");
    const bool has_command = level->contains("command");
    const bool has_probe =
        level->contains("probe") && std::ranges::contains(level->at("probe").values, "true");
    if (int{has_model} + int{has_command} + int{has_probe} > 1) break;
    if (has_model) return Workload::kModel;
    if (has_command) return Workload::kCommand;
    if (has_probe) return Workload::kProbe;
  }
  return Workload::kAny;  // CheckCase reports the error.
}

const char* GetWorkloadName(Workload workload) {
  if (workload == Workload::kModel) return "model";
  if (workload == Workload::kCommand) return "command";
  return workload == Workload::kProbe ? "probe" : "model or a command";
}

absl::Status CheckOptionsApplyToSomeCase(const Suite& suite, const Settings& level) {
  for (const auto& [name, setting] : level) {
    const CaseOption& option = *FindCaseOption(name);
    if (std::ranges::none_of(suite.entries, [&](const Suite::Entry& entry) {
          return option.AppliesTo(GetEntryWorkload(suite, entry));
        })) {
      return absl::InvalidArgumentError(fmt::format("{}: this is for a {}, and no case has one",
                                                    setting.origin,
                                                    GetWorkloadName(option.workload)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ResolvedOption> ResolveOption(const CaseOption& option, const Setting& setting) {
  ResolvedOption resolved{&option, &setting, setting.values};
  if (option.kind == Kind::kSweepsCommas) {
    resolved.values = absl::StrSplit(absl::StrJoin(setting.values, ","), ',');
  }
  // Two empty values are valid: an empty list, which clears an inherited repeated option, and an
  // empty argument of a command.
  const bool has_blank_value = std::ranges::any_of(resolved.values, [](const std::string& value) {
    return absl::StripAsciiWhitespace(value).empty();
  });
  if ((has_blank_value && option.name != "command") ||
      (resolved.values.empty() && option.kind != Kind::kRepeats)) {
    return absl::InvalidArgumentError(setting.origin + ": a value is empty");
  }
  if (resolved.values.size() > 1 && !resolved.IsSwept() && option.kind != Kind::kRepeats) {
    return absl::InvalidArgumentError(setting.origin + ": this takes one value, not a list");
  }
  if (option.name == "runtime-library") {
    auto builds = options::GroupRuntimeLibraries(resolved.values, setting.directory);
    RETURN_IF_ERROR(WithContext(setting.origin, builds.status()));
    resolved.values = *std::move(builds);
  }
  return resolved;
}

absl::StatusOr<std::vector<ResolvedOption>> ResolveOptions(const Suite& suite,
                                                           const Suite::Entry& entry,
                                                           const Settings& overrides) {
  RETURN_IF_ERROR(CheckNoAliasConflict(entry.settings));
  std::vector<ResolvedOption> resolved_options;
  for (const CaseOption& option : GetCaseOptions()) {
    const bool inherits = option.AppliesTo(GetEntryWorkload(suite, entry));
    for (const Settings* level : {&overrides, &entry.settings, &suite.top}) {
      if ((level != &entry.settings && !inherits) || !SetsOption(*level, option)) continue;
      const auto found = level->find(option.name);
      if (found == level->end()) break;
      if (option.kind == Kind::kSweepsByName) {
        for (std::vector<std::string>& sweep : options::SplitNamedSweeps(found->second.values)) {
          resolved_options.push_back({&option, &found->second, std::move(sweep)});
        }
      } else {
        ASSIGN_OR_RETURN(resolved_options.emplace_back(), ResolveOption(option, found->second));
      }
      break;
    }
  }
  return resolved_options;
}

double CountCases(const std::vector<ResolvedOption>& resolved_options) {
  double count = 1;
  for (const ResolvedOption& resolved : resolved_options) {
    if (resolved.IsSwept()) count *= static_cast<double>(resolved.values.size());
  }
  return count;
}

class SweepExpander {
 public:
  SweepExpander(LocalJob& job, LocalModelResolver& resolver) : job_(job), resolver_(resolver) {}

  absl::Status Expand(std::span<const ResolvedOption> resolved_options, LocalCase local_case,
                      const std::string& origin) {
    if (resolved_options.empty()) {
      const absl::Status status = AddResolvedCases(std::move(local_case), origin);
      return origin.empty() ? status : WithContext(origin, status);
    }
    const ResolvedOption& resolved = resolved_options.front();
    if (!resolved.IsSwept()) {
      for (const std::string& text : resolved.values) {
        RETURN_IF_ERROR(ApplyValue(resolved, text, local_case));
      }
      return Expand(resolved_options.subspan(1), std::move(local_case), origin);
    }
    for (const std::string& text : resolved.values) {
      LocalCase swept_case = local_case;
      RETURN_IF_ERROR(ApplyValue(resolved, text, swept_case));
      RETURN_IF_ERROR(Expand(resolved_options.subspan(1), std::move(swept_case), origin));
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status ApplyValue(const ResolvedOption& resolved, const std::string& text,
                                 LocalCase& local_case) {
    const CaseOption::Value value{text, resolved.setting->directory, local_case,
                                  resolved.values.size() > 1};
    return WithContext(resolved.setting->origin, resolved.option->apply(value, local_case.spec()));
  }

  absl::Status AddResolvedCases(LocalCase local_case, const std::string& origin) {
    ASSIGN_OR_RETURN(std::vector<LocalCase> cases,
                     resolver_.Resolve(std::move(local_case), origin));
    for (LocalCase& each : cases) RETURN_IF_ERROR(AddCase(std::move(each)));
    return absl::OkStatus();
  }

  absl::Status AddCase(LocalCase local_case) {
    Case& spec = local_case.spec();
    if (spec.threads() == 0) spec.set_threads(1);
    if (spec.name().empty()) spec.set_name(GetDefaultCaseName(spec));
    RETURN_IF_ERROR(CheckCase(spec));
    total_bytes_ += local_case.ComputeSizeBytes();
    if (total_bytes_ > kMaxJobBytes) {
      return absl::InvalidArgumentError(fmt::format(
          "the job's serialized cases exceed the limit of {} MiB: split it", kMaxJobBytes >> 20));
    }
    job_.cases.push_back(std::move(local_case));
    return absl::OkStatus();
  }

  LocalJob& job_;
  LocalModelResolver& resolver_;
  size_t total_bytes_ = 0;
};

}  // namespace

absl::Status AddCases(const Suite& suite, const Settings& overrides, LocalJob& job) {
  for (const Settings* level : {&overrides, &suite.top}) {
    RETURN_IF_ERROR(CheckNoAliasConflict(*level));
    RETURN_IF_ERROR(CheckOptionsApplyToSomeCase(suite, *level));
  }
  double case_count = 0;
  for (const Suite::Entry& entry : suite.entries) {
    ASSIGN_OR_RETURN(const std::vector<ResolvedOption> resolved_options,
                     ResolveOptions(suite, entry, overrides));
    case_count += CountCases(resolved_options);
    if (case_count > kMaxCasesInJob) {
      return absl::InvalidArgumentError(
          fmt::format("the sweeps make at least {} cases, and a job takes at most {}: "
                      "sweep fewer values, or split the job",
                      case_count, kMaxCasesInJob));
    }
  }
  LocalModelResolver resolver;
  SweepExpander expander(job, resolver);
  for (const Suite::Entry& entry : suite.entries) {
    ASSIGN_OR_RETURN(std::vector<ResolvedOption> resolved_options,
                     ResolveOptions(suite, entry, overrides));
    // Apply the non-sweeping options first, so that each is parsed only once.
    std::stable_partition(resolved_options.begin(), resolved_options.end(),
                          [](const ResolvedOption& resolved) { return !resolved.IsSwept(); });
    RETURN_IF_ERROR(expander.Expand(resolved_options, LocalCase(), entry.origin));
  }
  SeparateEqualOrigins(job.cases);
  return resolver.GetStatus();
}

}  // namespace paddock::cli
