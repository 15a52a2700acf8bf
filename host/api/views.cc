// The RPCs for results, timelines, the matrix and the dashboard.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "host/analysis/history.h"
#include "host/analysis/matrix.h"
#include "host/analysis/timeline.h"
#include "host/api/device_filter.h"
#include "host/api/energy_series.h"
#include "host/api/farm.h"
#include "host/jobs/admission.h"
#include "host/store/result_listing.h"
#include "host/store/result_store.h"
#include "host/store/series_store.h"
#include "host/store/token_store.h"

namespace paddock {
namespace {

constexpr uint32_t kDefaultListedResults = 50;
constexpr uint32_t kMaxListedResults = 1000;
constexpr double kDashboardTokenLifetimeS = 7 * 24 * 3600;

std::vector<Series*> GetLatestSeries(std::vector<StoredSeries>& all_series) {
  return all_series | std::views::transform([](StoredSeries& stored) { return &stored.latest; }) |
         std::ranges::to<std::vector>();
}

// Replaces each series' latest point with its latest point from a job that has `labels`, and omits
// a series that has no such result. Sorts newest first, with the series that have no point last.
absl::StatusOr<std::vector<StoredSeries>> FilterByLabels(
    Store& store, const Labels& labels, const std::vector<StoredSeries>& all_series) {
  std::map<std::pair<bool, int64_t>, StoredSeries, std::greater<>> by_recency;
  for (const StoredSeries& stored : all_series) {
    ASSIGN_OR_RETURN(const auto found, FindLatestLabeledResult(store, stored.id, labels));
    if (!found) continue;
    Series series = BuildSeries(found->result.case_(), found->result.device(), found->result);
    for (Point& point : *series.mutable_points()) {
      point.set_job(found->job);
      point.set_result(found->number);
    }
    const bool has_point = !series.points().empty();
    by_recency[{has_point, found->task}] = {stored.id, std::move(series)};
  }
  auto filtered =
      by_recency | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
  DistinguishConfigurations(GetLatestSeries(filtered));
  return filtered;
}

}  // namespace

absl::StatusOr<std::vector<StoredSeries>> FarmApi::FindSeries(
    const Caller& caller, const std::string& case_name,
    const google::protobuf::RepeatedPtrField<std::string>& on) const {
  ASSIGN_OR_RETURN(const DevicePredicate device_filter, BuildDeviceFilter(on));
  ASSIGN_OR_RETURN(auto found, ListSeries(store_, caller.project, case_name, device_filter));
  DistinguishConfigurations(GetLatestSeries(found));
  return found;
}

absl::StatusOr<ResultList> FarmApi::ListResults(const Caller& caller,
                                                const ListResultsRequest& request) const {
  ResultFilter filter{
      .project = caller.project,
      .limit = std::min(request.limit() == 0 ? kDefaultListedResults : request.limit(),
                        kMaxListedResults)};
  ASSIGN_OR_RETURN(filter.labels, AdmitLabels(request.labels()));
  if (request.has_valid()) filter.valid = request.valid();
  const std::pair<std::string, std::string> page = absl::StrSplit(request.page(), '.');
  if (!request.page().empty() && (!absl::SimpleAtoi(page.first, &filter.before.first) ||
                                  !absl::SimpleAtoi(page.second, &filter.before.second))) {
    return absl::InvalidArgumentError("page must be an earlier reply's next_page");
  }
  if (!request.job().empty()) {
    if (!filter.labels.empty())
      return absl::InvalidArgumentError("specify a job or labels, not both");
    ASSIGN_OR_RETURN(const Job job, FindJob(caller, request.job()));
    filter.job = job.job();
    filter.project = job.project();
  }
  if (!request.case_name().empty() || !request.on().empty()) {
    ASSIGN_OR_RETURN(const DevicePredicate on, BuildDeviceFilter(request.on()));
    ASSIGN_OR_RETURN(const auto found,
                     ListSeriesKeys(store_, filter.project, request.case_name(), on));
    filter.series = found | std::views::transform(&SeriesKey::id) | std::ranges::to<std::vector>();
  }
  ASSIGN_OR_RETURN(std::vector<StoredResult> results, paddock::ListResults(store_, &filter));
  ResultList list;
  for (StoredResult& stored : results) {
    ResultList::Entry* entry = list.add_entries();
    entry->set_job(stored.job);
    entry->set_number(stored.number);
    *entry->mutable_result() = std::move(stored.result);
  }
  if (results.size() == filter.limit) {
    list.set_next_page(fmt::format("{}.{}", filter.before.first, filter.before.second));
  }
  return list;
}

absl::StatusOr<StoredResult> FarmApi::FindResult(const Caller& caller, const std::string& job_id,
                                                 uint32_t number) const {
  ASSIGN_OR_RETURN(const Job job, FindJob(caller, job_id));
  ASSIGN_OR_RETURN(auto found, ReadResults(store_, job.job(), int64_t{number} - 1, 1));
  if (!found.empty() && found[0].number == number) return std::move(found[0]);
  return absl::NotFoundError(fmt::format("job {} has no result {}: it has {}, numbered from 1",
                                         job.job(), number, job.result_count()));
}

absl::StatusOr<Result> FarmApi::GetResult(const Caller& caller,
                                          const ResultRequest& request) const {
  ASSIGN_OR_RETURN(StoredResult stored, FindResult(caller, request.job(), request.number()));
  if (request.raw()) RETURN_IF_ERROR(AddRawData(&store_, stored.task, &stored.result));
  return std::move(stored.result);
}

absl::StatusOr<Timeline> FarmApi::GetTimeline(const Caller& caller,
                                              const TimelineRequest& request) const {
  ASSIGN_OR_RETURN(StoredResult stored, FindResult(caller, request.job(), request.number()));
  Result result = std::move(stored.result);
  if (request.attempt() != 0 && request.attempt() != result.attempt()) {
    const auto earlier_attempt =
        std::ranges::find(result.attempts(), request.attempt(), &Result::attempt);
    if (earlier_attempt == result.attempts().end()) {
      return absl::NotFoundError(
          fmt::format("result {} has no attempt {}", request.number(), request.attempt()));
    }
    result = Result(*earlier_attempt);
  }
  if (request.base() && !result.has_base()) {
    return absl::NotFoundError("the result is not a comparison, so it has no base");
  }
  result.clear_attempts();
  RETURN_IF_ERROR(AddRawData(&store_, stored.task, &result));
  return BuildTimeline(request.base() ? result.base().raw() : result.raw(), result.raw(),
                       result.sensors(), request);
}

absl::StatusOr<Matrix> FarmApi::GetMatrix(const Caller& caller,
                                          const MatrixRequest& request) const {
  ASSIGN_OR_RETURN(auto found, FindSeries(caller, request.case_name(), request.on()));
  ASSIGN_OR_RETURN(const Labels labels, AdmitLabels(request.labels()));
  if (request.energy()) {
    if (request.has_budget_ms()) {
      return absl::InvalidArgumentError("budget is a latency: omit either budget or energy");
    }
    ASSIGN_OR_RETURN(found, FindLatestEnergy(store_, labels, found));
    DistinguishConfigurations(GetLatestSeries(found));
  } else if (!labels.empty()) {
    ASSIGN_OR_RETURN(found, FilterByLabels(store_, labels, found));
  }
  std::vector<const Series*> latest_series;
  // A device's serial changes between USB and Wi-Fi.
  std::map<std::string, std::string> serial_by_device_id;
  for (auto& [id, series] : found) {
    if (series.device_id().empty()) continue;  // for example a probe, which has no primary metric
    series.set_serial(
        serial_by_device_id.try_emplace(series.device_id(), series.serial()).first->second);
    latest_series.push_back(&series);
  }
  return BuildMatrix(latest_series, request);
}

absl::StatusOr<Dashboard> FarmApi::OpenDashboard(const Caller& caller,
                                                 const NoArguments& /*request*/) const {
  Dashboard dashboard;
  dashboard.set_url(web_address_);
  // Issue a dashboard token only to the daemon's owner. For any other caller, the dashboard token
  // would stay valid after the caller's own token is revoked.
  if (!caller.credentials.is_owner) {
    if (!config_.http.empty()) return dashboard;
    return absl::FailedPreconditionError(
        "this daemon serves the dashboard only to its owner: an admin can set the http option");
  }
  Token token_request;
  token_request.set_user(caller.user);
  token_request.set_role(Token::SUBMIT);
  token_request.add_projects(caller.project);
  token_request.set_lifetime_s(kDashboardTokenLifetimeS);
  ASSIGN_OR_RETURN(const Token token, AddToken(store_, token_request));
  Audit(caller, "CreateToken", token_request, token);
  dashboard.set_token(token.secret());
  return dashboard;
}

}  // namespace paddock
