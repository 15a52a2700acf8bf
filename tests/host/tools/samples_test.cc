// Tests the parsers on captured tool output, including prefixed and truncated variants.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <fstream>
#include <numeric>

#include "tests/host/tools/support.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

std::string ReadSample(const std::string& name) {
  std::ifstream file(GetSharedPath("tool-output/" + name + ".txt"));
  if (!file) throw std::runtime_error("no sample " + name);
  return {std::istreambuf_iterator<char>(file), {}};
}

double SumOperatorTimesMs(const std::vector<Operator>& ops) {
  return std::accumulate(ops.begin(), ops.end(), 0.0, [](double sum, const Operator& op) {
    return sum + op.ms_per_inference();
  });
}

TEST(ToolSamples, TfliteWithProfile) {
  REQUIRE_SHARED_DATA();
  const ToolReport report = ParseReport(kTfliteTool, ReadSample("tflite/2.14_op_profile"));
  EXPECT_EQ(FormatLatencyFields(report.latency_ms),
            "count=473 min=1.794 max=2.429 mean=2.01896 stddev=0.097");
  EXPECT_DOUBLE_EQ(report.load_ms.value_or(0), 1.759);
  EXPECT_DOUBLE_EQ(report.first_inference_ms.value_or(0), 2.637);
  EXPECT_FALSE(report.peak_memory_mib);  // The tool prints only a memory delta.
  EXPECT_FALSE(report.delegation);
  ASSERT_EQ(report.ops.size(), 31);
  EXPECT_EQ(report.ops[0].type(), "CONV_2D");
  EXPECT_EQ(report.ops[30].ShortDebugString(),
            R"(name: "Identity_int8" type: "SOFTMAX" ran_on: "CPU" executions: 473 )"
            "ms_per_inference: 0.001");
  EXPECT_NEAR(SumOperatorTimesMs(report.ops), 2.00896, 0.01);
}

TEST(ToolSamples, OldTfliteHasDifferentColumnsAndOnlyMean) {
  REQUIRE_SHARED_DATA();
  const ToolReport report = ParseReport(kTfliteTool, ReadSample("tflite/old_op_profile"));
  EXPECT_EQ(FormatLatencyFields(report.latency_ms), "mean=79.7609");
  EXPECT_DOUBLE_EQ(report.load_ms.value_or(0), 38.467);
  EXPECT_FALSE(report.first_inference_ms);
  ASSERT_EQ(report.ops.size(), 31);
  EXPECT_EQ(report.ops[1].ShortDebugString(),
            R"(name: "MobilenetV1/MobilenetV1/Conv2d_1_depthwise/Relu6" type: "DEPTHWISE_CONV_2D" )"
            R"(ran_on: "CPU" ms_per_inference: 2.15)");
  EXPECT_NEAR(SumOperatorTimesMs(report.ops), 79.449, 0.001);
}

TEST(ToolSamples, IgnoredUseGpuReportsNoDelegation) {
  REQUIRE_SHARED_DATA();
  for (const char* spec : {"accelerator: 'gpu'", "tool_arguments: '--use_gpu=true'", ""}) {
    const ToolReport report =
        ParseReport(kTfliteTool, ReadSample("tflite/2.14_unknown_flag_use_gpu"), spec);
    EXPECT_EQ(FormatReportDelegation(report), FormatZeroDelegation("gpu"));
    EXPECT_EQ(FormatLatencyFields(report.latency_ms),
              "count=498 min=1.733 max=4.885 mean=2.00693 stddev=0.185");
  }
}

TEST(ToolSamples, TfliteFailures) {
  REQUIRE_SHARED_DATA();
  for (const char* name : {"tflite/2.14_fail_custom_op", "tflite/2.14_fail_missing_file"}) {
    EXPECT_THAT(GetParseError(kTfliteTool, ReadSample(name)), HasSubstr("Benchmarking failed"));
  }
}

TEST(ToolSamples, LabelImageOnHexagon) {
  REQUIRE_SHARED_DATA();
  const ToolReport report =
      ParseReport(kTfliteTool, ReadSample("tflite/label_image_hexagon"), "accelerator: 'hexagon'");
  EXPECT_EQ(FormatLatencyFields(report.latency_ms), "mean=4.231");
  EXPECT_EQ(FormatReportDelegation(report),
            R"(accelerator: "hexagon" share: 1 nodes: 31 delegated_nodes: 31 complete: true)");
  ASSERT_EQ(report.top.size(), 5);
  EXPECT_EQ(report.top[0].ShortDebugString(), R"(index: 458 score: 0.639216 label: "bow tie")");
}

TEST(ToolSamples, PaddleLite) {
  REQUIRE_SHARED_DATA();
  const ToolReport arm = ParseReport(kPaddleLiteTool, ReadSample("paddle-lite/android_arm"));
  EXPECT_EQ(FormatLatencyFields(arm.latency_ms), "count=20 min=32.577 max=32.895 mean=32.723");
  EXPECT_EQ(arm.load_ms, 15.305);
  EXPECT_EQ(arm.first_inference_ms, 43.67);
  EXPECT_EQ(arm.runtime.version(), "acf6614");
  const ToolReport x86 =
      ParseReport(kPaddleLiteTool, ReadSample("paddle-lite/linux_x86"), "accelerator: 'gpu'");
  EXPECT_EQ(FormatLatencyFields(x86.latency_ms), "count=20 min=31.982 max=38.947 mean=33.918");
  EXPECT_EQ(FormatReportDelegation(x86), FormatZeroDelegation("gpu"));
}

TEST(ToolSamples, PaddleLiteProfiles) {
  REQUIRE_SHARED_DATA();
  const std::string concise =
      ReadSample("paddle-lite/android_arm") + ReadSample("paddle-lite/profiler_concise");
  const std::vector<Operator> kernels = ParseReport(kPaddleLiteTool, concise).ops;
  ASSERT_EQ(kernels.size(), 6);
  EXPECT_EQ(kernels[0].ShortDebugString(),
            R"(name: "conv1x1s1_gemm_fp32" type: "conv2d" ran_on: "CPU" ms_per_inference: 25.381 )"
            "op_count: 13");
  const std::vector<Operator> ops =
      ParseReport(kPaddleLiteTool, concise + ReadSample("paddle-lite/profiler_detailed")).ops;
  ASSERT_EQ(ops.size(), 30);
  EXPECT_EQ(ops[28].ShortDebugString(),
            R"(name: "fc" type: "fc" ran_on: "CPU" ms_per_inference: 0.287)");
  EXPECT_NEAR(SumOperatorTimesMs(ops), SumOperatorTimesMs(kernels), 0.01);
}

// Checks `timings` against an independent parse of `log`.
void ExpectEveryRow(const std::string& log, const std::vector<ModelTiming>& timings) {
  size_t rows = 0;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(log, '\n'))) {
    if (!line.contains("avg =")) continue;
    ASSERT_LT(rows, timings.size());
    const ModelTiming& timing = timings[rows++];
    const auto parse_value_after = [&](const char* label) {
      return std::stod(line.substr(line.find(label) + 5));
    };
    EXPECT_THAT(" " + line, HasSubstr(" " + timing.model + " "));
    EXPECT_EQ(timing.latency_ms.min(), parse_value_after("min ="));
    EXPECT_EQ(timing.latency_ms.max(), parse_value_after("max ="));
    EXPECT_EQ(timing.latency_ms.mean(), parse_value_after("avg ="));
  }
  EXPECT_EQ(rows, timings.size());
  EXPECT_GE(rows, 5);
}

TEST(ToolSamples, Ncnn) {
  REQUIRE_SHARED_DATA();
  for (const char* name : {"ncnn/kirin970", "ncnn/snapdragon855plus", "ncnn/snapdragon888"}) {
    ExpectEveryRow(ReadSample(name), ReadNcnnTimings(ToolLog(ReadSample(name))));
  }
  const auto parse_sample = [](const std::string& spec) {
    return ParseReport(kNcnnTool, ReadSample("ncnn/kirin970"),
                       "model {name: 'mobilenet.param'}" + spec);
  };
  EXPECT_EQ(FormatLatencyFields(parse_sample("threads: 4").latency_ms),
            "count=8 min=34.09 max=36.88 mean=35.93");
  EXPECT_EQ(FormatLatencyFields(parse_sample("").latency_ms),
            "count=8 min=103.85 max=112.83 mean=108.98");
  const ToolReport gpu = parse_sample("accelerator: 'gpu'");
  EXPECT_EQ(FormatLatencyFields(gpu.latency_ms), "count=4 min=22.03 max=29.61 mean=27.31");
  EXPECT_EQ(FormatReportDelegation(gpu), R"(accelerator: "gpu" adapter: "Mali-G72")");
  EXPECT_THAT(GetParseError(kNcnnTool, ReadSample("ncnn/kirin970"), "model {name: 'net.param'}"),
              HasSubstr("a line for net.param"));
}

TEST(ToolSamples, Mnn) {
  REQUIRE_SHARED_DATA();
  for (const char* name : {"mnn/kirin960_cpu", "mnn/kirin960_vulkan", "mnn/kirin990_cpu"}) {
    ExpectEveryRow(ReadSample(name), ReadMnnTimings(ToolLog(ReadSample(name))));
  }
  const std::string spec = "model {name: 'SqueezeNetV1.0.mnn'} accelerator: 'vulkan'";
  const ToolReport gpu = ParseReport(kMnnTool, ReadSample("mnn/kirin960_vulkan"), spec);
  EXPECT_EQ(FormatLatencyFields(gpu.latency_ms), "count=50 min=21.012 max=57.085 mean=32.82");
  EXPECT_EQ(FormatReportDelegation(gpu), R"(accelerator: "vulkan")");
  EXPECT_EQ(FormatReportDelegation(ParseReport(kMnnTool, ReadSample("mnn/kirin990_cpu"), spec)),
            FormatZeroDelegation("vulkan"));
}

TEST(ToolSamples, OnnxRuntime) {
  REQUIRE_SHARED_DATA();
  const ToolReport report = ParseReport(kOnnxRuntimeTool, ReadSample("onnxruntime/perf_test_old"));
  EXPECT_EQ(FormatLatencyFields(report.latency_ms),
            "count=1000 min=55.9777 p50=58.7108 p90=59.9845 p99=61.9517 max=62.3472 mean=58.8053");
  EXPECT_FALSE(report.load_ms);
}

struct CompleteLog {
  const Tool* tool;
  std::string text;
  std::string spec;
};

std::vector<CompleteLog> ListCompleteLogs() {
  const std::string paddle = ReadSample("paddle-lite/android_arm");
  const std::string mnn = "model {name: 'mobilenet-v1-1.0.mnn'}";
  const std::string ncnn = "model {name: 'mobilenet.param'}";
  return {{&kTfliteTool, ReadSample("tflite/2.14_op_profile")},
          {&kTfliteTool, ReadSample("tflite/old_op_profile")},
          {&kTfliteTool, ReadSample("tflite/2.14_unknown_flag_use_gpu")},
          {&kTfliteTool, ReadSample("tflite/label_image_hexagon"), "accelerator: 'hexagon'"},
          {&kPaddleLiteTool, ReadSample("paddle-lite/linux_x86")},
          {&kPaddleLiteTool, paddle + ReadSample("paddle-lite/profiler_concise")},
          {&kPaddleLiteTool, paddle + ReadSample("paddle-lite/profiler_detailed")},
          {&kNcnnTool, ReadSample("ncnn/kirin970"), ncnn + "threads: 4"},
          {&kNcnnTool, ReadSample("ncnn/snapdragon855plus"), ncnn + "threads: 4"},
          {&kNcnnTool, ReadSample("ncnn/snapdragon888"), ncnn + "threads: 8"},
          {&kMnnTool, ReadSample("mnn/kirin960_cpu"), mnn},
          {&kMnnTool, ReadSample("mnn/kirin960_vulkan"), mnn + "accelerator: 'vulkan'"},
          {&kMnnTool, ReadSample("mnn/kirin990_cpu"), mnn},
          {&kOnnxRuntimeTool, ReadSample("onnxruntime/perf_test_old")}};
}

std::string FormatMainMetrics(const ToolReport& report) {
  return FormatLatencyFields(report.latency_ms) + FormatReportDelegation(report) +
         ::testing::PrintToString(std::pair(report.load_ms, report.first_inference_ms));
}

std::string FormatOperatorRows(const ToolReport& report) {
  std::string text;
  for (const Operator& op : report.ops) text += op.ShortDebugString() + "\n";
  return text;
}

TEST(ToolSamples, IgnoresLineEndingsPrefixesAndColorCodes) {
  REQUIRE_SHARED_DATA();
  const std::pair<std::string, std::string> wrappings[] = {
      {"", "\r"},
      {"INFO: ", ""},
      {"\x1b[1;32m", "\x1b[0m\r"},
      {"I0105 18:00:12.123456  4242 bench.cc:12] ", ""},
      {"01-05 18:00:12.123  4242  4243 I tflite  : ", ""},
      {"I/native  ( 4242): ", ""}};
  for (const auto& [tool, text, spec] : ListCompleteLogs()) {
    const ToolReport clean = ParseReport(*tool, text, spec);
    for (const auto& [before, after] : wrappings) {
      const std::string between = absl::StrCat(after, "\n", before);
      const ToolReport report =
          ParseReport(*tool, before + absl::StrReplaceAll(text, {{"\n", between}}), spec);
      EXPECT_EQ(FormatMainMetrics(report), FormatMainMetrics(clean)) << before;
      EXPECT_EQ(FormatOperatorRows(report), FormatOperatorRows(clean)) << before;
    }
  }
}

TEST(ToolSamples, TruncatedLogYieldsNoIncorrectValue) {
  REQUIRE_SHARED_DATA();
  for (const auto& [tool, text, spec] : ListCompleteLogs()) {
    const ToolReport complete = ParseReport(*tool, text, spec);
    const Case parsed = ParseCase(spec);
    int rejected_count = 0;
    for (size_t end = text.find('\n', 3); end != std::string::npos;
         end = text.find('\n', end + 1)) {
      for (const size_t size : {end + 1, end - 3}) {  // after a line, and inside its last number
        const auto truncated = tool->read_report(parsed, text.substr(0, size));
        rejected_count += truncated.ok() ? 0 : 1;
        if (!truncated.ok()) continue;
        EXPECT_EQ(FormatMainMetrics(*truncated), FormatMainMetrics(complete))
            << tool->name << " cut at " << size;
        EXPECT_TRUE(FormatOperatorRows(complete).starts_with(FormatOperatorRows(*truncated)))
            << tool->name << " cut at " << size;
        if (!truncated->ops.empty()) {
          EXPECT_GT(SumOperatorTimesMs(truncated->ops), 0.995 * SumOperatorTimesMs(complete.ops));
        }
      }
    }
    EXPECT_GT(rejected_count, 0);
  }
}

TEST(ToolSamples, ParsersRejectLogsOfOtherTools) {
  REQUIRE_SHARED_DATA();
  for (const auto& [tool, text, spec] : ListCompleteLogs()) {
    for (const Tool* other : {&kTfliteTool, &kPaddleLiteTool, &kNcnnTool, &kMnnTool,
                              &kOnnxRuntimeTool, &kHexagonNnTool, &kLlamaCppTool}) {
      EXPECT_EQ(GetParseError(*other, text, spec).empty(), other == tool) << other->name;
    }
  }
}

}  // namespace
}  // namespace paddock::testing
