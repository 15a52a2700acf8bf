#include "host/base/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using StringList = std::vector<std::string>;

class ConfigTest : public ::testing::Test {
 protected:
  ConfigTest() { ClearEnvironment(); }
  ~ConfigTest() override { ClearEnvironment(); }

  static void ClearEnvironment() {
    for (const char* name : {"PADDOCK_STORE", "PADDOCK_ARTIFACTS", "PADDOCK_DEVICE_RETURN_S"}) {
      unsetenv(name);
    }
  }

  absl::StatusOr<Config> TryLoadConfig(const StringList& arguments) const {
    return Config::Load(arguments, directory_.path() / "paddockd.toml");
  }

  Config LoadConfig(const StringList& arguments) const {
    const absl::StatusOr<Config> config = TryLoadConfig(arguments);
    EXPECT_EQ(config.status(), absl::OkStatus());
    return config.value_or(Config());
  }

  std::string GetRejectionMessage(const StringList& arguments) const {
    const absl::Status status = TryLoadConfig(arguments).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return GetMessage(status);
  }

  testing::TempDirectory directory_;
};

TEST_F(ConfigTest, PrecedenceIsOptionEnvironmentFile) {
  EXPECT_EQ(LoadConfig({}).reconnect_timeout, seconds(120));
  directory_.Write("paddockd.toml", "return-time = '3m'");
  EXPECT_EQ(LoadConfig({}).reconnect_timeout, seconds(180));
  setenv("PADDOCK_DEVICE_RETURN_S", "7", 1);
  EXPECT_EQ(LoadConfig({}).reconnect_timeout, seconds(7));
  EXPECT_EQ(LoadConfig({"--return-time", "1m30"}).reconnect_timeout, seconds(90));
}

TEST_F(ConfigTest, ConfigOptionReplacesDefaultFile) {
  directory_.Write("paddockd.toml", "keep-raw-days = 3");
  const Config config = LoadConfig({"--config", directory_.Write("lab/a.toml", "store = 'a.db'")});
  EXPECT_EQ(config.raw_retention_days, 0);
  EXPECT_EQ(config.store, (directory_.path() / "lab/a.db").string());
}

TEST_F(ConfigTest, ListOptionsAppendAndScalarOptionsOverride) {
  directory_.Write("paddockd.toml", "exclude = ['a']");
  const Config config =
      LoadConfig({"--exclude", "[b,c]", "--store=x.db", "--exclude=-d", "--store", "y=z.db"});
  EXPECT_THAT(config.exclude, ElementsAre("a", "[b,c]", "-d"));
  EXPECT_EQ(config.store, "y=z.db");
}

TEST_F(ConfigTest, EmptyValueClearsSetting) {
  setenv("PADDOCK_STORE", "environment.db", 1);
  const Config config = LoadConfig({"--store=", "--auto"});
  EXPECT_EQ(config.store, "");
  EXPECT_TRUE(config.is_auto_started);
}

TEST_F(ConfigTest, FlagAcceptsExplicitValue) {
  EXPECT_TRUE(LoadConfig({"--allow-local"}).allow_local);
  directory_.Write("paddockd.toml", "allow-local = true");
  EXPECT_FALSE(LoadConfig({"--allow-local=false"}).allow_local);
}

TEST_F(ConfigTest, SettingNamesAcceptUpperCaseAndUnderscores) {
  const Config config =
      LoadConfig({"--keep_raw_days", "3", "--KEEP-FILES-DAYS=4", "--backup", "copy"});
  EXPECT_EQ(config.raw_retention_days, 3);
  EXPECT_EQ(config.file_retention_days, 4);
  EXPECT_EQ(config.backup, "copy");
  EXPECT_FALSE(config.is_auto_started);
}

TEST_F(ConfigTest, InvalidOptionsReportCause) {
  const std::vector<std::pair<StringList, std::string>> cases = {
      {{"--stor=a.db"}, "--stor: unknown setting: use one of store, artifacts"},
      {{"--stor", "a.db"}, "--stor: unknown setting"},
      {{"--"}, "--: unknown setting"},
      {{"start"}, "unexpected argument \"start\": see paddockd --help"},
      {{"-x"}, "unexpected argument \"-x\""},
      {{"--allow-local", "false"}, "unexpected argument \"false\""},
      {{"--auto", "--listen"}, "--listen needs a value"},
      {{"--config", "a", "--config", "b"}, "--config is given 2 times"},
      {{"--allow-local=maybe"}, "--allow-local: \"maybe\" must be true or false"},
      {{"--keep-raw-days", "-1"}, "--keep-raw-days: \"-1\" must be a non-negative integer"},
      {{"--return-time", "soon"}, "--return-time: \"soon\" must be a duration of at most 366 days"},
      {{"--tls-key", "a.key"}, "set both tls-cert and tls-key"}};
  for (const auto& [arguments, cause] : cases) {
    EXPECT_THAT(GetRejectionMessage(arguments), HasSubstr(cause));
  }
}

TEST_F(ConfigTest, ErrorNamesVariableOrFileLine) {
  setenv("PADDOCK_DEVICE_RETURN_S", "soon", 1);
  EXPECT_THAT(GetRejectionMessage({}), HasSubstr("PADDOCK_DEVICE_RETURN_S: \"soon\""));
  directory_.Write("paddockd.toml", "\nstor = 'a.db'");
  EXPECT_THAT(GetRejectionMessage({}), HasSubstr("paddockd.toml:2: stor: unknown setting"));
}

}  // namespace
}  // namespace paddock
