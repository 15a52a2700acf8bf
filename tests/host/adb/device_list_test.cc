#include "host/adb/device_list.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "common/base/files.h"
#include "tests/support/shared_data.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;

TEST(DeviceList, ParsesSerialsWithSpacesAndAllStates) {
  const std::vector<AdbDevice> devices = ParseDeviceList(
      "my device (2)  device usb:1 product:a host b model:Pixel_8 device:shiba transport_id:7\n"
      "(no serial number) unauthorized usb:2 transport_id:8\n"
      "X no permissions (user in plugdev group); see [url] usb:3 transport_id:9\n"
      "Y dreaming transport_id:10\n\n");
  ASSERT_EQ(devices.size(), 4);
  EXPECT_EQ(devices[0].serial, "my device (2)");
  EXPECT_EQ(devices[0].transport_id, 7);
  EXPECT_EQ(DescribeAdbDevice(devices[0]).model(), "Pixel 8");
  EXPECT_EQ(DescribeAdbDevice(devices[0]).state(), Device::STARTING);
  EXPECT_EQ(devices[1].serial, "(no serial number)");
  EXPECT_EQ(DescribeAdbDevice(devices[1]).problem(),
            "unauthorized: accept the prompt on the phone");
  EXPECT_THAT(DescribeAdbDevice(devices[2]).problem(), HasSubstr("udev"));
  EXPECT_EQ(DescribeAdbDevice(devices[3]).state(), Device::NOT_BOOTED);
}

TEST(DeviceList, ParsesCapturedLists) {
  REQUIRE_SHARED_DATA();
  const auto read_device_list = [](const std::string& name) {
    const std::string text =
        *ReadFile(testing::GetSharedPath("tool-output/android/adb-devices-" + name));
    return ParseDeviceList(text.substr(text.find('\n')));
  };
  std::string states;
  for (const AdbDevice& device : read_device_list("madb.txt")) states += device.state + ",";
  EXPECT_EQ(states,
            "offline,no permissions,authorizing,unauthorized,host,device,device,recovery,"
            "no permissions,device,device,device,device,connecting,");
  EXPECT_EQ(read_device_list("mdns-space.txt").at(0).serial,
            "adb-0123456789AB-CDdefg (2)._adb-tls-connect._tcp");
  EXPECT_EQ(read_device_list("bare-usb-path.txt").at(0).transport_id, 2);
}

}  // namespace
}  // namespace paddock
