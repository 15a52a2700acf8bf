// Synthetic logs of LiteRT's benchmark_model and of older or failing builds of other tools.
#include <absl/strings/str_join.h>

#include "tests/host/tools/support.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

const std::string kLitertResultsBlock = R"(
========== BENCHMARK RESULTS ==========
INFO: [benchmark_litert_model.h:90] Model initialization: 83.40 ms
INFO: [benchmark_litert_model.h:92] Warmup (first):       21.00 ms
INFO: [benchmark_litert_model.h:96] Inference (avg):      0.13 ms (40 runs)
INFO: [benchmark_litert_model.h:98] Inference (min):      0.11 ms
INFO: [benchmark_litert_model.h:100] Inference (max):      0.15 ms
)";

std::string ParseLitertDelegation(const std::string& lines, const std::string& spec) {
  return FormatReportDelegation(ParseReport(kLitertTool, lines + kLitertResultsBlock, spec));
}

std::string JoinToolArguments(const Tool& tool, const std::string& spec) {
  return absl::StrJoin(tool.build_arguments(ParseCase("model {name: 'm'} " + spec), false).value(),
                       " ");
}

TEST(LitertLog, ReadsResultsBlockAndPrefersExactStatistics) {
  for (const Tool* tool : {&kLitertTool, &kTfliteTool}) {
    const ToolReport report = ParseReport(*tool, kLitertResultsBlock);
    EXPECT_EQ(FormatLatencyFields(report.latency_ms), "count=40 min=0.11 max=0.15 mean=0.13");
    EXPECT_EQ(report.load_ms, 83.4);
    EXPECT_EQ(report.first_inference_ms, 21);
  }
  const std::string statistics = "count=40 first=150 curr=125 min=112 max=151 avg=126.5 std=3\n";
  EXPECT_DOUBLE_EQ(ParseReport(kLitertTool, statistics + kLitertResultsBlock).latency_ms.mean(),
                   0.1265);
  EXPECT_THAT(GetParseError(kLitertTool, "count=1 curr=21000\n" + kLitertResultsBlock),
              HasSubstr("agree with the mean"));
  EXPECT_THAT(GetParseError(kLitertTool, statistics), HasSubstr("BENCHMARK RESULTS"));
  EXPECT_THAT(GetParseError(kLitertTool, "ERROR: Run failed: x\n" + kLitertResultsBlock),
              HasSubstr("Run failed: x"));
}

TEST(LitertLog, AcceleratorNeedsEvidence) {
  const auto format_line = [](const std::string& counts, const std::string& delegate) {
    return "VERBOSE: Replacing " + counts + " node(s) with delegate (" + delegate +
           ") node, yielding 2 partitions for subgraph 0.\n";
  };
  const std::string xnnpack = format_line("2 out of 3", "TfLiteXNNPackDelegate");
  EXPECT_EQ(ParseLitertDelegation(xnnpack, "accelerator: 'gpu'"), FormatZeroDelegation("gpu"));
  EXPECT_EQ(ParseLitertDelegation("", "tool_arguments: '--use_npu'"), FormatZeroDelegation("npu"));
  EXPECT_EQ(
      ParseLitertDelegation(format_line("29 out of 31", "LITERT_CL") + xnnpack,
                            "accelerator: 'gpu' accelerator_options: 'gpu-precision=fp32'"),
      R"(accelerator: "gpu" nodes: 31 delegated_nodes: 29 complete: false precision: "fp32")");
  EXPECT_EQ(ParseLitertDelegation(format_line("1 out of 3", "DispatchDelegate") + xnnpack,
                                  "accelerator: 'npu'"),
            R"(accelerator: "npu" partitions: 1 complete: false)");
  EXPECT_EQ(
      ParseLitertDelegation(
          "I0000 00:00:1.8 21 environment.cc:565] Selected adapter: SwiftShader Device, "
          "arch=swiftshader, vendor=google, backend=Vulkan, adapterType=CPU / Software\n"
          "I0000 00:00:1.9 21 delegate_kernel.cc:1244] Initializing WebGPU-based API from graph.\n",
          "accelerator: 'gpu'"),
      R"(accelerator: "gpu" precision: "fp16 allowed" adapter: "SwiftShader Device" software: true)");
}

TEST(ToolFlags, LitertNpuAndPaddleLiteDelay) {
  EXPECT_EQ(JoinToolArguments(kLitertTool, "accelerator: 'npu' accelerator_options: 'a=1'"),
            "--graph=./m --num_threads=1 --use_npu=true --dispatch_library_path=. "
            "--compiler_plugin_library_path=. --a=1");
  EXPECT_THAT(JoinToolArguments(kPaddleLiteTool, "pause_s: 0.25"),
              ::testing::EndsWith("--run_delay=250"));
}

TEST(TfliteLog, ReadsTensorFlow1) {
  const ToolReport report =
      ParseReport(kTfliteTool,
                  "count=40 first=15100 curr=12500 min=11200 max=15100 avg=12500 std=310\n"
                  "Average inference timings in us: Warmup: 21000, Init: 83400, no stats: 12500\n");
  EXPECT_EQ(FormatLatencyFields(report.latency_ms),
            "count=40 min=11.2 max=15.1 mean=12.5 stddev=0.31");
  EXPECT_DOUBLE_EQ(report.load_ms.value(), 83.4);
}

TEST(NcnnLog, ErrorBeforeTimeFailsTheCase) {
  for (const std::string error :
       {"find_blob_index_by_name output failed", "vkQueueSubmit failed -4"}) {
    EXPECT_THAT(GetParseError(kNcnnTool, error + "\nm  min = 0.02  max = 0.05  avg = 0.03\n",
                              "model {name: 'm.param'}"),
                HasSubstr(error));
  }
}

}  // namespace
}  // namespace paddock::testing
