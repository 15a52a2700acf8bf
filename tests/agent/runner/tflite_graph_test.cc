// Signatures, dynamic tensors and strings on the real packs of both .tflite runtimes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "agent/runner/core/value_file.h"
#include "tests/agent/runner/runner_process.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace tflite_graph_test {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class TfliteGraph : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "tflite" &&
        !std::filesystem::exists(PADDOCK_LIB_DIR "/packs/tflite-x86_64/pack.json")) {
      GTEST_SKIP() << "the build could not get Debian's TensorFlow Lite";
    }
  }

  // Returns the merged replies to load, run and outputs, up to the first error. `model` is a path
  // or the name of a synthetic model, and `load_fields` is JSON text without the braces.
  Json RunModel(const std::string& model, const std::string& load_fields = "",
                Json outputs = Json::object(), int iteration_count = 3) {
    Json load = Json::parse("{" + load_fields + "}");
    load["op"] = "load";
    load["model"] =
        model.ends_with(".tflite") ? model : PADDOCK_BUILD_DIR "/models/" + model + ".tflite";
    outputs.update({{"op", "outputs"}, {"save", directory_.path().string()}});
    RunnerProcess runner(GetParam());
    Json merged = Json::object();
    for (const Json& request : {load, Json{{"op", "run"}, {"count", iteration_count}}, outputs}) {
      if (!merged.contains("error")) merged.update(runner.SendRequest(request));
    }
    return merged;
  }

  // Returns the first output of the latest RunModel.
  runner::Value ReadOutput(const Json& reply) const {
    if (reply.contains("error")) throw std::runtime_error(reply["error"].get<std::string>());
    const Json& output = reply.at("outputs").at(0);
    return runner::ReadValueFile({"", output.at("type"), output.at("shape").get<runner::Shape>()},
                                 {"", directory_.path() / "output-0.npy", "output-0.npy"});
  }

  std::vector<double> ReadNumbers(const Json& reply) const {
    const runner::Value value = ReadOutput(reply);
    const runner::TensorView view(value.spec, value.data);
    std::vector<double> numbers(view.size());
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = view[i];
    return numbers;
  }

  TempDirectory directory_;
};

INSTANTIATE_TEST_SUITE_P(Runtimes, TfliteGraph, ::testing::Values("litert", "tflite"),
                         [](const auto& info) { return info.param; });

std::string FormatValues(const std::string& name, const std::vector<std::string>& elements) {
  return R"("values":[{"name":")" + name + R"(","elements":)" + Json(elements).dump() + "}]";
}

TEST_P(TfliteGraph, RunsFirstSignatureByDefault) {
  const Json reply = RunModel("signatures", FormatValues("x", {"1", "5", "3"}));
  EXPECT_THAT(ReadNumbers(reply), ElementsAre(2, 10, 6));
  EXPECT_EQ(reply["runtime"]["signature"], "multiply");
  EXPECT_EQ(reply["runtime"]["other_signatures"], Json::array({"add"}));
  EXPECT_EQ(reply["outputs"][0]["name"], "product");
}

TEST_P(TfliteGraph, RunsSelectedSignatureAndAcceptsTensorName) {
  const Json reply =
      RunModel("signatures", R"("signature":"add",)" + FormatValues("graph_x:0", {"7"}));
  EXPECT_THAT(ReadNumbers(reply), ElementsAre(9, 9));
  EXPECT_EQ(reply["runtime"]["signature"], "add");
  EXPECT_EQ(reply["inputs"][0]["name"], "x");
}

// Debian's TensorFlow Lite has no XNNPACK, and the test delegate takes none of these operators.
std::string FormatDelegatedSignature(const std::string& runtime, const std::string& signature) {
  const Json accelerator = runtime == "litert"
                               ? Json{{"name", "xnnpack"}}
                               : Json{{"library", PADDOCK_BUILD_DIR "/tests/libtest_delegate.so"}};
  return R"("signature":")" + signature + R"(","accelerator":)" + accelerator.dump();
}

TEST_P(TfliteGraph, CountsOnlyNodesThatSignatureReaches) {
  const auto expect_counts = [&](const std::string& signature, int node_count, int xnnpack_count) {
    const Json delegation =
        RunModel("mixed-signatures", FormatDelegatedSignature(GetParam(), signature))
            .at("delegation");
    const int delegated_count = GetParam() == "litert" ? xnnpack_count : 0;
    EXPECT_EQ(delegation.at("nodes"), node_count) << signature;
    EXPECT_EQ(delegation.at("delegated_nodes"), delegated_count) << signature;
    EXPECT_EQ(delegation.at("complete"), delegated_count == node_count) << signature;
  };
  expect_counts("modulo", 1, 0);
  expect_counts("add", 1, 1);
  expect_counts("branch", 4, 2);
}

TEST_P(TfliteGraph, KeepsSubgraphsThatSignatureInvokes) {
  const std::string signature = R"("signature":"branch",)";
  EXPECT_THAT(ReadNumbers(RunModel("mixed-signatures", signature + FormatValues("x", {"5"}))),
              ElementsAre(10));
  EXPECT_THAT(ReadNumbers(RunModel("mixed-signatures", signature + FormatValues("x", {"1"}))),
              ElementsAre(3));
}

TEST_P(TfliteGraph, UnknownOperatorOptionsGiveLowerBound) {
  for (const std::string signature : {"modulo", "add"}) {
    const Json reply = RunModel("newer-schema", FormatDelegatedSignature(GetParam(), signature));
    EXPECT_EQ(reply.at("delegation").at("nodes"), 1) << signature;
    EXPECT_EQ(reply.at("delegation").at("delegated_nodes"), 0) << signature;
    EXPECT_THAT(reply.at("runtime").value("build", ""), ::testing::Not(HasSubstr("XNNPACK")));
  }
}

TEST_P(TfliteGraph, KernelNoteDescribesSelectedSignature) {
  const auto get_kernel_note = [&](const std::string& signature) {
    return RunModel("mixed-signatures", R"("signature":")" + signature + '"')
        .at("runtime")
        .value("kernel_note", "");
  };
  EXPECT_EQ(get_kernel_note("modulo"), "no XNNPACK");
  EXPECT_EQ(get_kernel_note("add"), GetParam() == "litert" ? "" : "no XNNPACK");
}

TEST_P(TfliteGraph, RejectsUnknownSignature) {
  EXPECT_THAT(RunModel("signatures", R"("signature":"decode")").value("error", ""),
              AllOf(HasSubstr("no signature 'decode'"), HasSubstr("'multiply', 'add'")));
  EXPECT_THAT(RunModel("slice", R"("signature":"decode")").value("error", ""),
              HasSubstr("it has none"));
}

TEST_P(TfliteGraph, CompletesPartialSignature) {
  EXPECT_THAT(ReadNumbers(RunModel("partial-signatures", FormatValues("graph_x:0", {"4"}))),
              ElementsAre(8, 8, 8));
  EXPECT_THAT(ReadNumbers(RunModel("partial-signatures",
                                   R"("signature":"add",)" + FormatValues("x", {"4"}))),
              ElementsAre(6, 6));
}

TEST_P(TfliteGraph, AdaptedModelFindsWeightsAfterFlatbuffer) {
  if (GetParam() == "tflite") GTEST_SKIP() << "the C API of 2.14 cannot read appended weights";
  for (const std::string memory : {"mapped", "copied"}) {
    const std::string fields = R"("model_memory":")" + memory + "\"," + FormatValues("x", {"1"});
    EXPECT_THAT(ReadNumbers(RunModel("appended-weights", fields)), ElementsAre(3, 3));
  }
}

TEST_P(TfliteGraph, RunsOperatorWithIntermediateTensors) {
  EXPECT_THAT(ReadNumbers(RunModel("intermediates", FormatValues("graph_x:0", {"1"}))),
              ElementsAre(3, 3));
}

TEST_P(TfliteGraph, UnknownRankRequiresShape) {
  EXPECT_THAT(RunModel("unknown-rank").value("error", ""),
              AllOf(HasSubstr("no declared rank"), HasSubstr("--shape")));
  const Json reply =
      RunModel("unknown-rank", R"("shapes":[{"dims":[2,1,2]}],)" + FormatValues("", {"1"}));
  EXPECT_THAT(ReadNumbers(reply), ElementsAre(3, 3, 3, 3));
  EXPECT_EQ(reply["outputs"][0]["shape"], Json({2, 1, 2}));
}

TEST_P(TfliteGraph, DynamicLengthRequiresShapeAndMayBeZero) {
  EXPECT_THAT(RunModel("dynamic-length").value("error", ""), HasSubstr("--shape graph_x:0="));
  EXPECT_THAT(ReadNumbers(RunModel("dynamic-length", R"("shapes":[{"dims":[0]}])")), IsEmpty());
}

TEST_P(TfliteGraph, ReturnsOutputThatOperatorAllocates) {
  for (const std::string buffers : {"shared", "copied"}) {
    const Json reply = RunModel(
        "where", R"("buffers":")" + buffers + "\"," + FormatValues("x", {"3", "0", "4", "5"}));
    EXPECT_THAT(ReadNumbers(reply), ElementsAre(0, 2, 3));
    EXPECT_EQ(reply["outputs"][0]["shape"], Json({3, 1}));
    EXPECT_EQ(reply["duration_ns"].size(), 3U);
    EXPECT_EQ(reply.value("kernel_note", "").find("outputs copied") != std::string::npos,
              GetParam() == "litert");
  }
}

TEST_P(TfliteGraph, ReturnsOutputThatShrinksOrGrows) {
  for (const size_t length : {size_t{2}, size_t{7}}) {
    const std::string values = R"("values":[{"name":"x","elements":["1"]},)"
                               R"({"name":"length","elements":[")" +
                               std::to_string(length) + "\"]}]";
    EXPECT_EQ(ReadNumbers(RunModel("slice", values)), std::vector<double>(length, 3));
  }
}

TEST_P(TfliteGraph, EmptyOutputFailsOnlyWithGeneratedInputs) {
  const Json generated = RunModel("where");
  EXPECT_THAT(generated.value("error", ""), HasSubstr("output 'indexes' (int64 0x1) is empty"));
  EXPECT_EQ(generated["generated_inputs"], Json::array({"x"}));
  EXPECT_THAT(ReadNumbers(RunModel("where", FormatValues("x", {"0"}))), IsEmpty());
  EXPECT_THAT(ReadNumbers(RunModel("where", R"("ranges":[{"name":"x","low":3,"high":9}])")),
              ElementsAre(0, 1, 2, 3));
}

TEST_P(TfliteGraph, PassesStrings) {
  EXPECT_THAT(ReadOutput(RunModel("strings", FormatValues("words", {"one, two", ""}))).strings,
              ElementsAre("", "one, two"));
  const Json generated = RunModel("strings", R"("buffers":"copied")");
  EXPECT_THAT(ReadOutput(generated).strings,
              AllOf(::testing::SizeIs(2), ::testing::Each(::testing::Not(IsEmpty()))));
}

TEST_P(TfliteGraph, MatchesPythonInterpreter) {
  REQUIRE_SHARED_DATA();
  for (const std::string name : {"lstm-intermediate-tensors", "data-dependent-output"}) {
    const std::filesystem::path directory = GetSharedPath("cases/models/" + name);
    const Json reference = {{"path", (directory / "expected.npy").string()}};
    const Json reply =
        RunModel(directory / "model.tflite",
                 R"("inputs":[{"path":")" + (directory / "input.npy").string() + "\"}]",
                 {{"references", Json::array({reference})}}, /*iteration_count=*/1);
    ASSERT_FALSE(reply.contains("error")) << reply;
    EXPECT_GT(reply.at("agreements").at(0).at("elements"), 0) << name;
    EXPECT_EQ(reply.at("agreements").at(0).at("mismatches"), 0) << name;
  }
}

TEST_P(TfliteGraph, RanksOnlyFirstRowOfBatch) {
  const Json reply = RunModel("unknown-rank", R"("shapes":[{"dims":[2,3]}],)" +
                                                  FormatValues("", {"0", "5", "1", "2", "3", "9"}));
  ASSERT_EQ(reply.at("top").size(), 3U) << reply;
  EXPECT_EQ(reply["top"][0], Json({{"index", 1}, {"score", 7}}));
  EXPECT_THAT(RunModel("where", FormatValues("x", {"3"})).at("top"), IsEmpty());
}

}  // namespace tflite_graph_test
}  // namespace paddock::testing
