#include "common/base/text.h"
#include "host/cli/job_request.h"
#include "host/cli/unary_command.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> CleanDevices(const Arguments& arguments) {
  ListDevicesRequest request;
  for (const std::string& on : arguments.Values("on")) request.add_on(on);
  AddDefaultDevice(request.mutable_on());
  bool all_devices_clean = true;
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const DeviceList list, farm->CallUnary<DeviceList>("CleanDevices", request));
  std::string text;
  for (const Device& device : list.devices()) {
    all_devices_clean &= device.problem().empty();
    const std::string outcome =
        device.problem().empty() ? "clean" : "not cleaned: " + device.problem();
    text += EscapeControlCharacters(device.serial() + ": " + outcome) + "\n";
  }
  RETURN_IF_ERROR(PrintReply(arguments, list, [&] { return text; }));
  return all_devices_clean ? Exit::kOk : Exit::kFarmError;
}

}  // namespace

Command BuildCleanCommand() {
  return {.name = "clean",
          .summary = "Stop the agent on devices and delete its files",
          .options = {{"on", "DEVICES",
                       "serial or selector; repeatable (default: every adb device)", true}},
          .examples = {"paddock clean", "paddock clean --on 3A1B"},
          .run = CleanDevices};
}

}  // namespace paddock::cli
