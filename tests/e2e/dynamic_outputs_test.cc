// Outputs whose shapes depend on the inputs' values, from the runner to the result.
#include <string>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

FARM_TEST(DynamicOutputs, ResultHasShapesOfInferenceAndEmptyOutputFails, "1") {
  const std::string model = GetBuildPath("models/where.tflite");
  const std::string three_float32("\0\0\x40\x40", 4);
  const std::string input =
      farm.Write("x.f32", three_float32 + std::string(8, '\0') + three_float32);
  Json result = farm.RunCliJson({"run", model, "--input", input, "--runs", "3", "--warmup", "1"})
                    .GetOnlyResult();
  EXPECT_EQ(result["status"], "OK") << result;
  EXPECT_EQ(result["runtime"]["outputs"][0]["shape"], Json({2, 1}));
  EXPECT_EQ(result["runtime"]["kernel_note"], "no XNNPACK, outputs copied");

  result = farm.RunCliJson({"run", model, "--runs", "3", "--retries", "0"}).GetOnlyResult();
  EXPECT_EQ(result["status"], "FAILED");
  EXPECT_THAT(result["error"].get<std::string>(),
              ::testing::AllOf(::testing::HasSubstr("'indexes' (int64 0x1) is empty"),
                               ::testing::HasSubstr("'x' were generated"),
                               ::testing::HasSubstr("--value x=")));
}

}  // namespace
}  // namespace paddock::testing
