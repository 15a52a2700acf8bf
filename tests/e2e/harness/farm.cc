#include "tests/e2e/harness/farm.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <csignal>
#include <iostream>
#include <stdexcept>

#include "common/base/files.h"

namespace paddock::testing {
namespace {

namespace fs = std::filesystem;

// Shorter than CTest's timeout, so that the harness reports a hung test.
constexpr std::chrono::seconds kTestTimeout(170);
constexpr const char* kSanitizerReportPrefix = "sanitizer-report";

bool IsProcessAlive(pid_t pid) { return kill(pid, 0) == 0; }

// $FARM/binfmt is visible only in the farm's mount namespace.
bool IsInsideFarm() {
  const char* farm = std::getenv("FARM");
  return farm != nullptr && fs::exists(fs::path(farm) / "binfmt");
}

void AppendSanitizerOption(const char* variable, const std::string& option) {
  const char* previous = std::getenv(variable);
  setenv(variable, (previous == nullptr ? option : previous + (":" + option)).c_str(), 1);
}

}  // namespace

fs::path GetBuildPath(const std::string& relative) {
  const char* build_override = std::getenv("PADDOCK_TEST_BUILD_DIR");
  return fs::path(build_override != nullptr ? build_override : PADDOCK_BUILD_DIR) / relative;
}

fs::path GetLibPath(const std::string& relative) {
  const bool has_build_override = std::getenv("PADDOCK_TEST_BUILD_DIR") != nullptr;
  return (has_build_override ? GetBuildPath("lib/paddock") : PADDOCK_LIB_DIR) / relative;
}

Farm::Farm() {
  fs::current_path(working_directory_.path());
  setenv("PADDOCK_HOME", GetHomeDirectory().c_str(), 1);
  // Set PADDOCK_LIB_DIR only for another directory, so that tests cover the default agent lookup.
  unsetenv("PADDOCK_LIB_DIR");
  if (GetLibPath("") != GetBuildPath("lib/paddock/"))
    setenv("PADDOCK_LIB_DIR", GetLibPath("").c_str(), 1);
  if (const fs::path sanitized_agent = GetBuildPath("bin/paddock-agent"); exists(sanitized_agent)) {
    setenv("PADDOCK_LOCAL_AGENT", sanitized_agent.c_str(), 1);
  }
  for (const char* variable : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
    AppendSanitizerOption(
        variable, "log_path=" + (state_directory_.path() / kSanitizerReportPrefix).string());
  }
}

Farm::~Farm() {
  try {
    StopDaemon(SIGTERM);  // leaks are reported on a clean exit
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  ExpectNoSanitizerReport();
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    std::cout << "Daemon log:\n" << ReadDaemonLog();
  }
}

Process Farm::StartCli(StringList arguments) {
  arguments.insert(arguments.begin(), GetBuildPath("bin/paddock"));
  return Process(arguments);
}

ProcessResult Farm::RunCli(const StringList& arguments) {
  ProcessResult outcome = StartCli(arguments).Wait();
  ExpectSameDaemon();
  return outcome;
}

ProcessResult Farm::RunCliJson(StringList arguments) {
  arguments.insert(arguments.begin() + 1, "--json");
  return RunCli(arguments);
}

ProcessResult Farm::RunCliChecked(const StringList& arguments) {
  ProcessResult outcome = RunCliJson(arguments);
  if (outcome.exit_code != 0) {
    throw std::runtime_error("paddock " + ::testing::PrintToString(arguments) + ": " +
                             ::testing::PrintToString(outcome));
  }
  return outcome;
}

std::string Farm::SubmitDetached(StringList arguments) {
  arguments.insert(arguments.begin() + 1, "--detach");
  return RunCliChecked(arguments).json().at("job");
}

std::string Farm::Write(const std::string& name, const std::string& content) const {
  return working_directory_.Write(name, content);
}

void Farm::WriteDaemonConfig(const std::string& toml) const {
  state_directory_.Write("home/paddockd.toml", toml);
}

pid_t Farm::GetDaemonPid() const {
  pid_t pid = 0;
  return absl::SimpleAtoi(ReadFileOrEmpty(GetHomeDirectory() / "paddockd.lock"), &pid) &&
                 IsProcessAlive(pid)
             ? pid
             : 0;
}

void Farm::StopDaemon(int signal_number) {
  ExpectSameDaemon();
  const pid_t daemon_pid = std::exchange(daemon_pid_, 0);
  if (daemon_pid == 0) return;
  kill(daemon_pid, signal_number);
  WaitUntil("the daemon has exited", [&] { return !IsProcessAlive(daemon_pid); });
}

void Farm::ExpectSameDaemon() {
  const pid_t previous = std::exchange(daemon_pid_, GetDaemonPid());
  EXPECT_TRUE(previous == 0 || previous == daemon_pid_) << "the daemon exited unexpectedly";
}

void Farm::ExpectNoSanitizerReport() const {
  for (const fs::path& file : fs::directory_iterator(state_directory_.path())) {
    if (absl::StartsWith(file.filename().string(), kSanitizerReportPrefix)) {
      ADD_FAILURE() << ReadFileOrEmpty(file);
    }
  }
}

void RunInFarm(const std::string& devices, void (*body)(Farm&)) {
  if (IsInsideFarm()) {
    Farm farm;
    body(farm);
    return;
  }
  const ::testing::TestInfo* test = ::testing::UnitTest::GetInstance()->current_test_info();
  const std::string name = std::string(test->test_suite_name()) + "." + test->name();
  const ProcessResult outcome =
      Process({"env", "-u", "GTEST_TOTAL_SHARDS", "-u", "GTEST_SHARD_INDEX",
               std::string(PADDOCK_SOURCE_DIR) + "/tests/rig/phones", devices, GetExecutablePath(),
               "--gtest_filter=" + name, "--gtest_color=no", "--gtest_also_run_disabled_tests"})
          .Wait(kTestTimeout);
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  if (absl::StrContains(outcome.out, "[  SKIPPED ]")) GTEST_SKIP() << outcome.out;
  EXPECT_THAT(outcome.out, ::testing::HasSubstr("[       OK ] " + name));
}

}  // namespace paddock::testing
