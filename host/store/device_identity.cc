#include "host/store/device_identity.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/hardware_ids.h"

namespace paddock {
namespace {

using IdentityCandidates = std::vector<IdentityCandidate>;

bool HaveCommonId(const HardwareIds& first, const HardwareIds& second,
                  std::string_view source_prefix) {
  return std::ranges::any_of(first, [&](const auto& entry) {
    const auto other = second.find(entry.first);
    return entry.first.starts_with(source_prefix) && other != second.end() &&
           other->second == entry.second;
  });
}

// Returns the only candidate that satisfies `predicate`, or null if there are none or several.
template <typename Predicate>
const IdentityCandidate* FindUniqueCandidate(const IdentityCandidates& candidates,
                                             Predicate predicate) {
  if (std::ranges::count_if(candidates, predicate) != 1) return nullptr;
  return &*std::ranges::find_if(candidates, predicate);
}

const IdentityCandidate* MatchByBootId(const IdentityEvidence& evidence,
                                       const IdentityCandidates& candidates) {
  if (evidence.boot_id.empty()) return nullptr;
  // Emulators that were restored from one snapshot share a boot id, so first look for a candidate
  // that also has the same address. Ignore is_connected for that candidate, because it can be
  // stale: a connection to a terminated agent remains open until the next heartbeat.
  const IdentityCandidate* match = FindUniqueCandidate(candidates, [&](const auto& candidate) {
    return candidate.boot_id == evidence.boot_id && candidate.is_last_at_address;
  });
  if (match != nullptr) return match;
  match = FindUniqueCandidate(
      candidates, [&](const auto& candidate) { return candidate.boot_id == evidence.boot_id; });
  if (match == nullptr || evidence.connected_device_ids.contains(match->device_id)) return nullptr;
  // Another host's record of a connection can be 10 s stale, so ignore that record if the device
  // has a real serial number. An emulator has none.
  const auto serial = evidence.hardware_ids.find(std::string(kSerialSource));
  const bool has_real_serial =
      serial != evidence.hardware_ids.end() && serial->second != kPlaceholderSerial;
  return has_real_serial || !match->is_connected ? match : nullptr;
}

const IdentityCandidate* MatchByChipSerial(const IdentityEvidence& evidence,
                                           const IdentityCandidates& candidates) {
  const IdentityCandidate* match = FindUniqueCandidate(candidates, [&](const auto& candidate) {
    return HaveCommonId(evidence.hardware_ids, candidate.hardware_ids, kChipSourcePrefix);
  });
  return match != nullptr && !match->is_connected ? match : nullptr;
}

const IdentityCandidate* MatchByAddress(const IdentityEvidence& evidence,
                                        const IdentityCandidates& candidates) {
  // If two candidates have used the address, it identifies neither of them.
  const IdentityCandidate* match = FindUniqueCandidate(
      candidates, [](const auto& candidate) { return candidate.has_used_address; });
  if (match == nullptr || !match->is_last_at_address || match->is_connected) return nullptr;
  if (evidence.address.kind == DeviceAddress::Kind::kLocal ||
      HaveCommonId(evidence.hardware_ids, match->hardware_ids, kMacSourcePrefix)) {
    return match;
  }
  const auto serial = evidence.hardware_ids.find(std::string(kSerialSource));
  const bool has_serial = serial != evidence.hardware_ids.end();
  if (has_serial && serial->second == kPlaceholderSerial) return nullptr;
  if (evidence.address.kind == DeviceAddress::Kind::kNetwork) return match;
  // Any disconnected candidate may have been plugged into this port.
  const auto disconnected_count =
      std::ranges::count(candidates, false, &IdentityCandidate::is_connected);
  return has_serial && disconnected_count == 1 ? match : nullptr;
}

}  // namespace

DeviceAddress GetDeviceAddress(const AdbDevice& listed) {
  if (!listed.usb_path.empty()) return {DeviceAddress::Kind::kPort, "usb:" + listed.usb_path};
  // "HOST:PORT", or the name of an mDNS service.
  const bool is_network = listed.serial.contains(':') || listed.serial.contains("._tcp");
  return {is_network ? DeviceAddress::Kind::kNetwork : DeviceAddress::Kind::kPort, listed.serial};
}

HardwareIds ParseHardwareIds(const std::vector<std::string>& entries) {
  HardwareIds ids;
  for (const std::string& entry : entries) {
    const std::pair<std::string, std::string> id = absl::StrSplit(entry, '=');
    const bool is_well_formed =
        !id.first.empty() && !id.second.empty() &&
        entry.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._=") == std::string::npos;
    if (is_well_formed) ids.insert(id);
  }
  return ids;
}

bool HaveConflictingIds(const HardwareIds& first, const HardwareIds& second,
                        std::string_view source_prefix) {
  return std::ranges::any_of(first, [&](const auto& entry) {
    const auto other = second.find(entry.first);
    return entry.first.starts_with(source_prefix) && other != second.end() &&
           other->second != entry.second;
  });
}

std::optional<std::string> MatchDevice(const IdentityEvidence& evidence,
                                       std::vector<IdentityCandidate> candidates) {
  std::erase_if(candidates, [&](const IdentityCandidate& candidate) {
    return HaveConflictingIds(evidence.hardware_ids, candidate.hardware_ids);
  });
  for (const auto match_candidate : {MatchByBootId, MatchByChipSerial, MatchByAddress}) {
    if (const IdentityCandidate* match = match_candidate(evidence, candidates)) {
      return match->device_id;
    }
  }
  return std::nullopt;
}

}  // namespace paddock
