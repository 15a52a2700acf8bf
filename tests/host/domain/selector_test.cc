#include "host/domain/selector.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "common/base/status.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;
using testing::ParseTextProto;

absl::StatusOr<std::string> ChooseDeviceIds(const std::vector<std::string>& on) {
  const std::vector<Device> devices = {
      ParseTextProto<Device>("id: 'a' serial: 'usb' state: READY model: 'Pixel 8' sdk: 34"),
      ParseTextProto<Device>("id: 'a' serial: 'wifi' state: READY model: 'Pixel 8' sdk: 34"),
      ParseTextProto<Device>("id: 'b' serial: 'usb' state: READY model: 'Pixel 2' sdk: 30"),
      ParseTextProto<Device>("serial: 'new' state: UNAUTHORIZED problem: 'accept the prompt'"),
      ParseTextProto<Device>("id: 'c' serial: 'local' state: READY")};
  ASSIGN_OR_RETURN(const std::vector<Selector> selectors, ParseSelectors(on));
  ASSIGN_OR_RETURN(const DeviceChoice choice, ChooseDevices(selectors, devices, ""));
  std::string ids;
  for (const Device& device : choice.chosen) ids += device.id();
  for (const Device& device : choice.left_out) ids += " less " + device.serial();
  return ids;
}

TEST(Selector, DeduplicatesDevicesAndSelectsLocalOnlyByName) {
  EXPECT_EQ(*ChooseDeviceIds({}), "ab less new");
  EXPECT_EQ(*ChooseDeviceIds({"usb"}), "ab");
  EXPECT_EQ(*ChooseDeviceIds({"Model = pixel 8, sdk>=34"}), "a");
  EXPECT_EQ(*ChooseDeviceIds({"sdk<34", "LOCAL"}), "bc");
  EXPECT_THAT(GetMessage(ChooseDeviceIds({"new"}).status()), HasSubstr("accept the prompt"));
  EXPECT_THAT(GetMessage(ChooseDeviceIds({"sdk>34"}).status()),
              HasSubstr("attached: usb (Pixel 8, whose sdk is 34)"));
  for (const char* bad : {"colour=red", "model>3", "sdk=new", "sdk=>3", " "}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ChooseDeviceIds({bad}).status())) << bad;
  }
}

}  // namespace
}  // namespace paddock
