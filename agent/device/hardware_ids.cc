#include "agent/device/hardware_ids.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "common/base/hardware_ids.h"
#include "common/base/sha256.h"

namespace paddock {
namespace {

// A shorter value is more likely to be a part number than a serial number.
constexpr size_t kMinChipSerialLength = 8;
constexpr size_t kMaxMacAddressCount = 8;

std::string HashIdentifier(const std::string& value) { return ComputeSha256(value).substr(0, 24); }

bool IsPlaceholderSerial(const std::string& serial) {
  return RE2::FullMatch(serial,
                        "(?i)(0x)?(0+|1+|f+)|0?12345(6(7(8(90?)?)?)?)?(abc(def?)?)?g?|"
                        "(0123456789abcdef)+|emulator.*|cuttlefish.*|android|default.*|none|null|"
                        "n/a|serial(no|number)?");
}

// Bit 1 of the first octet marks a locally administered address, which software chooses.
bool IsUniversalMacAddress(const std::string& address) {
  return RE2::FullMatch(address, "[0-9a-f][048c](:[0-9a-f]{2}){5}") &&
         address != "00:00:00:00:00:00";
}

}  // namespace

std::vector<std::string> ReadHardwareIds(const SystemFiles& files, const Properties& properties) {
  std::vector<std::string> ids;
  // On Android, use the property ro.serialno: reading the device tree can require root, and the
  // serial must not depend on which user runs the agent.
  const std::string serial = properties.empty()
                                 ? files.Read("/proc/device-tree/serial-number").value_or("")
                                 : GetProperty(properties, "ro.serialno");
  if (!serial.empty()) {
    ids.push_back(fmt::format(
        "{}={}", kSerialSource,
        IsPlaceholderSerial(serial) ? std::string(kPlaceholderSerial) : HashIdentifier(serial)));
  }

  const auto add_chip_serial = [&](const std::string& name, const std::string& value) {
    if (value.size() < kMinChipSerialLength || value == serial || IsPlaceholderSerial(value))
      return;
    ids.push_back(fmt::format("{}{}={}", kChipSourcePrefix, name, HashIdentifier(value)));
  };
  add_chip_serial("soc", files.Read("/sys/devices/soc0/serial_number").value_or(""));
  add_chip_serial("ap_serial", GetProperty(properties, "ro.boot.ap_serial"));
  add_chip_serial("cpuid", GetProperty(properties, "ro.boot.cpuid"));
  for (const std::string& name : files.List("/sys/bus/mmc/devices")) {
    const std::string directory = "/sys/bus/mmc/devices/" + name;
    if (files.Read(directory + "/type") != "MMC") continue;  // An SD card is removable.
    add_chip_serial("emmc", files.Read(directory + "/cid").value_or(""));
    break;
  }

  size_t mac_address_count = 0;
  for (const std::string& name : files.List("/sys/class/net")) {
    const std::string directory = "/sys/class/net/" + name;
    const std::string address = files.Read(directory + "/address").value_or("");
    // An addr_assign_type of 0 is NET_ADDR_PERM.
    if (files.ReadNumber(directory + "/addr_assign_type") != 0 || !IsUniversalMacAddress(address)) {
      continue;
    }
    ids.push_back(
        fmt::format("{}{}={}", kMacSourcePrefix, HashIdentifier(name), HashIdentifier(address)));
    if (++mac_address_count == kMaxMacAddressCount) break;
  }
  return ids;
}

std::string ReadBootId(const SystemFiles& files) {
  const std::string boot_id = files.Read("/proc/sys/kernel/random/boot_id").value_or("");
  if (boot_id.empty()) return "";
  // Containers share their kernel's boot id, but each has its own network namespace.
  std::error_code ignored;
  return HashIdentifier(
      boot_id + std::filesystem::read_symlink(files.Path("/proc/self/ns/net"), ignored).string());
}

}  // namespace paddock
