#include "agent/process/spawn.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <map>
#include <tuple>

#include "agent/process/affinity.h"
#include "agent/process/error_cause.h"
#include "common/base/files.h"

namespace paddock {
namespace {

// Written by the child to its parent before exec, and when a step fails.
struct SpawnReport {
  enum Step : int { kAboutToExec, kPin, kPrepare, kExec };
  Step step = kAboutToExec;
  int error_number = 0;
  int64_t at_ns = 0;
};

// Built before vfork: the child shares the parent's memory and must not allocate.
struct ExecParams {
  std::string program;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  const char* directory = nullptr;
  std::optional<cpu_set_t> mask;
  std::array<int, 4> descriptors{};
  int report_pipe = -1;
};

using Environment = std::map<std::string, std::string>;  // NAME to NAME=VALUE

Environment MergeEnvironment(const std::vector<std::string>& overrides) {
  Environment merged;
  const auto set_variable = [&](const std::string& entry) {
    merged[entry.substr(0, entry.find('='))] = entry;
  };
  for (char** entry = environ; *entry != nullptr; ++entry) set_variable(*entry);
  for (const std::string& entry : overrides) set_variable(entry);
  return merged;
}

absl::StatusOr<std::string> FindProgram(const ChildSpec& spec, const Environment& environment) {
  const std::string& name = spec.arguments.front();
  if (name.contains('/')) {
    if (access((spec.directory / name).c_str(), F_OK) == 0) return name;
  } else if (const auto path = environment.find("PATH"); path != environment.end()) {
    const std::vector<std::string> directories =
        absl::StrSplit(path->second.substr(path->first.size() + 1), ':');
    for (const std::string& directory : directories) {
      std::error_code ignored;
      const std::filesystem::path program = spec.directory / directory / name;
      if (access(program.c_str(), X_OK) == 0 && is_regular_file(program, ignored)) {
        return program.string();
      }
    }
  }
  return MakeTypedError(
      ErrorCause::kProgramNotFound,
      fmt::format("command not found on the device: {}; {}", name,
                  name.contains(' ') ? "to run a shell command line, use sh -c 'LINE'"
                                     : "send it with --push"));
}

void ReportToParent(const ExecParams& params, SpawnReport::Step step) {
  const SpawnReport report{step, errno, NowNs()};
  if (write(params.report_pipe, &report, sizeof report) < 0 || step != SpawnReport::kAboutToExec) {
    _exit(127);
  }
}

// Children of adbd inherit a low OOM score. With that score, an oversized model would cause the
// device's apps and services to be killed first.
void MaximizeOomScore() {
  const UniqueFd score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  std::ignore = write(score.get(), "1000", 4);
}

void ExecProgram(const ExecParams& params) {
  if (params.mask && sched_setaffinity(0, sizeof(cpu_set_t), &*params.mask) != 0) {
    ReportToParent(params, SpawnReport::kPin);
  }
  if (setsid() < 0 || chdir(params.directory) != 0) ReportToParent(params, SpawnReport::kPrepare);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  MaximizeOomScore();
  // The agent keeps descriptors 0 to 3 open, so dup2 never overwrites a source descriptor.
  for (int target = 0; target <= 3; ++target) {
    const int source = params.descriptors[target];
    if (source >= 0 && dup2(source, target) < 0) ReportToParent(params, SpawnReport::kPrepare);
  }
  ReportToParent(params, SpawnReport::kAboutToExec);
  execve(params.program.c_str(), params.arguments.data(), params.environment.data());
  ReportToParent(params, SpawnReport::kExec);
}

// posix_spawn cannot set an affinity, and fork would copy the page tables for every run.
__attribute__((noinline)) pid_t StartProcess(const ExecParams& params) {
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) ExecProgram(params);
  return pid;
}

absl::Status ConvertReportToStatus(const SpawnReport& report, const ChildSpec& spec) {
  const std::string& name = spec.arguments.front();
  if (report.step == SpawnReport::kPin && report.error_number == EINVAL) {
    return MakeTypedError(ErrorCause::kAffinityRejected,
                          fmt::format("cannot set the affinity to CPUs {}: they are halted or "
                                      "offline; select other CPUs with --cpus",
                                      spec.cpus.FormatList()));
  }
  if (report.step == SpawnReport::kPin) {
    return SystemError("cannot set the affinity to CPUs " + spec.cpus.FormatList(),
                       report.error_number);
  }
  if (report.step == SpawnReport::kExec &&
      (report.error_number == ENOENT || report.error_number == ENOEXEC)) {
    return absl::InvalidArgumentError(
        fmt::format("cannot run {}: it is built for another architecture, or its loader or #! "
                    "interpreter is not on the device; link it statically, or run a script with sh",
                    name));
  }
  return SystemError("cannot run " + name, report.error_number);
}

// Returns the read end of a pipe that contains `input`, or no descriptor if `input` is empty.
absl::StatusOr<UniqueFd> CreateInputPipe(const std::string& input) {
  if (input.empty()) return UniqueFd();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot create a pipe");
  UniqueFd read_end(ends[0]);
  const UniqueFd write_end(ends[1]);
  RETURN_IF_ERROR(WriteAll(write_end.get(), input));
  return read_end;
}

}  // namespace

absl::StatusOr<SpawnedProcess> SpawnProcess(const ChildSpec& spec, int out, int err, int socket) {
  Environment environment = MergeEnvironment(spec.environment);
  std::vector<std::string> arguments = spec.arguments;
  ASSIGN_OR_RETURN(const UniqueFd input, CreateInputPipe(spec.input));
  ExecParams params{.directory = spec.directory.c_str(),
                    .descriptors = {input.get(), out, err, socket}};
  ASSIGN_OR_RETURN(params.program, FindProgram(spec, environment));
  for (std::string& argument : arguments) params.arguments.push_back(argument.data());
  for (auto& [name, entry] : environment) params.environment.push_back(entry.data());
  params.arguments.push_back(nullptr);
  params.environment.push_back(nullptr);
  if (!spec.cpus.empty()) params.mask = ToKernelMask(spec.cpus);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot create a pipe");
  const UniqueFd reports(ends[0]);
  UniqueFd report_pipe(ends[1]);
  params.report_pipe = report_pipe.get();

  SpawnedProcess spawned{.pid = StartProcess(params)};
  if (spawned.pid < 0) return SystemError("cannot start a process");
  report_pipe.Reset();
  for (SpawnReport report; TEMP_FAILURE_RETRY(read(reports.get(), &report, sizeof report)) > 0;) {
    if (report.step != SpawnReport::kAboutToExec) {
      waitpid(spawned.pid, nullptr, 0);
      return ConvertReportToStatus(report, spec);
    }
    spawned.exec_ns = report.at_ns;
  }
  return spawned;
}

}  // namespace paddock
