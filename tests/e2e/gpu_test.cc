// The packs' GPU libraries, on the host's Vulkan loader and SwiftShader, a software driver.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "common/base/agent_protocol.h"
#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSwiftShaderManifest = "/usr/lib/chromium/vk_swiftshader_icd.json";

// The daemon's environment reaches the local agent.
void SelectVulkanDriver(const char* manifest) { setenv("VK_ICD_FILENAMES", manifest, 1); }

ProcessResult RunOnGpu(Farm& farm, const std::string& model, const StringList& options = {}) {
  StringList arguments = {"run",           GetBuildPath("models") / model,
                          "--accelerator", "gpu",
                          "--runs",        "5",
                          "--warmup",      "2",
                          "--retries",     "0"};
  arguments.append_range(options);
  return farm.RunCliJson(arguments);
}

std::string GetGpuError(Farm& farm, const std::string& model, const StringList& options) {
  Json result = RunOnGpu(farm, model, options).GetOnlyResult();
  EXPECT_EQ(result["status"], "FAILED") << result;
  return result.value("error", "");
}

void ExpectCompleteSoftwareResult(Json& result) {
  ASSERT_EQ(result["status"], "OK") << result;
  // SwiftShader's threads set their own affinity.
  EXPECT_EQ(result["valid"], true) << result["findings"];
  EXPECT_EQ(result["delegation"]["share"], 1);
  EXPECT_EQ(result["delegation"]["software"], true);
  EXPECT_THAT(result["delegation"].value("adapter", ""), HasSubstr("SwiftShader"));
  EXPECT_THAT(result["findings"].dump(), HasSubstr("SOFTWARE_RENDERER"));
  EXPECT_EQ(result["agreements"][0]["against"], "cpu");
  EXPECT_EQ(result["agreements"][0]["mismatches"], 0);
}

// The enqueue takes far less than the work, so only execution times are near the latency.
void ExpectProfileNearLatency(Json& result) {
  const auto ratio =
      result["profile"]["ops_ms"].get<double>() / result["latency_ms"]["p50"].get<double>();
  fmt::print("profile rows / latency: {}\n", ratio);
  EXPECT_GT(ratio, 0.2);
  EXPECT_LT(ratio, 5);
}

FARM_TEST(SoftwareGpu, SerialSharedAndCopiedBuffersHaveSimilarLatency, "0") {
  SelectVulkanDriver(kSwiftShaderManifest);
  Json results = RunOnGpu(farm, "convnet.tflite", {"--on", "local", "--buffers", "shared,copied"})
                     .GetResults(2);
  for (Json& result : results) ASSERT_NO_FATAL_FAILURE(ExpectCompleteSoftwareResult(result));
  const auto shared_ms = results[0]["latency_ms"]["p50"].get<double>();
  const auto copied_ms = results[1]["latency_ms"]["p50"].get<double>();
  fmt::print("shared buffers: {} ms, copied buffers: {} ms\n", shared_ms, copied_ms);
  EXPECT_GT(shared_ms / copied_ms, 0.4);
  EXPECT_LT(shared_ms / copied_ms, 2.5);
}

FARM_TEST(SoftwareGpu, SerialLitertProfileAndLabels, "0") {
  SelectVulkanDriver(kSwiftShaderManifest);
  Json result = RunOnGpu(farm, "tiny-plain.tflite",
                         {"--on", "local", "--profile", "--accelerator-device", "swiftshader"})
                    .GetOnlyResult();
  ASSERT_NO_FATAL_FAILURE(ExpectCompleteSoftwareResult(result));
  EXPECT_EQ(result["delegation"]["precision"], "fp32");  // SwiftShader has no fp16.
  ASSERT_EQ(result["ops"].size(), 5) << result["ops"];   // The partition has no row.
  for (Json& row : result["ops"]) EXPECT_EQ(row["ran_on"], "software gpu");
  ExpectProfileNearLatency(result);
  for (const StringList& command : {StringList{"show", "last"},
                                    {"history"},
                                    {"matrix"},
                                    {"export", "last", "--format", "csv"},
                                    {"export", "last", "--format", "markdown"},
                                    {"export", "last", "--format", "html"},
                                    {"export", "last", "--format", "junit"},
                                    {"export", "last", "--format", "bencher"}}) {
    EXPECT_THAT(farm.RunCli(command).out, HasSubstr("software")) << command.back();
  }
}

FARM_TEST(SoftwareGpu, SerialOnnxRuntimeMatchesCpuAndProfilesExecution, "0") {
  SelectVulkanDriver(kSwiftShaderManifest);
  Json result = RunOnGpu(farm, "tiny-plain.onnx", {"--on", "local", "--profile"}).GetOnlyResult();
  ASSERT_NO_FATAL_FAILURE(ExpectCompleteSoftwareResult(result));
  EXPECT_EQ(result["delegation"]["nodes"], 8);
  EXPECT_FALSE(result["delegation"].contains("partitions"));
  ASSERT_EQ(result["ops"].size(), 1) << result["ops"];
  EXPECT_EQ(result["ops"][0]["ran_on"], "software webgpu");
  ExpectProfileNearLatency(result);
}

FARM_TEST(SoftwareGpu, RejectsOtherDeviceUnknownOptionAndDisabledWait, "0") {
  SelectVulkanDriver(kSwiftShaderManifest);
  for (const char* model : {"tiny-plain.tflite", "tiny-plain.onnx"}) {
    EXPECT_THAT(GetGpuError(farm, model, {"--on", "local", "--accelerator-device", "Adreno"}),
                HasSubstr("'Adreno' is not part of the name of any Vulkan device: 'SwiftShader"));
    EXPECT_THAT(
        GetGpuError(farm, model, {"--on", "local", "--accelerator-option", "precison=fp16"}),
        HasSubstr("has no option 'precison'"));
  }
  EXPECT_THAT(GetGpuError(farm, "tiny-plain.tflite",
                          {"--on", "local", "--accelerator-option", "benchmark_mode=false"}),
              HasSubstr("only the enqueue"));
  // The prefix skips the runner's type check, so only LiteRT's log reveals the wrong type.
  EXPECT_THAT(GetGpuError(farm, "tiny-plain.tflite",
                          {"--on", "local", "--accelerator-option", "+priority=high"}),
              HasSubstr("LiteRT cannot parse a value"));
}

FARM_TEST(SoftwareGpu, ExplainsMissingLoaderAndDriver, "board") {
  SelectVulkanDriver("/absent.json");
  for (const char* model : {"tiny-plain.tflite", "tiny-plain.onnx"}) {
    EXPECT_THAT(GetGpuError(farm, model, {}), HasSubstr("no usable Vulkan loader"));
    EXPECT_THAT(GetGpuError(farm, model, {"--on", "local"}), HasSubstr("loader found no GPU"));
  }
}

FARM_TEST(SoftwareGpu, LibraryIsSentOnlyForGpuCase, "board") {
  const auto count_cached_files = [] {
    return std::ranges::count_if(
        std::filesystem::recursive_directory_iterator(Phone(0).GetHostPath("/var/tmp/paddock")),
        [size = file_size(GetLibPath(fmt::format(
             "packs/litert-{}/gpu/libLiteRtWebGpuAccelerator.so", kBuildAbi)))](const auto& file) {
          return !file.is_symlink() && file.is_regular_file() && file.file_size() == size;
        });
  };
  farm.RunCliChecked({"run", GetBuildPath("models/tiny-plain.tflite"), "--runs", "1"});
  EXPECT_EQ(count_cached_files(), 0);

  // SwiftShader exports the Vulkan entry points itself, so it can replace the loader.
  std::filesystem::copy_file("/usr/lib/chromium/libvk_swiftshader.so", "libvulkan.so.1");
  Json result =
      RunOnGpu(farm, "tiny-plain.tflite", {"--library", "libvulkan.so.1"}).GetOnlyResult();
  ExpectCompleteSoftwareResult(result);
  EXPECT_EQ(count_cached_files(), 1);
}

}  // namespace
}  // namespace paddock::testing
