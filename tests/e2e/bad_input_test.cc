// Invalid input produces an error that names the cause and no metrics. The daemon keeps running.
#include <absl/strings/ascii.h>

#include <csignal>

#include "tests/e2e/harness/farm.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::AnyOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr int kExitCaseFailed = 1;
constexpr int kExitRejected = 2;

// Returns only the error, in lower case, because the rest of the job's JSON repeats the request.
std::string GetLowercaseError(const ProcessResult& outcome) {
  Json reply = outcome.json();
  Json& error = reply["results"].empty() ? reply["error"] : reply["results"][0]["error"];
  return absl::AsciiStrToLower(error.dump());
}

void ExpectNamedFailure(Farm& farm, const ProcessResult& outcome,
                        const std::string& cause_pattern) {
  EXPECT_THAT(outcome.exit_code, AnyOf(kExitCaseFailed, kExitRejected)) << outcome;
  EXPECT_THAT(GetLowercaseError(outcome), ContainsRegex(cause_pattern)) << outcome;
  EXPECT_THAT(outcome.out, Not(HasSubstr("latency_ms")));
  EXPECT_EQ(farm.RunCliChecked({"exec", "--on", Phone(0).serial(), "--", "echo", "healthy"})
                .GetOnlyResult()["stdout"],
            "healthy\n");
}

void ExpectError(Farm& farm, const StringList& arguments, const std::string& cause_pattern) {
  SCOPED_TRACE(::testing::PrintToString(arguments));
  farm.RunCliChecked({"devices"});  // Starts the daemon, which must survive the error.
  ExpectNamedFailure(farm, farm.RunCliJson(arguments), cause_pattern);
}

void ExpectRejectedWithoutJob(Farm& farm, const StringList& arguments,
                              const std::string& cause_pattern) {
  SCOPED_TRACE(::testing::PrintToString(arguments));
  const Json jobs_before = farm.RunCliChecked({"jobs"}).json();
  const ProcessResult outcome = farm.RunCliJson(arguments);
  EXPECT_EQ(outcome.exit_code, kExitRejected) << outcome;
  EXPECT_EQ(farm.RunCliChecked({"jobs"}).json(), jobs_before);
  ExpectNamedFailure(farm, outcome, cause_pattern);
}

std::string GetConvnetPath(const std::string& suffix) {
  return GetBuildPath("models/convnet" + suffix);
}

FARM_TEST(BadInput, MissingEmptyOrInvalidModel, "1") {
  ExpectRejectedWithoutJob(farm, {"run", "absent.tflite"}, "absent.tflite.*no such file");
  ExpectRejectedWithoutJob(farm, {"run", farm.Write("a.tflite", "")}, "a.tflite.*empty");
  ExpectRejectedWithoutJob(farm, {"run", farm.Write("b.onnx", "<html>Not Found</html>\n")},
                           "b.onnx.*model");
  ExpectRejectedWithoutJob(
      farm, {"run", farm.Write("c.tflite", "version https://git-lfs.github.com/spec/v1\n")},
      "git lfs pull");
}

FARM_TEST(BadInput, TruncatedModel, "1") {
  for (const std::string suffix : {".tflite", ".onnx"}) {
    const std::string model_bytes = ReadFileOrEmpty(GetConvnetPath(suffix));
    ASSERT_FALSE(model_bytes.empty());
    ExpectError(
        farm,
        {"run", farm.Write("partial" + suffix, model_bytes.substr(0, model_bytes.size() / 2))},
        "cut|truncated|damaged|corrupt|parsing failed");
  }
}

FARM_TEST(BadInput, RuntimeMismatch, "1") {
  ExpectError(farm, {"run", GetConvnetPath(".tflite"), "--runtime", "onnxruntime"}, "model");
}

FARM_TEST(BadInput, UnsupportedOperator, "1") {
  REQUIRE_SHARED_DATA();
  ExpectError(farm, {"run", GetSharedPath("models/refused/person_detect_vela.tflite")}, "ethos-u");
}

FARM_TEST(BadInput, WrongInputSize, "1") {
  const std::string input = farm.Write("input.bin", std::string(777, '\0'));
  for (const std::string suffix : {".tflite", ".onnx"}) {
    ExpectError(farm, {"run", GetConvnetPath(suffix), "--input", input}, "777 bytes");
  }
}

FARM_TEST(BadInput, UnknownNames, "1") {
  const std::string model = GetConvnetPath(".tflite");
  ExpectRejectedWithoutJob(
      farm, {"run", farm.Write("s.toml", "[[case]]\ncommand = ['true']\nthraeds = 2\n")},
      "thraeds");
  ExpectRejectedWithoutJob(farm, {"run", model, "--runtime", "caffe"}, "caffe");
  ExpectRejectedWithoutJob(farm, {"run", model, "--accelerator", "gup", "--skip-unsupported"},
                           "gup.*gpu");
  ExpectRejectedWithoutJob(farm, {"rnu"}, "did you mean run");
  ExpectRejectedWithoutJob(farm, {"run", model, "--on", "nosuchphone"}, "nosuchphone");
  ExpectRejectedWithoutJob(farm, {"run", model, "--on", "colour=red"}, "colour");
  ExpectRejectedWithoutJob(farm, {"run", model, "--cpus", "7"}, "cpu 7");
  ExpectRejectedWithoutJob(farm, {"run", model, "--cpus", "huge"}, "huge");
  ExpectRejectedWithoutJob(farm, {"show", "nosuchjob"}, "nosuchjob");
  farm.RunCliChecked({"exec", "--", "true"});
  for (const char* command : {"history", "matrix"}) {
    EXPECT_THAT(farm.RunCli({command, "ture"}).out, HasSubstr("did you mean true?"));
  }
}

FARM_TEST(BadInput, NoDeviceDoesNotFallBackToLocal, "0") {
  const ProcessResult outcome = farm.RunCli({"run", GetConvnetPath(".tflite")});
  EXPECT_EQ(outcome.exit_code, kExitRejected) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("--on local"));
}

FARM_TEST(BadInput, UnknownCommand, "1") {
  ExpectError(farm, {"exec", "--", "nosuchprogram"}, "nosuchprogram");
}

FARM_TEST(BadInput, FullDisk, "phone+disk=12m") {
  const std::string large_file = farm.Write("large.bin", std::string(16 << 20, 'x'));
  ExpectError(farm, {"exec", "--push", large_file, "--", "true"}, "space|full");
  // The partially transferred file has been deleted.
  farm.RunCliChecked(
      {"exec", "--push", farm.Write("small.bin", std::string(1 << 20, 'x')), "--", "true"});
}

FARM_TEST(BadInput, DiskTooSmallForAgent, "phone,phone+disk=1m") {
  const Phone full_device(1);
  Json device = farm.RunCliChecked({"devices", "--on", full_device.serial()}).json()["devices"][0];
  EXPECT_EQ(device["state"], "UNAVAILABLE");
  EXPECT_THAT(device["problem"].dump(), ContainsRegex("space|full"));

  // The other device is measured, and the exit code reports the omitted one.
  const ProcessResult outcome = farm.RunCliJson({"exec", "--", "true"});
  EXPECT_EQ(outcome.exit_code, 4);
  EXPECT_EQ(outcome.GetOnlyResult()["valid"], true);
  EXPECT_EQ(outcome.json()["left_out"][0]["serial"], full_device.serial());
}

FARM_TEST(BadInput, CrashingRuntime, "1") {
  const Phone phone(0);
  const std::string job = farm.SubmitDetached(
      {"run", GetConvnetPath(".tflite"), "--runs", "1000000", "--launches", "1"});
  phone.WaitForProcess("paddock-runner");
  const pid_t agent = phone.WaitForProcess("paddock-agent");
  phone.SignalProcess("paddock-runner", SIGSEGV);

  const ProcessResult outcome = farm.RunCliJson({"watch", job});
  EXPECT_EQ(outcome.GetOnlyResult()["status"], "FAILED");
  ExpectNamedFailure(farm, outcome, "sigsegv|segmentation fault");
  farm.RunCliChecked({"run", GetConvnetPath(".tflite"), "--runs", "1", "--launches", "1"});
  EXPECT_EQ(phone.WaitForProcess("paddock-agent"), agent);
}

}  // namespace
}  // namespace paddock::testing
