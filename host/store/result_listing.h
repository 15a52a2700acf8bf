// Lists results by filter using only indexes, so the cost of a page is independent of store size.
#pragma once

#include <optional>

#include "host/store/job_labels.h"
#include "host/store/result_store.h"

namespace paddock {

// Results are listed by series if `series` is set, and otherwise by job.
struct ResultFilter {
  std::string project;
  uint32_t limit = 1;
  Labels labels;
  std::string job;
  std::optional<std::vector<int64_t>> series;
  std::optional<bool> valid;
  // The pagination cursor: (job number, result number), or (task id, unused) if `series` is set.
  std::pair<int64_t, int64_t> before = {INT64_MAX, INT64_MAX};
};

// Returns one page, newest first, and advances `filter->before`.
absl::StatusOr<std::vector<StoredResult>> ListResults(Store& store, ResultFilter* filter);

}  // namespace paddock
