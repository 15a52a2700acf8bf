// Tokens, roles and projects, through a network listener.
#include <csignal>

#include "common/base/sha256.h"
#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

// A CLI user who authenticates to the daemon with a token.
class LabUser {
 public:
  LabUser(Farm& farm, const std::string& name, const std::string& role,
          const std::string& projects = "default")
      : token(farm.RunCliChecked({"token", name, "--role", role, "--projects", projects}).json()) {}

  StringList BuildCommand(const StringList& arguments) const {
    return Concatenate({"env", "PADDOCK_TOKEN=" + token.at("secret").get<std::string>(),
                        "PADDOCK_HOME=" + std::filesystem::absolute("own-home").string(),
                        GetBuildPath("bin/paddock"), "--json", "--server", server},
                       arguments);
  }
  ProcessResult operator()(const StringList& arguments) const {
    return RunProcess(BuildCommand(arguments));
  }

  Json token;
  std::string server = "127.0.0.1:7001";
};

void ExpectRejected(const ProcessResult& outcome, const std::string& cause) {
  EXPECT_EQ(outcome.exit_code, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

const StringList kRunTrue = {"exec", "--on", "all", "--", "true"};
constexpr const char* kListenConfig = "listen = '127.0.0.1:7001'\n";

FARM_TEST(Access, LoopbackRequiresTokenAndRole, "1") {
  farm.WriteDaemonConfig(kListenConfig);
  const LabUser viewer(farm, "viewer", "view");
  const LabUser ci(farm, "ci", "submit");
  const LabUser other(farm, "other", "submit");
  ExpectRejected(farm.RunCli({"devices", "--server", ci.server}), "needs a token");
  EXPECT_EQ(viewer({"devices"}).json()["devices"].size(), 1);
  ExpectRejected(viewer(kRunTrue), "role submit");
  ExpectRejected(viewer({"exec", "--on", "all", "--push", farm.Write("f", "f"), "--", "true"}),
                 "role submit");
  ExpectRejected(ci({"token", "ci", "--role", "admin"}), "role admin");
  ExpectRejected(ci({"device", "all", "--drain"}), "role admin");
  ExpectRejected(ci({"exec", "--", "true"}), "specify --on");

  const std::string job =
      ci({"exec", "--on", "all", "--rounds=0", "--detach", "--", "true"}).json()["job"];
  ExpectRejected(other({"cancel", job}), "only the owner, ci, or an admin");
  Process watcher(viewer.BuildCommand({"watch", job}));
  farm.RunCliChecked({"token", "--revoke", viewer.token["id"]});
  EXPECT_THAT(watcher.Wait().err, HasSubstr("revoked"));
  EXPECT_EQ(ci({"cancel", job}).exit_code, 0);

  const std::string lease = ci({"lease", "--on", "all"}).json()["id"];
  ExpectRejected(other({"release", lease}), "only the owner, ci, or an admin");
  ExpectRejected(other({"exec", "--lease", lease, "--", "true"}), "belongs to ci");
  Json latest_entry = farm.RunCliChecked({"audit"}).json()["entries"][0];
  EXPECT_EQ(latest_entry["user"], "ci");
  EXPECT_EQ(latest_entry["action"], "AcquireLease");
  const std::string secret = ci.token["secret"];
  EXPECT_EQ(RunProcess({"grep", "-rqF", secret, farm.GetHomeDirectory()}).exit_code, 1);
}

FARM_TEST(Access, LocalExecutionRequiresAllowLocal, "0") {
  farm.WriteDaemonConfig(kListenConfig);
  const LabUser ci(farm, "ci", "submit");
  const StringList local = {"exec", "--on", "local", "--", "true"};
  ExpectRejected(ci(local), "allow-local");
  ExpectRejected(farm.RunCli(local), "allow-local");
  farm.StopDaemon(SIGTERM);
  farm.WriteDaemonConfig(std::string(kListenConfig) + "allow-local = true");
  farm.RunCliChecked({"jobs"});
  EXPECT_EQ(ci(local).exit_code, 0);

  ASSERT_EQ(ci({"schedule", farm.Write("s.toml", "command = ['true']"), "--on=local", "--every=1s"})
                .exit_code,
            0);
  farm.StopDaemon(SIGTERM);
  farm.WriteDaemonConfig(kListenConfig);
  WaitUntil("the schedule is rejected", [&] {
    return farm.RunCli({"schedule", "--list"}).out.find("allow-local") != std::string::npos;
  });
}

FARM_TEST(Access, ProjectsIsolateJobsAndFiles, "1") {
  farm.WriteDaemonConfig(kListenConfig);
  const LabUser vision(farm, "v", "submit", "vision");
  const LabUser speech(farm, "s", "submit", "speech");
  const std::string job =
      vision({"exec", "--on", "all", "--push", farm.Write("secret", "weights"), "--", "true"})
          .json()["job"];
  const std::string cached_path = "/data/local/tmp/paddock/cache/" + ComputeSha256("weights");
  ASSERT_TRUE(exists(Phone(0).GetHostPath(cached_path)));

  for (const char* command : {"show", "cancel"})
    ExpectRejected(speech({command, job}), "there is no job");
  ExpectRejected(speech({"compare", job, job}), "there is no job");
  ExpectRejected(speech({"jobs", "--project", "vision"}), "not for the project");
  EXPECT_TRUE(speech({"jobs"}).json()["jobs"].empty());
  EXPECT_TRUE(speech({"history"}).json()["series"].empty());
  EXPECT_EQ(speech({"exec", "--on", "all", "--", "cat", cached_path}).GetOnlyResult()["exit_code"],
            1);
  EXPECT_EQ(farm.RunCliChecked({"show", job}).json()["project"], "vision");
}

FARM_TEST(Access, NonLoopbackListenerRequiresTls, "1") {
  ExpectRejected(RunProcess({GetBuildPath("bin/paddockd"), "--listen", "0.0.0.0:7001"}),
                 "need TLS");
  const ProcessResult openssl_result =
      RunProcess({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-keyout", "key.pem", "-out", "cert.pem", "-subj", "/CN=lab", "-addext",
                  "subjectAltName=IP:127.0.0.1"});
  ASSERT_EQ(openssl_result.exit_code, 0) << openssl_result;
  const std::string directory = std::filesystem::current_path();
  farm.WriteDaemonConfig("listen = '0.0.0.0:7001'\ntls-cert = '" + directory +
                         "/cert.pem'\ntls-key = '" + directory + "/key.pem'");
  LabUser ci(farm, "ci", "submit");
  EXPECT_EQ(ci(kRunTrue).exit_code, 4);
  ci.server = "https://" + ci.server;
  EXPECT_EQ(ci(kRunTrue).exit_code, 4);  // The certificate is not trusted yet.
  setenv("PADDOCK_CA", "cert.pem", 1);
  EXPECT_EQ(ci(kRunTrue).exit_code, 0);
}

}  // namespace
}  // namespace paddock::testing
