#include "host/store/device_ids.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/hardware_ids.h"
#include "common/base/text.h"
#include "host/store/device_store.h"
#include "host/store/short_digest.h"

namespace paddock {
namespace {

HardwareIds ParseHardwareIdsColumn(const std::string& column) {
  return ParseHardwareIds(absl::StrSplit(column, ' '));
}

// Only devices with the same key are compared. Each host's local device is distinct.
std::string MakeMatchKey(const Store& store, const IdentityEvidence& evidence) {
  const auto serial = evidence.hardware_ids.find(std::string(kSerialSource));
  return ComputeShortDigest(
      (serial == evidence.hardware_ids.end() ? "" : serial->second) + "\n" +
      (evidence.address.kind == DeviceAddress::Kind::kLocal ? store.host() : "") + "\n" +
      evidence.model);
}

absl::StatusOr<std::vector<IdentityCandidate>> ReadIdentityCandidates(
    Store& store, const IdentityEvidence& evidence) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(
          "SELECT i.device, i.boot_id, i.hardware_ids, a.is_current, (SELECT COUNT(*) FROM devices "
          "v JOIN hosts h ON h.id = v.host WHERE v.id = i.device AND v.host <> $1 AND v.absent_ms "
          "IS NULL AND h.seen_ms > $2) FROM device_identities i LEFT JOIN device_addresses a ON "
          "a.device = i.device AND a.host = $1 AND a.address = $3 WHERE i.match_key = $4",
          {store.host(), store.now_ms() - kHostHeartbeatTimeoutMs, evidence.address.text,
           MakeMatchKey(store, evidence)}));
  std::vector<IdentityCandidate> candidates;
  for (const SqlRow& row : rows) {
    const auto [device_id, boot_id, hardware_ids, is_current_address, is_connected_elsewhere] =
        row.As<std::string, std::string, std::string, std::optional<int64_t>, bool>();
    candidates.push_back({.device_id = device_id,
                          .boot_id = boot_id,
                          .hardware_ids = ParseHardwareIdsColumn(hardware_ids),
                          .has_used_address = is_current_address.has_value(),
                          .is_last_at_address = is_current_address.value_or(0) != 0,
                          .is_connected = is_connected_elsewhere ||
                                          evidence.connected_device_ids.contains(device_id)});
  }
  return candidates;
}

absl::StatusOr<std::optional<std::string>> ResolveKnownSeed(Store& store,
                                                            const IdentityEvidence& evidence) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(
          "SELECT s.device, s.number, s.is_root, i.hardware_ids FROM device_seeds s JOIN "
          "device_identities i ON i.device = s.device WHERE s.seed_id = $1 ORDER BY s.number",
          {evidence.seed_id}));
  for (const SqlRow& row : rows) {
    const auto [device_id, seed_number, is_root, hardware_ids] =
        row.As<std::string, int64_t, int64_t, std::string>();
    // Devices that were flashed from one image share the seed in that image.
    if (HaveConflictingIds(evidence.hardware_ids, ParseHardwareIdsColumn(hardware_ids),
                           kChipSourcePrefix)) {
      continue;
    }
    // A later seed may have been matched to this device on the assumption that the current seed was
    // deleted or that its agent had stopped. If this connection disproves the assumption, the later
    // seed belongs to another device, so delete that match.
    const int64_t is_connected = evidence.connected_device_ids.contains(device_id) ? 1 : 0;
    RETURN_IF_ERROR(store.Execute(
        "DELETE FROM device_seeds WHERE device = $1 AND number > $2 AND is_root IN ($3, $4)",
        {device_id, seed_number, is_root, is_root ^ is_connected}));
    return device_id;
  }
  return std::nullopt;
}

absl::StatusOr<bool> HasFormat1Id(Store& store, const std::string& device_id) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT id FROM devices WHERE id = $1 AND has_format_1_id = 1", {device_id}));
  return !rows.empty();
}

// Store format 1 used the seed id as the device id, and stored no evidence. The device normally
// retains that id. However, if the device has had another format 1 id during the current boot, as
// happens after `adb root`, that other id is used.
absl::StatusOr<std::string> ResolveFormat1Seed(Store& store, const IdentityEvidence& evidence,
                                               const std::vector<IdentityCandidate>& candidates) {
  const std::optional<std::string> match = MatchDevice(evidence, candidates);
  const auto is_same_boot = [&](const IdentityCandidate& candidate) {
    return candidate.device_id == match && candidate.boot_id == evidence.boot_id;
  };
  if (evidence.boot_id.empty() || std::ranges::none_of(candidates, is_same_boot)) {
    return evidence.seed_id;
  }
  ASSIGN_OR_RETURN(const bool is_format_1_match, HasFormat1Id(store, *match));
  if (is_format_1_match) return *match;
  for (const std::string table : {"device_identities", "device_seeds", "device_addresses"}) {
    RETURN_IF_ERROR(store.Execute("UPDATE " + table + " SET device = $1 WHERE device = $2",
                                  {evidence.seed_id, *match}));
  }
  return evidence.seed_id;
}

absl::StatusOr<std::string> ResolveNewSeed(Store& store, const IdentityEvidence& evidence) {
  ASSIGN_OR_RETURN(const std::vector<IdentityCandidate> candidates,
                   ReadIdentityCandidates(store, evidence));
  ASSIGN_OR_RETURN(
      const SqlRows devices_with_seed_id,
      store.Query("SELECT device FROM device_identities WHERE device = $1", {evidence.seed_id}));
  ASSIGN_OR_RETURN(const bool is_format_1_seed, HasFormat1Id(store, evidence.seed_id));
  if (is_format_1_seed && devices_with_seed_id.empty()) {
    return ResolveFormat1Seed(store, evidence, candidates);
  }
  return MatchDevice(evidence, candidates)
      .value_or(devices_with_seed_id.empty() ? evidence.seed_id
                                             : GenerateRandomHex(evidence.seed_id.size() / 2));
}

absl::Status RecordDeviceIdentity(Store& store, const std::string& device_id,
                                  const IdentityEvidence& evidence) {
  // Root can read sources that the shell user cannot, so retain the stored hardware ids that this
  // evidence lacks.
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query("SELECT hardware_ids FROM device_identities WHERE device = $1", {device_id}));
  HardwareIds hardware_ids = evidence.hardware_ids;
  if (!rows.empty()) hardware_ids.merge(ParseHardwareIdsColumn(rows[0].AsScalar<std::string>()));
  return store.Execute(
      "INSERT INTO device_identities VALUES ($1, $2, $3, $4) ON CONFLICT (device) DO UPDATE SET "
      "match_key = $2, boot_id = $3, hardware_ids = $4",
      {device_id, MakeMatchKey(store, evidence), evidence.boot_id,
       absl::StrJoin(hardware_ids, " ", absl::PairFormatter("="))});
}

absl::Status RecordDeviceAddresses(Store& store, const std::string& device_id,
                                   const IdentityEvidence& evidence) {
  RETURN_IF_ERROR(store.Execute(
      "UPDATE device_addresses SET is_current = 0 WHERE device = $1 AND address <> $2",
      {device_id, evidence.address.text}));
  std::set<std::string> addresses = evidence.other_addresses;
  addresses.insert(evidence.address.text);
  for (const std::string& address : addresses) {
    RETURN_IF_ERROR(
        store.Execute("INSERT INTO device_addresses VALUES ($1, $2, $3, 1) ON CONFLICT (device, "
                      "host, address) DO UPDATE SET is_current = 1",
                      {device_id, store.host(), address}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ResolveDeviceId(Store& store, const IdentityEvidence& evidence) {
  std::string device_id;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::optional<std::string> known_id, ResolveKnownSeed(store, evidence));
    device_id = known_id.value_or(evidence.seed_id);
    // Without evidence, all devices of one model would be candidates for each other.
    if (evidence.boot_id.empty() && evidence.hardware_ids.empty()) return absl::OkStatus();
    if (!known_id) {
      ASSIGN_OR_RETURN(device_id, ResolveNewSeed(store, evidence));
      RETURN_IF_ERROR(
          store.Execute("INSERT INTO device_seeds (seed_id, device, is_root) VALUES ($1, $2, $3)",
                        {evidence.seed_id, device_id, int64_t{evidence.is_root ? 1 : 0}}));
    }
    RETURN_IF_ERROR(RecordDeviceIdentity(store, device_id, evidence));
    return RecordDeviceAddresses(store, device_id, evidence);
  }));
  return device_id;
}

}  // namespace paddock
