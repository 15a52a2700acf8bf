#include "tests/fuzz/parsers.h"

#include <absl/strings/str_split.h>
#include <sys/socket.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "agent/device/describe.h"
#include "agent/process/proc_files.h"
#include "agent/runner/core/npy.h"
#include "agent/runner/tflite/tflite_file.h"
#include "agent/runner/tflite/tflite_graph.h"
#include "agent/sensors/android_services.h"
#include "agent/workload/runner_messages.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/unix_socket.h"
#include "common/case/cpu_selection.h"
#include "host/adb/adb_socket.h"
#include "host/adb/device_list.h"
#include "host/analysis/result_builder.h"
#include "host/analysis/vendor_logs.h"
#include "host/domain/class_labels.h"
#include "host/domain/selector.h"
#include "host/tools/tool.h"
#include "tests/fuzz/model_parser.h"
#include "tests/support/temp_directory.h"

namespace paddock::testing {
namespace {

using namespace std::string_literals;

void CheckInvariant(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

// Protobuf rejects an entire message if a string field is not valid UTF-8.
void CheckRoundTrip(const google::protobuf::Message& message) {
  const std::unique_ptr<google::protobuf::Message> copy(message.New());
  CheckInvariant(copy->ParseFromString(message.SerializeAsString()),
                 "the message must survive a serialization round trip");
}

Device MakeTwoClusterDevice() {
  Device device;
  device.set_model("Pixel 8");
  device.set_sdk(34);
  for (uint32_t cpu = 0; cpu < 2; ++cpu) device.add_clusters()->add_cpus(cpu);
  device.mutable_groups()->add_little(0);
  device.mutable_groups()->add_big(1);
  return device;
}

Task<> ReadAdbStream(Loop* loop, const std::string& input, size_t* device_count) {
  static const AdbAddress address{.unix_socket = "@paddock-fuzz-" + GenerateRandomHex(8)};
  static const UniqueFd listener = ListenUnix(address.unix_socket).value();
  const auto socket = co_await AdbSocket::Connect(address, std::chrono::seconds(5));
  const UniqueFd server = AcceptUnix(listener.get());
  send(server.get(), input.data(), input.size(), MSG_DONTWAIT);
  shutdown(server.get(), SHUT_WR);
  absl::Status status = co_await socket.value()->Request("host:track-devices-l");
  while (status.ok()) {
    const absl::StatusOr<std::string> list = co_await (*socket)->ReadFrame();
    status = list.status();
    for (const AdbDevice& listed : ParseDeviceList(list.value_or(""))) {
      CheckRoundTrip(DescribeAdbDevice(listed));
      ++*device_count;
    }
  }
  CheckInvariant(!absl::IsDeadlineExceeded(status),
                 "end of stream must be detected before the timeout");
  loop->Stop();
}

bool ParseAdbReplies(const std::string& input) {
  static Loop loop;
  size_t devices = 0;
  loop.context().restart();
  loop.Spawn(ReadAdbStream(&loop, input, &devices));
  loop.Run();
  return devices > 0;
}

// The input is the content of these files, with a form feed between them, and then getprop's
// output.
bool ParseSystemFiles(const std::string& input) {
  static const TempDirectory root;
  std::vector<std::string> paths = {"/proc/cpuinfo", GetCpuPath("present"), GetCpuPath("online")};
  for (const uint32_t cpu : {0, 1}) {
    for (const char* name : {"cpufreq/related_cpus", "cpufreq/cpuinfo_max_freq", "cpu_capacity",
                             "regs/identification/midr_el1", "topology/thread_siblings_list"}) {
      paths.push_back(GetCpuPath(cpu, name));
    }
  }
  paths.insert(paths.end(), {GetCpuPath("isolated"), "/sys/devices/soc0/machine",
                             "/sys/firmware/devicetree/base/compatible"});
  std::vector<std::string> contents = absl::StrSplit(input, '\f');
  contents.resize(paths.size() + 1);
  for (size_t i = 0; i < paths.size(); ++i) root.Write(paths[i].substr(1), contents[i]);
  const Device device = DescribeDevice(SystemFiles(root.path()), ParseGetprop(contents.back()),
                                       CpuSet::FromRange({0, 1}));
  CheckRoundTrip(device);
  size_t cluster_cpu_count = 0;
  for (const Cluster& cluster : device.clusters()) cluster_cpu_count += cluster.cpus_size();
  CheckInvariant(cluster_cpu_count == GetAllCpus(device).size(), "clusters must be disjoint");
  return device.clusters_size() > 1;
}

bool ParseAndroidServices(const std::string& input) {
  AndroidReport report;
  ParseThermalService(input, &report);
  ParseBatteryService(input, &report);
  ParsePowerService(input, &report);
  return ParseTaskStat(input).has_value() || report.charging.has_value();
}

bool ParseCpuSets(const std::string& input) {
  bool is_accepted = false;
  for (const auto& set :
       {CpuSet::ParseList(input), CpuSet::ParseMask(input),
        SelectCpus(MakeTwoClusterDevice(), input, 1, CpuSet::FromRange({0, 1}))}) {
    if (!set.ok()) continue;
    is_accepted = true;
    CheckInvariant(CpuSet::ParseList(set->FormatList()) == set, "a CPU list must round-trip");
    CheckInvariant(CpuSet::ParseMask(set->FormatMask()) == set, "a CPU mask must round-trip");
  }
  return is_accepted;
}

bool ParseSelector(const std::string& input) {
  const absl::StatusOr<Selector> selector = Selector::Parse(input);
  if (!selector.ok()) return false;
  const Device device = MakeTwoClusterDevice();
  if (selector->Matches(device)) return true;
  CheckInvariant(selector->is_name() || !selector->DescribeMismatch(device).empty(),
                 "a mismatch must have a description");
  return false;
}

bool ParseLabelsFile(const std::string& input) {
  const auto labels = ParseClassLabels(input);
  if (!labels.ok()) return false;
  CheckInvariant(!labels->labels.empty(), "a valid file must have a label");
  for (const auto& [index, label] : labels->labels)
    CheckInvariant(SanitizeUtf8(label.name) == label.name, "a label must be valid UTF-8");
  return true;
}

// The first line of `input` is the tool name.
bool ParseVendorLog(const std::string& input) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(input, absl::MaxSplits('\n', 1));
  if (FindTool(parts.first) == nullptr) return false;
  Case spec;
  spec.set_runtime(parts.first);
  spec.mutable_model()->set_name("m");
  spec.set_accelerator(input.size() % 2 == 0 ? "gpu" : "");
  std::vector<Event::Printed> logs(input.contains("===") ? 2 : 1);
  for (Event::Printed& log : logs) log.set_stdout(parts.second);
  logs.back().set_profiled(logs.size() == 2);
  Result result;
  if (!SummarizeVendorLogs(spec, logs, &result).ok()) return false;
  CheckRoundTrip(result);
  const Latency& ms = result.latency_ms();
  for (const double value : {ms.min(), ms.p50(), ms.mean(), ms.max(), result.load_ms()}) {
    CheckInvariant(std::isfinite(value) && value >= 0, "a time must be finite and non-negative");
  }
  return true;
}

template <typename Message>
bool ReadAs(const std::string& line, Message* message) {
  try {
    ReadReply(nlohmann::json::parse(line), message);
    return true;
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

// Parses a runner reply and builds a Result from it.
bool ParseRunnerMessage(const std::string& input) {
  std::vector<Event> events(5);
  AccuracyProgress score;
  const std::array is_parsed = {ReadAs(input, events[0].mutable_launched()),
                                ReadAs(input, events[1].mutable_iterations()),
                                ReadAs(input, events[2].mutable_outputs()),
                                ReadAs(input, events[3].mutable_profiled()),
                                true,  // events[4] is not parsed from the input
                                ReadAs(input, &score)};
  events[4].mutable_ended()->set_status(Result::OK);
  ResultBuilder builder(false);
  for (size_t i = 0; i < events.size(); ++i) {
    if (is_parsed[i]) builder.Add(events[i]);
  }
  Case spec;
  spec.mutable_model()->set_name("m");
  CheckRoundTrip(builder.Build(spec, MakeTwoClusterDevice()));
  return std::ranges::count(is_parsed, true) > 1;
}

bool ParseTensorFiles(const std::string& input) {
  const std::span bytes(reinterpret_cast<const uint8_t*>(input.data()), input.size());
  for (const size_t position : runner::FindStateDeclarations(bytes)) {
    CheckInvariant(position < input.size(), "a flag offset must be within the model");
  }
  runner::SelectGraph(bytes, "");
  runner::FindOperatorNames(bytes);
  try {
    const runner::NpyHeader header = runner::ParseNpyHeader("x", input);
    CheckInvariant(header.data_offset <= input.size(), "data_offset must be within the file");
    runner::ViewNpy("x", input, header.spec);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

std::span<const FuzzedParser> GetFuzzedParsers() {
  static const std::vector<FuzzedParser> parsers = {
      {"adb",
       ParseAdbReplies,
       {"OKAY0000002aA1  device model:Pixel_8 transport_id:123\n",
        "OKAY0034B2 no permissions (udev); see [x] transport_id:4567\n"}},
      {"sysfs",
       ParseSystemFiles,
       {"processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd05\n\nHardware\t: "
        "MT6785\n\f0-1\f0-1"
        "\f0\f1800000\f400\f0x410fd050\f0\f1\f2400000\f1024\f0x410fd410\f1\f\fSM8250\fqcom,kona\0"
        "\f[ro.product.model]: [Pixel]\n[ro.build.version.sdk]: [34]\n[ro.soc.model]: [zuma]\n"s}},
      {"android",
       ParseAndroidServices,
       {"Current Battery Service state:\n  AC powered: true\n  status: 2\n  level: 80\n  scale: "
        "100\n"
        "  temperature: 310\nThermal Status: 1\nCurrent temperatures from "
        "HAL:\n\tTemperature{mValue="
        "41.5, mType=0, mName=cpu, mStatus=0}\n  mWakefulness=Awake\n",
        "7 (a) b) S 1 7 7 0 -1 0 0 0 0 0 5 6 0 0 20 0 1 0 9 9 9 9 0 0 0 0 0 0 0 0 0 0 0 0 17 1 0 "
        "0"}},
      {"models", ParseAndResolveModel, ListModelSamples()},
      {"cpus", ParseCpuSets, {"0-3,7", "0 1 2", "0xf0", " Big "}},
      {"selector", ParseSelector, {"model=Pixel 8,sdk>=33", "soc!=x*"}},
      {"labels",
       ParseLabelsFile,
       {"\xef\xbb\xbf"
        "cat\r\ndog\r\n",
        "id,name\n0,cat\n2,\"n01234567 dog\"\n", R"({"0": ["n01234567", "cat"], "2": "dog"})"}},
      {"vendor",
       ParseVendorLog,
       // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
       {"llama-cpp\n| model | test | t/s |\n| a | pp512 | 80.50 ± 1.00 |\n| a | tg128 | 12.5 ± 0.1 "
        "|\n",
        "hexagon-nn\n0,0.75,12,a\nAppReported: 25\n30.0 msecs for 2 iterations (15.0 / "
        "iter)\nTotal 1 nodes.\n"
        "node,0x20,a,b,executions,2,cycles,5,100.0 %,cum_cycles,5,100.0 %\n",
        "tflite\ncount=3 first=11 curr=13 min=11 max=13 avg=12 std=1\nInference timings in us: "
        "Init: 900, "
        "First inference: 13, Warmup (avg): 13, Inference (avg): 12\n",
        "ncnn\nm  min = 1.00  max = 3.00  avg = 2.00\n",
        "mnn\n[ - ] m    max =    3.000 ms  min =    1.000 ms  avg =    2.000 ms\n",
        "paddle-lite\ninit  = 5\nmin   = 1\nmax   = 3\navg   = 2\n",
        "onnxruntime\nSession creation time cost: 0.5 s\nFirst inference time cost: 1 ms\nTotal "
        "inference requests: 10\nAverage inference time cost: 0.05 ms\nPeak working set size: "
        "2097152 bytes\nMin Latency: 4e-05 s\nMax Latency: 9e-05 s\nP50 Latency: 5e-05 s\nP90 "
        "Latency: 6e-05 s\nP99 Latency: 9e-05 s\n"}},
      {"runner",
       ParseRunnerMessage,
       {R"({"count":4,"top1":2,"top5":3,"done":true,"metrics":[{"name":"a","value":1}]})",
        R"({"start_ns":[1,5],"duration_ns":[3,4],"cycles":9,"instructions":9})",
        R"({"runtime":{"name":"a","version":"1"},"load_ns":1,"prepare_ns":2,"inputs":[{"name":"x",)"
        R"("type":"f","shape":[1]}],"delegation":{"nodes":3,"delegated_nodes":2,"complete":false}})",
        R"({"top":[{"index":1,"score":0.5}],"agreements":[{"against":"a","elements":2,)"
        R"("mismatches":1}],"iterations":2,"inference_ns":9,"ops":[{"name":"a","executions":2,"total_ns":4}]})"}},
      {"tensors",
       ParseTensorFiles,
       {"\x93NUMPY\x01\x00\x3a\x00{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }\n"
        "\0\0\0\0"s}}};
  return parsers;
}

}  // namespace paddock::testing
