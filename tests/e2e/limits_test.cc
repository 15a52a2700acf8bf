// Input at and above the documented limits, with rlimits on memory and CPU time.
#include <absl/strings/str_join.h>

#include <numeric>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

// Sanitizer builds run without rlimits: they reserve terabytes and are much slower.
ProcessResult RunWithRlimits(const StringList& arguments) {
#if defined(__SANITIZE_ADDRESS__) || defined(_GLIBCXX_TSAN)
  const StringList prlimit_command = {"prlimit"};
#else
  const StringList prlimit_command = {"prlimit", "--data=536870912", "--cpu=20"};
#endif
  return RunProcess(
      Concatenate(Concatenate(prlimit_command, {GetBuildPath("bin/paddock")}), arguments));
}

void ExpectRejectedWithRlimits(const StringList& arguments, const std::string& cause) {
  const ProcessResult outcome = RunWithRlimits(arguments);
  EXPECT_EQ(outcome.exit_code, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

std::string FormatIntegerSequence(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  return absl::StrJoin(numbers, ",");
}

FARM_TEST(Limits, OversizedInputIsRejected, "1") {
  const std::string model = GetBuildPath("models/convnet.tflite");
  const std::string thousand_values = "[" + FormatIntegerSequence(1000) + "]\n";
  ExpectRejectedWithRlimits(
      {"run", farm.Write("sweep.toml", "model = '" + model + "'\nthreads = " + thousand_values +
                                           "cpus = " + thousand_values)},
      "at least 1000000 cases");
  ExpectRejectedWithRlimits({"run", farm.Write("long.toml", std::string(17 << 20, '\n'))}, "limit");
  ExpectRejectedWithRlimits({"run", farm.Write("deep.toml", "a = " + std::string(1 << 20, '['))},
                            "depth");
  const std::string huge_file = farm.Write("huge.tflite", "");
  std::filesystem::resize_file(huge_file, uintmax_t{65} << 30);
  ExpectRejectedWithRlimits({"run", huge_file}, "64 GiB");
  std::filesystem::resize_file(huge_file, 1 << 30);
  ExpectRejectedWithRlimits({"run", model, "--labels", huge_file}, "limit");
  ExpectRejectedWithRlimits({"run", model, "--runs", "5000001"}, "5000000");
  ExpectRejectedWithRlimits({"run", model, "--cpus", "0-4000000000"}, "--cpus");
  ExpectRejectedWithRlimits({"run", "/dev/zero"}, "regular file");
  EXPECT_TRUE(farm.RunCliChecked({"jobs"}).json()["jobs"].empty());
}

FARM_TEST(Limits, LargestJobIsAcceptedAndCancellable, "1") {
  farm.RunCliChecked({"devices"});  // starts the daemon, without rlimits
  std::string suite = "command = ['sleep', '600']\n";
  for (int i = 0; i < 100'000; ++i) suite += "[[case]]\n";
  const ProcessResult outcome =
      RunWithRlimits({"run", farm.Write("largest.toml", suite), "--detach"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  farm.RunCliChecked({"cancel", "last"});
  WaitUntil("every case has ended", [&] {
    return farm.RunCliChecked({"jobs"}).json()["jobs"][0]["result_count"] == 100'000;
  });
}

FARM_TEST(Limits, LargeOutputIsTruncatedInMiddle, "1") {
  farm.RunCliChecked({"devices"});
  const ProcessResult outcome =
      RunWithRlimits({"exec", "--json", "--", "sh", "-c",
                      "echo first; head -c 200000000 /dev/zero | tr '\\0' x; echo last"});
  const std::string text = outcome.GetOnlyResult()["stdout"];
  EXPECT_TRUE(text.starts_with("first") && text.ends_with("last\n"));
  EXPECT_LT(text.size(), 257 << 10);
}

FARM_TEST(Limits, QueuedJobUsesSubmittedFileContent, "1") {
  const std::string first = farm.SubmitDetached({"exec", "--", "sleep", "600"});
  const std::string file = farm.Write("模型 'a'.txt", "submitted");
  const std::string second =
      farm.SubmitDetached({"exec", "--push", file, "--", "cat", "模型 'a'.txt"});
  farm.Write("模型 'a'.txt", "edited");
  farm.RunCliChecked({"cancel", first});
  EXPECT_EQ(farm.WaitForJob(second).GetOnlyResult()["stdout"], "submitted");
}

}  // namespace
}  // namespace paddock::testing
