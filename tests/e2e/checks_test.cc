// Model outputs, profiles, accelerators and custom builds, on real runtimes.
#include <fmt/core.h>

#include "tests/e2e/harness/farm.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

ProcessResult RunOnce(Farm& farm, const std::string& model, const StringList& options) {
  StringList run = {"run", model, "--runs", "2", "--warmup", "1"};
  run.insert(run.end(), options.begin(), options.end());
  return farm.RunCliJson(run);
}

StringList GetFindingCodes(const Json& result) {
  StringList codes;
  for (const Json& finding : result.at("findings")) codes.push_back(finding.at("code"));
  return codes;
}

FARM_TEST(Outputs, SharedModelsProduceExpectedOutputs, "1") {
  REQUIRE_SHARED_DATA();
  std::string suite = "runs = 1\n";
  size_t case_count = 0;
  const auto add_case = [&](const char* model, const std::string& input, const std::string& top) {
    suite +=
        fmt::format("[[case]]\nmodel = '{}'\n", GetSharedPath("models").append(model).string());
    if (!input.empty()) {
      suite += fmt::format("input = '{}'\nexpect-top = '{}'\n",
                           GetSharedPath("models/inputs/" + input).string(), top);
    }
    ++case_count;
  };
  add_case("mobilenet_v1_0.25_224_quant.tflite", "burger_224x224x3.u8", "934");
  add_case("mobilenet_v1_0.25_224_quant.tflite", "grace_hopper_224x224x3.u8", "835,653");
  add_case("mobilenet_v1_0.25_224_float.tflite", "burger_224x224x3.f32", "934,948,932,993,935");
  add_case("vww_96_int8.tflite", "grace_hopper_96x96x3.i8", "1");
  add_case("vww_96_int8.tflite", "burger_96x96x3.i8", "0");
  add_case("kws_ref_model.tflite", "", "");
  for (int digit = 0; digit < 10; ++digit) {
    for (const char* model : {"mnist_lstm.tflite", "mnist.onnx"}) {
      add_case(model, fmt::format("digit{}_28x28.f32", digit), std::to_string(digit));
    }
  }
  Json results = farm.RunCliChecked({"run", farm.Write("all.toml", suite)}).GetResults(case_count);
  EXPECT_NEAR(results[2]["top"][0]["score"].get<double>(), 0.98839, 1e-4);
  EXPECT_NEAR(results[6 + 2 * 7 + 1]["top"][0]["score"].get<double>(), 28.34, 1e-3);
}

FARM_TEST(Outputs, ImageIsPreprocessedLabeledAndChecked, "1") {
  REQUIRE_SHARED_DATA();
  const auto run_with_expected_top = [&](const char* top) {
    return RunOnce(
        farm, GetSharedPath("models/mobilenet_v1_0.25_224_float.tflite"),
        {"--input", GetSharedPath("models/burger-224.png"), "--preprocess=-1..1", "--labels",
         GetSharedPath("models/imagenet_labels_1001.txt"), "--expect-top", top});
  };
  const ProcessResult correct = run_with_expected_top("934");
  ASSERT_EQ(correct.exit_code, 0) << correct;
  EXPECT_EQ(correct.GetOnlyResult()["top"][0]["label"], "cheeseburger");
  const ProcessResult incorrect = run_with_expected_top("948");
  EXPECT_EQ(incorrect.exit_code, 1);
  EXPECT_THAT(GetFindingCodes(incorrect.GetOnlyResult()), Contains("WRONG_OUTPUT"));
}

FARM_TEST(Outputs, DatasetAccuracyIsComputed, "1") {
  REQUIRE_SHARED_DATA();
  for (int digit = 0; digit < 10; ++digit) {
    const int label = digit == 9 ? 0 : digit;  // Mislabels one sample.
    farm.Write(fmt::format("digits/{}/{}.png", label, digit),
               ReadFileOrEmpty(GetSharedPath(fmt::format("models/mnist/sample{}.png", digit))));
  }
  for (const char* model : {"models/mnist.onnx", "models/mnist_lstm.tflite"}) {
    const ProcessResult outcome =
        RunOnce(farm, GetSharedPath(model), {"--dataset", "digits", "--preprocess", "0..1"});
    ASSERT_EQ(outcome.exit_code, 0) << outcome;
    EXPECT_EQ(outcome.GetOnlyResult()["accuracy"]["top1"], 0.9) << model;
  }
}

FARM_TEST(Outputs, SavedOutputIsUsableAsReference, "1") {
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  ASSERT_EQ(RunOnce(farm, model, {"--save-outputs", "--output-dir", "out"}).exit_code, 0);
  const ProcessResult same_seed = RunOnce(farm, model, {"--reference", "out/output-0.npy"});
  ASSERT_EQ(same_seed.exit_code, 0) << same_seed;
  EXPECT_EQ(same_seed.GetOnlyResult()["agreements"][0]["max_error"], 0);
  const ProcessResult other_seed =
      RunOnce(farm, model,
              {"--reference", "out/output-0.npy", "--seed", "9", "--atol", "0", "--rtol", "0"});
  EXPECT_THAT(GetFindingCodes(other_seed.GetOnlyResult()), Contains("WRONG_OUTPUT"));
}

FARM_TEST(Outputs, CommandOutputFileIsPulled, "1") {
  farm.RunCliChecked(
      {"exec", "--pull", "a b", "--output-dir", "out", "--", "sh", "-c", "echo hi >'a b'"});
  EXPECT_EQ(ReadFileOrEmpty("out/a b"), "hi\n");
  const ProcessResult missing = farm.RunCliJson({"exec", "--pull", "absent", "--", "true"});
  EXPECT_THAT(missing.GetOnlyResult()["error"].get<std::string>(), HasSubstr("absent"));
}

FARM_TEST(Profile, OperatorsAreSortedByTime, "1") {
  for (const auto& [model, runtime] : {std::pair("convnet.tflite", "litert"),
                                       {"convnet.tflite", "tflite"},
                                       {"convnet.onnx", "onnxruntime"}}) {
    const ProcessResult outcome =
        RunOnce(farm, GetBuildPath("models") / model, {"--runtime", runtime, "--profile"});
    ASSERT_EQ(outcome.exit_code, 0) << outcome;
    Json result = outcome.GetOnlyResult();
    ASSERT_GE(result["ops"].size(), 32) << runtime;
    EXPECT_GE(result["ops"][0]["percent"], result["ops"][1]["percent"]);
    EXPECT_EQ(result["ops"][0]["executions"], 2);
    EXPECT_NEAR(result["ops"].back()["cumulative_percent"].get<double>(), 100, 1e-6);
    EXPECT_EQ(result["latency_ms"]["count"], 2);
  }
}

FARM_TEST(Accelerators, DelegationAndOutputsDetermineValidity, "1") {
  const auto run_with_delegate = [&](StringList options) {
    options.insert(options.end(), {"--runtime", "tflite", "--accelerator",
                                   GetBuildPath("tests/libtest_delegate.so")});
    return RunOnce(farm, GetBuildPath("models/tiny-plain.tflite"), options).GetOnlyResult();
  };
  Json fully_delegated = run_with_delegate({});
  EXPECT_EQ(fully_delegated["valid"], true) << fully_delegated;
  EXPECT_EQ(fully_delegated["delegation"]["share"], 1);
  EXPECT_EQ(fully_delegated["agreements"][0]["against"], "cpu");
  EXPECT_THAT(GetFindingCodes(fully_delegated), Not(Contains("PARTIAL_DELEGATION")));

  Json mostly_delegated = run_with_delegate({"--accelerator-option", "max_nodes=4"});
  EXPECT_EQ(mostly_delegated["valid"], true);
  EXPECT_THAT(GetFindingCodes(mostly_delegated), Contains("PARTIAL_DELEGATION"));
  Json one_node_delegated = run_with_delegate({"--accelerator-option", "max_nodes=1"});
  EXPECT_EQ(one_node_delegated["valid"], false);
  EXPECT_THAT(GetFindingCodes(one_node_delegated), Contains("FALLBACK"));
  EXPECT_EQ(
      run_with_delegate({"--accelerator-option", "max_nodes=1", "--min-delegated", "10%"})["valid"],
      true);
  EXPECT_EQ(
      run_with_delegate({"--accelerator-option", "max_nodes=1", "--skip-unsupported"})["status"],
      "SKIPPED");
  EXPECT_THAT(GetFindingCodes(run_with_delegate({"--accelerator-option", "error=0.5"})),
              Contains("WRONG_OUTPUT"));
}

FARM_TEST(Accelerators, MissingAcceleratorFailsOrIsSkipped, "1") {
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  EXPECT_EQ(RunOnce(farm, model, {"--accelerator", "gpu"}).GetOnlyResult()["valid"], false);
  const ProcessResult skipped =
      RunOnce(farm, model, {"--accelerator", "gpu", "--skip-unsupported"});
  EXPECT_EQ(skipped.exit_code, 0) << skipped;
  EXPECT_EQ(skipped.GetOnlyResult()["status"], "SKIPPED");
}

FARM_TEST(Accelerators, SweepsCacheMemoryAndBufferModes, "1") {
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  for (Json& result : farm.RunCliChecked({"run", model, "--compile-only", "--launches", "2",
                                          "--compile-cache", "cold,cached"})
                          .GetResults(2)) {
    EXPECT_EQ(result["mode"], "compile");
    EXPECT_EQ(result["latency_ms"]["count"], 2);
  }
  Json results =
      RunOnce(farm, model, {"--model-memory", "mapped,copied", "--buffers", "shared,copied"})
          .GetResults(4);
  for (Json& result : results) {
    EXPECT_EQ(result["valid"], true);
    EXPECT_EQ(result["top"], results[0]["top"]);
  }
}

FARM_TEST(CustomBuilds, CustomPackAndLibraryAreUsed, "1") {
  const ProcessResult custom_pack =
      RunOnce(farm, farm.Write("any.bin", "abb"), {"--pack", GetBuildPath("tests/example-pack")});
  ASSERT_EQ(custom_pack.exit_code, 0) << custom_pack;
  EXPECT_EQ(custom_pack.GetOnlyResult()["top"][0]["index"], 'b');
  EXPECT_EQ(custom_pack.GetOnlyResult()["metrics"][0]["value"], 2);

  const ProcessResult invalid_library =
      RunOnce(farm, GetBuildPath("models/tiny-plain.onnx"),
              {"--runtime-library", farm.Write("libmine.so", "no library")});
  EXPECT_EQ(invalid_library.GetOnlyResult()["status"], "FAILED");
}

FARM_TEST(CustomBuilds, SuiteFiltersCasesByDevice, "phone,board") {
  const std::string suite = farm.Write("s.toml", R"(
[[case]]
command = ["echo", "android"]
when = "sdk>=1"
[[case]]
command = ["echo", "any"]
)");
  Json results = farm.RunCliChecked({"run", suite}).GetResults(3);
  EXPECT_EQ(results[0]["device"]["serial"], Phone(0).serial());
}

}  // namespace
}  // namespace paddock::testing
