// Tests the real packs through the runner protocol.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>

#include "tests/agent/runner/runner_process.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string GetGeneratedModelPath(const std::string& name) {
  return PADDOCK_BUILD_DIR "/models/" + name;
}
std::string GetSharedModelPath(const std::string& name) { return GetSharedPath("models/" + name); }

std::string GetRuntimeForModel(const std::string& model) {
  return model.ends_with(".onnx") ? "onnxruntime" : "litert";
}

// `fields` is the JSON text of the message's other members.
Json BuildLoadMessage(const std::string& model, const std::string& fields = "") {
  Json message = Json::parse("{" + fields + "}");
  message["op"] = "load";
  message["model"] = model;
  return message;
}

std::string FormatInputField(const std::string& path, const std::string& name = "") {
  return R"("inputs":[{"label":"mine.raw","name":")" + name + R"(","path":")" + path + R"("}])";
}

std::string GetReplyError(const Json& reply) { return reply.value("error", "no error"); }

std::string GetLoadError(const std::string& model, const std::string& fields = "") {
  return GetReplyError(
      RunnerProcess(GetRuntimeForModel(model)).SendRequest(BuildLoadMessage(model, fields)));
}

// The replies to load, one run and outputs, merged.
Json Infer(RunnerProcess& runner, const Json& load) {
  Json merged = Json::object();
  for (const Json& message : {load, Json{{"op", "run"}, {"count", 1}}, Json{{"op", "outputs"}}}) {
    const Json reply = runner.SendRequest(message);
    if (reply.contains("error")) throw std::runtime_error(GetReplyError(reply));
    merged.update(reply);
  }
  return merged;
}

Json Infer(const std::string& model, const std::string& fields = "") {
  RunnerProcess runner(GetRuntimeForModel(model));
  return Infer(runner, BuildLoadMessage(model, fields));
}

Json Classify(const std::string& model, const std::string& input) {
  return Infer(GetSharedModelPath(model), FormatInputField(GetSharedModelPath("inputs/" + input)));
}

std::vector<int> GetTopIndexes(const Json& result) {
  std::vector<int> classes;
  for (const Json& entry : result.at("top")) classes.push_back(entry.at("index"));
  return classes;
}

double GetBestScore(const Json& result) { return result.at("top").at(0).at("score"); }

// "name type [dims]" for each tensor.
std::vector<std::string> FormatTensors(const Json& result, const std::string& direction) {
  std::vector<std::string> texts;
  for (const Json& tensor : result.at(direction)) {
    texts.push_back(tensor.value("name", "") + " " + tensor.value("type", "") + " " +
                    tensor.at("shape").dump());
  }
  return texts;
}

TEST(RealModels, QuantizedMobileNet) {
  REQUIRE_SHARED_DATA();
  const std::string model = "mobilenet_v1_0.25_224_quant.tflite";
  const Json burger = Classify(model, "burger_224x224x3.u8");
  EXPECT_EQ(GetTopIndexes(burger).at(0), 934);
  EXPECT_NEAR(GetBestScore(burger), 248.0 / 256, 3.0 / 255);
  const std::vector<int> portrait = GetTopIndexes(Classify(model, "grace_hopper_224x224x3.u8"));
  EXPECT_EQ(portrait.at(0), 835);
  EXPECT_EQ(portrait.at(1), 653);
}

TEST(RealModels, FloatMobileNet) {
  REQUIRE_SHARED_DATA();
  const Json burger = Classify("mobilenet_v1_0.25_224_float.tflite", "burger_224x224x3.f32");
  EXPECT_THAT(GetTopIndexes(burger), ElementsAre(934, 948, 932, 993, 935));
  EXPECT_NEAR(GetBestScore(burger), 0.98839, 1e-4);
}

TEST(RealModels, SignedQuantizedModels) {
  REQUIRE_SHARED_DATA();
  EXPECT_THAT(GetTopIndexes(Classify("vww_96_int8.tflite", "grace_hopper_96x96x3.i8")),
              ElementsAre(1, 0));
  EXPECT_THAT(GetTopIndexes(Classify("vww_96_int8.tflite", "burger_96x96x3.i8")),
              ElementsAre(0, 1));
  const Json keywords = Infer(GetSharedModelPath("kws_ref_model.tflite"));
  EXPECT_THAT(FormatTensors(keywords, "inputs"), ElementsAre(HasSubstr("int8 [1,49,10,1]")));
  EXPECT_GE(GetBestScore(keywords), 1.0 / 12);
}

TEST(RealModels, StatefulAndOnnxModelsClassifyAllDigits) {
  REQUIRE_SHARED_DATA();
  for (const char* model : {"mnist_lstm.tflite", "mnist.onnx"}) {
    for (int digit = 0; digit < 10; ++digit) {
      const std::string input = "digit" + std::to_string(digit) + "_28x28.f32";
      EXPECT_EQ(GetTopIndexes(Classify(model, input)).at(0), digit) << model;
    }
  }
  EXPECT_NEAR(GetBestScore(Classify("mnist.onnx", "digit7_28x28.f32")), 28.34, 1e-3);
}

TEST(RealModels, LoadErrorsIncludeRuntimeMessage) {
  REQUIRE_SHARED_DATA();
  EXPECT_THAT(GetLoadError(GetSharedModelPath("refused/person_detect.tflite")),
              HasSubstr("quantized_dimension"));
  EXPECT_THAT(GetLoadError(GetSharedModelPath("refused/person_detect_vela.tflite")),
              HasSubstr("ethos-u"));
}

TEST(Packs, RuntimesAgreeOnGeneratedModels) {
  for (const std::string name : {"convnet", "tiny-two-inputs", "tiny-float16"}) {
    const Json litert = Infer(GetGeneratedModelPath(name + ".tflite"));
    const Json onnx = Infer(GetGeneratedModelPath(name + ".onnx"));
    EXPECT_EQ(GetTopIndexes(litert).size(), 5U) << name;
    EXPECT_EQ(GetTopIndexes(litert), GetTopIndexes(onnx)) << name;
    EXPECT_NEAR(GetBestScore(litert), GetBestScore(onnx), 1e-3) << name;
  }
}

TEST(Packs, LiteRtUsesXnnpack) {
  RunnerProcess runner("litert");
  Infer(runner, BuildLoadMessage(GetGeneratedModelPath("convnet.tflite")));
  EXPECT_THAT(runner.ReadLog(), HasSubstr("Created TensorFlow Lite XNNPACK delegate"));
}

class Pack : public ::testing::TestWithParam<std::string> {
 protected:
  std::string GetModelPath(const std::string& name) const {
    return GetGeneratedModelPath(name + "." + GetParam());
  }
  std::string GetRuntimeName() const { return GetRuntimeForModel("." + GetParam()); }

  TempDirectory directory_;
};

INSTANTIATE_TEST_SUITE_P(Formats, Pack, ::testing::Values("tflite", "onnx"),
                         [](const auto& info) { return info.param; });

TEST_P(Pack, ReportsVersionTimesIterationsAndExitsAtEof) {
  RunnerProcess runner(GetRuntimeName());
  const Json loaded = runner.SendRequest(BuildLoadMessage(GetModelPath("tiny-plain")));
  EXPECT_EQ(loaded.value("protocol", 0), 1);
  const std::string version = loaded.at("runtime").at("version");
  EXPECT_EQ(version, runner.manifest().value("version", ""));
  EXPECT_THAT(ReadBytes(PADDOCK_SOURCE_DIR "/third_party/runtimes/peer-requirements.txt"),
              HasSubstr(GetRuntimeName() + "==" + version + "\n"));
  const Json run = runner.SendRequest({{"op", "run"}, {"count", 3000}});
  const std::vector<int64_t> starts = run.at("start_ns");
  EXPECT_EQ(starts.size(), 3000U);
  EXPECT_TRUE(std::is_sorted(starts.begin(), starts.end()));
  EXPECT_EQ(run.at("duration_ns").size(), 3000U);
  EXPECT_EQ(
      runner.SendRequest({{"op", "run"}, {"count", 9}, {"budget_ns", 1}}).at("start_ns").size(),
      1U);
  EXPECT_EQ(runner.Finish(), 0);
}

// Only the host build of the runner is instrumented by sanitizers.
TEST_P(Pack, WorksWithHostRunnerBuild) {
  RunnerProcess runner(GetRuntimeName(), HOST_RUNNER);
  EXPECT_THAT(GetReplyError(runner.SendRequest(BuildLoadMessage(GetModelPath("tiny-dynamic")))),
              HasSubstr("--shape"));
  EXPECT_EQ(GetTopIndexes(Infer(runner, BuildLoadMessage(GetModelPath("tiny-two-inputs")))),
            GetTopIndexes(Infer(GetModelPath("tiny-two-inputs"))));
  EXPECT_EQ(runner.Finish(), 0) << runner.ReadLog();
}

TEST_P(Pack, StartsRequestedThreadsWithInheritedAffinity) {
  cpu_set_t inherited;
  ASSERT_EQ(sched_getaffinity(0, sizeof(inherited), &inherited), 0);
  for (const int threads : {1, 2, 3}) {
    RunnerProcess runner(GetRuntimeName());
    Infer(runner,
          BuildLoadMessage(GetModelPath("convnet"), "\"threads\":" + std::to_string(threads)));
    int thread_count = 0;
    const std::string tasks = "/proc/" + std::to_string(runner.pid()) + "/task";
    for (const auto& task : std::filesystem::directory_iterator(tasks)) {
      cpu_set_t cpus;
      ASSERT_EQ(sched_getaffinity(std::stoi(task.path().filename()), sizeof(cpus), &cpus), 0);
      EXPECT_TRUE(CPU_EQUAL(&cpus, &inherited));
      ++thread_count;
    }
    EXPECT_EQ(thread_count, threads);
  }
}

TEST_P(Pack, SeedDeterminesInput) {
  const auto get_best_score = [&](const char* seed) {
    return GetBestScore(Infer(GetModelPath("tiny-plain"), seed));
  };
  EXPECT_EQ(get_best_score(R"("seed":1)"), get_best_score(R"("seed":1)"));
  EXPECT_NE(get_best_score(R"("seed":1)"), get_best_score(R"("seed":2)"));
}

TEST_P(Pack, BindsMultipleInputsByName) {
  const auto with_token = [&](char token) {
    const std::string file = directory_.Write("token", {token, 0, 0, 0});
    return Infer(GetModelPath("tiny-two-inputs"), FormatInputField(file, "token"));
  };
  const Json result = with_token(3);
  EXPECT_THAT(FormatTensors(result, "inputs"),
              ElementsAre("image float32 [1,16,16,3]", "token int32 [1]"));
  EXPECT_THAT(FormatTensors(result, "outputs"),
              ElementsAre("scores float32 [1,10]", "logits float32 [1,10]"));
  EXPECT_NE(GetBestScore(result), GetBestScore(with_token(2)));
  EXPECT_THAT([&] { with_token(99); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("cannot run the model")));
}

TEST_P(Pack, DynamicShapes) {
  const Json sized = Infer(GetModelPath("tiny-dynamic"), R"("shapes":[{"dims":[2,20,24,3]}])");
  EXPECT_THAT(FormatTensors(sized, "inputs"), ElementsAre("image float32 [2,20,24,3]"));
  EXPECT_THAT(FormatTensors(sized, "outputs"), ElementsAre("scores float32 [2,10]"));
  const double fixed = GetBestScore(Infer(GetModelPath("tiny-plain")));
  EXPECT_NEAR(GetBestScore(Infer(GetModelPath("tiny-dynamic-batch"))), fixed, 1e-5);
  const std::string named = R"("shapes":[{"name":"image","dims":[1,16,16,3]}])";
  EXPECT_NEAR(GetBestScore(Infer(GetModelPath("tiny-dynamic"), named)), fixed, 1e-5);

  EXPECT_THAT(GetLoadError(GetModelPath("tiny-dynamic")), HasSubstr("--shape image=1x224x224x3"));
  EXPECT_THAT(GetLoadError(GetModelPath("tiny-dynamic"), R"("shapes":[{"dims":[1,16,16,4]}])"),
              HasSubstr("?x?x?x3"));
  EXPECT_THAT(
      GetLoadError(GetModelPath("tiny-dynamic"), R"("shapes":[{"dims":[9,99999,99999,3]}])"),
      HasSubstr("limit of 2 GiB"));
}

TEST_P(Pack, InvalidInputsReportCause) {
  const std::string file = directory_.Write("short", std::string(100, '\0'));
  EXPECT_THAT(GetLoadError(GetModelPath("tiny-plain"), FormatInputField(file)),
              AllOf(HasSubstr("mine.raw has 100 bytes"), HasSubstr("requires 3072"),
                    HasSubstr("float32 1x16x16x3")));
  EXPECT_THAT(GetLoadError(GetModelPath("tiny-two-inputs"), FormatInputField(file, "imgae")),
              AllOf(HasSubstr("no input 'imgae'"), HasSubstr("'image'"), HasSubstr("'token'")));
  EXPECT_THAT(GetLoadError(GetModelPath("tiny-plain"), FormatInputField(file + "-gone")),
              HasSubstr("cannot read mine.raw"));
}

TEST_P(Pack, InvalidModelsReportCause) {
  const std::string name = "bad." + GetParam();
  EXPECT_THAT(GetLoadError(directory_.path() / name), HasSubstr("No such file"));
  EXPECT_THAT(GetLoadError(directory_.Write(name, "")), HasSubstr("empty"));
  const std::string complete_file = ReadBytes(GetModelPath("convnet"));
  for (const size_t bytes :
       {size_t{3}, size_t{40}, complete_file.size() / 2, complete_file.size() - 3}) {
    EXPECT_THAT(GetLoadError(directory_.Write(name, complete_file.substr(0, bytes))),
                HasSubstr("a complete ." + GetParam() + " file"));
  }
  const std::string other =
      GetGeneratedModelPath(GetParam() == "onnx" ? "convnet.tflite" : "convnet.onnx");
  EXPECT_THAT(GetLoadError(directory_.Write(name, ReadBytes(other))), HasSubstr("a complete ."));
}

TEST(Protocol, InvalidMessagesReturnErrorsWithoutExit) {
  RunnerProcess runner("litert", HOST_RUNNER);
  const auto get_reply_error = [&](const std::string& line) {
    return GetReplyError(runner.SendLine(line));
  };
  const std::string model = GetGeneratedModelPath("tiny-plain.tflite");
  EXPECT_THAT(get_reply_error("hello \xff"), HasSubstr("malformed"));
  EXPECT_THAT(get_reply_error(R"({"op":"dance"})"), HasSubstr("unknown op 'dance'"));
  EXPECT_THAT(get_reply_error(R"({"op":"run","count":1})"), HasSubstr("send load first"));
  EXPECT_THAT(get_reply_error(BuildLoadMessage(model, R"("threads":0)").dump()),
              HasSubstr("threads must be"));
  EXPECT_EQ(get_reply_error(BuildLoadMessage(model).dump()), "no error");
  EXPECT_THAT(get_reply_error(BuildLoadMessage(model).dump()), HasSubstr("already loaded"));
  EXPECT_THAT(get_reply_error(R"({"op":"outputs"})"), HasSubstr("send run first"));
  EXPECT_THAT(get_reply_error(R"({"op":"run","count":100001})"), HasSubstr("from 1 to 100000"));
  EXPECT_THAT(get_reply_error(R"({"op":"run","count":1,"pause_ns":-1})"),
              HasSubstr("pause_ns must be"));
  EXPECT_EQ(get_reply_error(R"({"op":"run","count":1})"), "no error");
  EXPECT_EQ(runner.Finish(), 0) << runner.ReadLog();
}

}  // namespace
}  // namespace paddock::testing
