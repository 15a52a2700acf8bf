#include "host/store/baselines.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "host/store/result_store.h"
#include "host/store/short_digest.h"
#include "host/store/stored_message.h"

namespace paddock {
namespace {

constexpr LazyRE2 kRunLabelName = {
    "(.*[-_.])?(commit|sha|rev|revision|build|run|job|pipeline|date|time|timestamp)([-_.](id|"
    "number|sha|hash))?"};
constexpr LazyRE2 kRunLabelValue = {"[0-9a-f]{6,}|\\d[\\d:TZ_.-]*"};
constexpr LazyRE2 kCommitHash = {"[0-9a-f]{40,}"};

// Returns each labelled job's labels as text, by job number. Omits the labels that identify a
// single commit or CI run.
absl::StatusOr<std::map<int64_t, std::string>> ReadBaselineLabels(Store& store) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT job, name, value FROM labels ORDER BY job, name"));
  std::map<int64_t, std::string> labels_by_job;
  for (const SqlRow& row : rows) {
    const auto [job, name, value] = row.As<int64_t, std::string, std::string>();
    // A job whose labels are all omitted gets an empty entry, so that the newest such job still
    // counts as a baseline.
    std::string& text = labels_by_job[job];
    if (RE2::FullMatch(value, *kCommitHash) ||
        (RE2::FullMatch(name, *kRunLabelName) && RE2::FullMatch(value, *kRunLabelValue))) {
      continue;
    }
    text += name + '\0' + value + '\0';
  }
  return labels_by_job;
}

}  // namespace

absl::StatusOr<std::vector<BaselineCandidate>> ListBaselineCandidates(
    Store& store, const BaselineQuery& query, const std::string& case_name) {
  std::vector<SqlValue> values = {query.project, ComputeShortDigest(case_name), query.device_id,
                                  query.before_task, query.excluded_job};
  const std::string label_conditions = BuildLabelConditions("t.job", query.labels, &values);
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(
          fmt::format(
              "SELECT s.key_digest, b.id FROM series s JOIN tasks b ON b.id = (SELECT t.id FROM "
              "tasks t JOIN jobs j ON j.number = t.job WHERE t.series = s.id AND t.point IS NOT "
              "NULL AND t.id + 0 < $4 AND j.id <> $5{} ORDER BY t.source_job DESC, t.id DESC LIMIT "
              "1) WHERE s.project = $1 AND s.name_digest = $2 AND ($3 = '' OR s.device = $3) ORDER "
              "BY b.source_job DESC, b.id DESC",
              label_conditions),
          values));
  std::vector<BaselineCandidate> candidates;
  std::set<std::string> key_digests;
  for (const SqlRow& row : rows) {
    const auto [key_digest, task] = row.As<std::string, int64_t>();
    if (!key_digests.insert(key_digest).second) continue;
    ASSIGN_OR_RETURN(StoredResult stored, ReadTaskResult(store, task));
    candidates.push_back({stored.job, std::move(stored.result)});
  }
  return candidates;
}

absl::StatusOr<std::vector<std::optional<BaselineCandidate>>> FindBaselines(
    Store& store, const BaselineQuery& query, const std::vector<const CaseKey*>& keys) {
  std::map<std::string_view, std::vector<size_t>> indexes_by_name;
  for (size_t index = 0; index < keys.size(); ++index) {
    indexes_by_name[keys[index]->name()].push_back(index);
  }
  std::vector<std::optional<BaselineCandidate>> baselines(keys.size());
  for (const auto& [name, indexes] : indexes_by_name) {
    ASSIGN_OR_RETURN(const std::vector<BaselineCandidate> candidates,
                     ListBaselineCandidates(store, query, std::string(name)));
    const auto named_keys = indexes |
                            std::views::transform([&](size_t index) { return keys[index]; }) |
                            std::ranges::to<std::vector>();
    const std::vector<std::optional<size_t>> matches = MatchBaselines(named_keys, candidates);
    for (const auto& [index, match] : std::views::zip(indexes, matches)) {
      if (!match) continue;
      baselines[index] = query.reruns ? ApplyNewestFiles(candidates, *match)
                                      : candidates[FindNewestVersion(candidates, *match)];
    }
  }
  return baselines;
}

absl::Status ForEachCurrentBaseline(
    Store& store, const std::function<absl::Status(const std::string&, const Case&)>& visit) {
  ASSIGN_OR_RETURN(const auto labels_by_job, ReadBaselineLabels(store));
  if (labels_by_job.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const SqlRows all_series,
                   store.Query("SELECT id, project FROM series WHERE latest_task IS NOT NULL"));
  std::set<std::pair<int64_t, int64_t>> visited_cases;
  // Query each series separately, so that other requests can run between the queries.
  for (const SqlRow& series : all_series) {
    const auto [series_id, project] = series.As<int64_t, std::string>();
    ASSIGN_OR_RETURN(const SqlRows tasks,
                     store.Query("SELECT job, case_index FROM tasks WHERE series = $1 AND point IS "
                                 "NOT NULL ORDER BY source_job DESC, id DESC",
                                 {series_id}));
    std::set<std::string_view> seen_labels;
    for (const SqlRow& task : tasks) {
      const auto [job, case_index] = task.As<int64_t, int64_t>();
      const auto labels = labels_by_job.find(job);
      if (labels == labels_by_job.end() || !seen_labels.insert(labels->second).second ||
          !visited_cases.emplace(job, case_index).second) {
        continue;
      }
      ASSIGN_OR_RETURN(
          const std::vector<Case> specs,
          ParseRows<Case>(store.Query("SELECT spec FROM cases WHERE job = $1 AND case_index = $2",
                                      {job, case_index})));
      for (const Case& spec : specs) RETURN_IF_ERROR(visit(project, spec));
    }
  }
  return absl::OkStatus();
}

}  // namespace paddock
