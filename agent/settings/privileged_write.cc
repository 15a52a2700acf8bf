#include "agent/settings/privileged_write.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "agent/process/child.h"
#include "agent/process/error_cause.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace paddock {
namespace {

// Long enough for a user to respond to su's prompt.
constexpr int64_t kSuPromptTimeoutNs = 10 * kNsPerS;
constexpr int64_t kCommandTimeoutNs = 3 * kNsPerS;

// Unlike RunTool, this returns both streams, because Android prints errors to either.
absl::StatusOr<std::string> RunStoppable(std::vector<std::string> arguments, int64_t timeout_ns,
                                         const StopSignal& stop) {
  RETURN_IF_ERROR(stop.Check());
  const std::string name = arguments.front();
  const absl::StatusOr<CompletedChild> child =
      RunWithTimeout(std::move(arguments), timeout_ns, &stop);
  if (GetErrorCause(child.status()) == ErrorCause::kProgramNotFound) {
    return MakeTypedError(ErrorCause::kProgramNotFound, name + " was not found");
  }
  RETURN_IF_ERROR(child.status());
  const ChildExit& exit = child->exit;
  std::string output = SanitizeUtf8(child->out.GetText() + child->err.GetText());
  absl::StripAsciiWhitespace(&output);
  if (exit.code == 0) return output;
  return MakeTypedError(ErrorCause::kRejected,
                        fmt::format("{} {}{}{}", name, exit.Describe(), output.empty() ? "" : ": ",
                                    EscapeControlCharacters(output.substr(0, 200))));
}

std::string QuoteShellArgument(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

// Not every su propagates the exit status, so the script prints a marker on success.
absl::Status RunAsRoot(PrivilegeMethod su, const std::string& script, int64_t timeout_ns,
                       const StopSignal& stop) {
  const std::string command_line = script + " && echo paddock-$((1+1))";
  using Arguments = std::vector<std::string>;
  ASSIGN_OR_RETURN(
      const std::string output,
      RunStoppable(su == PrivilegeMethod::kAospSu ? Arguments{"su", "0", "sh", "-c", command_line}
                                                  : Arguments{"su", "-c", command_line},
                   timeout_ns, stop));
  if (absl::StrContains(output, "paddock-2")) return absl::OkStatus();
  return MakeTypedError(ErrorCause::kRejected,
                        "the su command failed: " + EscapeControlCharacters(output.substr(0, 200)));
}

absl::Status WriteDirectly(const FileWrite& write) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(write.path, O_WRONLY | O_TRUNC));
  return WithContext(write.path, WriteAll(file.get(), write.value + "\n"));
}

}  // namespace

absl::Status WriteFiles(PrivilegeMethod method, const std::vector<FileWrite>& writes,
                        const StopSignal& stop) {
  if (method == PrivilegeMethod::kDirect) {
    absl::Status status;
    for (const FileWrite& write : writes) status.Update(WriteDirectly(write));
    return status;
  }
  std::string script = "failed=0; ";
  for (const FileWrite& write : writes) {
    script += fmt::format("echo {} >{} || failed=1; ", QuoteShellArgument(write.value),
                          QuoteShellArgument(write.path));
  }
  return RunAsRoot(method, script + "[ $failed = 0 ]", kCommandTimeoutNs, stop);
}

absl::StatusOr<PrivilegeMethod> FindSu(const std::filesystem::path& target_path,
                                       const StopSignal& stop) {
  absl::Status status;
  for (const PrivilegeMethod su : {PrivilegeMethod::kAospSu, PrivilegeMethod::kMagiskSu}) {
    status = RunAsRoot(su, fmt::format("[ -w {} ]", QuoteShellArgument(target_path)),
                       kSuPromptTimeoutNs, stop);
    if (status.ok()) return su;
    // Try the other su syntax only if su rejected this one.
    if (GetErrorCause(status) != ErrorCause::kRejected) break;
  }
  return status;
}

absl::StatusOr<std::string> RunPowerCommand(std::vector<std::string> arguments,
                                            const StopSignal& stop) {
  arguments.insert(arguments.begin(), {"cmd", "power"});
  return RunStoppable(std::move(arguments), kCommandTimeoutNs, stop);
}

}  // namespace paddock
