// Affinity, reference checks and options without effect, on real runtimes.
#include <fmt/core.h>

#include "tests/e2e/harness/farm.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

StringList GetFindingCodes(const Json& result) {
  StringList codes;
  for (const Json& finding : result.at("findings")) codes.push_back(finding.at("code"));
  return codes;
}

ProcessResult RunFewIterations(Farm& farm, const std::string& model, const StringList& options) {
  StringList arguments = {"run", model, "--runs", "5", "--warmup", "2"};
  arguments.append_range(options);
  return farm.RunCliJson(arguments);
}

// Runs two busy processes on CPUs 0 and 1, each under a taskset mask.
StringList RunWithMasks(Farm& farm, int first_mask, int second_mask) {
  const std::string script = fmt::format(
      "for mask in {} {}; do toybox taskset $mask timeout 1 yes >/dev/null & done; wait",
      first_mask, second_mask);
  Json result =
      farm.RunCliJson({"exec", "--cpus", "0,1", "--threads", "2", "--", "sh", "-c", script})
          .GetOnlyResult();
  EXPECT_EQ(result["status"], "OK");
  EXPECT_EQ(result["stderr"], "");
  return GetFindingCodes(result);
}

FARM_TEST(NarrowedAffinity, IsReportedOnlyIfProcessesShareACore, "1") {
  EXPECT_THAT(RunWithMasks(farm, 1, 1), Contains("AFFINITY_LOST"));
  EXPECT_THAT(RunWithMasks(farm, 1, 2), Not(Contains("AFFINITY_LOST")));
}

FARM_TEST(References, MaskHidesNoErrorAndNanMatchesNan, "1") {
  REQUIRE_SHARED_DATA();
  const auto run_case = [&](const std::string& name, const char* reference, StringList options) {
    const std::filesystem::path directory = GetSharedPath("cases/models/" + name);
    options.append_range(
        StringList{"--input", directory / "input.npy", "--reference", directory / reference});
    return GetFindingCodes(
        RunFewIterations(farm, directory / "model.onnx", options).GetOnlyResult());
  };
  EXPECT_THAT(run_case("reference-tolerance", "different.npy", {}), Contains("WRONG_OUTPUT"));
  EXPECT_THAT(run_case("reference-tolerance", "different.npy", {"--min-cosine", "0.9"}),
              Contains("WRONG_OUTPUT"));
  EXPECT_THAT(run_case("nan-reference", "expected.npy", {}), Not(Contains("WRONG_OUTPUT")));
}

FARM_TEST(References, MinCosineReplacesTheDefaultTolerances, "1") {
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  ASSERT_EQ(RunFewIterations(farm, model, {"--save-outputs", "--output-dir", "out"}).exit_code, 0);
  const auto is_valid = [&](StringList options) {
    options.append_range(StringList{"--reference", "out/output-0.npy", "--seed", "9"});
    return RunFewIterations(farm, model, options).GetOnlyResult()["valid"] == true;
  };
  EXPECT_FALSE(is_valid({}));
  EXPECT_TRUE(is_valid({"--min-cosine", "0.9"}));
  EXPECT_FALSE(is_valid({"--min-cosine", "1"}));
  EXPECT_FALSE(is_valid({"--min-cosine", "0.9", "--rtol", "0"}));
  EXPECT_TRUE(is_valid({"--atol", "1"}));
  EXPECT_FALSE(is_valid({"--min-cosine", "1", "--atol", "1"}));
}

void ExpectSameOutputs(Farm& farm, const std::string& base_model, const std::string& new_model,
                       const StringList& options) {
  StringList arguments = {"compare", base_model, new_model, "--launches", "2",    "--runs",
                          "1",       "--warmup", "1",       "--fail-on",  "never"};
  arguments.append_range(options);
  Json outputs = farm.RunCliChecked(arguments).GetOnlyResult()["pairing"]["outputs"];
  ASSERT_FALSE(outputs.empty()) << new_model;
  for (Json& output : outputs) EXPECT_EQ(output["mismatches"], 0) << new_model << output;
}

FARM_TEST(References, GeneratedModelsMatchAcrossRuntimes, "1") {
  for (const std::string name : {"convnet", "tiny-two-inputs", "tiny-float16"}) {
    const std::string model = GetBuildPath("models/" + name + ".tflite");
    ExpectSameOutputs(farm, model, model, {"--base", "runtime=tflite"});
  }
  ExpectSameOutputs(farm, GetBuildPath("models/convnet.tflite"),
                    GetBuildPath("models/convnet.onnx"), {});
}

FARM_TEST(References, RealModelsMatchAcrossRuntimes, "1") {
  REQUIRE_SHARED_DATA();
  for (const auto& [name, input] :
       {std::pair("mobilenet_v1_0.25_224_float.tflite", "burger_224x224x3.f32"),
        {"mobilenet_v1_0.25_224_quant.tflite", "burger_224x224x3.u8"},
        {"vww_96_int8.tflite", "grace_hopper_96x96x3.i8"},
        {"mnist_lstm.tflite", "digit7_28x28.f32"}}) {
    const std::string model = GetSharedPath("models") / name;
    ExpectSameOutputs(
        farm, model, model,
        {"--base", "runtime=tflite", "--input", GetSharedPath("models/inputs") / input});
  }
}

FARM_TEST(JobOptions, DaemonRejectsOnlyAnOptionThatAppliesToNoCase, "1") {
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  const ProcessResult rejected = farm.RunCli({"run", model, "--atol", "0.1"});
  EXPECT_EQ(rejected.exit_code, 2);
  EXPECT_THAT(rejected.err, HasSubstr("--atol applies to no case"));
  Json swept = RunFewIterations(farm, model, {"--accelerator", "cpu,xnnpack", "--atol", "0.1"})
                   .GetResults(2);
  EXPECT_EQ(swept[1]["valid"], true);
  ExpectSameOutputs(farm, model, model, {"--new", "accelerator=xnnpack", "--min-delegated", "10%"});
}

FARM_TEST(Signatures, ResultNamesSignatureOnlyIfModelHasSeveral, "1") {
  REQUIRE_SHARED_DATA();
  const StringList runtimes = {"--runtime", "litert,tflite"};
  const std::string model = GetSharedPath("cases/models/signature-selection/model.tflite");
  for (Json& result : RunFewIterations(farm, model, runtimes).GetResults(2)) {
    EXPECT_EQ(result["runtime"]["signature"], "decode");
    EXPECT_EQ(result["runtime"]["other_signatures"], Json::array({"prefill"}));
    EXPECT_EQ(result["runtime"]["inputs"][0]["shape"], Json({2, 2}));
  }
  for (Json& result :
       RunFewIterations(farm, GetBuildPath("models/tiny-plain.tflite"), runtimes).GetResults(2)) {
    EXPECT_EQ(result["runtime"].value("signature", ""), "");
  }
}

}  // namespace
}  // namespace paddock::testing
