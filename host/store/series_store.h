// Stores series: each case's results on one device over time.
#pragma once

#include "host/store/job_labels.h"
#include "host/store/result_store.h"
#include "host/store/store.h"
#include "proto/lab.pb.h"

namespace paddock {

using DevicePredicate = std::function<bool(const Device&)>;

struct SeriesKey {
  int64_t id = 0;
  int64_t latest_task = 0;  // 0 if it has no point
};

struct StoredSeries {
  int64_t id = 0;
  Series latest;  // has at most one point, the latest
};

// Returns the id of the series. Call it only inside a transaction.
absl::StatusOr<int64_t> AddToSeries(Store& store, const std::string& project, int64_t task,
                                    const Series& series, bool is_valid);

// Returns the most recently measured series first. An empty `case_name` matches all cases.
absl::StatusOr<std::vector<StoredSeries>> ListSeries(Store& store, const std::string& project,
                                                     const std::string& case_name,
                                                     const DevicePredicate& device_filter);
// Like ListSeries, without reading the content of each series.
absl::StatusOr<std::vector<SeriesKey>> ListSeriesKeys(Store& store, const std::string& project,
                                                      const std::string& case_name,
                                                      const DevicePredicate& device_filter);

// Returns the series with only its latest point.
absl::StatusOr<Series> ReadSeriesWithLatestPoint(Store& store, int64_t id);

// Reads the newest `limit` points of jobs that have `labels`, in chronological order.
absl::Status ReadPoints(Store& store, int64_t series, const Labels& labels, uint32_t limit,
                        Series* output);
// Like ReadPoints, for the series of `task` and excluding later tasks.
absl::Status ReadPointsUpTo(Store& store, int64_t task, uint32_t limit, Series* output);

// Among the jobs that have `labels`, returns the newest result that has a point. If there is none,
// returns the newest invalid result.
absl::StatusOr<std::optional<StoredResult>> FindLatestLabeledResult(Store& store, int64_t series,
                                                                    const Labels& labels);

}  // namespace paddock
