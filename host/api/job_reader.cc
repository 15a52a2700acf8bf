#include "host/api/job_reader.h"

#include <algorithm>

#include "common/base/clock.h"
#include "host/analysis/comparison.h"
#include "host/analysis/result_builder.h"
#include "host/domain/case_matching.h"
#include "host/domain/verdict.h"
#include "host/store/attempt_store.h"
#include "host/store/device_store.h"
#include "host/store/job_store.h"
#include "host/store/result_store.h"
#include "host/store/verdicts.h"

namespace paddock {
namespace {

constexpr std::chrono::milliseconds kUpdateInterval(100);
constexpr size_t kTargetUpdateBytes = 1 << 20;

}  // namespace

absl::Status AddRawData(Store* store, int64_t task, Result* result) {
  for (Result& earlier_attempt : *result->mutable_attempts())
    RETURN_IF_ERROR(AddRawData(store, task, &earlier_attempt));
  ResultBuilder builder(result->has_base());
  RETURN_IF_ERROR(ForEachEvent(*store, {task, result->attempt()},
                               [&](const Event& event) { builder.Add(event); }));
  builder.MoveRawTo(result);
  return absl::OkStatus();
}

absl::Status AddComparisons(Store* store, Job* job) {
  for (int64_t number = 0; number < job->result_count();) {
    ASSIGN_OR_RETURN(const auto page, ReadResults(*store, job->job(), number));
    if (page.empty()) break;
    for (const StoredResult& stored : page) {
      number = stored.number;
      const Result& result = stored.result;
      const Case& spec = result.case_();
      if (number > job->result_count() || spec.probe()) continue;
      Comparison* comparison = job->add_comparisons();
      *comparison = spec.has_base() && result.status() != Result::SKIPPED
                        ? CompareInterleaved(result)
                        : MakeUnpairedComparison(result, spec.has_base());
      comparison->set_baseline_job(spec.compare().baseline_job());
      if (!comparison->baseline_job().empty()) {
        CheckBaselineKeys(spec.base().key(), spec.key(), comparison);
        CheckBaselineFiles(spec.base(), spec, comparison);
      }
      comparison->set_case_index(result.case_index());
      comparison->set_round(result.round());
    }
  }
  SummarizeComparisons(job);
  return absl::OkStatus();
}

absl::Status AddVerdicts(Store* store, std::span<Job* const> jobs) {
  std::vector<Job*> jobs_with_new_verdicts;
  for (Job* job : jobs) {
    if (job->finished_at().empty() || job->verdict() != Job::VERDICT_UNSPECIFIED) continue;
    ASSIGN_OR_RETURN(const ResultCounts counts, ReadResultCounts(*store, *job));
    if (job->compares()) RETURN_IF_ERROR(AddComparisons(store, job));
    ComputeVerdict(counts, job);
    job->mutable_comparisons()->DeleteSubrange(0, job->comparisons_size());  // Frees the memory.
    jobs_with_new_verdicts.push_back(job);
  }
  // A full disk must not prevent reads. If the save fails, the next read recomputes the verdicts.
  SaveVerdicts(*store, jobs_with_new_verdicts).IgnoreError();
  return absl::OkStatus();
}

JobReader::JobReader(Store* store, ActivityTracker* activity_tracker, bool is_multi_host,
                     WatchRequest request, std::function<absl::Status()> check_access)
    : store_(store),
      activity_tracker_(activity_tracker),
      is_multi_host_(is_multi_host),
      request_(std::move(request)),
      check_access_(std::move(check_access)),
      position_(request_.after()),
      next_check_ns_(NowNs() + kNsPerS) {}

absl::StatusOr<std::optional<JobUpdate>> JobReader::ReadNextUpdate() {
  if (is_done_) return std::nullopt;
  if (seen_finished_job_count_)
    activity_tracker_->WaitForJobFinished(*seen_finished_job_count_, kUpdateInterval);
  seen_finished_job_count_ = activity_tracker_->finished_job_count();
  JobUpdate update;
  Job* job = update.mutable_job();
  ASSIGN_OR_RETURN(*job, GetJob(*store_, request_.job()));
  const bool has_ended = !job->finished_at().empty();
  RETURN_IF_ERROR(AddVerdict(store_, job));
  RETURN_IF_ERROR(AddActivities(&update));
  RETURN_IF_ERROR(
      AddResults(store_, {position_, UINT32_MAX, kTargetUpdateBytes, request_.raw()}, job));
  position_ += job->results_size();
  if (position_ < job->result_count()) {
    seen_finished_job_count_.reset();
    return update;
  }
  is_done_ = has_ended || !request_.follow();
  if (is_done_ && job->compares()) RETURN_IF_ERROR(AddComparisons(store_, job));
  return update;
}

absl::Status AddResults(Store* store, const ResultPage& page, Job* job) {
  const int64_t last_number =
      std::min<int64_t>(job->result_count(), int64_t{page.after} + page.max_result_count);
  size_t page_bytes = 0;
  for (int64_t number = page.after; number < last_number;) {
    ASSIGN_OR_RETURN(auto stored_results, ReadResults(*store, job->job(), number,
                                                      std::min<int64_t>(last_number - number, 64)));
    if (stored_results.empty())
      return absl::DataLossError("results of job " + job->job() + " are missing from the store");
    for (StoredResult& stored : stored_results) {
      if (page_bytes >= page.target_bytes) return absl::OkStatus();
      if (page.raw) RETURN_IF_ERROR(AddRawData(store, stored.task, &stored.result));
      page_bytes += stored.result.ByteSizeLong();
      *job->add_results() = std::move(stored.result);
      number = stored.number;
    }
  }
  return absl::OkStatus();
}

// The activity tracker has details of this host's devices. The store has the wait reasons and the
// activities on other hosts.
absl::Status JobReader::AddActivities(JobUpdate* update) {
  const Job& job = update->job();
  const bool is_check_due = NowNs() >= next_check_ns_;
  if (is_check_due) RETURN_IF_ERROR(check_access_());
  if (is_check_due) next_check_ns_ = NowNs() + kNsPerS;
  if (!job.finished_at().empty()) return absl::OkStatus();
  std::vector<Activity> activities = activity_tracker_->GetActivities(job.job());
  if (!activities.empty() && !is_multi_host_) {
    wait_reasons_.clear();
  } else if (is_check_due) {
    const auto compute_reasons = [&]() -> absl::StatusOr<std::vector<Activity>> {
      ASSIGN_OR_RETURN(std::vector<Activity> reasons, ListJobActivities(*store_, job.job()));
      if (reasons.empty() && job.state() == Job::QUEUED) {
        reasons.emplace_back().set_phase(Activity::WAITING);
        reasons.back().set_detail("no device matches yet");
      }
      return reasons;
    };
    ASSIGN_OR_RETURN(wait_reasons_,
                     activity_tracker_->GetCachedWaitReasons(job.job(), compute_reasons));
  }
  update->mutable_activities()->Add(activities.begin(), activities.end());
  for (const Activity& activity : wait_reasons_) {
    if (std::ranges::contains(activities, activity.serial(), &Activity::serial)) continue;
    *update->add_activities() = activity;
  }
  return absl::OkStatus();
}

}  // namespace paddock
