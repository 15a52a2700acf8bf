// The RPCs that compare stored jobs and read history.
#include <fmt/core.h>

#include <ranges>
#include <set>

#include "common/stats/paired_ratio.h"
#include "host/analysis/comparison.h"
#include "host/analysis/history.h"
#include "host/api/device_filter.h"
#include "host/api/energy_series.h"
#include "host/api/farm.h"
#include "host/domain/case_matching.h"
#include "host/domain/verdict.h"
#include "host/jobs/admission.h"
#include "host/jobs/baseline_selection.h"
#include "host/store/result_store.h"
#include "host/store/series_store.h"
#include "host/store/verdicts.h"

namespace paddock {
namespace {

constexpr uint32_t kMaxResultsToCompare = 100'000;
constexpr uint32_t kVariancePointCount = 50;
constexpr uint32_t kDefaultPointsPerSeries = 200;
constexpr uint32_t kMaxPointsPerSeries = 2000;
constexpr size_t kMaxSeriesPerPage = 20;

// The results of one case on one device, in all rounds.
struct CaseRounds {
  int64_t first_task = 0;
  std::vector<Result> results;
};
using RoundsByDevice =
    std::map<std::string, std::map<uint32_t, CaseRounds>>;  // by device id, then by case index

absl::StatusOr<RoundsByDevice> ReadRounds(Store* store, const Job& job) {
  if (job.finished_at().empty()) {
    return absl::FailedPreconditionError(
        fmt::format("job {0} has not finished: run paddock watch {0} to wait for it", job.job()));
  }
  if (job.result_count() > kMaxResultsToCompare) {
    return absl::InvalidArgumentError(
        fmt::format("job {} has {} results; the limit for a comparison is {}", job.job(),
                    job.result_count(), kMaxResultsToCompare));
  }
  RoundsByDevice rounds_by_device;
  for (int64_t last_result_number = 0;;) {
    ASSIGN_OR_RETURN(std::vector<StoredResult> page,
                     ReadResults(*store, job.job(), last_result_number));
    if (page.empty()) return rounds_by_device;
    for (StoredResult& stored : page) {
      last_result_number = stored.number;
      if (stored.result.case_().probe()) continue;
      CaseRounds& rounds =
          rounds_by_device[stored.result.device().id()][stored.result.case_index()];
      if (rounds.results.empty()) rounds.first_task = stored.task;
      stored.result.clear_stdout();
      stored.result.clear_stderr();
      rounds.results.push_back(std::move(stored.result));
    }
  }
}

// The results of one case in BASE and in NEW (`next`).
struct CaseMatch {
  std::vector<Result> base;
  const CaseRounds* next = nullptr;
  std::string baseline_job;
};

// Prefers the key of a valid result, because only a case that ran has its resolved shapes.
const CaseKey& GetResolvedKey(const std::vector<Result>& results) {
  const auto valid = std::ranges::find_if(results, &Result::valid);
  return (valid == results.end() ? results[0] : *valid).case_().key();
}

std::vector<CaseKey> GetCaseKeys(const std::map<uint32_t, CaseRounds>& cases) {
  std::vector<CaseKey> keys;
  for (const CaseRounds& rounds : cases | std::views::values)
    keys.push_back(GetResolvedKey(rounds.results));
  return keys;
}

std::vector<const CaseRounds*> ListRounds(const std::map<uint32_t, CaseRounds>& cases) {
  std::vector<const CaseRounds*> all_rounds;
  for (const CaseRounds& rounds : cases | std::views::values) all_rounds.push_back(&rounds);
  return all_rounds;
}

absl::StatusOr<std::vector<CaseMatch>> MatchJobs(const std::string& base_job, RoundsByDevice base,
                                                 const RoundsByDevice& next) {
  std::vector<CaseMatch> matches;
  for (const auto& [device, next_cases] : next) {
    const std::vector<const CaseRounds*> base_rounds = ListRounds(base[device]);
    const std::vector<const CaseRounds*> next_rounds = ListRounds(next_cases);
    ASSIGN_OR_RETURN(const auto pairs,
                     PairCases(GetCaseKeys(base[device]), GetCaseKeys(next_cases)));
    for (const auto& [base_index, next_index] : pairs) {
      matches.push_back({base_rounds[base_index]->results, next_rounds[next_index], base_job});
    }
  }
  return matches;
}

absl::StatusOr<std::vector<CaseMatch>> MatchBaseline(Store* store, const Labels& labels,
                                                     const Job& job, const RoundsByDevice& next) {
  std::vector<CaseMatch> matches;
  for (const auto& [device, cases] : next) {
    const std::vector<const CaseRounds*> all_rounds = ListRounds(cases);
    BaselineQuery query{job.project(), labels, device, 0, job.job()};
    std::vector<const Case*> specs;
    for (const CaseRounds* rounds : all_rounds) {
      specs.push_back(&rounds->results[0].case_());
      query.before_task = std::max(query.before_task, rounds->first_task);
    }
    ASSIGN_OR_RETURN(auto baselines, SelectBaselines(*store, query, specs));
    for (const auto& [rounds, baseline] : std::views::zip(all_rounds, baselines)) {
      if (baseline) matches.push_back({{std::move(baseline->result)}, rounds, baseline->job_id});
    }
  }
  return matches;
}

// Adds a comparison for each case of `next` that has no match, or for which BASE or NEW was
// skipped. Removes the skipped cases from `matches`.
void AddUnpairedComparisons(const RoundsByDevice& next, std::vector<CaseMatch>* matches, Job* job) {
  std::set<const CaseRounds*> with_baseline;
  for (const CaseMatch& match : *matches) with_baseline.insert(match.next);
  std::erase_if(*matches, [](const CaseMatch& match) {
    return match.base[0].status() == Result::SKIPPED ||
           match.next->results[0].status() == Result::SKIPPED;
  });
  std::set<const CaseRounds*> paired;
  for (const CaseMatch& match : *matches) paired.insert(match.next);
  for (const auto& [device, cases] : next) {
    for (const auto& [index, rounds] : cases) {
      if (paired.contains(&rounds)) continue;
      *job->add_comparisons() =
          MakeUnpairedComparison(rounds.results[0], with_baseline.contains(&rounds));
    }
  }
}

absl::Status CheckThreshold(double threshold) {
  if (threshold >= 0 && threshold <= 0.9) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("threshold is {:g}%; it must be from 0 to 90%", 100 * threshold));
}

}  // namespace

absl::StatusOr<Job> FarmApi::CompareJobs(const Caller& caller,
                                         const CompareJobsRequest& request) const {
  if (request.base().empty() == request.baseline().empty()) {
    return absl::InvalidArgumentError("specify either a base job or a baseline's labels");
  }
  RETURN_IF_ERROR(CheckThreshold(request.threshold()));
  ASSIGN_OR_RETURN(Job job, FindJob(caller, request.job()));
  job.set_compares(true);
  ASSIGN_OR_RETURN(*job.mutable_gate(), ValidateGate(request.gate(), /*has_comparisons=*/true));
  ASSIGN_OR_RETURN(const RoundsByDevice next, ReadRounds(&store_, job));
  std::vector<CaseMatch> matches;
  if (request.base().empty()) {
    ASSIGN_OR_RETURN(const Labels labels, AdmitLabels(request.baseline()));
    ASSIGN_OR_RETURN(matches, MatchBaseline(&store_, labels, job, next));
  } else {
    ASSIGN_OR_RETURN(const Job base, FindJob(caller, request.base()));
    ASSIGN_OR_RETURN(RoundsByDevice rounds, ReadRounds(&store_, base));
    ASSIGN_OR_RETURN(matches, MatchJobs(base.job(), std::move(rounds), next));
  }
  if (matches.empty()) {
    return absl::NotFoundError(fmt::format(
        "no case of job {} has a counterpart on the same device in {}: paddock history lists the "
        "stored cases",
        job.job(), request.base().empty() ? "an earlier job with those labels" : request.base()));
  }

  AddUnpairedComparisons(next, &matches, &job);
  for (const auto& [device, cases] : next) {
    for (const auto& [index, rounds] : cases) {
      std::ranges::copy_if(rounds.results, RepeatedPtrFieldBackInserter(job.mutable_results()),
                           [](const Result& result) { return !result.valid(); });
    }
  }
  CompareOptions options;
  if (request.has_threshold()) options.set_threshold(request.threshold());
  options.set_family_size(matches.size());
  for (const CaseMatch& match : matches) {
    Series past_series;
    RETURN_IF_ERROR(
        ReadPointsUpTo(store_, match.next->first_task, kVariancePointCount, &past_series));
    *job.add_comparisons() =
        CompareStored(match.base, match.next->results,
                      EstimateBetweenJobVariance(past_series, job.job()), options);
    Comparison* comparison = &*job.mutable_comparisons()->rbegin();
    comparison->set_baseline_job(match.baseline_job);
    const CaseKey& base_key = GetResolvedKey(match.base);
    const CaseKey& next_key = GetResolvedKey(match.next->results);
    if (base_key.name() != next_key.name()) continue;
    CheckBaselineKeys(base_key, next_key, comparison);
    CheckBaselineFiles(match.base[0].case_(), match.next->results[0].case_(), comparison);
  }
  SummarizeComparisons(&job);
  // This verdict is for the request's gate, so it does not replace the stored verdict.
  ASSIGN_OR_RETURN(const ResultCounts counts, ReadResultCounts(store_, job));
  ComputeVerdict(counts, &job);
  return job;
}

absl::StatusOr<History> FarmApi::GetHistory(const Caller& caller,
                                            const HistoryRequest& request) const {
  ASSIGN_OR_RETURN(const Labels labels, AdmitLabels(request.labels()));
  RETURN_IF_ERROR(CheckThreshold(request.threshold()));
  ASSIGN_OR_RETURN(const DevicePredicate device_filter, BuildDeviceFilter(request.on()));
  ASSIGN_OR_RETURN(auto series_keys,
                   ListSeriesKeys(store_, caller.project, request.case_name(), device_filter));
  std::erase_if(series_keys, [](const SeriesKey& key) { return key.latest_task == 0; });
  if (request.stable()) std::ranges::sort(series_keys, {}, &SeriesKey::id);
  const uint32_t limit = std::min(request.limit() == 0 ? kDefaultPointsPerSeries : request.limit(),
                                  kMaxPointsPerSeries);
  History history;
  history.set_more(series_keys.size() > size_t{request.offset()} + kMaxSeriesPerPage);
  for (size_t i = request.offset();
       i < std::min(series_keys.size(), request.offset() + kMaxSeriesPerPage); ++i) {
    ASSIGN_OR_RETURN(Series series, ReadSeriesWithLatestPoint(store_, series_keys[i].id));
    const auto read_points = request.energy() ? ReadEnergyPoints : ReadPoints;
    RETURN_IF_ERROR(read_points(store_, series_keys[i].id, labels, limit, &series));
    if (series.points().empty()) continue;
    AddChangePoints(request.has_threshold() ? request.threshold() : kDefaultThreshold, &series);
    *history.add_series() = std::move(series);
  }
  DistinguishConfigurations(
      {history.mutable_series()->pointer_begin(), history.mutable_series()->pointer_end()});
  return history;
}

}  // namespace paddock
