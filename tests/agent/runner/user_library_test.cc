// Tests the runner's checks of a runtime library, and its description of the kernels that ran.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>

#include "tests/agent/runner/runner_process.h"

namespace paddock::testing::user_library {
namespace {

using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A pack, with one of the libraries of mock/ in place of its own.
struct MockPack {
  std::string runtime;
  std::string library;  // empty for the pack's own
  Json environment = Json::object();
  std::string version = "unknown";
};

std::filesystem::path GetPackPath(const std::string& runtime) {
  std::string path = ONNXRUNTIME_PACK;
  return path.replace(path.rfind("onnxruntime"), std::string("onnxruntime").size(), runtime);
}

std::string GetExpectedPlatform() {
  return std::getenv("PADDOCK_TEST_BIONIC") == nullptr ? "Linux glibc" : "Android";
}

// Returns the merged replies to load, run and profile, or the error of load.
Json RunTinyModel(const MockPack& mock, const Json& load_fields = Json::object()) {
  const TempDirectory pack;
  for (const auto& file : std::filesystem::directory_iterator(GetPackPath(mock.runtime))) {
    const std::filesystem::path name = file.path().filename();
    if (name != "pack.json") std::filesystem::create_symlink(file, pack.path() / name);
  }
  Json manifest = Json::parse(ReadBytes(GetPackPath(mock.runtime) / "pack.json"));
  Json& command = manifest["command"];
  if (!mock.library.empty()) {
    command[command.size() - 2] = PADDOCK_BUILD_DIR "/tests/mock/" + mock.library;
  }
  command.back() = mock.version;
  manifest["env"].update(mock.environment);
  pack.Write("pack.json", manifest.dump());

  RunnerProcess runner(pack.path());
  Json load = {
      {"op", "load"}, {"model", PADDOCK_BUILD_DIR "/models/tiny-plain.tflite"}, {"profile", true}};
  load.update(load_fields);
  Json reply = runner.SendRequest(load);
  if (reply.contains("error")) return reply;
  reply.update(runner.SendRequest({{"op", "run"}}));
  reply.update(runner.SendRequest({{"op", "profile"}, {"count", 1}}));
  return reply;
}

std::set<std::string> ListBackends(const Json& reply) {
  std::set<std::string> backends;
  for (const Json& row : reply.at("ops")) backends.insert(row.at("ran_on").get<std::string>());
  return backends;
}

TEST(LiteRtAbi, ReleaseBefore216IsRejectedByVersion) {
  const Json reply =
      RunTinyModel({.runtime = "litert", .library = "libold_runtime.so", .version = "2.1.5"});
  EXPECT_THAT(reply.value("error", ""), HasSubstr("LiteRT 2.1.5 is older than 2.1.6"));
}

TEST(LiteRtAbi, OtherMajorVersionIsRejected) {
  const auto get_error = [](const char* abi_version) {
    return RunTinyModel({"litert", "libversioned_runtime.so", {{"MOCK_VERSION", abi_version}}})
        .value("error", "");
  };
  EXPECT_THAT(get_error("2.0.0"), HasSubstr("this LiteRT has ABI version 2.0.0"));
  EXPECT_THAT(get_error("10.1.0"), HasSubstr("has ABI version 10.1.0"));
  EXPECT_THAT(get_error("1.9.0"), HasSubstr("has no LiteRtDestroyEnvironment symbol"));
}

TEST(LiteRtKernels, BuildNamesPlatformAndXnnpack) {
  const Json runtime = RunTinyModel({.runtime = "litert"}).at("runtime");
  EXPECT_EQ(runtime.at("build"), GetExpectedPlatform() + ", XNNPACK");
  EXPECT_EQ(runtime.value("kernel_note", ""), "");
}

class TfliteLibrary : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(GetPackPath("tflite") / "pack.json")) {
      GTEST_SKIP() << "the build could not get Debian's TensorFlow Lite";
    }
  }

  static void ExpectNoXnnpack(const Json& reply) {
    ASSERT_FALSE(reply.contains("error")) << reply;
    EXPECT_EQ(reply.at("runtime").at("build"), GetExpectedPlatform());
    EXPECT_EQ(reply.at("runtime").value("kernel_note", ""), "no XNNPACK");
    EXPECT_THAT(ListBackends(reply), ElementsAre("cpu"));
  }
};

TEST_F(TfliteLibrary, IncompatibleVersionIsRejected) {
  for (const std::string version : {"1.15.0", "2.1.4", "3.0.0"}) {
    const Json reply = RunTinyModel({"tflite", "libold_runtime.so", {{"MOCK_VERSION", version}}});
    EXPECT_THAT(reply.value("error", ""), HasSubstr(version + " has an incompatible ABI"));
  }
}

TEST_F(TfliteLibrary, DebianBuildHasKernelNote) {
  ExpectNoXnnpack(RunTinyModel({.runtime = "tflite"}));
}

TEST_F(TfliteLibrary, ExportedXnnpackIsAppliedByDefault) {
  const Json reply = RunTinyModel({"tflite", "libxnnpack.so"});
  ASSERT_FALSE(reply.contains("error")) << reply;
  EXPECT_EQ(reply.at("runtime").at("build"), GetExpectedPlatform() + ", XNNPACK");
  EXPECT_EQ(reply.at("runtime").value("kernel_note", ""), "");
  EXPECT_THAT(ListBackends(reply), ElementsAre("xnnpack"));
}

TEST_F(TfliteLibrary, XnnpackThatTakesNoNodeIsNotNamed) {
  ExpectNoXnnpack(RunTinyModel(
      {"tflite", "libxnnpack.so", {{"MOCK_OPTION", "max_nodes"}, {"MOCK_VALUE", "0"}}}));
}

TEST_F(TfliteLibrary, XnnpackThatFailsFallsBackToBuiltInKernels) {
  ExpectNoXnnpack(
      RunTinyModel({"tflite", "libxnnpack.so", {{"MOCK_OPTION", "refuse"}, {"MOCK_VALUE", "1"}}}));
}

TEST_F(TfliteLibrary, XnnpackRunsOnlyTheNodesThatTheAcceleratorLeaves) {
  const auto run_with_delegate = [](const char* max_nodes) {
    return RunTinyModel({"tflite", "libxnnpack.so"},
                        {{"accelerator",
                          {{"library", PADDOCK_BUILD_DIR "/tests/libtest_delegate.so"},
                           {"options", {{"max_nodes", max_nodes}}}}}});
  };
  const Json partial = run_with_delegate("4");
  EXPECT_EQ(partial.at("delegation").at("delegated_nodes"), 4);
  EXPECT_THAT(ListBackends(partial), ElementsAre("libtest_delegate.so", "xnnpack"));
  EXPECT_EQ(partial.at("runtime").at("build"), GetExpectedPlatform() + ", XNNPACK");

  const Json complete = run_with_delegate("5");
  EXPECT_EQ(complete.at("runtime").at("build"), GetExpectedPlatform());
  EXPECT_EQ(complete.at("runtime").value("kernel_note", ""), "");
}

}  // namespace
}  // namespace paddock::testing::user_library
