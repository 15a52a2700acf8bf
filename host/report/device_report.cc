#include "host/report/device_report.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

#include "common/base/text.h"
#include "common/case/cpu_set.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

std::string FormatDeviceHeader(const Device& device, bool has_duplicate_serial) {
  std::string state = absl::AsciiStrToLower(Device::State_Name(device.state()));
  std::ranges::replace(state, '_', ' ');
  std::vector<std::string> properties = {
      device.model(),
      device.soc() == "unknown" ? "" : device.soc(),
      device.abi(),
      device.os(),
      device.root() ? "root" : "",
      has_duplicate_serial ? "id " + device.id() : "",
      device.vitals().has_battery_percent()
          ? fmt::format("battery {:.0f}%", device.vitals().battery_percent())
          : "",
      device.tags().empty() ? "" : "tags " + absl::StrJoin(device.tags(), " ")};
  std::erase(properties, "");
  std::vector<std::string> parts = {device.serial(), state, absl::StrJoin(properties, ", ")};
  std::erase(parts, "");
  return EscapeControlCharacters(absl::StrJoin(parts, "  ")) + "\n";
}

std::string FormatCpuTable(const Device& device) {
  Table table({{}, {"cpus"}, {"mask"}, {}});
  const auto add_row = [&](const std::string& name, const auto& cpu_numbers,
                           const std::string& description) {
    const CpuSet cpus = CpuSet::FromRange(cpu_numbers);
    if (!cpus.empty()) table.Add({"  " + name, cpus.FormatList(), cpus.FormatMask(), description});
  };
  for (int i = 0; i < device.clusters_size(); ++i) {
    const Cluster& cluster = device.clusters(i);
    std::string core = cluster.core() == "unknown" ? "unknown core" : cluster.core();
    if (cluster.has_max_khz()) core += fmt::format(", {:.2f} GHz", cluster.max_khz() / 1e6);
    add_row(fmt::format("cluster:{}", i), cluster.cpus(), core);
  }
  add_row("little", device.groups().little(), "");
  add_row("big", device.groups().big(), "");
  add_row("prime", device.groups().prime(), "");
  add_row("offline", device.offline_cpus(), "");
  add_row("isolated", device.isolated_cpus(), "");
  add_row("closed", device.outside_cpuset_cpus(), "outside the agent's cpuset");
  return table.Render();
}

}  // namespace

std::string FormatDeviceReport(const DeviceList& list) {
  std::set<std::string> hosts = {""};  // The empty name does not count as a host.
  for (const Device& device : list.devices()) hosts.insert(device.host());
  const bool has_multiple_hosts = hosts.size() > 2;
  std::vector<std::string> paragraphs;
  for (const Device& device : list.devices()) {
    const bool has_duplicate_serial =
        std::ranges::count(list.devices(), device.serial(), &Device::serial) > 1;
    std::string text = FormatDeviceHeader(device, has_duplicate_serial);
    for (const std::string& line :
         {device.problem(), device.leased(),
          device.current_case().empty() ? "" : "running " + device.current_case(),
          has_multiple_hosts && !device.host().empty() ? "on the host " + device.host() : ""}) {
      if (!line.empty()) text += "  " + EscapeControlCharacters(line) + "\n";
    }
    paragraphs.push_back(text + FormatCpuTable(device));
  }
  if (!list.problem().empty()) paragraphs.push_back(EscapeControlCharacters(list.problem()) + "\n");
  return absl::StrJoin(paragraphs, "\n");
}

}  // namespace paddock::cli
