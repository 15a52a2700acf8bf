#include "host/cli/follow_job.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "common/base/clock.h"

namespace paddock::cli {
namespace {

// ReadJob fails after this many consecutive disconnects. A connection that lasts
// kStableConnectionNs resets the count.
constexpr int kMaxDisconnectCount = 4;
constexpr int64_t kStableConnectionNs = 60 * kNsPerS;

void SortResults(Job& job) {
  std::stable_sort(
      job.mutable_results()->pointer_begin(), job.mutable_results()->pointer_end(),
      [](const Result* a, const Result* b) {
        return std::forward_as_tuple(a->round(), a->case_index(), a->device().serial()) <
               std::forward_as_tuple(b->round(), b->case_index(), b->device().serial());
      });
}

}  // namespace

absl::StatusOr<std::string> ResolveJob(FarmClient& farm, const std::string& operand) {
  if (operand.empty()) {
    return absl::InvalidArgumentError("the job id is empty: run paddock jobs to list the ids");
  }
  if (!absl::EqualsIgnoreCase(operand, "last")) return operand;
  GetJobRequest request;
  request.set_job(operand);
  request.set_after(UINT32_MAX);  // Omits the results and the comparisons.
  ASSIGN_OR_RETURN(const Job job, farm.CallUnary<Job>("GetJob", request));
  return job.job();
}

WatchRequest BuildWatchRequest(const std::string& job, const Arguments& arguments, bool follow) {
  WatchRequest request;
  request.set_job(job);
  request.set_raw(arguments.Has("raw") && arguments.Has("json"));
  request.set_follow(follow);
  return request;
}

absl::StatusOr<Job> ReadJob(FarmClient& farm, const WatchRequest& request, Progress& progress,
                            const std::function<bool()>& keep_watching) {
  JobUpdate latest_update;  // without its results
  latest_update.mutable_job()->set_job(request.job());
  google::protobuf::RepeatedPtrField<Result> results;
  bool should_continue = true;
  const auto watcher = [&](JobUpdate* update) {
    if (update != nullptr) {
      for (Result& result : *update->mutable_job()->mutable_results()) {
        results.Add(std::move(result));
      }
      update->mutable_job()->clear_results();
      latest_update = std::move(*update);
    }
    if (request.follow()) progress.ReportLongWaits(latest_update);
    if (request.follow() && progress.IsRedrawDue()) {
      progress.Draw(FormatJobProgressLines(latest_update, progress.GetElapsedSeconds()));
    }
    return should_continue = !keep_watching || keep_watching();
  };

  for (int disconnect_count = 0;;) {
    const int64_t start_ns = NowNs();
    results.Clear();  // Each Watch call resends all results.
    absl::Status status = farm.Watch(request, watcher);
    progress.Erase();
    if (status.ok() && should_continue && request.follow() && !HasEnded(latest_update.job())) {
      status = absl::UnavailableError("the daemon exited before the job ended");
    }
    if (status.ok()) break;
    disconnect_count = NowNs() - start_ns > kStableConnectionNs ? 1 : disconnect_count + 1;
    if (absl::IsNotFound(status) || absl::IsInvalidArgument(status)) return status;
    if (!absl::IsUnavailable(status) || disconnect_count == kMaxDisconnectCount) {
      return absl::InternalError(
          fmt::format("{}; job {} is stored: run paddock watch {} to resume following it",
                      GetMessage(status), request.job(), request.job()));
    }
    progress.PrintMessage("lost the connection to the daemon; reconnecting");
    std::this_thread::sleep_for(std::chrono::milliseconds(50) * (1 << (2 * disconnect_count)));
  }
  Job job = std::move(*latest_update.mutable_job());
  *job.mutable_results() = std::move(results);
  SortResults(job);
  return job;
}

bool HasEnded(const Job& job) { return job.state() == Job::DONE || job.state() == Job::CANCELLED; }

absl::StatusOr<Exit> GetExitStatus(const Job& job) {
  if (!job.error().empty()) return Exit::kRejected;  // No matching device appeared.
  switch (job.verdict()) {
    case Job::PASS:
      return Exit::kOk;
    case Job::FAIL:
      return Exit::kCaseFailure;
    case Job::REGRESSION:
      return Exit::kRegression;
    case Job::FARM_ERROR:
      return Exit::kFarmError;
    default:
      return absl::InternalError(fmt::format(
          "the daemon sent no verdict for job {}: upgrade and restart paddockd", job.job()));
  }
}

}  // namespace paddock::cli
