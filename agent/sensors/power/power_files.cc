#include "agent/sensors/power/power_files.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace paddock {
namespace {

bool HasEntry(const std::vector<std::string>& entries, const std::string& name) {
  return std::ranges::find(entries, name) != entries.end();
}

bool HasPowerFile(const std::vector<PowerFile>& files, const std::string& name) {
  return std::ranges::find(files, name, &PowerFile::name) != files.end();
}

// The kernel registers each power supply with hwmon, and replaces the dashes in the supply's name
// with underscores.
bool IsPowerSupplyChip(const SystemFiles& system, const std::string& chip_name) {
  return std::ranges::any_of(system.List("/sys/class/power_supply"), [&](const std::string& name) {
    return absl::StrReplaceAll(name, {{"-", "_"}}) == chip_name;
  });
}

void AppendHwmonChannels(const SystemFiles& system, const std::string& chip,
                         std::vector<PowerFile>* files) {
  const std::string directory = "/sys/class/hwmon/" + chip + "/";
  const std::string chip_name = system.Read(directory + "name").value_or(chip);
  if (IsPowerSupplyChip(system, chip_name)) return;
  const std::vector<std::string> entries = system.List(directory);
  for (const std::string& entry : entries) {
    const std::string channel = entry.substr(0, entry.find('_'));
    const bool is_counter = channel.starts_with("energy");
    if (!is_counter && !channel.starts_with("power")) continue;
    const std::string input = channel + "_input";
    if (entry != (HasEntry(entries, input) ? input : channel + "_average")) continue;
    // A chip's energy counter integrates the power channel that has the same number, so skip that
    // power channel.
    if (!is_counter && HasEntry(entries, absl::StrReplaceAll(input, {{"power", "energy"}}))) {
      continue;
    }
    std::string name =
        chip_name + "/" + system.Read(directory + channel + "_label").value_or(channel);
    if (HasPowerFile(*files, name)) name = fmt::format("{} ({}/{})", name, chip, channel);
    files->push_back({.name = name, .path = directory + entry, .is_counter = is_counter});
  }
}

}  // namespace

std::vector<PowerFile> ListPowercapFiles(const SystemFiles& system) {
  // A zone's directory is TYPE:INDEX, and a subzone's is TYPE:INDEX:INDEX. In sorted order, a zone
  // precedes its subzones, and intel-rapl precedes its duplicate intel-rapl-mmio.
  std::vector<std::string> zones = system.List("/sys/class/powercap");
  std::ranges::stable_sort(zones, {}, [](const std::string& zone) { return zone.find(':'); });
  std::map<std::string, std::string> names_by_zone;
  std::vector<PowerFile> files;
  for (const std::string& zone : zones) {
    const std::string directory = "/sys/class/powercap/" + zone + "/";
    if (!HasEntry(system.List(directory), "energy_uj")) continue;
    const std::string zone_name = system.Read(directory + "name").value_or(zone);
    const auto parent = names_by_zone.find(zone.substr(0, zone.rfind(':')));
    const bool is_subzone = parent != names_by_zone.end();
    const std::string name = is_subzone ? parent->second + "/" + zone_name : zone_name;
    names_by_zone[zone] = name;
    if (HasPowerFile(files, name)) continue;
    PowerFile file{.name = name, .path = directory + "energy_uj", .is_counter = true};
    if (const auto range_uj = system.ReadNumber(directory + "max_energy_range_uj")) {
      file.range_uj = static_cast<double>(*range_uj);
    }
    // A package zone excludes its subzone "dram", and the zone "psys" includes every other zone.
    file.is_in_total = is_subzone ? zone_name == "dram" : zone_name != "psys";
    files.push_back(std::move(file));
  }
  if (files.size() == 1) files.front().is_in_total = true;
  return files;
}

std::vector<PowerFile> ListHwmonFiles(const SystemFiles& system) {
  std::vector<PowerFile> files;
  for (const std::string& chip : system.List("/sys/class/hwmon")) {
    AppendHwmonChannels(system, chip, &files);
  }
  return files;
}

}  // namespace paddock
