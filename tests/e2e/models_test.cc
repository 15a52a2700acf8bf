// Models produce the expected outputs on every device type, and each file is transferred once.
#include <absl/strings/str_split.h>
#include <sys/stat.h>

#include <csignal>
#include <map>
#include <set>

#include "common/base/agent_protocol.h"
#include "common/base/sha256.h"
#include "tests/e2e/harness/farm.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr int kCheeseburgerClassIndex = 934;

// Few iterations, since some devices are emulated.
StringList BuildShortRun(const StringList& arguments) {
  StringList run = {"run", "--runs", "3", "--warmup", "1", "--launches", "1"};
  run.insert(run.end(), arguments.begin(), arguments.end());
  return run;
}

void ExpectMobilenetOutputOnBigCore(Farm& farm, int phone_count) {
  for (int index = 0; index < phone_count; ++index) {
    ASSERT_EQ(Phone(index).RunShell("taskset 2 true").exit_code, 127);
  }
  Json results =
      farm.RunCliChecked(
              BuildShortRun({GetSharedPath("models/mobilenet_v1_0.25_224_quant.tflite"), "--cpus",
                             "big", "--input", GetSharedPath("models/inputs/burger_224x224x3.u8")}))
          .GetResults(phone_count);
  std::set<std::string> serials;
  for (Json& result : results) {
    serials.insert(result["device"]["serial"]);
    EXPECT_EQ(result["valid"], true);
    EXPECT_EQ(result["case"]["runtime"], "litert");
    EXPECT_EQ(result["top"].size(), 5);
    EXPECT_EQ(result["top"][0]["index"], kCheeseburgerClassIndex);
    EXPECT_EQ(result["cpus"]["requested"], Json({1}));
    EXPECT_EQ(result["cpus"]["observed"], Json({1}));
  }
  EXPECT_EQ(serials.size(), phone_count);
}

void ExpectMnistOutputs(Farm& farm, size_t phone_count) {
  std::string suite = "cpus = 'big'\n";
  for (int index = 0; index < 10; ++index) {
    const std::string digit = std::to_string(index);
    suite += "[[case]]\nname = '" + digit + "'\n";
    suite += "model = '" + GetSharedPath("models/mnist.onnx").string() + "'\n";
    suite +=
        "input = '" + GetSharedPath("models/inputs/digit" + digit + "_28x28.f32").string() + "'\n";
  }
  const ProcessResult outcome =
      farm.RunCliChecked(BuildShortRun({farm.Write("digits.toml", suite)}));
  for (Json& result : outcome.GetResults(10 * phone_count)) {
    EXPECT_EQ(result["case"]["runtime"], "onnxruntime");
    EXPECT_EQ(result["top"][0]["index"].dump(), result["case"]["name"].get<std::string>());
    EXPECT_EQ(result["cpus"]["observed"], Json({1}));
  }
}

FARM_TEST(Models, MobilenetOnTwoPhones, "2") {
  REQUIRE_SHARED_DATA();
  ExpectMobilenetOutputOnBigCore(farm, 2);
}

FARM_TEST(Models, MnistOnTwoPhones, "2") {
  REQUIRE_SHARED_DATA();
  ExpectMnistOutputs(farm, 2);
}

FARM_TEST(Models, MobilenetOnArm64, "arm64") {
  REQUIRE_SHARED_DATA();
  ExpectMobilenetOutputOnBigCore(farm, 1);
}

FARM_TEST(Models, MnistOnArm64, "arm64") {
  REQUIRE_SHARED_DATA();
  ExpectMnistOutputs(farm, 1);
}

void ExpectBothRuntimesMeasure(Farm& farm, const std::string& device) {
  const ProcessResult outcome =
      farm.RunCliChecked(BuildShortRun({GetBuildPath("models/convnet.tflite"),
                                        GetBuildPath("models/convnet.onnx"), "--on", device}));
  std::set<std::string> runtimes;
  for (Json& result : outcome.GetResults(2)) {
    runtimes.insert(result["runtime"]["name"]);
    EXPECT_EQ(result["device"]["serial"], device);
    EXPECT_FALSE(result["runtime"]["version"].get<std::string>().empty());
    EXPECT_EQ(result["latency_ms"]["count"], 3);
    EXPECT_GT(result["latency_ms"]["min"].get<double>(), 0);
    for (const char* metric : {"load_ms", "prepare_ms", "first_inference_ms", "peak_memory_mib"}) {
      EXPECT_TRUE(result[metric].is_number()) << metric << " in " << result;
    }
  }
  EXPECT_THAT(runtimes, ::testing::ElementsAre("litert", "onnxruntime"));
}

FARM_TEST(Models, RunOnPhone, "1") { ExpectBothRuntimesMeasure(farm, Phone(0).serial()); }
FARM_TEST(Models, RunOnLinuxBoard, "board") { ExpectBothRuntimesMeasure(farm, Phone(0).serial()); }
FARM_TEST(Models, RunOnLocalHost, "0") { ExpectBothRuntimesMeasure(farm, "local"); }

FARM_TEST(Models, RunWithDefaultOptions, "1") {
  const ProcessResult table = farm.RunCli({"run", GetBuildPath("models/convnet.tflite")});
  ASSERT_EQ(table.exit_code, 0) << table;
  EXPECT_THAT(table.out, HasSubstr("convnet"));
  EXPECT_THAT(table.out, HasSubstr("Virtual Phone 0"));

  const std::string job = farm.RunCliChecked({"jobs"}).json()["jobs"][0]["job"];
  Json result = farm.RunCliChecked({"show", job}).GetOnlyResult();
  EXPECT_EQ(result["cpus"]["requested"], Json({1})) << "the fastest core is the default";
  EXPECT_GT(result["launches"].get<int>(), 1);
  std::vector<double> latencies_ms;
  for (const char* name : {"min", "p50", "p90", "p99", "max"}) {
    latencies_ms.push_back(result["latency_ms"][name]);
  }
  EXPECT_TRUE(std::is_sorted(latencies_ms.begin(), latencies_ms.end())) << result;
}

FARM_TEST(Models, GeneratedInputsAreDeterministic, "2") {
  Json results =
      farm.RunCliChecked(BuildShortRun({GetBuildPath("models/convnet.tflite")})).GetResults(2);
  EXPECT_EQ(results[0]["top"].size(), 5);
  EXPECT_EQ(results[0]["top"], results[1]["top"]);
}

size_t CountTransfers(const Farm& farm) {
  const std::vector<std::string> segments = absl::StrSplit(farm.ReadDaemonLog(), "sent ");
  return segments.size() - 1;
}

// A file that is sent again gets another inode.
std::map<fs::path, ino_t> GetCachedFileInodes(const Phone& phone) {
  std::map<fs::path, ino_t> files;
  for (const std::string directory : {"bin", "cache"}) {
    for (const fs::path& file : fs::recursive_directory_iterator(
             phone.GetHostPath("/data/local/tmp/paddock/" + directory))) {
      struct stat status{};
      if (stat(file.c_str(), &status) == 0) files[file] = status.st_ino;
    }
  }
  return files;
}

FARM_TEST(Files, SecondRunTransfersNoFiles, "1") {
  const Phone phone(0);
  const fs::path model = GetBuildPath("models/convnet.tflite");
  farm.RunCliChecked(BuildShortRun({model}));
  const size_t transfer_count = CountTransfers(farm);
  const std::map<fs::path, ino_t> files = GetCachedFileInodes(phone);
  ASSERT_GT(transfer_count, 0);
  ASSERT_TRUE(files.contains(
      phone.GetHostPath("/data/local/tmp/paddock/cache/" + *ComputeFileSha256(model))));

  farm.RunCliChecked(BuildShortRun({model}));
  farm.RunCliChecked(BuildShortRun({farm.Write("renamed.tflite", ReadFileOrEmpty(model))}));
  EXPECT_EQ(CountTransfers(farm), transfer_count);

  // Restarting the daemon and the agent causes no transfer either.
  farm.StopDaemon(SIGTERM);
  phone.SignalProcess("paddock-agent", SIGKILL);
  farm.RunCliChecked(BuildShortRun({model}));
  EXPECT_EQ(CountTransfers(farm), transfer_count);
  EXPECT_EQ(GetCachedFileInodes(phone), files);
}

FARM_TEST(Files, OutdatedAgentIsReplacedAndIdIsPreserved, "1") {
  const Phone phone(0);
  const Json id = farm.RunCliChecked({"devices"}).json()["devices"][0]["id"];
  const std::string agent = "agents/" + std::string(kBuildAbi) + "/paddock-agent";
  const std::string newer_agent = ReadFileOrEmpty(GetLibPath(agent)) + "another build";
  const TempDirectory install_tree;
  install_tree.Write(agent, newer_agent);
  farm.StopDaemon(SIGTERM);
  setenv("PADDOCK_LIB_DIR", install_tree.path().c_str(), 1);

  EXPECT_EQ(farm.RunCliChecked({"exec", "--", "true"}).GetOnlyResult()["device"]["id"], id);
  const std::string version = ComputeSha256(newer_agent).substr(0, 16);
  EXPECT_THAT(phone.FindProcesses(version), ::testing::SizeIs(1));
  EXPECT_EQ(phone.RunShell("ls /data/local/tmp/paddock/bin").out, version + "\n");
}

FARM_TEST(Files, ChangedOrDeletedFileIsTransferredAgain, "1") {
  const StringList read_note = {"exec", "--push", "note", "--", "cat", "note"};
  farm.Write("note", "first");
  EXPECT_EQ(farm.RunCliChecked(read_note).GetOnlyResult()["stdout"], "first");
  farm.Write("note", "other");
  EXPECT_EQ(farm.RunCliChecked(read_note).GetOnlyResult()["stdout"], "other");
  ASSERT_TRUE(
      fs::remove(Phone(0).GetHostPath("/data/local/tmp/paddock/cache/" + ComputeSha256("other"))));
  EXPECT_EQ(farm.RunCliChecked(read_note).GetOnlyResult()["stdout"], "other");
}

FARM_TEST(Files, CommandCannotCorruptCache, "1") {
  farm.Write("note", "kept");
  farm.RunCliJson({"exec", "--push", "note", "--", "sh", "-c", "echo corrupt >note"})
      .GetOnlyResult();
  EXPECT_EQ(
      farm.RunCliChecked({"exec", "--push", "note", "--", "cat", "note"}).GetOnlyResult()["stdout"],
      "kept");
}

}  // namespace
}  // namespace paddock::testing
