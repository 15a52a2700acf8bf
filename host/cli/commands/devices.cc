#include "common/base/text.h"
#include "host/cli/command.h"
#include "host/cli/output.h"
#include "host/client/farm_client.h"
#include "host/report/device_report.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> ListDevices(const Arguments& arguments) {
  ListDevicesRequest request;
  for (const std::string& selector : arguments.Values("on")) request.add_on(selector);
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  if (arguments.Has("capture")) {
    ASSIGN_OR_RETURN(const DeviceCapture capture,
                     farm->CallUnary<DeviceCapture>("CaptureDevice", request));
    RETURN_IF_ERROR(Print(EscapeControlCharacters(capture.json(), /*preserve_lines=*/true)));
    return Exit::kOk;
  }
  ASSIGN_OR_RETURN(const DeviceList list, farm->CallUnary<DeviceList>("ListDevices", request));
  RETURN_IF_ERROR(PrintReply(arguments, list, [&]() -> std::string {
    if (!list.devices().empty() || !list.problem().empty()) return FormatDeviceReport(list);
    if (arguments.Has("on")) return "No device matches. Omit --on to list all devices.\n";
    return "No device. Attach a phone with USB debugging on, or use this machine: --on local.\n";
  }));
  return Exit::kOk;
}

}  // namespace

Command BuildDevicesCommand() {
  return {.name = "devices",
          .summary = "List devices with their state and CPU topology",
          .options = {{"on", "DEVICES", "filter by serial, local, or selector; repeatable", true},
                      {"capture", "",
                       "print one device's CPU and thermal files as JSON, for a bug report"}},
          .examples = {"paddock devices", "paddock devices --on 'sdk>=33' --json",
                       "paddock devices --on local",
                       "paddock devices --capture --on SERIAL > phone.json"},
          .run = ListDevices};
}

}  // namespace paddock::cli
