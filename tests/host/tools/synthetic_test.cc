// Synthetic logs, in the formats of the tools' source code, for cases that no capture covers.
#include <absl/strings/str_replace.h>

#include "tests/host/tools/support.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

std::string ReplaceText(const std::string& log, const std::string& from, const std::string& to) {
  return absl::StrReplaceAll(log, {{from, to}});
}

constexpr char kTfliteTimes[] =
    "INFO: count=1 curr=1300000\n"
    "INFO: count=3 first=1100000 curr=1300000 min=1100000 max=1300000 avg=1.2e+06 std=81649 "
    "p5=1100000 median=1250000 p95=1300000\n"
    "INFO: Inference timings in us: Init: 900, First inference: 1300000, Warmup (avg): 1.3e+06, "
    "Inference (avg): 1.2e+06\n";

TEST(TfliteLog, ParsesExponentsAndMedians) {
  EXPECT_EQ(FormatLatencyFields(ParseReport(kTfliteTool, kTfliteTimes).latency_ms),
            "count=3 min=1100 p50=1250 max=1300 mean=1200 stddev=81.649");
}

TEST(TfliteLog, OneRunWithoutWarmUp) {
  const ToolReport report = ParseReport(
      kTfliteTool,
      "count=0\ncount=1 curr=1500\nInference timings in us: Init: 9, First inference: 0, "
      "Warmup (avg): nan, Inference (avg): 1500\n");
  EXPECT_EQ(FormatLatencyFields(report.latency_ms), "count=1 min=1.5 max=1.5 mean=1.5");
  EXPECT_FALSE(report.first_inference_ms);
}

TEST(TfliteLog, RejectsInvalidLogs) {
  const auto get_error_after_replacing = [](const std::string& from, const std::string& to) {
    return GetParseError(kTfliteTool, ReplaceText(kTfliteTimes, from, to));
  };
  EXPECT_THAT(get_error_after_replacing("min=1100000", "min=1290000"), HasSubstr("impossible"));
  EXPECT_THAT(get_error_after_replacing("1.2e+06", "-5"), HasSubstr("impossible"));
  EXPECT_THAT(get_error_after_replacing("1.2e+06", "nan"), HasSubstr("lacks"));
  EXPECT_THAT(get_error_after_replacing("1.2e+06", "1e999"), HasSubstr("lacks"));
  EXPECT_THAT(get_error_after_replacing("count=3", "lost"),
              HasSubstr("agree"));  // Only the warm-up line remains.
  EXPECT_THAT(get_error_after_replacing("INFO: count=1",
                                        "WARN: Unconsumed cmdline flags: --typo=1\ncount=1"),
              HasSubstr("--typo"));
  EXPECT_THAT(GetParseError(kTfliteTool, std::string("\xff\0\xfe\n", 4)), HasSubstr("lacks"));
}

TEST(TfliteLog, CountsOnlyNodesOfRequestedDelegate) {
  const auto format_replacing_line = [](const std::string& nodes, const std::string& kernel) {
    return "VERBOSE: Replacing " + nodes + " node(s) with delegate (" + kernel +
           ") node, yielding 3 partitions for the whole graph.\n";
  };
  const auto parse_delegation = [](const std::string& lines, const std::string& spec) {
    return FormatReportDelegation(ParseReport(kTfliteTool, lines + kTfliteTimes, spec));
  };
  const std::string gpu = format_replacing_line("10 out of 40", "TfLiteGpuDelegateV2");
  const std::string xnnpack = format_replacing_line("30 out of 31", "TfLiteXNNPackDelegate");
  const std::string applied = "INFO: Explicitly applied GPU delegate, and the model graph will be ";
  const std::string partly =
      applied + "partially executed by the delegate w/ 2 delegate kernels.\n";
  const std::string on_gpu = "accelerator: 'gpu'";
  EXPECT_EQ(parse_delegation(gpu + partly + xnnpack, on_gpu),
            R"(accelerator: "gpu" share: 0.25 nodes: 40 delegated_nodes: 10 partitions: 2 )"
            R"(complete: false precision: "fp16 allowed")");
  EXPECT_EQ(parse_delegation(partly, on_gpu),
            R"(accelerator: "gpu" partitions: 2 complete: false precision: "fp16 allowed")");
  EXPECT_EQ(parse_delegation(applied + "completely executed by the delegate.\n", on_gpu),
            R"(accelerator: "gpu" partitions: 1 complete: true precision: "fp16 allowed")");
  EXPECT_THAT(
      parse_delegation(partly, on_gpu + " accelerator_options: 'gpu_precision_loss_allowed=false'"),
      HasSubstr(R"(precision: "fp32")"));
  EXPECT_EQ(parse_delegation(xnnpack, on_gpu), FormatZeroDelegation("gpu"));
  EXPECT_EQ(parse_delegation(xnnpack, "accelerator_library {name: 'd.so'}"),
            FormatZeroDelegation("d.so"));
  EXPECT_EQ(parse_delegation(xnnpack, ""), "");
  EXPECT_THAT(parse_delegation(xnnpack, "accelerator: 'xnnpack'"),
              HasSubstr("delegated_nodes: 30"));
  EXPECT_EQ(parse_delegation(gpu + "ERROR: Failed to apply GPU delegate.\n", on_gpu),
            FormatZeroDelegation("gpu"));

  const std::string nnapi = format_replacing_line("31 out of 31", "TfLiteNnapiDelegate");
  EXPECT_THAT(parse_delegation(nnapi, "accelerator: 'nnapi'"), HasSubstr("share: 1 "));
  for (const char* line : {"Though NNAPI delegate is explicitly applied, the model graph will not "
                           "be executed by the delegate.\n",
                           "NNAPI accelerators available: [nnapi-reference]\n"}) {
    EXPECT_EQ(parse_delegation(nnapi + line, "accelerator: 'nnapi'"),
              FormatZeroDelegation("nnapi"));
  }
}

TEST(TfliteLog, CountsSubgraphsThatRequestedDelegateRejected) {
  const std::string log =
      "VERBOSE: Replacing 2 out of 3 node(s) with delegate (TfLiteGpuDelegateV2) node, yielding 2 "
      "partitions for subgraph 0.\n"
      "VERBOSE: Replacing 1 out of 2 node(s) with delegate (TfLiteXNNPackDelegate) node, yielding "
      "2 partitions for subgraph 0.\n"
      "VERBOSE: Replacing 90 out of 97 node(s) with delegate (TfLiteXNNPackDelegate) node, "
      "yielding 3 partitions for subgraph 1.\n";
  EXPECT_THAT(
      FormatReportDelegation(ParseReport(kTfliteTool, log + kTfliteTimes, "accelerator: 'gpu'")),
      HasSubstr("nodes: 100 delegated_nodes: 2 "));
}

TEST(TfliteLog, DelegateTableReplacesPartitionRow) {
  const auto format_table = [](const std::string& rows) {
    return "=== Run Order ===\n\t[node type]\t[avg ms]\t[times called]\t[Name]\n" + rows +
           "\nTimings (microseconds): count=3 curr=9\n2 nodes observed\n";
  };
  const std::string log =
      kTfliteTimes +
      format_table("\tTfLiteXNNPackDelegate\t7\t1\t[out]:9\n\tSOFTMAX\t1\t2\t[p]:3\n") +
      "Delegate internal: \n" +
      format_table(
          "\tDelegateOpInvoke\t5\t1\tDelegate/Convolution (NHWC, F32):0\n"
          "\tDelegateOpInvoke\t2\t1\tDelegate/Add (ND):1\n");
  const std::vector<Operator> ops = ParseReport(kTfliteTool, log).ops;
  ASSERT_EQ(ops.size(), 3);
  EXPECT_EQ(ops[0].ShortDebugString(),
            R"(name: "p" type: "SOFTMAX" ran_on: "CPU" executions: 6 ms_per_inference: 2)");
  EXPECT_EQ(ops[1].type(), "Convolution (NHWC, F32)");
  EXPECT_EQ(ops[1].ran_on(), "XNNPACK");
  EXPECT_EQ(ParseReport(kTfliteTool, ReplaceText(log, "XNNPack", "Hexagon")).ops.size(), 2);
}

TEST(NcnnLog, DetectsMissingGpuAndModel) {
  const std::string spec = "model {name: 'a b.param'} accelerator: 'gpu'";
  const std::string log =
      "powersave -1 not supported\ngpu_device = 0\n  a b.param  min = 1.00  max = 3.00  avg = "
      "2.00\n";
  EXPECT_EQ(FormatReportDelegation(ParseReport(kNcnnTool, log, spec)), FormatZeroDelegation("gpu"));
  EXPECT_EQ(
      FormatReportDelegation(ParseReport(kNcnnTool, "[0 llvmpipe]  queueC=0[1]\n" + log, spec)),
      FormatZeroDelegation("gpu"));
  EXPECT_THAT(GetParseError(kNcnnTool, "layer Foo not exists or registered\n" + log, spec),
              HasSubstr("layer Foo"));
  EXPECT_THAT(GetParseError(kNcnnTool, "a b.param  min = 0.00  max = 0.00  avg = 0.00\n", spec),
              HasSubstr("impossible"));
}

TEST(MnnLog, MissingBackendReportsNoDelegation) {
  const std::string spec = "model {name: 'm.mnn'} accelerator: 'gpu'";
  const std::string log =
      "Forward type: OpenCL thread=4 precision=2 testQuantizedModel=0\n"
      "[ - ] m.mnn    max =    3.000 ms  min =    1.000 ms  avg =    2.000 ms\n";
  const std::string logged = log + "[-INFO-]: precision=2\n";
  EXPECT_EQ(FormatReportDelegation(ParseReport(kMnnTool, logged, spec)), R"(accelerator: "gpu")");
  EXPECT_EQ(FormatReportDelegation(
                ParseReport(kMnnTool, logged + "Can't Find type=3 backend, use 0 instead\n", spec)),
            FormatZeroDelegation("gpu"));
  EXPECT_THAT(GetParseError(kMnnTool, log, spec), HasSubstr("logcat"));
}

TEST(PaddleLiteLog, MemoryIsNotParsedAsTime) {
  const ToolReport report = ParseReport(kPaddleLiteTool,
                                        "init  = 5\nmin   = 1\nmax   = 3\navg   = 2\n\n"
                                        "Memory Usage(unit: MB):\ninit  = 40\npeak  = 64\n");
  EXPECT_EQ(report.load_ms, 5);
  EXPECT_EQ(report.peak_memory_mib, 64);
  EXPECT_THAT(GetParseError(kPaddleLiteTool, "Must set --input_shape option!\n"),
              HasSubstr("--shape"));
}

TEST(OnnxRuntimeLog, ParsesCurrentFormat) {
  const std::string log =
      "Session creation time cost: 0.5 s\nFirst inference time cost: 0 ms\n"
      "Total inference requests: 10\nAverage inference time cost total: 0.05 ms\n"
      "Peak working set size: 2097152 bytes\nPeak working set size:2097152\nMin Latency: 4e-05 s\n"
      "Max Latency: 9e-05 s\nP50 Latency: 4.5e-05 s\nP90 Latency: 6e-05 s\nP99 Latency: 9e-05 s\n";
  const ToolReport report = ParseReport(kOnnxRuntimeTool, log);
  EXPECT_EQ(FormatLatencyFields(report.latency_ms),
            "count=10 min=0.04 p50=0.045 p90=0.06 p99=0.09 max=0.09 mean=0.05");
  EXPECT_EQ(report.load_ms, 500);
  EXPECT_EQ(report.peak_memory_mib, 2);
  EXPECT_FALSE(report.first_inference_ms);
  EXPECT_EQ(FormatReportDelegation(
                ParseReport(kOnnxRuntimeTool, log + "All nodes placed on [CPUExecutionProvider].\n",
                            "accelerator: 'nnapi'")),
            FormatZeroDelegation("nnapi"));
}

TEST(LlamaLog, PrefillAndDecode) {
  const std::string prefill =
      R"({"gpu_info": "", "n_gpu_layers": 999, "n_prompt": 512, "n_gen": 0, "avg_ts": 80.5})"
      "\n";
  const std::string decode = ReplaceText(
      ReplaceText(prefill, R"(512, "n_gen": 0)", R"(0, "n_gen": 128)"), "80.5", "1.25e1");
  const std::string table =
      "| model | test | t/s |\n| llama 1B | pp512 | 80.50 ± 1.00 |\n| llama 1B | tg128 | 12.50 ± "
      "0.10 |\n";
  for (const std::string& log : {prefill + decode, table}) {
    const ToolReport report = ParseReport(kLlamaCppTool, log, "accelerator: 'gpu'");
    ASSERT_EQ(report.metrics.size(), 2);
    EXPECT_EQ(report.metrics[0].ShortDebugString(),
              R"(name: "prefill" unit: "tokens/s" value: 80.5 better: HIGHER)");
    EXPECT_EQ(report.metrics[1].ShortDebugString(),
              R"(name: "decode" unit: "tokens/s" value: 12.5 better: HIGHER)");
    EXPECT_EQ(FormatLatencyFields(report.latency_ms), "");
    EXPECT_EQ(FormatReportDelegation(report), FormatZeroDelegation("gpu"));
  }
  EXPECT_EQ(FormatReportDelegation(ParseReport(kLlamaCppTool,
                                               ReplaceText(prefill + decode, R"("")", R"("Mali")"),
                                               "accelerator: 'gpu'")),
            R"(accelerator: "gpu")");
  EXPECT_THAT(GetParseError(kLlamaCppTool, prefill), HasSubstr("decode"));
  EXPECT_EQ(GetParseError(kLlamaCppTool, prefill, "tool_arguments: ['-n', '0']"), "");
  EXPECT_THAT(GetParseError(kLlamaCppTool, ReplaceText(prefill, "80.5", "[]") + decode),
              HasSubstr("prefill"));
  EXPECT_THAT(GetParseError(kLlamaCppTool, ReplaceText(prefill, "80.5", "0") + decode),
              HasSubstr("impossible"));
  EXPECT_THAT(GetParseError(kLlamaCppTool, prefill + prefill + decode),
              HasSubstr("more than once"));
  EXPECT_EQ(ParseReport(kLlamaCppTool, ReplaceText(prefill, "512", "64") + prefill + decode)
                .metrics[0]
                .name(),
            "prefill 64");
}

constexpr char kHexagonDump[] =
    "Rank,Softmax,index,string\n0,0.5,3,stale\n"
    "Rank,Softmax,index,string\n0,0.75,12,a, b\n1,0.125,7,c\nAppReported: 2500000000\n"
    "30.000000 msecs for 2 iterations (15.000000 / iter)\n"
    "dsp.c:9: Total 2 nodes.\ndsp.c:9: Total 5000000000 cycles.\n"
    "dsp.c:9: node,0x1f,?,?,executions,2,cycles,0,0.000000 %,cum_cycles,0,0.000000 %\n"
    "dsp.c:9: node,0x20,conv,1,Supernode,executions,2,cycles,5000000000,100.000000 %,"
    "cum_cycles,5000000000,100.000000 %\n";

TEST(HexagonLog, NodesAndRanking) {
  const ToolReport report = ParseReport(kHexagonNnTool, kHexagonDump);
  EXPECT_EQ(FormatLatencyFields(report.latency_ms), "count=2 mean=15");
  ASSERT_EQ(report.ops.size(), 2);
  EXPECT_EQ(report.ops[0].ShortDebugString(),
            R"(name: "0x1f" ran_on: "hexagon" executions: 2 cycles: 0)");
  EXPECT_EQ(report.ops[1].name(), "conv,1");
  EXPECT_EQ(report.ops[1].type(), "Supernode");
  EXPECT_EQ(report.ops[1].cycles(), 5e9);
  ASSERT_EQ(report.top.size(), 2);
  EXPECT_EQ(report.top[0].ShortDebugString(), R"(index: 12 score: 0.75 label: "a, b")");
  EXPECT_EQ(report.metrics[0].value(), 2.5e9);
  const std::string controller = std::string(kHexagonDump) + "D: 0: id = 169, val = 0.500000\n";
  EXPECT_EQ(ParseReport(kHexagonNnTool, controller).top[0].index(), 169);
}

TEST(HexagonLog, RejectsTruncatedOrFailedLog) {
  const std::string dump = kHexagonDump;
  for (size_t size = 0; size < dump.size(); ++size) {
    EXPECT_THAT(GetParseError(kHexagonNnTool, dump.substr(0, size)), HasSubstr("node dump"))
        << size;
  }
  EXPECT_THAT(GetParseError(kHexagonNnTool, ReplaceText(dump, "Total 2", "Total 3")),
              HasSubstr("node dump"));
  EXPECT_THAT(GetParseError(kHexagonNnTool, "execute got err: -1\n" + dump), HasSubstr("got err"));
}

}  // namespace
}  // namespace paddock::testing
