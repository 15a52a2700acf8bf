#include "host/store/verdicts.h"

#include <ranges>

#include "host/store/stored_message.h"

namespace paddock {
namespace {

constexpr int64_t kInvalidResultsPerQuery = 128;
constexpr size_t kVerdictsPerTransaction = 200;

}  // namespace

absl::StatusOr<ResultCounts> ReadResultCounts(Store& store, const Job& job) {
  ResultCounts counts{.valid = job.valid_count()};
  int64_t after_number = 0;
  for (int64_t remaining = job.result_count() - job.valid_count(); remaining > 0;) {
    ASSIGN_OR_RETURN(const SqlRows rows,
                     store.Query("SELECT result_number, result, job, case_index FROM tasks WHERE "
                                 "job = (SELECT number FROM jobs WHERE id = $1) AND valid = 0 AND "
                                 "result_number > $2 ORDER BY result_number LIMIT $3",
                                 {job.job(), after_number, kInvalidResultsPerQuery}));
    if (rows.empty()) {
      return absl::DataLossError("results of job " + job.job() + " are missing from the store");
    }
    Result result;
    for (const SqlRow& row : rows) {
      const auto [result_number, result_bytes, job_number, case_index] =
          row.As<int64_t, std::string, int64_t, int64_t>();
      after_number = result_number;
      RETURN_IF_ERROR(ParseStoredMessage(result_bytes, &result));
      if (result.status() == Result::SKIPPED) {
        ASSIGN_OR_RETURN(const SqlRows specs,
                         store.Query("SELECT spec FROM cases WHERE job = $1 AND case_index = $2",
                                     {job_number, case_index}));
        if (!specs.empty())
          RETURN_IF_ERROR(
              ParseStoredMessage(specs[0].AsScalar<std::string>(), result.mutable_case_()));
      }
      counts.Add(result);
    }
    remaining -= std::ssize(rows);
  }
  return counts;
}

absl::Status SaveVerdicts(Store& store, std::span<Job* const> jobs) {
  for (const auto batch : jobs | std::views::chunk(kVerdictsPerTransaction)) {
    RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
      for (const Job* job : batch) {
        Job saved;
        saved.set_verdict(job->verdict());
        *saved.mutable_failures() = job->failures();
        if (job->has_summary()) *saved.mutable_summary() = job->summary();
        RETURN_IF_ERROR(
            store.Execute("UPDATE jobs SET verdict = $1 WHERE id = $2 AND verdict IS NULL",
                          {Blob{saved.SerializeAsString()}, job->job()}));
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace paddock
