// Distinct cases never share a series, a baseline, a matrix row or a comparison pair.
#include <fmt/core.h>

#include <fstream>

#include "tests/e2e/harness/farm.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

std::string GetGateCasePath(const std::string& name) { return GetSharedPath("cases/gate") / name; }

// "NAME (CONFIGURATION): POINT COUNT" for each series.
StringList DescribeHistory(Farm& farm) {
  StringList lines;
  const Json history = farm.RunCliChecked({"history"}).json();
  for (const Json& series : history.at("series")) {
    lines.push_back(fmt::format("{} ({}): {}", series["case_name"].get<std::string>(),
                                series["configuration"].get<std::string>(),
                                series["points"].size()));
  }
  return lines;
}

Json FindComparisonByName(const ProcessResult& outcome, const std::string& name) {
  const Json job = outcome.json();
  for (const Json& comparison : job.at("comparisons")) {
    if (comparison["new_name"] == name) return comparison;
  }
  throw std::runtime_error("no comparison of " + name + ": " + ::testing::PrintToString(outcome));
}

// The models of cases/gate differ at least twofold, far beyond any noise.
void ExpectEachCaseComparedWithItself(const ProcessResult& outcome) {
  const Json comparisons = outcome.json().at("comparisons");
  ASSERT_EQ(comparisons.size(), 2) << outcome;
  for (const Json& comparison : comparisons) {
    EXPECT_EQ(comparison["base_name"], comparison["new_name"]);
    EXPECT_EQ(comparison["base_configuration"], comparison["new_configuration"]);
    EXPECT_NEAR(comparison.at("ratio").get<double>(), 1, 0.5);
  }
}

FARM_TEST(CaseIdentity, MovedModelWithAmbiguousNameIsRejected, "1") {
  REQUIRE_SHARED_DATA();
  farm.RunCliChecked({"run", GetGateCasePath("main.toml"), "--label", "branch=main", "--runs=3"});
  for (const StringList& sides :
       {StringList{GetGateCasePath("regressed.toml"), "--baseline", "branch=main"},
        StringList{GetGateCasePath("main.toml"), GetGateCasePath("regressed.toml")}}) {
    const ProcessResult outcome = farm.RunCli(Concatenate({"compare"}, sides));
    EXPECT_EQ(outcome.exit_code, 2) << outcome;
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("\"slower_encoder/model\""), HasSubstr("\"encoder/model\"")));
  }
  const ProcessResult named =
      farm.RunCliJson({"compare", GetGateCasePath("slower_encoder/model.onnx"), "--shape=1x64x128",
                       "--case-name", "encoder/model", "--baseline", "branch=main"});
  EXPECT_EQ(named.exit_code, 3) << named;
}

FARM_TEST(CaseIdentity, ReorderedSuitePairsEachModelWithItself, "1") {
  REQUIRE_SHARED_DATA();
  ExpectEachCaseComparedWithItself(
      farm.RunCliJson({"compare", GetGateCasePath("main.toml"), GetGateCasePath("reordered.toml"),
                       "--launches=3"}));
}

FARM_TEST(CaseIdentity, SameFileNameInTwoJobsCreatesTwoSeries, "1") {
  REQUIRE_SHARED_DATA();
  for (const char* model : {"encoder/model.onnx", "decoder/model.onnx", "encoder/model.onnx"}) {
    farm.RunCliChecked({"run", GetGateCasePath(model), "--shape=1x64x128", "--runs=3"});
  }
  EXPECT_THAT(DescribeHistory(farm),
              UnorderedElementsAre("model (onnxruntime, 1 thread, shape 1x64x128): 2",
                                   "decoder/model (onnxruntime, 1 thread, shape 1x64x128): 1"));
  EXPECT_EQ(farm.RunCliChecked({"matrix"}).json()["rows"].size(), 2);
}

FARM_TEST(CaseIdentity, SeriesFollowsAModelThroughVersionsAndCheckouts, "1") {
  REQUIRE_SHARED_DATA();
  for (const auto& [checkout, version] :
       {std::pair("first", "encoder"), {"second", "slower_encoder"}}) {
    farm.Write(fmt::format("{}/encoder/model.onnx", checkout),
               ReadFileOrEmpty(GetGateCasePath(version) + "/model.onnx"));
    farm.RunCliChecked(
        {"run", farm.Write(fmt::format("{}/suite.toml", checkout),
                           "model = 'encoder/model.onnx'\nshape = '1x8x128'\nruns = 3")});
  }
  EXPECT_THAT(DescribeHistory(farm),
              UnorderedElementsAre("model (onnxruntime, 1 thread, shape 1x8x128): 2"));
}

FARM_TEST(CaseIdentity, ShapesOfNpyInputsSeparateSeriesAndBaselines, "1") {
  REQUIRE_SHARED_DATA();
  const std::string suite = GetGateCasePath("lengths.toml");
  farm.RunCliChecked({"run", suite, "--label", "branch=main", "--runs=3"});
  ExpectEachCaseComparedWithItself(
      farm.RunCliJson({"compare", suite, "--baseline", "branch=main", "--launches=3"}));
  farm.RunCliChecked({"run", GetGateCasePath("encoder/model.onnx"), "--case-name=enc",
                      "--shape=x0=1x16x128", "--runs=3"});
  EXPECT_THAT(DescribeHistory(farm),
              UnorderedElementsAre("enc (onnxruntime, 1 thread, shape 1x16x128): 3",
                                   "enc (onnxruntime, 1 thread, shape 1x256x128): 2"));
}

FARM_TEST(CaseIdentity, CaseWithChangedOptionsIsComparedWithANote, "1") {
  REQUIRE_SHARED_DATA();
  const Json baseline = farm.RunCliChecked({"run", GetGateCasePath("named.toml"), "--label",
                                            "branch=main", "--runs=3"})
                            .json();
  const ProcessResult outcome = farm.RunCliJson(
      {"compare", GetGateCasePath("named_regressed_cpus.toml"), "--baseline", "branch=main"});
  EXPECT_EQ(outcome.exit_code, 3) << outcome;
  const Json comparison = FindComparisonByName(outcome, "encoder");
  EXPECT_EQ(comparison["outcome"], "SLOWER");
  EXPECT_EQ(comparison["baseline_job"], baseline["job"]);
  EXPECT_THAT(comparison["notes"].dump(),
              AllOf(HasSubstr("options changed"), HasSubstr("cpus big")));
}

FARM_TEST(CaseIdentity, BaselinePrefersLatestJobOverMatchingOptions, "1") {
  REQUIRE_SHARED_DATA();
  const auto write_model = [&](const char* version) {
    return farm.Write("net.onnx", ReadFileOrEmpty(GetGateCasePath(version) + "/model.onnx"));
  };
  const StringList options = {"--shape=1x64x128", "--label", "branch=main", "--runs=3"};
  farm.RunCliChecked(Concatenate({"run", write_model("decoder"), "--cpus=big"}, options));
  const Json current =
      farm.RunCliChecked(Concatenate({"run", write_model("encoder")}, options)).json();
  const Json comparison = FindComparisonByName(
      farm.RunCliJson({"compare", write_model("slower_encoder"), "--shape=1x64x128", "--cpus=big",
                       "--baseline", "branch=main"}),
      "net");
  EXPECT_EQ(comparison["baseline_job"], current["job"]);
  EXPECT_EQ(comparison["outcome"], "SLOWER");
}

FARM_TEST(CaseIdentity, InputsSeparateSeriesAndApplyToBothSides, "1") {
  REQUIRE_SHARED_DATA();
  const auto make_case = [&](const char* name, char byte) {
    return StringList{GetGateCasePath("encoder/model.onnx"), "--shape=1x2x128", "--input",
                      farm.Write(name, std::string(1024, byte))};
  };
  const StringList run = {"run", "--label", "branch=main", "--runs=3"};
  const Json first = farm.RunCliChecked(Concatenate(run, make_case("a.f32", 1))).json();
  farm.RunCliChecked(Concatenate(run, make_case("b.f32", 2)));
  EXPECT_THAT(DescribeHistory(farm),
              UnorderedElementsAre(HasSubstr("shape 1x2x128): 1"), HasSubstr("input b.f32): 1")));

  const ProcessResult outcome = farm.RunCliJson(
      Concatenate({"compare", "--baseline", "branch=main", "--launches=3"}, make_case("a.f32", 3)));
  EXPECT_EQ(FindComparisonByName(outcome, "model")["baseline_job"], first["job"]);
  const Json spec = outcome.GetOnlyResult().at("case");
  EXPECT_EQ(spec.at("base").at("inputs"), spec.at("inputs"));
  EXPECT_THAT(farm.RunCli({"compare", first["job"], "last"}).out,
              HasSubstr("different input files"));
}

FARM_TEST(CaseIdentity, FailOnOutputsFailsIfNoOutputsWereCompared, "1") {
  const ProcessResult outcome = farm.RunCliJson(
      {"compare", "--commands", "true", "true", "--fail-on=outputs", "--launches=2"});
  EXPECT_EQ(outcome.exit_code, 1) << outcome;
  EXPECT_THAT(outcome.json().at("failures").dump(), HasSubstr("no outputs were compared"));
}

FARM_TEST(CaseIdentity, OlderScheduleDoesNotReplaceNewerBaseline, "1") {
  REQUIRE_SHARED_DATA();
  const std::string regressed = GetGateCasePath("named_regressed.toml");
  const Json schedule = farm.RunCliChecked({"schedule", regressed, "--every=2s", "--label",
                                            "branch=main", "--runs=3"})
                            .json();
  const Json baseline = farm.RunCliChecked({"run", GetGateCasePath("named.toml"), "--label",
                                            "branch=main", "--runs=3"})
                            .json();
  WaitUntil("a later scheduled job has ended", [&] {
    const Json newest = farm.RunCliChecked({"jobs"}).json().at("jobs").at(0);
    return newest["job"] != baseline["job"] && newest["state"] == "DONE";
  });
  farm.RunCliChecked({"schedule", "--remove", schedule["id"]});
  const Json comparison = FindComparisonByName(
      farm.RunCliJson({"compare", regressed, "--baseline", "branch=main"}), "encoder");
  EXPECT_EQ(comparison["baseline_job"], baseline["job"]);
  EXPECT_EQ(comparison["outcome"], "SLOWER");
}

FARM_TEST(CaseIdentity, ProgramsWithOneFileNameAreSeparateSeries, "1") {
  const std::string model = farm.Write("net.param", "data");
  for (const char* directory : {"old", "new"}) {
    const std::string program = farm.Write(
        fmt::format("{}/bench", directory),
        fmt::format("#!/system/bin/sh\n# {}\necho 'net.param  min = 1  max = 1  avg = 1'\n",
                    directory));
    farm.RunCliChecked(
        {"run", model, "--tool", program, "--runtime=ncnn", "--shape=1x3x8x8", "--launches=1"});
  }
  EXPECT_THAT(DescribeHistory(farm),
              UnorderedElementsAre(HasSubstr("tool bench): 1"), HasSubstr("tool new/bench): 1")));
}

FARM_TEST(CaseIdentity, DistinctCasesWithSameNameAreRejected, "1") {
  const ProcessResult outcome =
      farm.RunCli({"run", GetBuildPath("models/convnet.onnx"),
                   GetBuildPath("models/tiny-plain.onnx"), "--case-name=net"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("convnet.onnx"), HasSubstr("tiny-plain.onnx")));
}

FARM_TEST(CaseIdentity, MatrixFiltersByLabelAndOmitsDoctorCases, "1") {
  farm.RunCli({"doctor"});
  const Json labeled = farm.RunCliChecked({"exec", "--label", "branch=main", "--", "true"}).json();
  const Json latest = farm.RunCliChecked({"exec", "--", "true"}).json();
  const auto get_only_job = [&](const StringList& options) {
    const Json rows = farm.RunCliChecked(Concatenate({"matrix"}, options)).json().at("rows");
    EXPECT_EQ(rows.size(), 1);
    return rows.at(0)["cells"][0]["job"];
  };
  EXPECT_EQ(get_only_job({}), latest["job"]);
  EXPECT_EQ(get_only_job({"--label", "branch=main"}), labeled["job"]);
  EXPECT_TRUE(farm.RunCliChecked({"matrix", "--label", "branch=none"}).json()["rows"].empty());
}

// Later releases may add fields.
void ExpectJsonSubset(const Json& expected, const Json& actual, const std::string& path) {
  if (expected.is_object()) {
    for (const auto& [name, value] : expected.items()) {
      ASSERT_TRUE(actual.contains(name)) << path << "." << name;
      ExpectJsonSubset(value, actual[name], path + "." + name);
    }
  } else if (expected.is_array()) {
    ASSERT_EQ(actual.size(), expected.size()) << path;
    for (size_t i = 0; i < expected.size(); ++i) {
      ExpectJsonSubset(expected[i], actual[i], fmt::format("{}[{}]", path, i));
    }
  } else {
    EXPECT_EQ(actual, expected) << path;
  }
}

// Comparisons are computed on each read. They now include the mean, and two pairs give no interval.
void AlignComparisons(Json& expected, Json& actual) {
  for (Json& comparison : expected.at("comparisons")) {
    for (const char* field : {"ratio_low", "ratio_high", "notes"}) comparison.erase(field);
  }
  for (Json& comparison : actual.at("comparisons")) {
    EXPECT_FALSE(comparison.contains("ratio_low"));
    std::erase_if(comparison.at("changes").get_ref<Json::array_t&>(),
                  [](const Json& change) { return change.at("name") == "mean"; });
  }
}

std::filesystem::path InstallFormat1Store(Farm& farm) {
  const std::filesystem::path store = PADDOCK_SOURCE_DIR "/tests/host/store/format-1";
  create_directories(farm.GetHomeDirectory());
  copy_file(store / "paddock.db", farm.GetHomeDirectory() / "paddock.db");
  return store;
}

FARM_TEST(Format1, OutputMatchesReleasedVersion, "1") {
  const std::filesystem::path store = InstallFormat1Store(farm);
  size_t file_count = 0;
  for (const auto& file : std::filesystem::directory_iterator(store / "expected")) {
    const std::string name = file.path().stem();
    Json expected = Json::parse(ReadFileOrEmpty(file.path()));
    StringList command = {name};
    if (name.starts_with("show-")) command = {"show", name.substr(5), "--raw"};
    if (name == "schedules") {
      command = {"schedule", "--list"};
      for (const char* field : {"next_at", "last_job"}) expected["schedules"][0].erase(field);
    }
    Json actual = farm.RunCliChecked(command).json();
    if (name == "show-bfb03ba927") AlignComparisons(expected, actual);
    ExpectJsonSubset(expected, actual, name);
    ++file_count;
  }
  EXPECT_EQ(file_count, 11);
}

FARM_TEST(Format1, PhoneContinuesItsSeriesAndBaseline, "1") {
  REQUIRE_SHARED_DATA();
  const std::filesystem::path store = InstallFormat1Store(farm);
  for (const auto& file :
       std::filesystem::directory_iterator(GetSharedPath("stores/format-1/home/files/default"))) {
    create_directories(farm.GetHomeDirectory() / "files/default");
    std::ofstream(farm.GetHomeDirectory() / "files/default" / file.path().filename())
        << ReadFileOrEmpty(file.path());
  }
  Phone(0).RunShell(fmt::format(
      "mkdir -m 700 /data/local/tmp/paddock && printf {} > /data/local/tmp/paddock/device-id",
      ReadFileOrEmpty(store / "device-id")));
  farm.RunCliChecked({"show", "ec4d8ed470", "--output-dir", "saved"});
  EXPECT_THAT(RunProcess({"sh", "-c", "find saved -type f -exec cat {} +"}).out,
              HasSubstr("saved\n"));
  const ProcessResult outcome = farm.RunCliJson(
      {"compare", GetSharedPath("models/mnist.onnx"), "--baseline", "branch=main", "--launches=3"});
  const Json comparison = FindComparisonByName(outcome, "mnist");
  EXPECT_EQ(comparison["baseline_job"], "93102cc642");
  EXPECT_EQ(comparison["device_id"], "54d7e21ed91f");
  EXPECT_TRUE(comparison.contains("ratio")) << outcome;
  EXPECT_THAT(DescribeHistory(farm), ::testing::Contains("mnist (onnxruntime, 1 thread): 5"));
}

}  // namespace
}  // namespace paddock::testing
