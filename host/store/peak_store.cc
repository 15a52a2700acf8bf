#include "host/store/peak_store.h"

#include <cmath>

#include "host/domain/device_class.h"

namespace paddock {
namespace {

constexpr int64_t kMaxProbesInHistory = 10;
constexpr double kMopsPerGops = 1000;

std::vector<double> DecodeGopsRows(const SqlRows& rows) {
  std::vector<double> gops;
  for (const SqlRow& row : rows) {
    gops.push_back(static_cast<double>(row.AsScalar<int64_t>()) / kMopsPerGops);
  }
  return gops;
}

}  // namespace

absl::Status SetPeaks(Store& store, const AttemptKey& key, const Device& device,
                      const PeaksByKind& peaks) {
  const std::string device_class_key = GetDeviceClassKey(device);
  return store.Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckAttemptIsOpen(store, key));
    RETURN_IF_ERROR(store.Execute("DELETE FROM peaks WHERE task = $1", {key.task}));
    for (const auto& [kind, gops] : peaks) {
      // Prune before inserting. The new row may be deleted later, so it must not count toward
      // kMaxProbesInHistory.
      RETURN_IF_ERROR(
          store.Execute("DELETE FROM peaks WHERE twin_key = $1 AND core_kind = $2 AND device "
                        "= $3 AND task NOT IN (SELECT task FROM peaks WHERE twin_key = $1 AND "
                        "core_kind = $2 AND device = $3 ORDER BY task DESC LIMIT $4)",
                        {device_class_key, kind, device.id(), kMaxProbesInHistory}));
      RETURN_IF_ERROR(store.Execute("INSERT INTO peaks VALUES ($1, $2, $3, $4, $5)",
                                    {device_class_key, kind, device.id(), key.task,
                                     int64_t{std::llround(gops * kMopsPerGops)}}));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<PeakHistory> ReadPeakHistory(Store& store, const AttemptKey& key,
                                            const Device& device, const PeaksByKind& peaks) {
  const std::string device_class_key = GetDeviceClassKey(device);
  PeakHistory history;
  // Use one transaction, so that the peaks of all core kinds are from the same probes.
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    for (const auto& [kind, gops] : peaks) {
      ASSIGN_OR_RETURN(
          const SqlRows own_rows,
          store.Query("SELECT fp32_mops FROM peaks WHERE twin_key = $1 AND core_kind = $2 AND "
                      "device = $3 AND task <> $4 ORDER BY task DESC LIMIT $5",
                      {device_class_key, kind, device.id(), key.task, kMaxProbesInHistory}));
      ASSIGN_OR_RETURN(
          const SqlRows peer_rows,
          store.Query("SELECT fp32_mops FROM peaks WHERE twin_key = $1 AND core_kind = $2 AND "
                      "task IN (SELECT MAX(task) FROM peaks WHERE twin_key = $1 AND core_kind = "
                      "$2 AND device <> $3 GROUP BY device) ORDER BY device",
                      {device_class_key, kind, device.id()}));
      history[kind] = {DecodeGopsRows(own_rows), DecodeGopsRows(peer_rows)};
    }
    return absl::OkStatus();
  }));
  return history;
}

}  // namespace paddock
