#include "host/cli/compare_request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "host/cli/job_request.h"
#include "host/domain/case_matching.h"
#include "host/suite/file_origin.h"
#include "host/suite/values.h"

namespace paddock::cli {
namespace {

using Strings = std::vector<std::string>;

bool IsJobReference(const std::string& operand) {
  const bool is_id = operand.size() == 10 && std::ranges::all_of(operand, absl::ascii_isxdigit);
  std::error_code error;
  return (is_id || absl::EqualsIgnoreCase(operand, "last")) &&
         !std::filesystem::is_regular_file(operand, error);
}

absl::Status CheckOperandCount(const Arguments& arguments) {
  const size_t max_operand_count = arguments.Has("baseline") ? 1 : 2;
  if (arguments.operands.size() <= max_operand_count) return absl::OkStatus();
  return absl::InvalidArgumentError(
      max_operand_count == 1 ? "--baseline replaces BASE: specify only NEW"
                             : "compare takes BASE and NEW: put several models in two suites");
}

// Returns the `run` or `exec` arguments for `side` ("base" or "new"), with its overrides applied.
absl::StatusOr<Arguments> BuildSideArguments(const Arguments& arguments, const std::string& side) {
  Arguments side_arguments = arguments;
  for (const char* name : {"budget", "launches"}) side_arguments.options.erase(name);
  std::map<std::string, Strings> overrides;
  for (const std::string& text : arguments.Values(side)) {
    const size_t equals_index = text.find('=');
    std::string name = absl::AsciiStrToLower(text.substr(0, equals_index));
    name.erase(0, name.find_first_not_of('-'));
    const CaseOption* option = FindCaseOption(name);
    if (option == nullptr || option->help.empty()) {
      Strings names;
      for (const CaseOption& candidate : GetCaseOptions()) names.emplace_back(candidate.name);
      return absl::InvalidArgumentError(fmt::format(
          "--{} {}: {}", side, text,
          SuggestName(name, names).value_or("expected a case option, such as threads=2")));
    }
    if (equals_index == std::string::npos && option->kind != CaseOption::Kind::kFlag) {
      return absl::InvalidArgumentError(
          fmt::format("--{0} {1} needs a value: --{0} {1}=VALUE", side, name));
    }
    overrides[name].push_back(equals_index == std::string::npos ? "true"
                                                                : text.substr(equals_index + 1));
  }
  for (auto& [name, values] : overrides) side_arguments.options[name] = std::move(values);
  return side_arguments;
}

absl::StatusOr<LocalJob> BuildSideJob(const Arguments& arguments, const std::string& side) {
  ASSIGN_OR_RETURN(Arguments side_arguments, BuildSideArguments(arguments, side));
  const std::string& operand =
      side == "base" ? arguments.operands.front() : arguments.operands.back();
  side_arguments.operands = {operand};
  if (!arguments.Has("commands")) return BuildRunJob(side_arguments);
  // Shell startup time biases the ratio toward 1, so use a shell only if either side needs one.
  const bool needs_shell =
      absl::StrJoin(arguments.operands, " ").find_first_of("|&;<>()$`\\\"'*?[#~=\n") !=
      std::string::npos;
  side_arguments.operands = needs_shell
                                ? Strings{"sh", "-c", operand}
                                : Strings(absl::StrSplit(operand, ' ', absl::SkipWhitespace()));
  return BuildExecJob(side_arguments);
}

std::vector<CaseKey> BuildLocalCaseKeys(const LocalJob& job) {
  return job.cases | std::views::transform(BuildLocalCaseKey) | std::ranges::to<std::vector>();
}

// Shapes may differ between the sides only if --base or --new sets them.
absl::StatusOr<ShapeRule> GetShapeRule(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Arguments base, BuildSideArguments(arguments, "base"));
  ASSIGN_OR_RETURN(const Arguments new_side, BuildSideArguments(arguments, "new"));
  const auto is_shared = [&](const char* name) {
    return base.Values(name) == new_side.Values(name);
  };
  return std::ranges::all_of(std::array{"shape", "input", "dim", "value", "signature"}, is_shared)
             ? ShapeRule::kMustMatch
             : ShapeRule::kMayDiffer;
}

absl::Status AttachBaseCases(const LocalJob& base, ShapeRule shape_rule, LocalJob& new_side,
                             Strings& notes) {
  ASSIGN_OR_RETURN(const auto pairs,
                   PairCases(BuildLocalCaseKeys(base), BuildLocalCaseKeys(new_side), shape_rule));
  if (pairs.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("BASE's {} cases and NEW's {} cannot be paired: corresponding cases must have "
                    "the same name and input shapes",
                    base.cases.size(), new_side.cases.size()));
  }
  std::vector<bool> is_base_paired(base.cases.size());
  for (const auto& [base_index, new_index] : pairs) {
    new_side.cases[new_index].SetBase(base.cases[base_index]);
    is_base_paired[base_index] = true;
  }
  for (size_t index = 0; index < base.cases.size(); ++index) {
    if (is_base_paired[index]) continue;
    notes.push_back(base.cases[index].spec().name() + " is only in BASE, so it is omitted");
  }
  for (const LocalCase& local_case : new_side.cases) {
    const Case& spec = local_case.spec();
    if (!spec.has_base()) {
      notes.push_back(spec.name() + " is only in NEW, so it runs without a comparison");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<CompareOptions> ParseCompareOptions(const Arguments& arguments) {
  CompareOptions options;
  ASSIGN_OR_RETURN(const std::optional<double> threshold, ParseThreshold(arguments));
  if (threshold) options.set_threshold(*threshold);
  if (arguments.Has("separately")) options.set_separately(true);
  for (const std::string& text : arguments.Values("budget")) {
    const absl::StatusOr<double> seconds = ParseSeconds(text);
    RETURN_IF_ERROR(WithContext("--budget", seconds.status()));
    options.set_budget_s(*seconds);
  }
  for (const std::string& text : arguments.Values("launches")) {
    const absl::StatusOr<uint32_t> pairs = ParseCount(text, 2);
    RETURN_IF_ERROR(WithContext("--launches", pairs.status()));
    options.set_pairs(*pairs);
  }
  return options;
}

absl::Status SetBaseline(const Arguments& arguments,
                         google::protobuf::Map<std::string, std::string>* baseline) {
  const auto labels = ParseLabelPairs(arguments.Values("baseline"));
  RETURN_IF_ERROR(WithContext("--baseline", labels.status()));
  baseline->insert(labels->begin(), labels->end());
  return absl::OkStatus();
}

absl::StatusOr<Gate> ParseGate(const Arguments& arguments) {
  Gate gate;
  for (const std::string& list : arguments.Values("fail-on")) {
    for (const absl::string_view keyword : absl::StrSplit(list, ',')) {
      const std::string name = absl::StrReplaceAll(
          absl::AsciiStrToUpper(absl::StripAsciiWhitespace(keyword)), {{"-", "_"}});
      Gate::Condition condition = Gate::CONDITION_UNSPECIFIED;
      if (!Gate::Condition_Parse(name, &condition) || condition == Gate::CONDITION_UNSPECIFIED) {
        return absl::InvalidArgumentError(
            fmt::format("--fail-on {}: expected one or more of slower, undecided, faster, outputs, "
                        "not-compared, never",
                        std::string(keyword)));
      }
      gate.add_fail_on(condition);
    }
  }
  ASSIGN_OR_RETURN(const uint32_t min_devices, ParseCountOption(arguments, "min-devices"));
  gate.set_min_devices(min_devices);
  return gate;
}

}  // namespace

absl::StatusOr<std::optional<double>> ParseThreshold(const Arguments& arguments) {
  if (!arguments.Has("threshold")) return std::nullopt;
  const std::string text = arguments.Values("threshold").front();
  const absl::StatusOr<double> percent = ParseNumber(text);
  RETURN_IF_ERROR(WithContext("--threshold", percent.status()));
  if (*percent > 0 && *percent < 1 && !text.contains('%')) {
    return absl::InvalidArgumentError(fmt::format(
        "--threshold {0} could be {0}% or {1:g}%: add the percent sign", text, 100 * *percent));
  }
  return *percent / 100;
}

bool IsStoredJobComparison(const Arguments& arguments) {
  return !arguments.Has("commands") && std::ranges::all_of(arguments.operands, IsJobReference);
}

absl::StatusOr<CompareJobsRequest> BuildStoredComparisonRequest(const Arguments& arguments) {
  RETURN_IF_ERROR(CheckOperandCount(arguments));
  const std::set<std::string> supported_options = {"json",    "threshold",   "baseline", "markdown",
                                                   "fail-on", "min-devices", "server",   "project"};
  for (const auto& [name, values] : arguments.options) {
    if (supported_options.contains(name)) continue;
    return absl::InvalidArgumentError(
        fmt::format("stored jobs are not run again, so --{} has no effect", name));
  }
  CompareJobsRequest request;
  request.set_job(arguments.operands.back());
  if (arguments.operands.size() == 2) request.set_base(arguments.operands.front());
  RETURN_IF_ERROR(SetBaseline(arguments, request.mutable_baseline()));
  ASSIGN_OR_RETURN(const std::optional<double> threshold, ParseThreshold(arguments));
  if (threshold) request.set_threshold(*threshold);
  ASSIGN_OR_RETURN(*request.mutable_gate(), ParseGate(arguments));
  return request;
}

absl::StatusOr<LocalJob> BuildComparisonJob(const Arguments& arguments, Strings& notes) {
  RETURN_IF_ERROR(CheckOperandCount(arguments));
  if (arguments.Has("precision")) {
    return absl::InvalidArgumentError("compare does not accept --precision: use --threshold");
  }
  ASSIGN_OR_RETURN(const CompareOptions options, ParseCompareOptions(arguments));
  ASSIGN_OR_RETURN(LocalJob job, BuildSideJob(arguments, "new"));
  JobRequest& request = job.request;
  ASSIGN_OR_RETURN(*request.mutable_gate(), ParseGate(arguments));
  if (arguments.Has("baseline")) {
    if (arguments.Has("base")) {
      return absl::InvalidArgumentError("--baseline replaces BASE: omit --base");
    }
    RETURN_IF_ERROR(SetBaseline(arguments, request.mutable_baseline()));
  } else if (arguments.operands.size() == 2 || arguments.Has("base") || arguments.Has("new")) {
    ASSIGN_OR_RETURN(const LocalJob base, BuildSideJob(arguments, "base"));
    ASSIGN_OR_RETURN(const ShapeRule shape_rule, GetShapeRule(arguments));
    RETURN_IF_ERROR(AttachBaseCases(base, shape_rule, job, notes));
  } else if (job.cases.size() == 2) {  // a sweep with two values
    job.cases[1].SetBase(std::move(job.cases[0]));
    job.cases.erase(job.cases.begin());
  } else {
    return absl::InvalidArgumentError(
        "there is only one side: specify BASE and NEW, per-side options with --base and --new, or "
        "--baseline");
  }
  for (LocalCase& local_case : job.cases) *local_case.spec().mutable_compare() = options;
  return job;
}

}  // namespace paddock::cli
