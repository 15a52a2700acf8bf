#include "host/cli/job_request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/text.h"
#include "host/cli/save_files.h"
#include "host/suite/suite_expansion.h"
#include "host/suite/suite_file.h"
#include "host/suite/values.h"

namespace paddock::cli {
namespace {

Settings GetCaseSettings(const Arguments& arguments) {
  Settings settings;
  for (const auto& [name, values] : arguments.options) {
    const CaseOption* option = FindCaseOption(name);
    if (option != nullptr && !option->help.empty()) settings[name] = {values, "--" + name};
  }
  return settings;
}

absl::Status ApplyJobSetting(const std::string& name, const std::vector<std::string>& values,
                             LocalJob& job) {
  JobRequest& request = job.request;
  // Reject empty values: with an unset shell variable, --on "" would select every device.
  if (values.empty() || std::ranges::any_of(values, [](const std::string& value) {
        return absl::StripAsciiWhitespace(value).empty();
      })) {
    return absl::InvalidArgumentError("a value is empty");
  }
  if (name == "on") {
    request.mutable_on()->Add(values.begin(), values.end());
  } else if (name == "label") {
    ASSIGN_OR_RETURN(const auto labels, ParseLabelPairs(values));
    for (const auto& [key, value] : labels) (*request.mutable_labels())[key] = value;
  } else if (values.size() > 1) {
    return absl::InvalidArgumentError("this takes one value, not a list");
  } else if (name == "name") {
    request.set_name(values.front());
  } else if (name == "dry-run") {
    if (!absl::SimpleAtob(values.front(), &job.is_dry_run)) {
      return absl::InvalidArgumentError(
          fmt::format("expected true or false, not \"{}\"", values.front()));
    }
  } else if (name == "pick") {
    std::string keyword = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(values.front()));
    std::ranges::replace(keyword, '-', '_');
    JobRequest::Pick pick{};
    if (!JobRequest::Pick_Parse(keyword, &pick)) {
      return absl::InvalidArgumentError(
          fmt::format("expected all, each-model or any, not \"{}\"", values.front()));
    }
    request.set_pick(pick);
  } else if (name == "priority") {
    int32_t priority = 0;
    if (!absl::SimpleAtoi(values.front(), &priority)) {
      return absl::InvalidArgumentError(
          fmt::format("expected an integer from -100 to 100, not \"{}\"", values.front()));
    }
    request.set_priority(priority);
  } else if (name == "wait") {
    ASSIGN_OR_RETURN(const double seconds, ParseSeconds(values.front()));
    request.set_wait_s(seconds);
  } else {
    ASSIGN_OR_RETURN(const uint32_t rounds, ParseCount(values.front()));
    request.set_rounds(rounds);
  }
  return absl::OkStatus();
}

absl::StatusOr<LocalJob> BuildLocalJob(Suite suite, const Arguments& arguments,
                                       const std::string& default_name = "") {
  LocalJob job;
  JobRequest& request = job.request;
  request.set_name(default_name);
  for (const std::string_view key : kJobKeys) {
    const std::string name(key);
    if (!arguments.Has(name)) continue;
    // Command-line labels are merged with the suite's labels instead of replacing them.
    if (const auto found = suite.job.find(name); name == "label" && found != suite.job.end()) {
      RETURN_IF_ERROR(
          WithContext(found->second.origin, ApplyJobSetting(name, found->second.values, job)));
    }
    suite.job[name] = {arguments.Values(name), "--" + name};
  }
  for (const auto& [name, setting] : suite.job) {
    RETURN_IF_ERROR(WithContext(setting.origin, ApplyJobSetting(name, setting.values, job)));
  }
  for (const char* name : {"lease", "key"}) {
    if (arguments.Has(name) && arguments.Value(name).empty()) {
      return absl::InvalidArgumentError(fmt::format("--{}: a value is empty", name));
    }
  }
  request.set_lease(arguments.Value("lease"));
  request.set_idempotency_key(arguments.Value("key"));
  if (request.lease().empty()) AddDefaultDevice(request.mutable_on());
  RETURN_IF_ERROR(AddCases(suite, GetCaseSettings(arguments), job));
  if (request.name().empty()) request.set_name(job.cases.front().spec().name());
  return job;
}

Suite BuildSuiteFromOperands(const std::string& key, const Arguments& arguments) {
  Suite suite;
  suite.entries.emplace_back().settings[key] = {arguments.operands, key};
  return suite;
}

}  // namespace

void AddDefaultDevice(google::protobuf::RepeatedPtrField<std::string>* on) {
  const auto get_variable = [](const char* name) {
    return std::getenv(name) == nullptr ? "" : std::getenv(name);
  };
  // ANDROID_SERIAL refers to the local adb server, so it does not apply to a remote daemon.
  if (on->empty() && *get_variable("ANDROID_SERIAL") != '\0' &&
      *get_variable("PADDOCK_SERVER") == '\0') {
    *on->Add() = SanitizeUtf8(get_variable("ANDROID_SERIAL"));
  }
}

Option BuildRawOption() {
  return {"raw", "", "include every iteration and sensor reading in the JSON"};
}

std::vector<Option> BuildJobOptions(CaseOption::Workload workload) {
  using enum CaseOption::Kind;
  std::vector<Option> options = {
      {"on", "DEVICES",
       "serial, local, or a selector such as \"model=Pixel 8,sdk>=33\";\n"
       "repeatable (default: $ANDROID_SERIAL, or every adb device)",
       true}};
  for (const OptionGroup& group : GetOptionGroups()) {
    for (const CaseOption& option : group.options) {
      if (option.help.empty() || !option.AppliesTo(workload)) continue;
      options.push_back({std::string(option.name), std::string(option.value_name),
                         std::string(option.help), option.kind != kSingle && option.kind != kFlag,
                         std::string(group.heading)});
    }
  }
  options.insert(
      options.end(),
      {{"rounds", "N", "number of passes over all cases; 0 repeats until cancelled (default: 1)"},
       {"name", "NAME", "job name"},
       {"label", "KEY=VALUE", "job label, such as commit=1a2b3c or branch=main; repeatable", true},
       {"pick", "POLICY",
        "all: run every case on every device (default); each-model: once per\n"
        "device model; any: once, on the first available device"},
       {"priority", "N", "from -100 to 100; higher runs first (default: 0)"},
       {"wait", "TIME", "if no device matches, wait this long for one"},
       {"lease", "ID", "run on the device that this lease reserves"},
       {"key", "TEXT", "idempotency key; repeating the request returns the same job"},
       {"detach", "", "print the job id and exit without waiting"},
       {"dry-run", "", "print the expanded cases and submit nothing"},
       BuildRawOption()});
  if (workload != CaseOption::Workload::kProbe) options.push_back(BuildOutputDirectoryOption());
  return options;
}

absl::StatusOr<LocalJob> BuildRunJob(const Arguments& arguments) {
  const auto path = std::ranges::find_if(arguments.operands, IsSuiteFile);
  if (path == arguments.operands.end()) {
    return BuildLocalJob(BuildSuiteFromOperands("model", arguments), arguments);
  }
  if (arguments.operands.size() > 1) {
    return absl::InvalidArgumentError(
        fmt::format("{} is a suite: run it alone, without models or other suites", *path));
  }
  ASSIGN_OR_RETURN(Suite suite, ReadSuiteFile(*path));
  return BuildLocalJob(std::move(suite), arguments, std::filesystem::path(*path).stem());
}

absl::StatusOr<LocalJob> BuildExecJob(const Arguments& arguments) {
  return BuildLocalJob(BuildSuiteFromOperands("command", arguments), arguments);
}

absl::StatusOr<LocalJob> BuildProbeJob(const Arguments& arguments) {
  Suite suite;
  suite.entries.emplace_back().settings["probe"] = {{"true"}, "probe"};
  return BuildLocalJob(std::move(suite), arguments);
}

}  // namespace paddock::cli
