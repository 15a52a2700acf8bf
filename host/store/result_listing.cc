#include "host/store/result_listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/store/job_store.h"

namespace paddock {
namespace {

constexpr size_t kMaxSeriesToScan = 200;
constexpr int64_t kRecentTaskCount = 2000;
constexpr int64_t kMaxSelectiveTaskCount = 20'000;

std::string BuildValidityCondition(const ResultFilter& filter) {
  if (!filter.valid) return "";
  return *filter.valid ? " AND t.valid = 1" : " AND t.valid = 0";
}

// Returns (task id, series id) rows if the label or validity filter matches few tasks, and
// otherwise nullopt. This avoids a scan of each series, which would read every series completely if
// matches are rare.
absl::StatusOr<std::optional<SqlRows>> QuerySelectiveTasks(Store& store,
                                                           const ResultFilter& filter) {
  if (filter.labels.empty() && filter.valid != false) return std::nullopt;
  std::vector<SqlValue> values = {filter.project};
  std::string from_jobs_sql = "FROM jobs j WHERE j.project = $1";
  if (!filter.labels.empty()) {
    values.insert(values.end(), {filter.labels.begin()->first, filter.labels.begin()->second});
    from_jobs_sql =
        "FROM labels first_label CROSS JOIN jobs j WHERE j.project = $1 AND j.number = "
        "first_label.job AND first_label.name = $2 AND first_label.value = $3" +
        BuildLabelConditions("j.number", filter.labels, &values);
  }
  const char* count_expression =
      filter.valid == false ? "j.result_count - j.valid_count" : "j.result_count";
  from_jobs_sql += fmt::format(" AND {} > 0", count_expression);
  // Reading a task by job costs more than reading it from the series index, so ScanSeries is still
  // faster if there are few series.
  const int64_t max_task_count = std::min(kMaxSelectiveTaskCount, 4 * std::ssize(*filter.series));
  ASSIGN_OR_RETURN(
      const SqlRows task_count_rows,
      store.Query(
          fmt::format("SELECT CAST(SUM(n) AS BIGINT) FROM (SELECT {} AS n {} LIMIT {}) counts",
                      count_expression, from_jobs_sql, kMaxSelectiveTaskCount + 1),
          values));
  if (task_count_rows[0].AsScalar<int64_t>() > max_task_count) return std::nullopt;
  return store.Query(fmt::format("SELECT t.id, t.series FROM tasks t WHERE t.job IN (SELECT "
                                 "j.number {}){} ORDER BY 1 DESC",
                                 from_jobs_sql, BuildValidityCondition(filter)),
                     values);
}

// Returns the matching (task id, series id) rows among the newest tasks before the cursor.
absl::StatusOr<SqlRows> QueryRecentTasks(Store& store, const ResultFilter& filter) {
  std::vector<SqlValue> values = {filter.before.first, kRecentTaskCount + filter.limit};
  const std::string label_conditions = BuildLabelConditions("t.job", filter.labels, &values);
  return store.Query(
      fmt::format("SELECT t.id, t.series FROM (SELECT id, job, series, valid FROM tasks WHERE id < "
                  "$1 ORDER BY id DESC LIMIT $2) t WHERE t.series IS NOT NULL{}{} ORDER BY 1 DESC",
                  BuildValidityCondition(filter), label_conditions),
      values);
}

std::vector<int64_t> SelectTaskPage(const SqlRows& rows, const ResultFilter& filter) {
  std::vector<int64_t> series_ids = *filter.series;
  std::ranges::sort(series_ids);
  std::vector<int64_t> tasks;
  for (const SqlRow& row : rows) {
    if (tasks.size() == filter.limit) break;
    const auto [task, series_id] = row.As<int64_t, int64_t>();
    if (task < filter.before.first && std::ranges::binary_search(series_ids, series_id)) {
      tasks.push_back(task);
    }
  }
  return tasks;
}

absl::StatusOr<std::vector<int64_t>> ScanSeries(Store& store, const ResultFilter& filter) {
  std::vector<int64_t> tasks;
  // The loop sets $1 to the series id. When the page is full, the loop also sets $5 to the page's
  // lowest task id.
  std::vector<SqlValue> values = {{}, filter.before.first, filter.limit, filter.job, int64_t{0}};
  const std::string sql = fmt::format(
      "SELECT t.id FROM tasks t WHERE t.series = $1 AND t.id < $2 AND t.id > $5 AND ($4 = '' OR "
      "t.job = (SELECT number FROM jobs WHERE id = $4)){}{} ORDER BY t.id DESC LIMIT $3",
      BuildValidityCondition(filter), BuildLabelConditions("t.job", filter.labels, &values));
  for (const int64_t id : *filter.series) {
    values[0] = id;
    ASSIGN_OR_RETURN(const SqlRows rows, store.Query(sql, values));
    if (rows.empty()) continue;
    for (const SqlRow& row : rows) tasks.push_back(row.AsScalar<int64_t>());
    std::ranges::sort(tasks, std::greater());
    if (tasks.size() < filter.limit) continue;
    tasks.resize(filter.limit);
    values[4] = tasks.back();
  }
  return tasks;
}

// ScanSeries runs one query per series, so if there are many series, try cheaper queries first.
absl::StatusOr<std::vector<int64_t>> ListTasksBySeries(Store& store, const ResultFilter& filter) {
  if (filter.series->size() > kMaxSeriesToScan && !filter.job.empty()) {
    ASSIGN_OR_RETURN(
        SqlRows rows,
        store.Query("SELECT t.id, t.series FROM tasks t WHERE t.job = (SELECT number FROM jobs "
                    "WHERE id = $1) AND t.result_number > 0" +
                        BuildValidityCondition(filter) + " ORDER BY t.result_number LIMIT $2",
                    {filter.job, kMaxSelectiveTaskCount}));
    if (std::ssize(rows) < kMaxSelectiveTaskCount) {
      std::ranges::sort(rows, std::greater(),
                        [](const SqlRow& row) { return row.As<int64_t, int64_t>(); });
      return SelectTaskPage(rows, filter);
    }
  } else if (filter.series->size() > kMaxSeriesToScan) {
    ASSIGN_OR_RETURN(const SqlRows recent_rows, QueryRecentTasks(store, filter));
    if (auto page = SelectTaskPage(recent_rows, filter); page.size() == filter.limit) return page;
    ASSIGN_OR_RETURN(const std::optional<SqlRows> selective_rows,
                     QuerySelectiveTasks(store, filter));
    if (selective_rows) return SelectTaskPage(*selective_rows, filter);
  }
  return ScanSeries(store, filter);
}

absl::Status AppendJobTasks(Store& store, const std::string& job, int64_t before_result,
                            ResultFilter* filter, std::vector<int64_t>* tasks) {
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(fmt::format("SELECT t.id, t.job, t.result_number FROM tasks t WHERE t.job = "
                              "(SELECT number FROM jobs WHERE id = $1) AND t.result_number < $2{} "
                              "ORDER BY t.result_number DESC LIMIT $3",
                              BuildValidityCondition(*filter)),
                  {job, before_result, filter->limit - std::ssize(*tasks)}));
  for (const SqlRow& row : rows) {
    const auto [task, job_number, result_number] = row.As<int64_t, int64_t, int64_t>();
    tasks->push_back(task);
    filter->before = {job_number, result_number};
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> ListTasksByJob(Store& store, ResultFilter* filter) {
  const auto [last_job, last_result] = filter->before;
  std::vector<int64_t> tasks;
  if (!filter->job.empty()) {
    RETURN_IF_ERROR(AppendJobTasks(store, filter->job, last_result, filter, &tasks));
    return tasks;
  }
  JobFilter job_filter{.project = filter->project,
                       .limit = 16,
                       .before_number = std::min(last_job, INT64_MAX - 1) + 1,
                       .labels = filter->labels,
                       .only_with_invalid = filter->valid == false};
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<NumberedJob> page, ListJobs(store, job_filter));
    for (const auto& [number, job] : page) {
      RETURN_IF_ERROR(AppendJobTasks(store, job.job(), number == last_job ? last_result : INT64_MAX,
                                     filter, &tasks));
      if (tasks.size() == filter->limit) return tasks;
      job_filter.before_number = number;
    }
    if (page.size() < job_filter.limit) return tasks;
  }
}

void ClearLargeFields(Result* result) {
  result->clear_stdout();
  result->clear_stderr();
  result->clear_logcat();
  result->clear_ops();
  if (result->has_base()) ClearLargeFields(result->mutable_base());
  for (Result& attempt : *result->mutable_attempts()) ClearLargeFields(&attempt);
}

}  // namespace

absl::StatusOr<std::vector<StoredResult>> ListResults(Store& store, ResultFilter* filter) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> tasks, filter->series
                                                         ? ListTasksBySeries(store, *filter)
                                                         : ListTasksByJob(store, filter));
  if (filter->series && !tasks.empty()) filter->before.first = tasks.back();
  std::vector<StoredResult> results;
  for (const int64_t task : tasks) {
    ASSIGN_OR_RETURN(results.emplace_back(), ReadTaskResult(store, task));
    ClearLargeFields(&results.back().result);
  }
  return results;
}

}  // namespace paddock
