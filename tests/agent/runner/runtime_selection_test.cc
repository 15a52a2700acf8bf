// Tests the runner's selection of a runtime and of an ONNX Runtime library's API version.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include "tests/agent/runner/runner_process.h"

namespace paddock::testing::selection {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

Json MakeLoadRequest() {
  return {{"op", "load"}, {"model", PADDOCK_BUILD_DIR "/models/tiny-plain.onnx"}};
}

// Starts the host's runner with `arguments`, from a new pack in `pack`.
RunnerProcess StartHostRunner(const TempDirectory& pack, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), HOST_RUNNER);
  pack.Write("pack.json", Json{{"command", arguments}}.dump());
  return RunnerProcess(pack.path());
}

// Starts the onnxruntime pack's runner on a mock of release 1.`api_version`.
RunnerProcess StartOldOnnxRuntime(const TempDirectory& pack, int api_version) {
  const std::filesystem::path original_pack = ONNXRUNTIME_PACK;
  for (const auto& file : std::filesystem::directory_iterator(original_pack)) {
    const std::filesystem::path name = file.path().filename();
    if (name != "pack.json") std::filesystem::create_symlink(file, pack.path() / name);
  }
  Json manifest = Json::parse(ReadBytes(original_pack / "pack.json"));
  for (Json& argument : manifest["command"]) {
    if (argument == "./libonnxruntime.so") argument = OLD_ONNXRUNTIME;
  }
  manifest["env"]["MOCK_API_VERSION"] = std::to_string(api_version);
  pack.Write("pack.json", manifest.dump());
  return RunnerProcess(pack.path());
}

TEST(RuntimeSelection, UsageAndErrorListEveryRuntimeDirectory) {
  const TempDirectory pack;
  RunnerProcess without_arguments = StartHostRunner(pack, {});
  const int wait_status = without_arguments.Finish();
  EXPECT_EQ(WEXITSTATUS(wait_status), 2);
  const std::string usage = without_arguments.ReadLog();
  EXPECT_THAT(usage, HasSubstr("usage: paddock-runner litert|"));

  const std::string error =
      StartHostRunner(pack, {"absent", "./absent.so"}).SendRequest(MakeLoadRequest()).at("error");
  EXPECT_THAT(error, HasSubstr("unknown runtime 'absent'; use litert, "));

  int runtime_count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(PADDOCK_SOURCE_DIR "/agent/runner")) {
    if (!entry.is_directory() || !std::filesystem::exists(entry.path() / "runtime.json")) continue;
    // A runtime that is linked has its own runner.
    if (Json::parse(ReadBytes(entry.path() / "runtime.json")).contains("linked_libraries"))
      continue;
    ++runtime_count;
    EXPECT_THAT(usage, HasSubstr(entry.path().filename().string()));
    EXPECT_THAT(error, HasSubstr(entry.path().filename().string()));
  }
  EXPECT_GE(runtime_count, 3);
}

TEST(OldOnnxRuntime, MinimumVersionRunsAndProfiles) {
  const TempDirectory pack;
  RunnerProcess runner = StartOldOnnxRuntime(pack, 5);
  Json load_request = MakeLoadRequest();
  load_request["profile"] = true;
  const Json loaded = runner.SendRequest(load_request);
  ASSERT_FALSE(loaded.contains("error")) << loaded;
  EXPECT_EQ(loaded.at("runtime").at("version"), "1.5.0");
  EXPECT_FALSE(runner.SendRequest({{"op", "run"}}).contains("error"));
  EXPECT_EQ(runner.SendRequest({{"op", "outputs"}}).at("top").size(), 5);
  EXPECT_FALSE(runner.SendRequest({{"op", "profile"}, {"count", 2}}).at("ops").empty());
}

TEST(OldOnnxRuntime, PluginProviderIsUnsupported) {
  const TempDirectory pack;
  Json load_request = MakeLoadRequest();
  load_request["accelerator"] = {{"library", "./libm.so.6"}};
  const Json reply = StartOldOnnxRuntime(pack, 5).SendRequest(load_request);
  EXPECT_TRUE(reply.value("unsupported", false));
  EXPECT_THAT(reply.value("error", ""), HasSubstr("use 1.22 or later"));
}

TEST(OldOnnxRuntime, VersionBelowMinimumIsRejected) {
  const TempDirectory pack;
  EXPECT_THAT(StartOldOnnxRuntime(pack, 4).SendRequest(MakeLoadRequest()).value("error", ""),
              HasSubstr("ONNX Runtime 1.4.0 is too old; use 1.5 or later"));
}

}  // namespace
}  // namespace paddock::testing::selection
