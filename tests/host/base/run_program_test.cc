#include "host/base/run_program.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include "common/base/files.h"
#include "host/base/spawn_program.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

constexpr std::chrono::seconds kTimeout(60);

TEST(RunProgramTest, ReturnsBothStreamsRegardlessOfExitStatus) {
  EXPECT_EQ(RunProgram({"sh", "-c", "echo out; echo err >&2; exit 3"}, kTimeout).value_or(""),
            "out\nerr\n");
}

TEST(RunProgramTest, ChildInheritsNoDescriptors) {
  const UniqueFd inheritable_fd(fcntl(STDERR_FILENO, F_DUPFD, 77));
  ASSERT_EQ(inheritable_fd.get(), 77);
  const std::string script = "[ -e /proc/$$/fd/77 ] || readlink /proc/$$/fd/0";
  EXPECT_EQ(RunProgram({"sh", "-c", script}, kTimeout).value_or(""), "/dev/null\n");
}

TEST(RunProgramTest, ReportsMissingProgram) {
  const absl::Status status = RunProgram({"paddock-missing-program"}, kTimeout).status();
  EXPECT_TRUE(absl::IsNotFound(status)) << status;
  EXPECT_THAT(GetMessage(status), ::testing::HasSubstr("cannot run paddock-missing-program"));
}

TEST(RunProgramTest, KillsAndReapsChildAfterTimeout) {
  EXPECT_EQ(RunProgram({"sleep", "600"}, std::chrono::milliseconds(1)).status(),
            absl::DeadlineExceededError("sleep did not finish within 1 ms"));
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(SpawnProgramTest, OverridesOnlyNamedVariables) {
  setenv("PADDOCK_TEST_A", "old", 1);
  setenv("PADDOCK_TEST_AB", "inherited", 1);
  const testing::TempDirectory directory;
  const std::filesystem::path output_path = directory.Write("output", "");
  const UniqueFd output_fd = OpenFile(output_path, O_WRONLY).value();
  const absl::StatusOr<pid_t> pid =
      SpawnProgram({.arguments = {"printenv", "PADDOCK_TEST_A", "PADDOCK_TEST_AB"},
                    .environment = {"PADDOCK_TEST_A=new"},
                    .output_fd = output_fd.get()});
  ASSERT_EQ(pid.status(), absl::OkStatus());
  ASSERT_EQ(waitpid(*pid, nullptr, 0), *pid);
  EXPECT_EQ(ReadFile(output_path).value_or(""), "new\ninherited\n");
}

}  // namespace
}  // namespace paddock
