// Accelerators, profiles and memory options of the two runtimes of .tflite files, on the real
// packs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/runner/tflite/tflite_profile.h"
#include "tests/agent/runner/runner_process.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace tflite_test {

using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kTinyModelPath = PADDOCK_BUILD_DIR "/models/tiny-plain.tflite";

// The replies to load, a run, outputs and profile, merged, up to the first error.
Json RunRequestSequence(RunnerProcess& runner, const std::string& model, Json load) {
  load["op"] = "load";
  load["model"] = model;
  std::vector<Json> messages = {load, {{"op", "run"}, {"count", 1}}, {{"op", "outputs"}}};
  if (load.contains("profile"))
    messages.push_back({{"op", "profile"}, {"count", 20}, {"budget_ns", 20'000'000'000}});
  Json merged = Json::object();
  for (const Json& message : messages) {
    if (!merged.contains("error")) merged.update(runner.SendRequest(message));
  }
  return merged;
}

Json RunModel(const std::string& runtime, const std::string& model, const Json& load = {}) {
  RunnerProcess runner(runtime);
  return RunRequestSequence(runner, model, load);
}

Json MakeAcceleratorFields(const std::string& name) { return {{"accelerator", {{"name", name}}}}; }

Json MakeTestDelegateFields(const Json& options) {
  return {{"accelerator",
           {{"library", PADDOCK_BUILD_DIR "/tests/libtest_delegate.so"}, {"options", options}}}};
}

int GetTopIndex(const Json& result, size_t rank = 0) {
  return result.at("top").at(rank).at("index");
}
double GetTopScore(const Json& result) { return result.at("top").at(0).at("score"); }

class TfliteRuntime : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(PADDOCK_LIB_DIR "/packs/tflite-x86_64/pack.json")) {
      GTEST_SKIP() << "the build could not get Debian's TensorFlow Lite";
    }
  }

  static Json Classify(const std::string& model, const std::string& input) {
    const Json file = {
        {"name", ""}, {"label", input}, {"path", GetSharedPath("models/inputs/" + input)}};
    return RunModel("tflite", GetSharedPath("models/" + model), {{"inputs", Json::array({file})}});
  }
};

TEST_F(TfliteRuntime, ProducesExpectedOutputs) {
  REQUIRE_SHARED_DATA();
  const std::string quantized = "mobilenet_v1_0.25_224_quant.tflite";
  const Json burger = Classify(quantized, "burger_224x224x3.u8");
  EXPECT_EQ(GetTopIndex(burger), 934);
  EXPECT_NEAR(GetTopScore(burger), 248.0 / 256, 3.0 / 255);
  const Json portrait = Classify(quantized, "grace_hopper_224x224x3.u8");
  EXPECT_EQ(GetTopIndex(portrait), 835);
  EXPECT_EQ(GetTopIndex(portrait, 1), 653);
  const Json exact = Classify("mobilenet_v1_0.25_224_float.tflite", "burger_224x224x3.f32");
  EXPECT_THAT((std::vector{GetTopIndex(exact), GetTopIndex(exact, 1), GetTopIndex(exact, 2),
                           GetTopIndex(exact, 3), GetTopIndex(exact, 4)}),
              ElementsAre(934, 948, 932, 993, 935));
  EXPECT_NEAR(GetTopScore(exact), 0.98839, 1e-4);
  EXPECT_EQ(GetTopIndex(Classify("vww_96_int8.tflite", "grace_hopper_96x96x3.i8")), 1);
  EXPECT_EQ(GetTopIndex(Classify("vww_96_int8.tflite", "burger_96x96x3.i8")), 0);
  EXPECT_GE(GetTopScore(RunModel("tflite", GetSharedPath("models/kws_ref_model.tflite"))),
            1.0 / 12);
  for (int digit = 0; digit < 10; ++digit) {
    EXPECT_EQ(
        GetTopIndex(Classify("mnist_lstm.tflite", "digit" + std::to_string(digit) + "_28x28.f32")),
        digit);
  }
}

TEST_F(TfliteRuntime, AttributesLoadErrorToModelNotDelegate) {
  REQUIRE_SHARED_DATA();
  for (const char* name :
       {"refused/person_detect.tflite", "refused/person_detect_vela.tflite", "README.md"}) {
    const Json reply =
        RunModel("tflite", GetSharedPath("models") / name, MakeTestDelegateFields(Json::object()));
    EXPECT_THAT(reply.value("error", ""), HasSubstr("TensorFlow Lite cannot")) << name;
    EXPECT_FALSE(reply.contains("unsupported")) << reply;
  }
}

TEST_F(TfliteRuntime, InputResizeMatchesLiteRt) {
  const std::string model = PADDOCK_BUILD_DIR "/models/tiny-dynamic.tflite";
  const Json shape = Json::parse(R"({"shapes":[{"name":"image","dims":[1,12,20,3]}]})");
  const double expected = GetTopScore(RunModel("litert", model, shape));
  EXPECT_NEAR(GetTopScore(RunModel("tflite", model, shape)), expected, 1e-5);
  Json delegated = MakeTestDelegateFields(Json::object());
  delegated.update(shape);
  EXPECT_NEAR(GetTopScore(RunModel("tflite", model, delegated)), expected, 1e-5);
}

TEST_F(TfliteRuntime, CountsDelegatedNodesAndReturnsDelegateOutput) {
  const double expected = GetTopScore(RunModel("tflite", kTinyModelPath));
  for (const int delegated_count : {5, 4, 1, 0}) {
    const Json result =
        RunModel("tflite", kTinyModelPath,
                 MakeTestDelegateFields({{"max_nodes", std::to_string(delegated_count)}}));
    const Json delegation = {{"accelerator", "libtest_delegate.so"},
                             {"nodes", 5},
                             {"delegated_nodes", delegated_count},
                             {"partitions", delegated_count > 0 ? 1 : 0},
                             {"complete", delegated_count == 5}};
    EXPECT_EQ(result.at("delegation"), delegation);
    EXPECT_NEAR(GetTopScore(result), expected, 1e-5);
  }
  EXPECT_GT(
      GetTopScore(RunModel("tflite", kTinyModelPath, MakeTestDelegateFields({{"error", "0.5"}}))),
      expected + 0.3);
}

TEST_F(TfliteRuntime, MissingOrFailingAcceleratorIsUnsupported) {
  for (const char* runtime : {"litert", "tflite"}) {
    for (const char* name : {"gpu", "npu", "nnapi", "hexagon", "qnn"}) {
      EXPECT_TRUE(
          RunModel(runtime, kTinyModelPath, MakeAcceleratorFields(name)).contains("unsupported"))
          << runtime << name;
    }
  }
  EXPECT_TRUE(RunModel("tflite", kTinyModelPath, MakeTestDelegateFields({{"refuse", "1"}}))
                  .contains("unsupported"));
  EXPECT_THAT(RunModel("tflite", kTinyModelPath, MakeTestDelegateFields({{"colour", "red"}}))
                  .value("error", ""),
              HasSubstr("unknown option colour"));
  EXPECT_THAT(
      RunModel("litert", kTinyModelPath, MakeTestDelegateFields(Json::object())).value("error", ""),
      HasSubstr("--runtime tflite"));
}

TEST_F(TfliteRuntime, ProfileReportsBackendOfEachOperator) {
  Json load = MakeTestDelegateFields({{"max_nodes", "3"}});
  load["profile"] = true;
  const Json result = RunModel("tflite", kTinyModelPath, load);
  std::vector<std::string> rows;
  for (const Json& op : result.at("ops")) {
    rows.push_back(op.value("name", "") + " " + op.value("type", "") + " " +
                   op.value("ran_on", ""));
    EXPECT_EQ(op.at("executions"), result.at("iterations"));
  }
  EXPECT_THAT(rows, ElementsAre("subgraph 0, node 5 TestDelegate libtest_delegate.so",
                                "dense FULLY_CONNECTED cpu", "scores SOFTMAX cpu"));
}

TEST_F(TfliteRuntime, MobileNetProfileListsEachOperatorOnce) {
  REQUIRE_SHARED_DATA();
  for (const std::string runtime : {"litert", "tflite"}) {
    const Json result = RunModel(
        runtime, GetSharedPath("models/mobilenet_v1_0.25_224_float.tflite"), {{"profile", true}});
    EXPECT_EQ(result.at("ops").size(), 31);
    int64_t total_ns = 0;
    for (const Json& op : result.at("ops")) {
      total_ns += op.at("total_ns").get<int64_t>();
      EXPECT_EQ(op.at("executions"), result.at("iterations"));
      EXPECT_EQ(op.at("ran_on"),
                runtime == "litert" && op.at("type") != "SQUEEZE" ? "xnnpack" : "cpu");
    }
    EXPECT_GT(total_ns, 0);
    EXPECT_LE(total_ns, result.at("inference_ns").get<int64_t>());
  }
}

TEST_F(TfliteRuntime, CopyModesProduceSameOutputWithoutMappingModel) {
  for (const char* runtime : {"litert", "tflite"}) {
    const auto maps_model = [](const RunnerProcess& runner) {
      return ReadBytes("/proc/" + std::to_string(runner.pid()) + "/maps").find("tiny-plain") !=
             std::string::npos;
    };
    RunnerProcess sharing(runtime);
    RunnerProcess copying(runtime);
    EXPECT_EQ(RunRequestSequence(copying, kTinyModelPath,
                                 {{"model_memory", "copied"}, {"buffers", "copied"}})
                  .at("top"),
              RunRequestSequence(sharing, kTinyModelPath, {}).at("top"));
    EXPECT_TRUE(maps_model(sharing));
    EXPECT_FALSE(maps_model(copying));
  }
}

TEST(LiteRtXnnpack, ReportsPartialDelegation) {
  EXPECT_EQ(RunModel("litert", kTinyModelPath, MakeAcceleratorFields("xnnpack"))
                .at("delegation")
                .at("complete"),
            true);
  const Json part = RunModel("litert", PADDOCK_BUILD_DIR "/models/tiny-two-inputs.tflite",
                             MakeAcceleratorFields("xnnpack"))
                        .at("delegation");
  EXPECT_EQ(part.at("nodes"), 7);
  EXPECT_EQ(part.at("delegated_nodes"), 6);  // Not the GATHER.
  EXPECT_EQ(part.at("complete"), false);
}

TEST(LiteRtXnnpack, WritesCacheOnceAndReusesIt) {
  const TempDirectory cache;
  const Json load = {{"cache", cache.path().string()}};
  const Json cold = RunModel("litert", kTinyModelPath, load);
  const auto written = std::filesystem::last_write_time(cache.path() / "xnnpack.weights");
  EXPECT_EQ(RunModel("litert", kTinyModelPath, load).at("top"), cold.at("top"));
  EXPECT_TRUE(std::filesystem::last_write_time(cache.path() / "xnnpack.weights") == written);
}

std::vector<std::string> FormatNestedEventRows(const std::string& accelerator) {
  const std::string model = ReadBytes(kTinyModelPath);
  runner::OperatorTable table({reinterpret_cast<const uint8_t*>(model.data()), model.size()},
                              accelerator);
  table.BeginEvent("WHILE", 0, 0);
  table.BeginEvent("ADD", 0, 1);
  table.EndEvent(30);
  table.EndEvent(100);
  table.BeginEvent("Delegate", 5, 0);
  table.AddDelegatedOperator("conv", 0, 40);
  table.EndEvent(45);
  std::vector<std::string> rows;
  for (const auto& row : table.rows())
    rows.push_back(row.type + " " + row.ran_on + " " + std::to_string(row.total_ns));
  return rows;
}

TEST(OperatorTable, ReportsSelfTime) {
  EXPECT_THAT(FormatNestedEventRows("npu"),
              ElementsAre("WHILE cpu 70", "ADD cpu 30", "Delegate npu 5", "conv npu 40"));
}

TEST(OperatorTable, OmitsGpuPartitionThatReportsOperators) {
  EXPECT_THAT(FormatNestedEventRows("gpu"),
              ElementsAre("WHILE cpu 70", "ADD cpu 30", "conv gpu 40"));
}

}  // namespace tflite_test
}  // namespace paddock::testing
