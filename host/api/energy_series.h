// Reads the energy of stored series. A series can also contain results without energy, because
// --energy is not part of a case's identity.
#pragma once

#include <vector>

#include "host/store/series_store.h"

namespace paddock {

// Like ReadPoints, for the points that ConvertToEnergySeries retains.
absl::Status ReadEnergyPoints(Store& store, int64_t series_id, const Labels& labels, uint32_t limit,
                              Series* series);

// Returns each series with its latest energy measurement from a job that has `labels`, newest
// first. Omits a series that has no such measurement.
absl::StatusOr<std::vector<StoredSeries>> FindLatestEnergy(
    Store& store, const Labels& labels, const std::vector<StoredSeries>& all_series);

}  // namespace paddock
