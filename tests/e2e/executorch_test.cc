// ExecuTorch models, from the command line to the device.
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <string>
#include <vector>

#include "tests/agent/runner/executorch_cases.h"
#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

FARM_TEST(ExecuTorchRun, OutputsMatchPyTorchOnBothArchitectures, "phone,arm64") {
  const Json cases = ReadPyTorchCases();
  std::string suite =
      "cpus = 'big'\nruns = 2\nwarmup = 0\nlaunches = 1\natol = 0.00001\nrtol = 0\n";
  for (size_t i = 0; i < cases.size(); ++i) {
    const Json& expected = cases[i];
    const auto model = expected["model"].get<std::string>();
    suite += fmt::format(
        "[[case]]\nname = '{}'\nmodel = '{}'\nsignature = '{}'\nshape = '{}'\ninput = '{}'\n"
        "reference = '{}'\n",
        i, GetPtePath(model), expected["method"].get<std::string>(),
        absl::StrJoin(expected["input_shape"].get<std::vector<int>>(), "x"),
        farm.Write(fmt::format("input{}", i), EncodePyTorchInput(expected["input_shape"])),
        farm.Write(fmt::format("output{}", i), EncodePyTorchOutput(expected["outputs"][0])));
    if (model == "external.pte") suite += "model-file = '" + GetPtePath("external.ptd") + "'\n";
  }
  Json results =
      farm.RunCliChecked({"run", farm.Write("all.toml", suite)}).GetResults(2 * cases.size());
  for (Json& result : results) {
    EXPECT_EQ(result["valid"], true);
    EXPECT_EQ(result["runtime"]["name"], "executorch");
    EXPECT_EQ(result["agreements"][0]["mismatches"], 0) << result;
  }
}

FARM_TEST(ExecuTorchRun, ComparisonAndProfileShowTheKernels, "1") {
  const std::string portable = GetPtePath("tiny-portable.pte");
  const std::string delegated = GetPtePath("tiny-xnnpack.pte");
  const ProcessResult table =
      farm.RunCli({"run", portable, delegated, "--runs", "2", "--launches", "1", "--profile"});
  EXPECT_EQ(table.exit_code, 0) << table;
  for (const char* text : {"no XNNPACK", "convolution.out", "Convolution (NHWC, F32)"})
    EXPECT_THAT(table.out, ::testing::HasSubstr(text));

  Json result = farm.RunCliChecked({"compare", portable, delegated}).GetOnlyResult();
  EXPECT_EQ(result["base"]["runtime"]["kernel_note"], "no XNNPACK");
  EXPECT_LT(result["latency_ms"]["p50"], result["base"]["latency_ms"]["p50"]);
}

}  // namespace
}  // namespace paddock::testing
