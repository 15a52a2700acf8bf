// Device ids across events that replace the agent's seed, and stored files across a copy.
#include <absl/strings/str_replace.h>

#include <csignal>
#include <fstream>

#include "common/base/sha256.h"
#include "tests/e2e/harness/farm.h"
#include "tests/support/postgres.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

constexpr const char* kSeedPath = "/data/local/tmp/paddock/device-id";

Json WaitForDevice(Farm& farm, const std::string& serial, const std::string& state = "READY") {
  Json found;
  WaitUntil(serial + " is " + state, [&] {
    const Json list = farm.RunCliChecked({"devices", "--on", serial}).json();
    for (const Json& device : list.at("devices")) found = device;
    return found.is_object() && found["state"] == state;
  });
  return found;
}

std::string GetDeviceId(Farm& farm, int index) {
  return WaitForDevice(farm, Phone(index).serial())["id"];
}

void PowerOffDevice(int index) {
  const Phone phone(index);
  const pid_t adbd = phone.WaitForProcess("adbd");
  ASSERT_EQ(kill(std::stoi(phone.Read("/pid")), SIGKILL), 0);
  WaitUntil("adbd has exited", [&] { return kill(adbd, 0) != 0; });
  RunProcess({"adb", "disconnect", phone.serial()});
}

void PowerOnDevice(int index) {
  const std::string serial = Phone(index).serial();
  ASSERT_EQ(RunProcess({std::getenv("PHONES"), "--power-on", std::to_string(index)}).exit_code, 0);
  WaitUntil(serial + " is connected", [&] {
    RunProcess({"adb", "connect", serial});
    return RunProcess({"adb", "-s", serial, "get-state"}).out == "device\n";
  });
}

void WipeDeviceStorage(int index) {
  for (const char* path : {"/data/local/tmp", "/var/tmp"}) {
    if (remove_all(Phone(index).GetHostPath(path)) > 0)
      create_directories(Phone(index).GetHostPath(path));
  }
}

void FactoryResetDevice(int index) {
  PowerOffDevice(index);
  WipeDeviceStorage(index);
  PowerOnDevice(index);
}

void RestartAgent(Farm& farm, const Phone& phone) {
  const pid_t agent = phone.WaitForProcess("paddock-agent");
  ASSERT_EQ(kill(agent, SIGKILL), 0);
  WaitUntil("the agent has exited", [&] { return kill(agent, 0) != 0; });
  WaitUntil("another agent has started", [&] {
    farm.RunCliChecked({"devices"});
    return !phone.FindProcesses("paddock-agent").empty();
  });
}

// The rig's adbd cannot change its user, so this replaces the `id` that the daemon runs.
void SetReportedUid(const Phone& phone, int uid) {
  remove(phone.GetHostPath("/bin/id"));
  phone.AddProgram("id", "echo 'uid=" + std::to_string(uid) + "(user)'");
}

void SetIdenticalProperties(int device_count, const std::string& serial_number = "R5CT20PEER") {
  for (int index = 0; index < device_count; ++index) {
    const Phone phone(index);
    phone.SetModel("Peer");
    phone.Write("/build.prop",
                absl::StrReplaceAll(phone.Read("/build.prop"),
                                    {{"VP" + std::to_string(index), serial_number}}));
  }
}

FARM_TEST(DeviceIdentity, CleanPreservesIdHistoryTagsAndHold, "phone,board") {
  const std::string tagged = Phone(0).serial();
  const std::string drained = Phone(1).serial();
  const StringList ids = {GetDeviceId(farm, 0), GetDeviceId(farm, 1)};
  farm.RunCliChecked({"device", tagged, "--tag", "cooled"});
  farm.RunCliChecked({"exec", "--on", tagged, "--", "true"});
  farm.RunCliChecked({"device", drained, "--drain"});

  farm.RunCliChecked({"clean"});
  EXPECT_TRUE(is_empty(Phone(0).GetHostPath("/data/local/tmp")));
  EXPECT_TRUE(is_empty(Phone(1).GetHostPath("/var/tmp")));
  EXPECT_EQ(farm.RunCliChecked({"exec", "--on", "tag=cooled", "--", "true"})
                .GetOnlyResult()["device"]["id"],
            ids[0]);
  EXPECT_TRUE(is_empty(Phone(1).GetHostPath("/var/tmp")));
  EXPECT_EQ(farm.RunCliChecked({"history"}).json()["series"].size(), 1);

  farm.StopDaemon(SIGKILL);
  EXPECT_EQ(WaitForDevice(farm, drained, "DRAINED")["id"], ids[1]);
}

FARM_TEST(DeviceIdentity, DeletedDirectoryAndFactoryResetPreserveLease, "phone,board") {
  for (const int index : {0, 1}) {
    const std::string id = GetDeviceId(farm, index);
    const std::string lease = farm.RunCliChecked({"lease", "--on", id}).json()["id"];
    const auto run_with_lease = [&] {
      return farm.RunCliChecked({"exec", "--lease", lease, "--wait", "30s", "--", "true"})
          .GetOnlyResult();
    };
    WipeDeviceStorage(index);
    RestartAgent(farm, Phone(index));
    EXPECT_EQ(run_with_lease()["device"]["id"], id);

    FactoryResetDevice(index);
    EXPECT_EQ(run_with_lease()["device"]["id"], id);

    farm.StopDaemon(SIGKILL);
    FactoryResetDevice(index);
    EXPECT_EQ(run_with_lease()["device"]["id"], id);
  }
}

FARM_TEST(DeviceIdentity, RootDirectoryPreservesIdInEitherOrder, "2") {
  SetIdenticalProperties(2, "0123456789ABCDEF");
  SetReportedUid(Phone(1), 0);
  for (const int index : {0, 1}) {
    const Phone phone(index);
    const std::string id = GetDeviceId(farm, index);
    for (const int uid : {index == 0 ? 0 : 2000, index == 0 ? 2000 : 0}) {
      SetReportedUid(phone, uid);
      RestartAgent(farm, phone);
      EXPECT_EQ(GetDeviceId(farm, index), id);
    }
    EXPECT_TRUE(exists(phone.GetHostPath(kSeedPath)));
    EXPECT_TRUE(exists(phone.GetHostPath("/data/local/tmp/paddock-root/device-id")));
  }
  EXPECT_NE(GetDeviceId(farm, 0), GetDeviceId(farm, 1));
}

FARM_TEST(DeviceIdentity, TwoAttachmentsShareOneIdAfterADeletedDirectory, "1") {
  const std::string second_address = "localhost:6000";
  ASSERT_EQ(RunProcess({"adb", "connect", second_address}).exit_code, 0);
  const std::string id = GetDeviceId(farm, 0);
  EXPECT_EQ(WaitForDevice(farm, second_address)["id"], id);
  WipeDeviceStorage(0);
  RestartAgent(farm, Phone(0));
  EXPECT_EQ(WaitForDevice(farm, second_address)["id"], id);
  EXPECT_EQ(GetDeviceId(farm, 0), id);
  farm.RunCliChecked({"exec", "--", "true"}).GetOnlyResult();
}

FARM_TEST(DeviceIdentity, IdenticalDevicesHaveDistinctIds, "3") {
  SetIdenticalProperties(3);
  PowerOffDevice(2);
  const auto get_ids = [&] { return StringList{GetDeviceId(farm, 0), GetDeviceId(farm, 1)}; };
  const StringList ids = get_ids();
  ASSERT_NE(ids[0], ids[1]);
  farm.RunCliChecked({"clean"});
  EXPECT_EQ(get_ids(), ids);
  FactoryResetDevice(0);
  EXPECT_EQ(get_ids(), ids);

  for (const int index : {0, 1}) {
    PowerOffDevice(index);
    WipeDeviceStorage(index);
  }
  PowerOnDevice(2);
  EXPECT_THAT(ids, ::testing::Not(::testing::Contains(GetDeviceId(farm, 2))));
  PowerOnDevice(1);
  EXPECT_EQ(GetDeviceId(farm, 1), ids[1]);
  PowerOnDevice(0);
  EXPECT_EQ(get_ids(), ids);
}

FARM_TEST(DeviceIdentity, PlaceholderSerialGetsANewIdWithoutAChipSerial, "2") {
  SetIdenticalProperties(2, "0123456789ABCDEF");
  Phone(1).Write("/sys/devices/soc0/serial_number", "2947561038\n");
  const StringList ids = {GetDeviceId(farm, 0), GetDeviceId(farm, 1)};
  for (const int index : {0, 1}) FactoryResetDevice(index);
  EXPECT_THAT(ids, ::testing::Not(::testing::Contains(GetDeviceId(farm, 0))));
  EXPECT_EQ(GetDeviceId(farm, 1), ids[1]);
}

FARM_TEST(DeviceIdentity, ReconnectedDeviceReclaimsIdFromPeer, "2") {
  SetIdenticalProperties(2);
  PowerOffDevice(1);
  const std::string id = GetDeviceId(farm, 0);
  // The phone moves to address 1, after a peer device has taken address 0.
  Phone(1).Write(kSeedPath, Phone(0).Read(kSeedPath));
  FactoryResetDevice(0);
  ASSERT_EQ(GetDeviceId(farm, 0), id);
  PowerOnDevice(1);
  EXPECT_EQ(GetDeviceId(farm, 1), id);
  EXPECT_NE(GetDeviceId(farm, 0), id);
}

FARM_TEST(DeviceIdentity, CleanPreservesTheLocalId, "0") {
  const Json id = WaitForDevice(farm, "local")["id"];
  farm.RunCliChecked({"clean", "--on", "local"});
  EXPECT_FALSE(exists(farm.GetHomeDirectory() / "local/device-id"));
  EXPECT_EQ(WaitForDevice(farm, "local")["id"], id);
}

FARM_TEST(DeviceIdentity, CleanedDevicePreservesIdAcrossHosts, "1") {
  const PostgresServer postgres;
  setenv("PADDOCK_STORE", postgres.url().c_str(), 1);
  setenv("PADDOCK_ARTIFACTS", std::filesystem::absolute("files").c_str(), 1);
  const Json before = WaitForDevice(farm, Phone(0).serial());
  farm.RunCliChecked({"clean"});
  farm.StopDaemon(SIGTERM);
  ASSERT_TRUE(remove(farm.GetHomeDirectory() / "host-id"));
  WaitUntil("the second host has the phone",
            [&] { return WaitForDevice(farm, Phone(0).serial())["host"] != before["host"]; });
  EXPECT_EQ(before["id"], GetDeviceId(farm, 0));
}

FARM_TEST(DeviceIdentity, CleanPreservesFormat1Id, "1") {
  REQUIRE_SHARED_DATA();
  ASSERT_EQ(RunProcess({"cp", "-rT", "--no-preserve=mode", GetSharedPath("stores/format-1/home"),
                        farm.GetHomeDirectory()})
                .exit_code,
            0);
  Phone(0).Write(kSeedPath, ReadFileOrEmpty(GetSharedPath("stores/format-1/device-id")));
  EXPECT_EQ(GetDeviceId(farm, 0), "54d7e21ed91f");
  farm.RunCliChecked({"clean"});
  EXPECT_FALSE(exists(Phone(0).GetHostPath(kSeedPath)));
  Json device = WaitForDevice(farm, Phone(0).serial());
  EXPECT_EQ(device["id"], "54d7e21ed91f");
  EXPECT_EQ(device["tags"], Json({"cooled"}));
}

FARM_TEST(StoredFiles, CopyIsUsableAndCorruptFileIsRepairedByAnUpload, "1") {
  const auto upload_file = [&](const StringList& options) {
    return farm.RunCliChecked(
        Concatenate(Concatenate({"exec", "--push", farm.Write("data", "kept\n")}, options),
                    {"--", "cat", "data"}));
  };
  const auto compare_with_baseline = [&] {
    farm.RunCliChecked({"clean"});  // The device must not have the file in its cache.
    return farm.RunCliJson({"compare", "--commands", "cat data", "--push",
                            farm.Write("data", "new\n"), "--baseline", "a=b", "--launches", "2"});
  };
  const std::filesystem::path stored_path =
      farm.GetHomeDirectory() / "files/default" / ComputeSha256("kept\n");
  const auto replace_stored_file = [&](const std::string& content) {
    ASSERT_TRUE(remove(stored_path));
    std::ofstream(stored_path) << content;
  };
  upload_file({"--label", "a=b"});

  replace_stored_file("kept\n");
  EXPECT_EQ(compare_with_baseline().GetOnlyResult()["base"]["stdout"], "kept\n");
  EXPECT_EQ(status(stored_path).permissions(), std::filesystem::perms{0500});

  replace_stored_file("lost\n");
  const ProcessResult corrupt = compare_with_baseline();
  EXPECT_NE(corrupt.exit_code, 0);
  EXPECT_THAT(corrupt.out, ::testing::Not(::testing::HasSubstr("kept\\n")));
  EXPECT_THAT(corrupt.out, ::testing::Not(::testing::HasSubstr("lost\\n")));
  EXPECT_EQ(upload_file({}).GetOnlyResult()["stdout"], "kept\n");
  EXPECT_EQ(ReadFileOrEmpty(stored_path), "kept\n");
}

}  // namespace
}  // namespace paddock::testing
