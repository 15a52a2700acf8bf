// Two daemons on one PostgreSQL, each with one of the two phones.
#include <csignal>

#include "tests/e2e/harness/farm.h"
#include "tests/support/postgres.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

class TwoHosts {
 public:
  TwoHosts(Farm& farm, const std::string& artifacts) {
    for (int index = 0; index < 2; ++index) Phone(index).SetModel("Peer");
    setenv("PADDOCK_STORE", postgres.url().c_str(), 1);
    setenv("PADDOCK_ARTIFACTS", artifacts.c_str(), 1);
    setenv("PADDOCK_DEVICE_RETURN_S", "6", 1);
    farm.WriteDaemonConfig("exclude = ['" + Phone(1).serial() + "']");
    StartSecondDaemon();
    WaitUntil("the first daemon lists both devices", [&] {
      return farm.RunCliChecked({"devices", "--on", "model=Peer"}).json()["devices"].size() == 2;
    });
  }

  void StartSecondDaemon() {
    second_daemon.emplace(StringList{"env", second_home_, GetBuildPath("bin/paddockd"), "--exclude",
                                     Phone(0).serial()});
  }
  ProcessResult RunCliOnSecondHost(const StringList& arguments) const {
    return RunProcess(
        Concatenate({"env", second_home_, GetBuildPath("bin/paddock"), "--json"}, arguments));
  }

  PostgresServer postgres;
  std::optional<Process> second_daemon;

 private:
  const std::string second_home_ = "PADDOCK_HOME=" + std::filesystem::absolute("other").string();
};

void ExpectFileRoundTrip(Farm& farm, const TwoHosts& hosts) {
  const ProcessResult outcome =
      farm.RunCliChecked({"exec", "--on", Phone(1).serial(), "--push", farm.Write("in", "sent"),
                          "--pull", "back", "--output-dir", "out", "--", "cp", "in", "back"});
  EXPECT_EQ(ReadFileOrEmpty("out/back"), "sent");
  EXPECT_EQ(hosts.RunCliOnSecondHost({"show", "last"}).json(), outcome.json());
}

FARM_TEST(Hosts, BothDaemonsServeJobsAcrossPostgresRestart, "2") {
  TwoHosts hosts(farm, std::filesystem::absolute("shared"));
  ExpectFileRoundTrip(farm, hosts);

  const BlockingCommand blocking_command{Phone(1)};
  const std::string job = farm.SubmitDetached(
      {"exec", "--on", Phone(1).serial(), "--", "sh", "-c", BlockingCommand::GetScript()});
  blocking_command.WaitUntilStarted();
  hosts.postgres.Restart(std::chrono::seconds(7));  // Exceeds the host heartbeat timeout.
  WaitUntil("the daemon has reconnected", [&] { return farm.RunCli({"jobs"}).exit_code == 0; });
  farm.RunCliChecked({"exec", "--on", Phone(0).serial(), "--wait", "1m", "--", "sleep", "2"});
  EXPECT_EQ(farm.RunCliChecked({"cancel", job}).GetOnlyResult()["status"], "CANCELLED");
  EXPECT_EQ(blocking_command.GetStartCount(), 1);
  const ProcessResult backup = RunProcess({GetBuildPath("bin/paddockd"), "--backup", "copy"});
  ASSERT_EQ(backup.exit_code, 0) << backup;
  EXPECT_THAT(RunProcess({"pg_restore", "-f-", "copy/paddock.dump"}).out, HasSubstr(job));
}

// Signals the second host while its device runs the first of its two cases.
void ExpectTaskFailover(Farm& farm, int signal_number, const char* pick, size_t result_count) {
  TwoHosts hosts(farm, std::filesystem::absolute("shared"));
  const std::string job = farm.SubmitDetached(
      {"run", "--pick", pick,
       farm.Write("s.toml", "command = ['sh', '-c', '" + BlockingCommand::GetScript() +
                                "']\n[[case]]\n[[case]]\n")});
  for (int index = 0; index < 2; ++index) BlockingCommand(Phone(index)).WaitUntilStarted();
  hosts.second_daemon->Signal(signal_number);
  for (int index = 0; index < 2; ++index) BlockingCommand(Phone(index)).Unblock();
  const ProcessResult outcome = farm.WaitForJob(job);
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  for (Json& result : outcome.GetResults(result_count))
    EXPECT_EQ(result["device"]["serial"], Phone(0).serial());
  EXPECT_THAT(outcome.out, HasSubstr("stopped responding"));

  // The host resumes with a finished plan whose result is stale.
  signal_number == SIGSTOP ? hosts.second_daemon->Signal(SIGCONT) : hosts.StartSecondDaemon();
  farm.RunCliChecked({"exec", "--on", Phone(1).serial(), "--wait", "1m", "--", "true"});
  EXPECT_EQ(hosts.RunCliOnSecondHost({"show", job}).json(), outcome.json());
}

FARM_TEST(Hosts, JobFinishesAfterHostIsKilled, "2") { ExpectTaskFailover(farm, SIGKILL, "all", 4); }
FARM_TEST(Hosts, ResumedHostWritesNoStaleResults, "2") {
  ExpectTaskFailover(farm, SIGSTOP, "any", 2);
}

void ShareFilesThroughSeaweed(Farm& farm) {
  setenv("AWS_ACCESS_KEY_ID", "paddock", 1);
  setenv("AWS_SECRET_ACCESS_KEY", "only-for-this-test", 1);
  setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:8333", 1);
  std::filesystem::create_directory("weed");
  const Process weed({std::string(PADDOCK_SEAWEED_DIR) + "/bin/weed", "server", "-s3", "-dir=weed",
                      "-ip=127.0.0.1", "-master.volumeSizeLimitMB=16", "-master.raftHashicorp"});
  WaitUntil("the bucket is created", [] {
    return RunProcess({"curl", "-fsX", "PUT", "--noproxy", "*", "--aws-sigv4",
                       "aws:amz:us-east-1:s3", "-u", "paddock:only-for-this-test", "-H",
                       "x-amz-content-sha256: UNSIGNED-PAYLOAD", "http://127.0.0.1:8333/lab"})
               .exit_code == 0;
  });
  const TwoHosts hosts(farm, "s3://lab/files");
  ExpectFileRoundTrip(farm, hosts);

  farm.StopDaemon(SIGTERM);
  setenv("AWS_SECRET_ACCESS_KEY", "wrong", 1);
  EXPECT_THAT(farm.RunCli({"exec", "--push", farm.Write("new", "new"), "--", "true"}).err,
              HasSubstr("SignatureDoesNotMatch"));
}

TEST(Hosts, FilesTransferThroughS3) {
  if (!std::filesystem::exists(PADDOCK_SEAWEED_DIR "/ready")) {
    GTEST_SKIP() << "SeaweedFS is absent: ./dev test installs it where there is micromamba";
  }
  RunInFarm("2", ShareFilesThroughSeaweed);
}

}  // namespace
}  // namespace paddock::testing
