#include "host/store/last_job.h"

#include "host/store/job_store.h"

namespace paddock {

absl::StatusOr<std::string> FindLastJobId(Store& store, const std::string& project,
                                          const std::string& user) {
  const auto select_own_job = [&](bool is_background) {
    return store.Query(
        "SELECT id FROM jobs WHERE project = $1 AND owner = $2 AND background = $3 "
        "ORDER BY number DESC LIMIT 1",
        {project, user, int64_t{is_background}});
  };
  ASSIGN_OR_RETURN(SqlRows rows, select_own_job(false));
  if (!rows.empty()) return rows[0].AsScalar<std::string>();

  ASSIGN_OR_RETURN(rows, select_own_job(true));
  if (!rows.empty()) return rows[0].AsScalar<std::string>();
  ASSIGN_OR_RETURN(const std::vector<NumberedJob> newest, ListJobs(store, {project}));
  if (newest.empty()) return absl::NotFoundError("there is no job yet: start one with run");
  return newest[0].job.job();
}

}  // namespace paddock
