// A request is resolved against its model: dimensions, external data, inspect and --dry-run.
#include "tests/e2e/harness/farm.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

FARM_TEST(ModelResolution, InspectDryRunAndRejectionStartNoDaemon, "0") {
  const std::string model = GetBuildPath("models/tiny-dynamic.onnx");
  Json description = farm.RunCliChecked({"inspect", model}).json();
  EXPECT_EQ(description["format"], "onnx");
  EXPECT_EQ(description["signatures"][0]["inputs"][0]["shape"], Json({-1, -1, -1, 3}));
  EXPECT_EQ(description["signatures"][0]["inputs"][0]["dim_names"],
            Json({"image_0", "image_1", "image_2", ""}));
  EXPECT_EQ(farm.RunCli({"inspect", farm.Write("cut.onnx", "\x08\x08\x3a\x7f")}).exit_code, 2);

  Json cases =
      farm.RunCliChecked({"run", model, "--dim=image_1=8,16", "--dim=image_2=4", "--dry-run"})
          .json()["cases"];
  ASSERT_EQ(cases.size(), 2);
  EXPECT_EQ(cases[1]["shapes"][0]["dims"], Json({1, 16, 4, 3}));

  const ProcessResult rejected = farm.RunCli({"run", model, "--on=local"});
  EXPECT_EQ(rejected.exit_code, 2);
  EXPECT_THAT(rejected.err,
              ::testing::AllOf(HasSubstr("--dim image_1="), HasSubstr("--dim image_2=")));
  EXPECT_FALSE(std::filesystem::exists(farm.GetHomeDirectory() / "paddock.db"));
}

FARM_TEST(ModelResolution, DimensionSweepSharesSeriesAndBaselinesWithShapes, "1") {
  const StringList model = {GetBuildPath("models/tiny-dynamic.onnx"), "--runs=3"};
  const StringList sweep = Concatenate(model, {"--dim=image_1=8,16", "--dim=image_2=4"});
  Json results =
      farm.RunCliChecked(Concatenate({"run", "--label=branch=main"}, sweep)).GetResults(2);
  EXPECT_EQ(results[1]["runtime"]["inputs"][0]["shape"], Json({1, 16, 4, 3}));
  farm.RunCliChecked(Concatenate({"run", "--shape=1x16x4x3"}, model));
  Json series = farm.RunCliChecked({"history"}).json()["series"];
  ASSERT_EQ(series.size(), 2);
  EXPECT_EQ(series[0]["points"].size() + series[1]["points"].size(), 3);

  const ProcessResult compared = farm.RunCliJson(
      Concatenate({"compare", "--baseline=branch=main", "--launches=2", "--fail-on=never"}, sweep));
  for (Json& result : compared.GetResults(2)) {
    EXPECT_EQ(result["base"]["runtime"]["inputs"], result["runtime"]["inputs"]);
  }
}

FARM_TEST(ModelResolution, ExternalDataInSubdirectoryReachesDevice, "1") {
  REQUIRE_SHARED_DATA();
  const std::filesystem::path directory = GetSharedPath("cases/models/external-data-subdirectory");
  for (const StringList& options :
       {StringList{}, {"--model-file", directory / "weights/dense.bin"}}) {
    Json result =
        farm.RunCliChecked(Concatenate({"run", directory / "model.onnx", "--runs=3"}, options))
            .GetOnlyResult();
    EXPECT_EQ(result["status"], "OK");
    EXPECT_EQ(result["case"]["model_files"][0]["name"], "weights/dense.bin");
  }
}

}  // namespace
}  // namespace paddock::testing
