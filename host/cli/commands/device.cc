#include "host/cli/unary_command.h"
#include "host/report/device_report.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> ChangeDevices(const Arguments& arguments) {
  DeviceChange change;
  for (const std::string& on : arguments.operands) change.add_on(on);
  for (const auto& [name, state] : {std::pair("drain", Device::DRAINED),
                                    {"exclude", Device::EXCLUDED},
                                    {"resume", Device::READY}}) {
    if (!arguments.Has(name)) continue;
    if (change.state() != Device::STATE_UNSPECIFIED) {
      return absl::InvalidArgumentError("specify only one of --drain, --exclude and --resume");
    }
    change.set_state(state);
  }
  change.set_reason(arguments.Value("reason"));
  for (const std::string& tag : arguments.Values("tag")) change.add_add_tags(tag);
  for (const std::string& tag : arguments.Values("untag")) change.add_remove_tags(tag);
  return CallAndPrint<DeviceList>(arguments, "ChangeDevices", change, FormatDeviceReport);
}

}  // namespace

Command BuildDeviceCommand() {
  return {.name = "device",
          .summary = "Tag, drain or exclude devices",
          .operands = Command::Operands::kOneOrMore,
          .operand_usage = "SERIAL | SELECTOR...",
          .options = {{"tag", "TAG", "add a tag, which --on tag=TAG selects; repeatable", true},
                      {"untag", "TAG", "remove a tag; repeatable", true},
                      {"drain", "", "finish the queued tasks and accept no new ones"},
                      {"exclude", "", "start no more tasks, including queued ones"},
                      {"resume", "", "return a drained, excluded or quarantined device to service"},
                      {"reason", "TEXT", "reason for the change, shown to other users"}},
          .examples = {"paddock device 'model=Pixel 8' --tag cooled",
                       "paddock device 3A1B --drain --reason 'a swollen battery'"},
          .run = ChangeDevices};
}

}  // namespace paddock::cli
