#include "host/model/model_format.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "host/domain/runtimes.h"

namespace paddock {
namespace {

// Returns the default runtime of the format that `header` identifies.
absl::StatusOr<const RuntimeDescriptor*> DetectRuntimeFromHeader(std::string_view header) {
  for (const RuntimeDescriptor& runtime : GetRuntimes()) {
    if (runtime.format->matches_header(header)) return &runtime;
  }

  std::string cause = "its format is not supported: give a " + FormatModelExtensions() + " model";
  if (header.empty()) {
    cause = "the file is empty";
  } else if (header.starts_with("version https://git-lfs")) {
    cause = "it is a Git LFS pointer, not a model: run git lfs pull";
  } else if (absl::StripLeadingAsciiWhitespace({header.data(), header.size()}).substr(0, 1) ==
             "<") {
    cause = "it is an HTML or XML page, not a model: download the raw file";
  }
  return absl::InvalidArgumentError(cause);
}

absl::Status MakeUnknownRuntimeError(const std::string& requested) {
  std::string choices;
  for (const ModelFileFormat* format : ListModelFormats()) {
    choices += FormatRuntimeNames(format) + " for " + format->extension + ", ";
  }
  return absl::InvalidArgumentError(
      fmt::format("unknown runtime \"{}\": use {}or give its benchmark program with --tool",
                  requested, choices));
}

}  // namespace

absl::StatusOr<std::string> ChooseRuntime(std::string_view header, const std::string& requested) {
  const RuntimeDescriptor* runtime = FindRuntime(absl::AsciiStrToLower(requested));
  if (runtime == nullptr && !requested.empty()) return MakeUnknownRuntimeError(requested);
  ASSIGN_OR_RETURN(const RuntimeDescriptor* detected, DetectRuntimeFromHeader(header));
  if (runtime == nullptr) return detected->name;
  if (runtime->format != detected->format) {
    return absl::InvalidArgumentError(fmt::format(
        "{} cannot read this model's format: use the runtime {}", runtime->name, detected->name));
  }
  return runtime->name;
}

}  // namespace paddock
