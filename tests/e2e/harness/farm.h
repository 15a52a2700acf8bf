// End-to-end tests: the built product, a real adb server and virtual devices, created per test.
//
//   FARM_TEST(Exec, PrintsHello, "2") {   // device list in the syntax of tests/rig/phones
//     Json results = farm.RunCliChecked({"exec", "--", "echo", "hello"}).Results(2);
//     EXPECT_EQ(results[0]["stdout"], "hello\n");
//   }
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "tests/e2e/harness/phone.h"
#include "tests/e2e/harness/process.h"
#include "tests/support/temp_directory.h"

namespace paddock::testing {

// Resolves `relative` against $PADDOCK_TEST_BUILD_DIR, or else this test's build directory.
std::filesystem::path GetBuildPath(const std::string& relative);
// Resolves `relative` against the directory of agents and packs.
std::filesystem::path GetLibPath(const std::string& relative);

// Runs the CLI and daemon in one farm. The test fails if the daemon exits unexpectedly or a
// sanitizer reports an error.
class Farm {
 public:
  Farm();
  ~Farm();

  // Runs `paddock ARGUMENTS` and waits for it to exit.
  ProcessResult RunCli(const StringList& arguments);
  // Like RunCli, with --json inserted after the subcommand.
  ProcessResult RunCliJson(StringList arguments);
  // Like RunCliJson, but throws unless the exit code is 0.
  ProcessResult RunCliChecked(const StringList& arguments);
  // Submits a job with --detach and returns its id.
  std::string SubmitDetached(StringList arguments);
  // Starts `paddock ARGUMENTS` in the background.
  Process StartCli(StringList arguments);

  // Writes the configuration of the daemon that the next command starts.
  void WriteDaemonConfig(const std::string& toml) const;
  // Waits for `job` to finish and returns the output of `paddock watch --json`.
  ProcessResult WaitForJob(const std::string& job) { return RunCliJson({"watch", job}); }

  // Writes a file in the working directory and returns its path.
  std::string Write(const std::string& name, const std::string& content) const;

  // The daemon's state directory, which exists after the first command.
  std::filesystem::path GetHomeDirectory() const { return state_directory_.path() / "home"; }
  std::string ReadDaemonLog() const { return ReadFileOrEmpty(GetHomeDirectory() / "paddockd.log"); }
  pid_t GetDaemonPid() const;
  // Signals the daemon and waits for it to exit. The next command starts a new daemon.
  void StopDaemon(int signal_number);

 private:
  void ExpectSameDaemon();
  void ExpectNoSanitizerReport() const;

  TempDirectory state_directory_;
  TempDirectory working_directory_;
  pid_t daemon_pid_ = 0;
};

// Re-executes the current test inside a new farm, where this function calls `body`.
void RunInFarm(const std::string& devices, void (*body)(Farm&));

}  // namespace paddock::testing

#define FARM_TEST(suite, name, devices)                                      \
  void suite##name(::paddock::testing::Farm& farm);                          \
  TEST(suite, name) { ::paddock::testing::RunInFarm(devices, suite##name); } \
  void suite##name([[maybe_unused]] ::paddock::testing::Farm& farm)
