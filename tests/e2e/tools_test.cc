// Vendor tools are pushed and pinned, and their output is parsed. All except llama-bench are stub
// scripts.
#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

// Runs a script as the program of `runtime`.
ProcessResult RunScriptTool(Farm& farm, const std::string& runtime, const std::string& script,
                            const StringList& options = {}) {
  const std::string program = farm.Write("bench", "#!/system/bin/sh\n" + script);
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  StringList run = {"run",  farm.Write("net.model", "weights\n"), "--tool", program, "--runtime",
                    runtime};
  run.insert(run.end(), options.begin(), options.end());
  return farm.RunCliJson(run);
}

constexpr char kPrintTfliteTimes[] = R"(
echo 'INFO: count=4 first=2000 curr=2000 min=1000 max=3000 avg=2000 std=707' >&2
echo 'INFO: Inference timings in us: Init: 500, First inference: 4000, Warmup (avg): 4000,' \
  'Inference (avg): 2000' >&2
)";

std::string FormatFindingCodes(const Json& result) {
  std::string codes;
  for (const Json& finding : result.value("findings", Json::array())) {
    codes += finding.at("code").get<std::string>() + " ";
  }
  return codes;
}

FARM_TEST(Tools, ProgramReceivesFlagsFilesAndAffinity, "1") {
  const ProcessResult outcome = RunScriptTool(
      farm, "tflite",
      std::string("echo \"$*\"; cat net.model extra.bin; grep Cpus_allowed_list /proc/$$/status") +
          kPrintTfliteTimes,
      {"--cpus", "big", "--runs", "4", "--model-file", farm.Write("extra.bin", "more\n"),
       "--tool-arg", "--benchmark_name=a $b"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  Json result = outcome.GetOnlyResult();
  EXPECT_EQ(result["stdout"],
            "--graph=./net.model --num_threads=1 --num_runs=4 --min_secs=0 --max_secs=1e6 "
            "--benchmark_name=a $b\nweights\nmore\nCpus_allowed_list:\t1\n");
  EXPECT_THAT(result["stderr"].get<std::string>(), HasSubstr("Inference timings"));
  EXPECT_EQ(result["latency_ms"]["count"], 4);
  EXPECT_EQ(result["latency_ms"]["mean"], 2);
  EXPECT_FALSE(result["latency_ms"].contains("p50"));
  EXPECT_EQ(result["load_ms"], 0.5);
}

FARM_TEST(Tools, UnparsableOutputFailsWithLog, "1") {
  const ProcessResult unparsable = RunScriptTool(farm, "tflite", "echo unrecognized output");
  EXPECT_EQ(unparsable.exit_code, 1) << unparsable;
  Json result = unparsable.GetOnlyResult();
  EXPECT_EQ(result["status"], "FAILED");
  EXPECT_EQ(result["stdout"], "unrecognized output\n");
  EXPECT_FALSE(result.contains("latency_ms"));

  const ProcessResult truncated =
      RunScriptTool(farm, "paddle-lite", R"(print -n 'min = 1\nmax = 3\navg = 2.')");
  EXPECT_EQ(truncated.GetOnlyResult()["status"], "FAILED") << truncated;
}

FARM_TEST(Tools, UnsupportedOptionIsRejected, "1") {
  const ProcessResult outcome = RunScriptTool(farm, "ncnn", "", {"--warmup", "3"});
  EXPECT_EQ(outcome.exit_code, 2) << outcome;
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("benchncnn does not support --warmup"));
}

FARM_TEST(Tools, IgnoredGpuFlagReportsFallback, "1") {
  const std::string script =
      std::string("echo 'WARN: Unconsumed cmdline flags: --use_gpu=true'") + kPrintTfliteTimes;
  for (const StringList& options :
       {StringList{"--accelerator", "gpu"}, {"--tool-arg", "--use_gpu=true"}}) {
    const ProcessResult outcome = RunScriptTool(farm, "tflite", script, options);
    EXPECT_EQ(outcome.exit_code, 1) << outcome;
    EXPECT_THAT(FormatFindingCodes(outcome.GetOnlyResult()), HasSubstr("FALLBACK"));
  }
}

FARM_TEST(Tools, GpuWithoutNodeCountIsValid, "1") {
  const ProcessResult outcome = RunScriptTool(farm, "ncnn", R"(
echo '[0 Mali-G72]  queueC=0[2]'
echo "gpu_device = $4"
echo 'net.model  min = 1.00  max = 3.00  avg = 2.00')",
                                              {"--accelerator", "gpu", "--shape", "1x3x8x8"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome;
}

FARM_TEST(Tools, MnnFindsOnlyTheModelInItsDirectory, "1") {
  const ProcessResult outcome = RunScriptTool(farm, "mnn", R"(
cd "$1" || exit
for file in *; do echo "[ - ] $file  max = 3.000 ms  min = 1.000 ms  avg = 2.000 ms"; done)");
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  EXPECT_EQ(outcome.GetOnlyResult()["stdout"],
            "[ - ] net.model  max = 3.000 ms  min = 1.000 ms  avg = 2.000 ms\n");
}

FARM_TEST(Tools, LaunchesAreMergedAndProfileIsSeparate, "1") {
  // Launch N takes N ms, and the profiled one is far slower.
  const ProcessResult outcome = RunScriptTool(farm, "tflite", R"(
echo >>/data/local/tmp/launches
us=$(($(wc -l </data/local/tmp/launches) * 1000))
case $* in *--enable_op_profiling=true*)
  us=99000
  print '== Run Order ==\n[node type]\t[avg ms]\t[times called]\t[Name]'
  print 'ADD\t1\t1\t[a]:0\nCONV_2D\t3\t1\t[b]:1\n'
  print 'Timings (microseconds): count=2\n2 nodes observed'
esac
echo count=2 curr=$us'(all same)'
echo "Inference timings in us: Init: 5, Inference (avg): $us")",
                                              {"--launches", "3", "--profile"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  Json result = outcome.GetOnlyResult();
  EXPECT_EQ(result["launches"], 3);
  EXPECT_EQ(result["latency_ms"], Json({{"count", 6}, {"min", 1}, {"max", 3}, {"mean", 2}}));
  ASSERT_EQ(result["ops"].size(), 2);
  EXPECT_EQ(result["ops"][0]["type"], "CONV_2D");
  EXPECT_EQ(result["ops"][0]["percent"], 75);
  EXPECT_EQ(result["ops"][1]["cumulative_percent"], 100);
}

// llama-bench needs glibc's loader, so it runs on the host and not on a phone.
void RunRealLlamaBench(Farm& farm) {
  const StringList run = {"run",
                          GetBuildPath("models/tiny.gguf"),
                          "--on",
                          "local",
                          "--runs",
                          "2",
                          "--runtime",
                          "llama-cpp",
                          "--tool",
                          std::string(PADDOCK_LLAMA_DIR) + "/bin/llama-bench",
                          "--library-path",
                          std::string(PADDOCK_LLAMA_DIR) + "/lib"};
  Json result = farm.RunCliChecked(run).GetOnlyResult();
  ASSERT_EQ(result["metrics"].size(), 2);
  const std::string log = result["stdout"];
  const Json prefill = Json::parse(log.substr(0, log.find('\n')));
  EXPECT_EQ(prefill.at("samples_ns").size(), 2);
  EXPECT_EQ(result["metrics"][0], Json({{"name", "prefill"},
                                        {"unit", "tokens/s"},
                                        {"value", prefill.at("avg_ts")},
                                        {"better", "HIGHER"}}));
  EXPECT_EQ(result["metrics"][1]["name"], "decode");
  EXPECT_GT(result["metrics"][1]["value"], 0);
  EXPECT_FALSE(result.contains("latency_ms"));
}

TEST(Tools, RealLlamaBenchReportsPrefillAndDecode) {
  if (!std::filesystem::exists(PADDOCK_LLAMA_DIR "/ready")) {
    GTEST_SKIP() << "llama-bench is absent: ./dev test installs it where there is micromamba";
  }
  RunInFarm("1", RunRealLlamaBench);
}

}  // namespace
}  // namespace paddock::testing
