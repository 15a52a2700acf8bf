#include "host/api/energy_series.h"

#include <algorithm>

#include "host/analysis/energy.h"
#include "host/analysis/history.h"

namespace paddock {
namespace {

// No database index covers energy, so only this many of a series' newest points are searched.
constexpr uint32_t kEnergyHistoryScanLimit = 2000;
constexpr uint32_t kEnergyMatrixScanLimit = 200;

}  // namespace

absl::Status ReadEnergyPoints(Store& store, int64_t series_id, const Labels& labels, uint32_t limit,
                              Series* series) {
  RETURN_IF_ERROR(ReadPoints(store, series_id, labels, kEnergyHistoryScanLimit, series));
  ConvertToEnergySeries(series);
  series->mutable_points()->DeleteSubrange(
      0, std::max(series->points_size() - static_cast<int>(limit), 0));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<StoredSeries>> FindLatestEnergy(
    Store& store, const Labels& labels, const std::vector<StoredSeries>& all_series) {
  std::vector<StoredSeries> found;
  for (const StoredSeries& stored : all_series) {
    Series recent;
    RETURN_IF_ERROR(ReadPoints(store, stored.id, labels, kEnergyMatrixScanLimit, &recent));
    ConvertToEnergySeries(&recent);
    if (recent.points().empty()) continue;
    // The result has the digests of the files that it ran. The series' latest files may be
    // different.
    const Point& point = *recent.points().rbegin();
    ASSIGN_OR_RETURN(const auto results,
                     ReadResults(store, point.job(), int64_t{point.result()} - 1, 1));
    if (results.empty()) continue;
    const Result& result = results.front().result;
    Series series = BuildSeries(result.case_(), result.device(), result);
    series.clear_points();
    *series.add_points() = point;
    ConvertToEnergySeries(&series);
    found.push_back({stored.id, std::move(series)});
  }
  std::ranges::stable_sort(found, std::greater(), [](const StoredSeries& stored) -> const auto& {
    return stored.latest.points(0).at();
  });
  return found;
}

}  // namespace paddock
