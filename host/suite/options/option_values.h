// The option groups, and the helpers that parse an option's value and apply it to a case.
#pragma once

#include <string>
#include <utility>

#include "host/suite/case_options.h"
#include "host/suite/file_origin.h"
#include "host/suite/local_job.h"
#include "host/suite/tensor_files.h"
#include "host/suite/values.h"

namespace paddock::cli::options {

using Value = CaseOption::Value;
using enum CaseOption::Kind;
using enum CaseOption::Workload;

OptionGroup GetModelOptions();
OptionGroup GetCommandOptions();
OptionGroup GetCoreOptions();
OptionGroup GetMethodOptions();
OptionGroup GetCheckOptions();
OptionGroup GetAcceleratorOptions();
OptionGroup GetBuildOptions();

// The value, trimmed and in lower case.
std::string NormalizeKeyword(const Value& value);
absl::StatusOr<bool> ParseFlag(const Value& value);
// Splits "NAME=REST" or "REST".
std::pair<std::string, std::string> SplitTensorName(const std::string& text);
// Parses "NAME=FILE" or "FILE".
absl::Status ParseTensorFile(const Value& value, TensorRole role);
// Parses "2%", "2" or "0.02" as 0.02. Without a percent sign, a fraction above `max_bare_fraction`
// is rejected as ambiguous.
absl::StatusOr<double> ParseFraction(const Value& value, double max_bare_fraction);

template <void (Case::*Set)(uint32_t), uint32_t Min>
absl::Status ApplyCount(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const uint32_t count, ParseCount(value.text, Min));
  (spec.*Set)(count);
  return absl::OkStatus();
}

template <void (Case::*Set)(double)>
absl::Status ApplyDuration(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const double seconds, ParseSeconds(value.text));
  (spec.*Set)(seconds);
  return absl::OkStatus();
}

template <void (Case::*Set)(double)>
absl::Status ApplyNumber(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const double number, ParseNumber(value.text));
  (spec.*Set)(number);
  return absl::OkStatus();
}

template <void (Case::*Set)(bool)>
absl::Status ApplyFlag(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const bool is_on, ParseFlag(value));
  if (is_on) (spec.*Set)(true);
  return absl::OkStatus();
}

// `Field` is the mutable_ accessor of a singular field, or the add_ accessor of a repeated one.
template <FileRef* (Case::*Field)(), EmptyFilePolicy IfEmpty = EmptyFilePolicy::kRejected>
absl::Status ApplyFile(const Value& value, Case& spec) {
  return value.local_case.SetFile((spec.*Field)(), value.directory / value.text, IfEmpty);
}

// Like ApplyFile, for a library, a program or a pushed file, whose name is part of the case's key.
template <FileRef* (Case::*Field)(), EmptyFilePolicy IfEmpty = EmptyFilePolicy::kRejected>
absl::Status ApplyBuildFile(const Value& value, Case& spec) {
  FileRef* file = (spec.*Field)();
  RETURN_IF_ERROR(value.local_case.SetFile(file, value.directory / value.text, IfEmpty));
  *file->mutable_origin() = FindFileOrigin(value.directory, value.text, FileRole::kBuild);
  return absl::OkStatus();
}

template <TensorRole Role>
absl::Status ApplyTensorFile(const Value& value, Case& /*spec*/) {
  return ParseTensorFile(value, Role);
}

template <std::string* (Case::*Field)()>
absl::Status ApplyText(const Value& value, Case& spec) {
  *(spec.*Field)() = value.text;
  return absl::OkStatus();
}

template <std::string* (Case::*Field)()>
absl::Status ApplyKeyword(const Value& value, Case& spec) {
  *(spec.*Field)() = NormalizeKeyword(value);
  return absl::OkStatus();
}

}  // namespace paddock::cli::options
