// Device selection, leases, schedules and health checks, on one daemon.
#include <csignal>
#include <set>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

Json GetDevice(Farm& farm, int index) {
  return farm.RunCliChecked({"devices", "--on", Phone(index).serial()}).json()["devices"][0];
}

std::multiset<std::string> CollectDeviceField(const Json& results, const char* field) {
  std::multiset<std::string> values;
  for (const Json& result : results) values.insert(result.at("device").at(field));
  return values;
}

FARM_TEST(Lab, PickSelectsAllEachModelOrAny, "3") {
  Phone(0).SetModel("Peer");
  Phone(1).SetModel("Peer");
  // Each case blocks until both peer devices have one, so neither device can dequeue both.
  const std::string suite =
      farm.Write("s.toml", "command = ['sh', '-c', '" + BlockingCommand::GetScript() +
                               "']\n[[case]]\n[[case]]\n");
  const std::string job = farm.SubmitDetached({"run", suite, "--pick", "each-model"});
  for (int index = 0; index < 3; ++index) BlockingCommand(Phone(index)).WaitUntilStarted();
  for (int index = 0; index < 3; ++index) BlockingCommand(Phone(index)).Unblock();
  const Json results = farm.WaitForJob(job).GetResults(4);
  EXPECT_EQ(CollectDeviceField(results, "model").count("Peer"), 2);
  EXPECT_EQ(CollectDeviceField(results, "serial").count(Phone(0).serial()), 1);
  EXPECT_EQ(farm.RunCliChecked({"run", suite, "--pick", "any"}).json()["result_count"], 2);
  EXPECT_EQ(farm.RunCliChecked({"run", suite}).json()["result_count"], 6);
}

FARM_TEST(Lab, UnmatchedSelectorIsRejectedUnlessWaiting, "2") {
  Phone(0).Write("/sys/class/power_supply/battery/capacity", "80\n");
  const ProcessResult rejected = farm.RunCli({"exec", "--on", "battery>80", "--", "true"});
  EXPECT_EQ(rejected.exit_code, 2);
  EXPECT_THAT(rejected.err, HasSubstr("whose battery is 80"));
  const ProcessResult timed_out =
      farm.RunCli({"exec", "--on", "tag=cold", "--wait", "1s", "--", "true"});
  EXPECT_EQ(timed_out.exit_code, 2);
  EXPECT_THAT(timed_out.err, HasSubstr("after a wait of 1 s, no device matches"));

  const std::string job =
      farm.SubmitDetached({"exec", "--on", "tag=cold", "--wait", "5m", "--", "true"});
  farm.StopDaemon(SIGKILL);
  farm.RunCliChecked({"device", Phone(1).serial(), "--tag", "Cold"});
  EXPECT_EQ(farm.WaitForJob(job).GetOnlyResult()["device"]["serial"], Phone(1).serial());
}

FARM_TEST(Lab, LeaseReservesOneDevice, "2") {
  Json first = farm.RunCliChecked({"lease"}).json();
  Json second = farm.RunCliChecked({"lease", "--note", "mine"}).json();
  EXPECT_NE(first["serial"], second["serial"]);
  const ProcessResult rejected = farm.RunCli({"exec", "--", "true"});
  EXPECT_EQ(rejected.exit_code, 2);
  EXPECT_THAT(rejected.err, HasSubstr("leased by"));
  EXPECT_EQ(farm.RunCliChecked({"exec", "--lease", second["id"], "--", "true"})
                .GetOnlyResult()["device"]["serial"],
            second["serial"]);

  farm.RunCliChecked({"release", first["id"]});
  EXPECT_EQ(farm.RunCliChecked({"exec", "--", "true"}).GetOnlyResult()["device"]["serial"],
            first["serial"]);
  farm.RunCliChecked({"lease", "--renew", second["id"], "--for", "1s"});
  farm.RunCliChecked({"exec", "--on", second["serial"], "--wait", "1m", "--", "true"});
  EXPECT_EQ(farm.RunCli({"release", second["id"]}).exit_code, 2);
}

FARM_TEST(Lab, HigherPriorityJobRunsBetweenCases, "1") {
  const BlockingCommand blocking_command{Phone(0)};
  const StringList shell_prefix = {"--", "sh", "-c"};
  const std::string low_priority_job = farm.SubmitDetached(Concatenate(
      {"exec", "--rounds", "2"}, Concatenate(shell_prefix, {"echo -n s >>/data/local/tmp/log; " +
                                                            BlockingCommand::GetScript()})));
  blocking_command.WaitUntilStarted();
  farm.SubmitDetached(Concatenate({"exec", "--priority", "1"},
                                  Concatenate(shell_prefix, {"echo -n u >>/data/local/tmp/log"})));
  blocking_command.Unblock();
  farm.WaitForJob(low_priority_job);
  EXPECT_EQ(Phone(0).Read("/data/local/tmp/log"), "sus");
}

FARM_TEST(Lab, IdempotencyKeyCreatesOneJob, "1") {
  const StringList exec = {
      "exec", "--key", "build 7", "--", "sh", "-c", "echo -n x >>/data/local/tmp/log"};
  const Json job = farm.RunCliChecked(exec).json()["job"];
  EXPECT_EQ(farm.RunCliChecked(exec).json()["job"], job);
  EXPECT_EQ(Phone(0).Read("/data/local/tmp/log"), "x");
  EXPECT_THAT(farm.RunCli({"exec", "--key", "build 7", "--", "true"}).err, HasSubstr("a new key"));
}

FARM_TEST(Lab, DrainedAndExcludedDevicesGetNoTasks, "3") {
  farm.WriteDaemonConfig("exclude = ['" + Phone(2).serial() + "']");
  farm.RunCliChecked({"device", Phone(0).serial(), "--drain", "--reason", "a new cable"});
  Json job = farm.RunCliChecked({"exec", "--", "true"}).json();
  EXPECT_EQ(job["result_count"], 1);
  EXPECT_THAT(job["left_out"].dump(), HasSubstr("a new cable"));
  EXPECT_FALSE(exists(Phone(2).GetHostPath("/data/local/tmp/paddock")));
  farm.RunCliChecked({"device", Phone(0).serial(), "--resume"});
  EXPECT_EQ(farm.RunCliChecked({"exec", "--", "true"}).json()["result_count"], 2);
}

FARM_TEST(Lab, SchedulesRecurAndSoakRunsWhenIdle, "1") {
  const std::string suite =
      farm.Write("s.toml", "[[case]]\ncommand = ['true']\n[[case]]\ncommand = ['id']\n");
  for (const StringList& rule : {StringList{"--every", "1s"}, {"--soak"}}) {
    const std::string id =
        farm.RunCliChecked(Concatenate({"schedule", suite, "--name", rule[0]}, rule)).json()["id"];
    WaitUntil("the schedule has run twice", [&] {
      Json jobs = farm.RunCliChecked({"jobs"}).json()["jobs"];
      return jobs.size() >= 2 && jobs[1]["name"] == rule[0] &&
             jobs[1]["valid_count"] == (rule.size() == 2 ? 2 : 1);
    });
    farm.RunCliChecked({"schedule", "--remove", id});
  }
  EXPECT_EQ(farm.RunCli({"schedule", suite, "--at", "25:00"}).exit_code, 2);
  EXPECT_NE(farm.RunCliChecked({"schedule", suite, "--at", "02:30"}).json()["next_at"], "");
  EXPECT_EQ(farm.RunCliChecked({"schedule", "--list"}).json()["schedules"].size(), 1);
}

FARM_TEST(Lab, OnlyDeviceFailuresCauseQuarantine, "1") {
  farm.WriteDaemonConfig("return-time = '12s'");
  EXPECT_EQ(farm.RunCli({"exec", "--rounds", "4", "--", "sh", "-c", "kill -SEGV $$"}).exit_code, 1);
  EXPECT_EQ(GetDevice(farm, 0)["state"], "READY");

  const std::string job =
      farm.SubmitDetached({"exec", "--rounds", "3", "--", "sh", "-c", "kill -9 $PPID"});
  WaitUntil("the device is quarantined",
            [&] { return GetDevice(farm, 0)["state"] == "QUARANTINED"; });
  farm.RunCliChecked({"cancel", job});
  WaitUntil("a probe has passed", [&] { return GetDevice(farm, 0)["state"] == "READY"; });
  EXPECT_EQ(farm.RunCliChecked({"jobs", "--project", "health"}).json()["jobs"][0]["name"],
            "health check");
}

FARM_TEST(Lab, ConfiguredTcpDevicesReconnect, "1") {
  farm.WriteDaemonConfig("connect = ['" + Phone(0).serial() + "']");
  farm.RunCliChecked({"exec", "--", "true"});
  ASSERT_EQ(RunProcess({"adb", "kill-server"}).exit_code, 0);
  farm.RunCliChecked({"exec", "--wait", "1m", "--", "true"});
}

FARM_TEST(Maintenance, CleanRemovesAllFilesAndAgentReinstalls, "phone,board") {
  farm.RunCliChecked({"exec", "--push", farm.Write("data", "x"), "--", "true"});
  farm.RunCliChecked({"clean"});
  EXPECT_TRUE(is_empty(Phone(0).GetHostPath("/data/local/tmp")));
  EXPECT_TRUE(is_empty(Phone(1).GetHostPath("/var/tmp")));
  for (int index = 0; index < 2; ++index)
    EXPECT_TRUE(Phone(index).FindProcesses("paddock-agent").empty());

  farm.SubmitDetached({"exec", "--", "sh", "-c", "sleep 600"});
  const ProcessResult busy = farm.RunCli({"clean"});
  EXPECT_EQ(busy.exit_code, 4);
  EXPECT_THAT(busy.out, HasSubstr("has unfinished tasks"));
}

FARM_TEST(Maintenance, CleanPreservesHoldsAndLeases, "2") {
  farm.RunCliChecked({"device", Phone(0).serial(), "--exclude"});
  farm.RunCliChecked({"lease", "--on", Phone(1).serial()});
  EXPECT_EQ(farm.RunCliJson({"clean"}).exit_code, 4);
  const Json devices = farm.RunCliChecked({"devices"}).json()["devices"];
  EXPECT_EQ(devices[0]["state"], "EXCLUDED");
  EXPECT_NE(devices[1]["leased"], "");
  EXPECT_EQ(farm.RunCliJson({"clean", "--on", Phone(0).serial(), "--on", "absent"}).exit_code, 2);
}

FARM_TEST(Maintenance, CleanWorksOnFullDisk, "phone+disk=1m") {
  const Phone phone(0);
  phone.RunShell("mkdir /data/local/tmp/paddock; echo old >/data/local/tmp/paddock/file");
  farm.RunCliChecked({"clean"});
  EXPECT_EQ(phone.RunShell("ls -A /data/local/tmp").out, "");
}

FARM_TEST(Maintenance, DoctorChecksEachDeviceAndReportsFailures, "phone,phone+disk=1m") {
  const ProcessResult outcome = farm.RunCli({"doctor", "--self-test"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out,
              ::testing::ContainsRegex("(OK|WARNING) +127.0.0.1:6000 +onnxruntime +[0-9.]+ ms"));
  EXPECT_THAT(outcome.out,
              ::testing::ContainsRegex("(OK|WARNING) +127.0.0.1:6000 +executorch +[0-9.]+ ms"));
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("FAILED +127.0.0.1:6001 +agent .*free space"));
  farm.RunCliChecked({"doctor", "--on", Phone(0).serial()});
}

FARM_TEST(Lab, FullDiskRejectsNewJobs, "1") {
  create_directories(farm.GetHomeDirectory());
  ASSERT_EQ(RunProcess({"mount", "-t", "tmpfs", "-o", "size=20m", "none", farm.GetHomeDirectory()})
                .exit_code,
            0);
  farm.RunCliChecked({"exec", "--", "true"});
  RunProcess(
      {"dd", "if=/dev/zero", "bs=64k", "of=" + (farm.GetHomeDirectory() / "filler").string()});
  const ProcessResult rejected = farm.RunCli({"exec", "--", "true"});
  EXPECT_EQ(rejected.exit_code, 2);
  EXPECT_THAT(rejected.err, HasSubstr("nearly full"));
  remove(farm.GetHomeDirectory() / "filler");
  farm.RunCliChecked({"exec", "--", "true"});
  farm.StopDaemon(SIGTERM);
  RunProcess({"umount", "-l", farm.GetHomeDirectory()});
}

FARM_TEST(Lab, OnlineBackupIsRestorable, "1") {
  const StringList exec = {"exec", "--push", farm.Write("data", "kept\n"), "--label", "a=b", "--",
                           "cat",  "data"};
  const std::string job = farm.RunCliChecked(exec).json()["job"];
  const std::string unlimited_job = farm.SubmitDetached({"exec", "--rounds", "0", "--", "true"});
  const ProcessResult backup = RunProcess({GetBuildPath("bin/paddockd"), "--backup", "copy"});
  ASSERT_EQ(backup.exit_code, 0) << backup;
  farm.StopDaemon(SIGTERM);
  remove_all(farm.GetHomeDirectory());
  std::filesystem::rename("copy", farm.GetHomeDirectory());
  EXPECT_EQ(farm.RunCliChecked({"show", job}).GetOnlyResult()["stdout"], "kept\n");
  farm.RunCliChecked({"cancel", unlimited_job});
  // The baseline's file can only come from the backup.
  const ProcessResult compared =
      farm.RunCliJson({"compare", "--commands", "cat data", "--push", farm.Write("data", "new\n"),
                       "--baseline", "a=b", "--launches", "2"});
  EXPECT_EQ(compared.GetOnlyResult()["base"]["stdout"], "kept\n");
}

}  // namespace
}  // namespace paddock::testing
