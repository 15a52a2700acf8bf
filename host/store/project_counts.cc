#include "host/store/project_counts.h"

namespace paddock {

absl::StatusOr<ProjectCounts> ReadProjectCounts(Store& store, const std::string& project) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT COUNT(*) - COUNT(finished_ms), CAST(SUM(open_count) AS "
                               "BIGINT), CAST(SUM(result_count) AS BIGINT), CAST(SUM(valid_count) "
                               "AS BIGINT) FROM jobs WHERE project = $1",
                               {project}));
  const auto [unfinished_jobs, open_tasks, results, valid_results] =
      rows[0].As<int64_t, int64_t, int64_t, int64_t>();
  return ProjectCounts{unfinished_jobs, open_tasks, results, valid_results};
}

}  // namespace paddock
