#include "host/store/retention.h"

namespace paddock {
namespace {

constexpr int64_t kMaxJobsPerPrune = 100;

}  // namespace

absl::StatusOr<size_t> PruneEvents(Store& store, int64_t before_ms) {
  ASSIGN_OR_RETURN(
      const SqlRows jobs,
      store.Query("SELECT number FROM jobs WHERE pruned = 0 AND finished_ms < $1 LIMIT $2",
                  {before_ms, kMaxJobsPerPrune}));
  for (const SqlRow& job : jobs) {
    RETURN_IF_ERROR(
        store.Execute("DELETE FROM events WHERE task IN (SELECT id FROM tasks WHERE job = $1)",
                      {job.AsScalar<int64_t>()}));
    RETURN_IF_ERROR(
        store.Execute("UPDATE jobs SET pruned = 1 WHERE number = $1", {job.AsScalar<int64_t>()}));
  }
  return jobs.size();
}

absl::Status PruneQueues(Store& store) {
  return store.Transact([&] {
    RETURN_IF_ERROR(store.Execute(
        "DELETE FROM lanes WHERE NOT EXISTS (SELECT 1 FROM tasks t WHERE t.lane = lanes.id AND "
        "t.turn IS NOT NULL) AND id NOT IN (SELECT lane FROM tasks WHERE host IS NOT NULL)"));
    return store.Execute("DELETE FROM lane_devices WHERE lane NOT IN (SELECT id FROM lanes)");
  });
}

}  // namespace paddock
