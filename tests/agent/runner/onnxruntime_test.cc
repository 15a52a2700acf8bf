// ONNX Runtime's profile, cache, memory and providers, on the real pack.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/runner/onnxruntime/onnxruntime_api.h"
#include "tests/agent/runner/runner_process.h"

namespace paddock::testing::onnx {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

std::string GetOnnxModelPath(const std::string& name) {
  return PADDOCK_BUILD_DIR "/models/" + name;
}

// A runner process that has received a load request.
struct Launch {
  explicit Launch(const std::string& model, Json fields = Json::object()) {
    fields.update({{"op", "load"}, {"model", model}});
    loaded = runner.SendRequest(fields);
  }

  Json SendRequest(const Json& message) {
    if (loaded.contains("error")) throw std::runtime_error(loaded.dump());
    Json reply = runner.SendRequest(message);
    if (reply.contains("error")) throw std::runtime_error(reply.dump());
    return reply;
  }

  Json InferTopClass() {
    SendRequest({{"op", "run"}, {"count", 2}});
    return SendRequest({{"op", "outputs"}}).at("top").at(0);
  }

  Json RunProfile(int count) {
    SendRequest({{"op", "run"}, {"count", 4}});
    return SendRequest({{"op", "profile"}, {"count", count}});
  }

  std::string GetUnsupportedReason() const {
    return loaded.value("unsupported", false) ? loaded.value("error", "") : "supported";
  }

  RunnerProcess runner{"onnxruntime"};
  Json loaded;
};

int64_t SumOperatorField(const Json& profile, const std::string& field,
                         const std::string& type = "") {
  int64_t sum = 0;
  for (const Json& op : profile.at("ops")) {
    if (type.empty() || op.at("type") == type) sum += op.value(field, int64_t{0});
  }
  return sum;
}

double ComputeProfiledFraction(const Json& profile) {
  return static_cast<double>(SumOperatorField(profile, "total_ns")) /
         profile.at("inference_ns").get<double>();
}

TEST(OnnxRuntime, ProfileCountsEachNodeAndExcludesWarmup) {
  const Json profile =
      Launch(GetOnnxModelPath("convnet.onnx"), {{"profile", true}}).RunProfile(200);
  EXPECT_EQ(SumOperatorField(profile, "executions", "Conv"), 32 * 200);
  EXPECT_EQ(profile.at("ops").at(0).at("ran_on"), "cpu");
  EXPECT_LE(ComputeProfiledFraction(profile), 1);
}

TEST(OnnxRuntime, LongLoopProfileCountsEachNodeOnce) {
  // The event count exceeds the limit of one profiling session.
  const Json profile =
      Launch(GetOnnxModelPath("looping.onnx"), {{"profile", true}}).RunProfile(4000);
  EXPECT_EQ(SumOperatorField(profile, "executions", "Loop"), 4000);
  EXPECT_EQ(SumOperatorField(profile, "executions", "Tanh"), 5 * 4000);
  EXPECT_THAT(profile.dump(), HasSubstr(Json("a \"quoted\\ name").dump()));
  EXPECT_LE(ComputeProfiledFraction(profile), 1);
}

TEST(OnnxRuntime, MissingProviderIsUnsupported) {
  for (const std::string name : {"qnn", "npu", "hexagon", "gpu", "nnapi", "xnnpack"}) {
    const Launch launch(GetOnnxModelPath("tiny-plain.onnx"), {{"accelerator", {{"name", name}}}});
    EXPECT_THAT(launch.GetUnsupportedReason(),
                HasSubstr("ExecutionProvider; specify a provider's library"));
  }
  const Launch other(GetOnnxModelPath("tiny-plain.onnx"),
                     {{"accelerator", {{"library", "./libm.so.6"}}}});
  EXPECT_THAT(other.GetUnsupportedReason(), HasSubstr("cannot use libm.so.6"));
}

TEST(OnnxRuntime, CopyModesProduceSameOutput) {
  const std::string model = GetOnnxModelPath("tiny-plain.onnx");
  const Json top_class = Launch(model).InferTopClass();
  EXPECT_EQ(Launch(model, {{"buffers", "copied"}}).InferTopClass(), top_class);
  EXPECT_EQ(Launch(model, {{"model_memory", "copied"}}).InferTopClass(), top_class);
  EXPECT_THAT(Launch(model, {{"model_memory", "mapped"}}).GetUnsupportedReason(),
              HasSubstr(".ort format"));
}

TEST(OnnxRuntime, LoadsExternalDataFromSymlinksThenCache) {
  const TempDirectory files;
  const TempDirectory work;
  const TempDirectory cache;
  const std::string model = work.path() / "model";
  std::filesystem::create_symlink(files.Write("a1", ReadBytes(GetOnnxModelPath("external.onnx"))),
                                  model);
  EXPECT_THAT(Launch(model).loaded.value("error", ""), HasSubstr("external.data"));

  std::filesystem::create_symlink(files.Write("b2", ReadBytes(GetOnnxModelPath("external.data"))),
                                  work.path() / "external.data");
  EXPECT_EQ(Launch(model).InferTopClass().at("index"), 7);
  EXPECT_THAT(Launch(model, {{"model_memory", "copied"}}).GetUnsupportedReason(),
              HasSubstr("always maps"));
  EXPECT_EQ(Launch(model, {{"cache", cache.path()}}).InferTopClass().at("index"), 7);

  files.Write("a1", "only the cache has the model now");
  files.Write("b2", "");
  EXPECT_EQ(Launch(model, {{"cache", cache.path()}}).InferTopClass().at("index"), 7);
}

std::string ConvertToOrtFormat(const std::string& model, const std::filesystem::path& directory) {
  const std::string path = directory / "model.ort";
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const runner::ort::Api api(ONNXRUNTIME_PACK "/libonnxruntime.so");
  OrtEnv* environment = nullptr;
  OrtSessionOptions* options = nullptr;
  OrtSession* session = nullptr;
  api.CheckStatus(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "test", &environment));
  api.CheckStatus(api->CreateSessionOptions(&options));
  api.CheckStatus(api->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_BASIC));
  api.CheckStatus(api->SetOptimizedModelFilePath(options, path.c_str()));
  api.CheckStatus(api->CreateSession(environment, model.c_str(), options, &session));
  api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(environment);
  return path;
}

class Qnn : public ::testing::Test {
 protected:
  void SetUp() override {
    library_ = QNN_DIRECTORY "/onnxruntime_qnn/libonnxruntime_providers_qnn.so";
    if (!std::filesystem::exists(library_)) GTEST_SKIP() << "./dev test installs " << library_;
  }

  Json AddQnnLibrary(Json fields = Json::object()) const {
    fields["accelerator"]["library"] = library_;
    return fields;
  }

 private:
  std::string library_;
};

TEST_F(Qnn, DelegatesWholeGraphAndMatchesCpu) {
  for (const std::string name : {"tiny-plain.onnx", "tiny-dynamic-batch.onnx"}) {
    Launch launch(GetOnnxModelPath(name), AddQnnLibrary());
    const Json top_class = launch.InferTopClass();
    const Json on_cpu = Launch(GetOnnxModelPath(name)).InferTopClass();
    EXPECT_EQ(top_class.at("index"), on_cpu.at("index"));
    EXPECT_NEAR(top_class.at("score").get<double>(), on_cpu.at("score").get<double>(), 0.01);
    EXPECT_EQ(launch.loaded.at("delegation").at("complete"), true) << name;
  }
}

TEST_F(Qnn, CountsPartitionNodesColdAndCached) {
  const TempDirectory cache;
  Launch cold(GetOnnxModelPath("mixed.onnx"), AddQnnLibrary({{"cache", cache.path()}}));
  const Json top_class = cold.InferTopClass();
  const Json delegation = cold.loaded.at("delegation");
  EXPECT_EQ(delegation.at("nodes"), 4);
  EXPECT_EQ(delegation.at("delegated_nodes"), 3);
  EXPECT_EQ(delegation.at("partitions"), 1);
  EXPECT_EQ(delegation.at("complete"), false);

  Launch cached(GetOnnxModelPath("external.data"),
                AddQnnLibrary({{"cache", cache.path()}}));  // Not a model.
  EXPECT_EQ(cached.InferTopClass(), top_class);
  EXPECT_EQ(cached.loaded.at("delegation"), delegation);
}

TEST_F(Qnn, SimulatorIsSoftwareAndUnknownOptionIsRejected) {
  const std::string model = GetOnnxModelPath("mixed.onnx");
  const auto load_with_option = [&](const std::string& key) {
    return Launch(model, AddQnnLibrary({{"accelerator", {{"options", {{key, "1"}}}}}})).loaded;
  };
  EXPECT_THAT(load_with_option("vtcm").value("error", ""), HasSubstr("has no option 'vtcm'"));
  EXPECT_EQ(load_with_option("+vtcm").at("delegation").at("software"), true);
}

TEST_F(Qnn, OrtModelReportsPartitions) {
  const TempDirectory files;
  const Launch launch(ConvertToOrtFormat(GetOnnxModelPath("mixed.onnx"), files.path()),
                      AddQnnLibrary());
  const Json delegation = launch.loaded.at("delegation");
  EXPECT_EQ(delegation.at("partitions"), 1);
  EXPECT_EQ(delegation.at("complete"), false);
  EXPECT_FALSE(delegation.contains("nodes"));
}

TEST_F(Qnn, FailedBackendDelegatesNoNodes) {
  const Json absent = {{"options", {{"backend_path", "libabsent.so"}}}};
  const Launch launch(GetOnnxModelPath("tiny-plain.onnx"),
                      AddQnnLibrary({{"accelerator", absent}}));
  EXPECT_EQ(launch.loaded.at("delegation").at("delegated_nodes"), 0);
}

TEST_F(Qnn, ProfileIncludesPartitionNodes) {
  const Json profile =
      Launch(GetOnnxModelPath("tiny-plain.onnx"), AddQnnLibrary({{"profile", true}}))
          .RunProfile(10);
  EXPECT_EQ(SumOperatorField(profile, "executions", "Conv"), 2 * 10);
  EXPECT_EQ(SumOperatorField(profile, "executions", "Relu"), 2 * 10);
  EXPECT_GT(SumOperatorField(profile, "cycles", "Conv"), 0);
  EXPECT_LE(ComputeProfiledFraction(profile), 1);  // Excludes the partition's own row.
}

}  // namespace
}  // namespace paddock::testing::onnx
