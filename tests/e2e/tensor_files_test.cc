// Tensor file formats and value types, on the real ONNX Runtime. tests/models/value_files.py writes
// the fixtures.
#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing::tensor_files {
namespace {

using ::testing::HasSubstr;

struct TensorFileCase {
  std::string model;
  std::string input;  // Empty: generated.
  std::string reference;
  std::string expected_outcome = "valid";  // Or a part of the error or of the finding.
};

// Runs the cases as one suite, checks their outcomes, and returns the results.
Json RunTensorFileCases(Farm& farm, const std::vector<TensorFileCase>& cases,
                        const StringList& options = {}) {
  const std::filesystem::path suite_path = farm.Write("values/suite.toml", "");
  copy(GetBuildPath("models/values"), suite_path.parent_path(),
       std::filesystem::copy_options::recursive | std::filesystem::copy_options::skip_existing);
  std::string suite = "runs = 2\nwarmup = 0\nlaunches = 1\n";
  for (size_t i = 0; i < cases.size(); ++i) {
    suite += fmt::format("[[case]]\nname = 'case{}'\nmodel = '{}.onnx'\n", i, cases[i].model);
    if (!cases[i].input.empty()) suite += fmt::format("input = '{}'\n", cases[i].input);
    if (!cases[i].reference.empty()) suite += fmt::format("reference = '{}'\n", cases[i].reference);
  }
  farm.Write("values/suite.toml", suite);
  Json results =
      farm.RunCliJson(Concatenate({"run", suite_path}, options)).GetResults(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    Json& result = results[i];
    SCOPED_TRACE(cases[i].model + " " + cases[i].input + " " + cases[i].reference);
    const std::string problems = result["error"].dump() + result["findings"].dump();
    EXPECT_EQ(result["valid"], cases[i].expected_outcome == "valid") << problems;
    if (cases[i].expected_outcome != "valid") {
      EXPECT_THAT(problems, HasSubstr(cases[i].expected_outcome));
    } else {
      EXPECT_FALSE(result["agreements"].empty());
    }
  }
  return results;
}

FARM_TEST(TensorFiles, MatchByNameThenByPosition, "1") {
  RunTensorFileCases(farm, {{"subtract", "named.npz", "outputs.npz"},
                            {"subtract", "unnamed.npz", "named"},
                            {"subtract", "named", "sum=outputs.npz"},
                            {"subtract", "misnamed", "misnamed"},
                            {"subtract", "named", "named/output_0.pb"},
                            {"subtract", "named", "difference=named/output_0.pb", "WRONG_OUTPUT"}});
}

FARM_TEST(TensorFiles, SupplyEmptyAndUnrankedShapes, "1") {
  Json results = RunTensorFileCases(farm, {{"any_rank", "matrix.npy", "triple.npy"},
                                           {"any_rank", "no_floats.pb", "no_floats.pb"}});
  EXPECT_EQ(results[0]["runtime"]["outputs"][0]["shape"], Json({1, 3}));
  EXPECT_EQ(results[1]["runtime"]["outputs"][0]["shape"], Json::array({0}));
}

FARM_TEST(TensorFiles, ConvertNarrowTypes, "1") {
  for (const char* buffers : {"shared", "copied"}) {
    RunTensorFileCases(farm,
                       {{"from_bfloat16", "triple.npy", "triple.npy"},
                        {"from_float8", "triple.npy", "triple.npy"},
                        {"from_int4", "int4.pb", "triple.npy"},
                        {"to_float8", "triple.npy", "matrix.npy", "WRONG_OUTPUT"},
                        {"to_int4", "triple.npy", "int4.pb"}},
                       {"--buffers", buffers});
  }
}

FARM_TEST(TensorFiles, CompareStringsAndContainers, "1") {
  Json results =
      RunTensorFileCases(farm, {{"sequence", "x=unnamed.npz", "sequence.pb"},
                                {"sequence", "sequence.pb", "other_sequence.pb", "1 of 4 values"},
                                {"sequence", "sequence.pb", "one_element.pb", "has 1 elements"},
                                {"sequence", "no_elements.pb", "no_elements.pb"},
                                {"strings", "strings.npy", "strings.pb"},
                                {"strings", "strings.pb", "other_strings.pb", "1 of 2 values"},
                                {"optional", "triple.npy", "one_element.pb"},
                                {"optional", "no_elements.pb", "no_elements.pb"},
                                {"optional", "no_elements.pb", "triple.npy", "has 1 elements"},
                                {"maps", "map.pb", "maps.pb"},
                                {"maps", "map.pb", "other_values.pb", "2 of 4 values"},
                                {"maps", "map.pb", "other_keys.pb", "1 of 4 values"}});
  EXPECT_EQ(results[0]["runtime"]["outputs"][0]["type"], "sequence<float32>");
  EXPECT_EQ(results[0]["runtime"]["outputs"][0]["shape"], Json({2, 2}));
}

FARM_TEST(TensorFiles, AreOptionalForEveryType, "1") {
  RunTensorFileCases(
      farm, {{"strings"}, {"sequence"}, {"optional"}, {"maps"}, {"from_int4"}, {"from_float8"}},
      {"--check-cpu"});
}

}  // namespace
}  // namespace paddock::testing::tensor_files
