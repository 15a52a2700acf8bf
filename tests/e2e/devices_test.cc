// Device discovery, the agent's footprint, and recovery from connection and process failures.
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <csignal>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Json FindListedDevice(Farm& farm, const Phone& phone) {
  Json list = farm.RunCliChecked({"devices"}).json();
  for (const Json& device : list["devices"]) {
    if (device.at("serial") == phone.serial()) return device;
  }
  return {};
}

FARM_TEST(Devices, ListIncludesClusters, "2") {
  EXPECT_EQ(farm.RunCliChecked({"devices"}).json()["devices"].size(), 2);
  Json device = FindListedDevice(farm, Phone(1));
  EXPECT_EQ(device["state"], "READY");
  EXPECT_EQ(device["model"], "Virtual Phone 1");
  EXPECT_EQ(device["clusters"][1]["cpus"], Json({1}));
  EXPECT_EQ(device["clusters"][1]["max_khz"], 3000000);
  EXPECT_EQ(device["groups"], Json::parse(R"({"little": [0], "big": [1], "prime": [1]})"));
}

FARM_TEST(Devices, SelectedBySerialSelectorOrEnvironment, "2") {
  const std::string second_serial = Phone(1).serial();
  const auto get_selected_serial = [&](const StringList& arguments) {
    return farm.RunCliChecked(arguments).GetOnlyResult()["device"]["serial"];
  };
  EXPECT_EQ(get_selected_serial({"exec", "--on", second_serial, "--", "true"}), second_serial);
  EXPECT_EQ(get_selected_serial({"exec", "--on", "model=Virtual Phone 1,sdk>=33", "--", "true"}),
            second_serial);
  setenv("ANDROID_SERIAL", second_serial.c_str(), 1);
  EXPECT_EQ(get_selected_serial({"exec", "--", "true"}), second_serial);
  EXPECT_EQ(get_selected_serial({"exec", "--on", Phone(0).serial(), "--", "true"}),
            Phone(0).serial());
}

FARM_TEST(Devices, AgentMatchesArchitecture, "x86_64,arm64,armv7,board+arm64") {
  StringList architectures;
  for (Json& result : farm.RunCliChecked({"exec", "--", "uname", "-m"}).GetResults(4)) {
    architectures.push_back(result["device"]["abi"].get<std::string>() + " " +
                            result["stdout"].get<std::string>());
  }
  EXPECT_THAT(architectures, ::testing::UnorderedElementsAre("x86_64 x86_64\n", "arm64 aarch64\n",
                                                             "armv7 armv7l\n", "arm64 aarch64\n"));
}

FARM_TEST(Devices, RunInParallel, "2") {
  const std::string job =
      farm.SubmitDetached({"exec", "--", "sh", "-c", BlockingCommand::GetScript()});
  for (const int index : {0, 1}) BlockingCommand(Phone(index)).WaitUntilStarted();
  for (const int index : {0, 1}) BlockingCommand(Phone(index)).Unblock();
  farm.RunCliChecked({"watch", job}).GetResults(2);
}

FARM_TEST(Devices, OfflineDeviceShowsRemedyAndReconnects, "1") {
  const Phone phone(0);
  ASSERT_EQ(FindListedDevice(farm, phone)["state"], "READY");
  phone.SignalProcess("/rig/init", SIGSTOP);  // Prevents init from restarting adbd.
  phone.SignalProcess("adbd", SIGKILL);
  WaitUntil("the device is offline",
            [&] { return FindListedDevice(farm, phone)["state"] == "OFFLINE"; });
  EXPECT_THAT(FindListedDevice(farm, phone)["problem"].dump(),
              ::testing::ContainsRegex("connect|cable"));
  const ProcessResult rejected = farm.RunCli({"exec", "--on", phone.serial(), "--", "true"});
  EXPECT_NE(rejected.exit_code, 0);
  EXPECT_THAT(rejected.out + rejected.err, HasSubstr("offline"));

  phone.SignalProcess("/rig/init", SIGCONT);
  WaitUntil("the device is ready",
            [&] { return FindListedDevice(farm, phone)["state"] == "READY"; });
  farm.RunCliChecked({"exec", "--", "true"});
}

FARM_TEST(Recovery, UnresponsiveDeviceDoesNotBlockOthers, "2") {
  farm.RunCliChecked({"devices"});
  Phone(0).SignalProcess("adbd", SIGSTOP);
  const std::string job = farm.SubmitDetached({"exec", "--", "true"});
  WaitUntil("one phone has finished",
            [&] { return !farm.RunCliJson({"show", job}).json()["results"].empty(); });
  const ProcessResult partial = farm.RunCliJson({"show", job});
  EXPECT_EQ(partial.json()["state"], "RUNNING");
  EXPECT_EQ(partial.GetOnlyResult()["device"]["serial"], Phone(1).serial());
  farm.RunCliChecked({"exec", "--on", Phone(1).serial(), "--", "true"});

  Phone(0).SignalProcess("adbd", SIGCONT);
  farm.RunCliChecked({"watch", job}).GetResults(2);
}

FARM_TEST(Recovery, InitiallyUnresponsiveDeviceDoesNotBlockOthers, "2") {
  Phone(0).SignalProcess("adbd", SIGSTOP);
  farm.RunCliChecked({"exec", "--on", Phone(1).serial(), "--", "true"}).GetOnlyResult();
}

// The command exits while the daemon is disconnected. Its result must be delivered, and it must not
// run twice.
void ExpectToResumeAfter(Farm& farm, const std::function<void()>& inject_failure) {
  const BlockingCommand blocking_command(Phone(0));
  const std::string job =
      farm.SubmitDetached({"exec", "--", "sh", "-c", BlockingCommand::GetScript()});
  blocking_command.WaitUntilStarted();
  inject_failure();
  blocking_command.Unblock();
  Json result = farm.RunCliChecked({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["stdout"], "passed\n");
  EXPECT_EQ(result["latency_ms"]["count"], 1);
  EXPECT_EQ(blocking_command.GetStartCount(), 1);
}

FARM_TEST(Recovery, RunSurvivesConnectionLoss, "1") {
  ExpectToResumeAfter(farm, [] {
    ASSERT_EQ(RunProcess({"adb", "disconnect", Phone(0).serial()}).exit_code, 0);
    ASSERT_EQ(RunProcess({"adb", "connect", Phone(0).serial()}).exit_code, 0);
  });
}

FARM_TEST(Recovery, AdbdRestartKillsAgentAndCaseIsRetried, "1") {
  const BlockingCommand blocking_command(Phone(0));
  const std::string job =
      farm.SubmitDetached({"exec", "--", "sh", "-c", BlockingCommand::GetScript()});
  blocking_command.WaitUntilStarted();
  Phone(0).SignalProcess("adbd", SIGKILL);
  WaitUntil("the case is retried", [&] { return blocking_command.GetStartCount() == 2; });
  blocking_command.Unblock();
  Json result = farm.RunCliChecked({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["attempts"][0]["status"], "LOST");
  EXPECT_EQ(result["stdout"], "passed\n");
}

FARM_TEST(Recovery, RunSurvivesDaemonRestart, "1") {
  ExpectToResumeAfter(farm, [&] { farm.StopDaemon(SIGKILL); });
}

FARM_TEST(Daemon, SocketIsPrivateAndNoPortIsForwarded, "1") {
  farm.RunCliChecked({"exec", "--", "true"});
  const ProcessResult forwards = RunProcess({"adb", "forward", "--list"});
  EXPECT_EQ(forwards.exit_code, 0);
  EXPECT_THAT(forwards.out, Not(HasSubstr("tcp:")));

  const fs::path socket = farm.GetHomeDirectory() / "paddockd.sock";
  ASSERT_TRUE(fs::is_socket(socket));
  for (const fs::path& path : {farm.GetHomeDirectory(), socket}) {
    EXPECT_EQ(fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all),
              fs::perms::none)
        << path;
  }
}

FARM_TEST(Daemon, DoesNotInheritCliDescriptors, "0") {
  // cat ends only when every copy of the pipe is closed.
  const ProcessResult outcome =
      RunProcess({"sh", "-c", R"("$0" jobs --json 2>&1 7>&1 | cat)", GetBuildPath("bin/paddock")});
  EXPECT_THAT(outcome.json()["jobs"], IsEmpty());
  EXPECT_NE(farm.GetDaemonPid(), 0);
}

FARM_TEST(Daemon, ConcurrentCommandsStartOneDaemon, "1") {
  Process first = farm.StartCli({"exec", "--", "true"});
  Process second = farm.StartCli({"exec", "--", "true"});
  for (Process* cli : {&first, &second}) {
    const ProcessResult outcome = cli->Wait();
    EXPECT_EQ(outcome.exit_code, 0) << outcome;
  }
  EXPECT_EQ(farm.RunCliChecked({"jobs"}).json()["jobs"].size(), 2);
}

FARM_TEST(Agent, PeakMemoryIsAtMostTenMegabytes, "1") {
  farm.RunCliChecked(
      {"run", GetBuildPath("models/convnet.onnx"), "--runs", "20", "--launches", "2"});
  const std::string status = ReadFileOrEmpty(
      "/proc/" + std::to_string(Phone(0).WaitForProcess("paddock-agent")) + "/status");
  const std::string label = "VmHWM:";
  const int64_t peak_kib = std::stoll(status.substr(status.find(label) + label.size()));
  EXPECT_LE(peak_kib * 1024, 10'000'000);
}

TEST(Agent, IsStaticSmallAndAlignedForLargePages) {
  for (const std::string arch : {"arm64", "armv7", "x86_64"}) {
    SCOPED_TRACE(arch);
    const fs::path agent = GetLibPath("agents/" + arch + "/paddock-agent");
    EXPECT_LE(fs::file_size(agent), 8'000'000);
    const std::string headers = RunProcess({"readelf", "--wide", "--segments", agent}).out;
    EXPECT_THAT(headers, Not(HasSubstr("INTERP")));
    ASSERT_THAT(headers, HasSubstr(" LOAD "));
    for (const absl::string_view line : absl::StrSplit(headers, '\n')) {
      if (!absl::StrContains(line, " LOAD ")) continue;
      EXPECT_GE(std::stoi(std::string(line.substr(line.rfind(' '))), nullptr, 16), 16384) << line;
    }
  }
}

TEST(Cli, IsStatic) {
  if (fs::exists(GetBuildPath("bin/paddock-agent")))
    GTEST_SKIP() << "a sanitized program cannot be static";
  const std::string headers =
      RunProcess({"readelf", "--segments", GetBuildPath("bin/paddock")}).out;
  EXPECT_THAT(headers, HasSubstr(" LOAD "));
  EXPECT_THAT(headers, Not(HasSubstr("INTERP")));
}

}  // namespace
}  // namespace paddock::testing
