// Matches an agent to a known device. Each agent stores a random seed in its directory, and gets a
// new seed if that directory is lost, for example in a factory reset. The device must then be
// recognized from other evidence, such as its hardware ids and its address. A false match would
// merge the histories of two devices, so ambiguous evidence matches no device.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/adb/device_list.h"

namespace paddock {

// How a host reaches a device.
struct DeviceAddress {
  enum class Kind : uint8_t {
    kPort,     // a USB port or an emulator's console port, which any device can occupy
    kNetwork,  // a network address
    kLocal,    // the host itself
  };
  Kind kind = Kind::kPort;
  std::string text;
};

DeviceAddress GetDeviceAddress(const AdbDevice& listed);

// The digests of hardware identifiers, keyed by source. See common/base/hardware_ids.h.
using HardwareIds = std::map<std::string, std::string>;

// Ignores an entry that is not "SOURCE=DIGEST".
HardwareIds ParseHardwareIds(const std::vector<std::string>& entries);

// The identifying data that one agent connection reports for its device.
struct IdentityEvidence {
  std::string seed_id;   // the id that the agent derives from the seed in its directory
  bool is_root = false;  // root has a separate agent directory, and so a separate seed
  std::string model;
  std::string boot_id;
  HardwareIds hardware_ids;
  DeviceAddress address;
  // The addresses of this host's other connections to the same agent.
  std::set<std::string> other_addresses;
  // The ids of the devices to which this host is connected through other agents.
  std::set<std::string> connected_device_ids;
};

// A stored device that may be the device described by an IdentityEvidence, because its model and
// its serial number are equal to those in the evidence.
struct IdentityCandidate {
  std::string device_id;
  std::string boot_id;
  HardwareIds hardware_ids;
  bool has_used_address = false;  // the device has used the evidence's address at some time
  // The device has used that address, and is not known to have left it.
  bool is_last_at_address = false;
  bool is_connected = false;  // some host is connected to the device through another agent
};

// Whether a source whose name starts with `source_prefix` has different digests in `first` and
// `second`.
bool HaveConflictingIds(const HardwareIds& first, const HardwareIds& second,
                        std::string_view source_prefix = "");

// Returns the id of the candidate that matches `evidence`, or nullopt if there is no unique match.
// Tries the boot id, then the chip serial number, then the address.
std::optional<std::string> MatchDevice(const IdentityEvidence& evidence,
                                       std::vector<IdentityCandidate> candidates);

}  // namespace paddock
