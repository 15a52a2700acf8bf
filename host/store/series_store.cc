#include "host/store/series_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "host/domain/case_key.h"
#include "host/store/device_store.h"
#include "host/store/short_digest.h"
#include "host/store/stored_message.h"

namespace paddock {
namespace {

struct SeriesRow {
  SeriesKey key;
  std::string latest_bytes;
};

// Returns the most recently measured series first. `latest_bytes` is empty unless `include_latest`
// is set.
absl::StatusOr<std::vector<SeriesRow>> SelectSeries(Store& store, const std::string& project,
                                                    const std::string& case_name,
                                                    const DevicePredicate& device_filter,
                                                    bool include_latest) {
  ASSIGN_OR_RETURN(const SqlRows devices, store.Query("SELECT description, tags FROM devices"));
  std::set<std::string> device_ids;
  for (const SqlRow& row : devices) {
    const auto [description, tags] = row.As<std::string, std::string>();
    Device device;
    RETURN_IF_ERROR(ParseStoredMessage(description, &device));
    SetTagsFromColumn(tags, &device);
    if (device_filter(device)) device_ids.insert(device.id());
  }
  const std::string select_sql =
      fmt::format("SELECT id, latest_task, device, {} FROM series WHERE project = $1 AND ",
                  include_latest ? "latest" : "NULL");
  SqlRows rows;
  if (case_name.empty()) {
    for (const std::string& device : device_ids) {
      ASSIGN_OR_RETURN(SqlRows device_rows,
                       store.Query(select_sql + "device = $2", {project, device}));
      rows.append_range(device_rows | std::views::as_rvalue);
    }
  } else {
    ASSIGN_OR_RETURN(rows, store.Query(select_sql + "name_digest = $2",
                                       {project, ComputeShortDigest(case_name)}));
  }
  std::vector<SeriesRow> selected;
  for (const SqlRow& row : rows) {
    auto [id, latest_task, device_id, latest_bytes] =
        row.As<int64_t, int64_t, std::string, std::string>();
    if (!device_ids.contains(device_id)) continue;
    selected.push_back({{id, latest_task}, std::move(latest_bytes)});
  }
  std::ranges::sort(selected, std::greater(),
                    [](const SeriesRow& row) { return row.key.latest_task; });
  return selected;
}

absl::Status SelectPoints(Store& store, const std::string& condition, std::vector<SqlValue> values,
                          const Labels& labels, uint32_t limit, Series* output) {
  const std::string label_conditions = BuildLabelConditions("t.job", labels, &values);
  values.emplace_back(limit);
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(
          fmt::format("SELECT t.point, j.header FROM tasks t JOIN jobs j ON j.number = t.job WHERE "
                      "{} AND t.point IS NOT NULL{} ORDER BY t.id DESC LIMIT ${}",
                      condition, label_conditions, values.size()),
          values));
  output->clear_points();
  Job job;  // Reused across rows, so that its strings are allocated once.
  for (const SqlRow& row : rows | std::views::reverse) {
    const auto [point_bytes, job_header] = row.As<std::string, std::string>();
    Point* point = output->add_points();
    RETURN_IF_ERROR(ParseStoredMessage(point_bytes, point));
    RETURN_IF_ERROR(ParseStoredMessage(job_header, &job));
    point->mutable_labels()->swap(*job.mutable_labels());
  }
  // Task order is not chronological: a high-priority job runs before jobs submitted earlier.
  std::stable_sort(output->mutable_points()->pointer_begin(),
                   output->mutable_points()->pointer_end(),
                   [](const Point* a, const Point* b) { return a->at() < b->at(); });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int64_t> AddToSeries(Store& store, const std::string& project, int64_t task,
                                    const Series& series, bool is_valid) {
  SqlValue latest_task;
  SqlValue latest;
  if (!series.points().empty()) latest_task = task;
  // Until the series has a point, a failed result provides its description.
  if (!series.points().empty() || !is_valid) latest = Blob{series.SerializeAsString()};
  ASSIGN_OR_RETURN(
      const SqlRows rows,
      store.Query(
          "INSERT INTO series (project, name_digest, key_digest, device, latest_task, latest) "
          "VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (project, name_digest, key_digest, "
          "device) DO UPDATE SET latest_task = COALESCE(excluded.latest_task, "
          "series.latest_task), latest = CASE WHEN excluded.latest_task IS NULL THEN "
          "COALESCE(series.latest, excluded.latest) ELSE excluded.latest END RETURNING id",
          {project, ComputeShortDigest(series.case_name()),
           ComputeShortDigest(SerializeIdentity(series.key())), series.device_id(), latest_task,
           latest}));
  return rows[0].AsScalar<int64_t>();
}

absl::StatusOr<std::vector<StoredSeries>> ListSeries(Store& store, const std::string& project,
                                                     const std::string& case_name,
                                                     const DevicePredicate& device_filter) {
  ASSIGN_OR_RETURN(const std::vector<SeriesRow> rows,
                   SelectSeries(store, project, case_name, device_filter, /*include_latest=*/true));
  std::vector<StoredSeries> series_list(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    series_list[i].id = rows[i].key.id;
    RETURN_IF_ERROR(ParseStoredMessage(rows[i].latest_bytes, &series_list[i].latest));
  }
  return series_list;
}

absl::StatusOr<std::vector<SeriesKey>> ListSeriesKeys(Store& store, const std::string& project,
                                                      const std::string& case_name,
                                                      const DevicePredicate& device_filter) {
  ASSIGN_OR_RETURN(
      const std::vector<SeriesRow> rows,
      SelectSeries(store, project, case_name, device_filter, /*include_latest=*/false));
  return rows | std::views::transform(&SeriesRow::key) | std::ranges::to<std::vector>();
}

absl::StatusOr<Series> ReadSeriesWithLatestPoint(Store& store, int64_t id) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT latest FROM series WHERE id = $1", {id}));
  Series series;
  if (!rows.empty()) RETURN_IF_ERROR(ParseStoredMessage(rows[0].AsScalar<std::string>(), &series));
  return series;
}

absl::Status ReadPoints(Store& store, int64_t series, const Labels& labels, uint32_t limit,
                        Series* output) {
  return SelectPoints(store, "t.series = $1", {series}, labels, limit, output);
}

absl::Status ReadPointsUpTo(Store& store, int64_t task, uint32_t limit, Series* output) {
  return SelectPoints(store, "t.series = (SELECT series FROM tasks WHERE id = $1) AND t.id <= $1",
                      {task}, {}, limit, output);
}

absl::StatusOr<std::optional<StoredResult>> FindLatestLabeledResult(Store& store, int64_t series,
                                                                    const Labels& labels) {
  std::vector<SqlValue> values = {series};
  const std::string label_conditions = BuildLabelConditions("t.job", labels, &values);
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT t.id FROM tasks t WHERE t.series = $1" + label_conditions +
                                   " AND t.point IS NOT NULL ORDER BY t.id DESC LIMIT 1",
                               values));
  if (!rows.empty()) return ReadTaskResult(store, rows[0].AsScalar<int64_t>());
  ASSIGN_OR_RETURN(const SqlRows invalid_rows,
                   store.Query("SELECT t.id FROM tasks t WHERE t.series = $1" + label_conditions +
                                   " AND t.valid = 0 ORDER BY t.id DESC LIMIT 1",
                               values));
  if (invalid_rows.empty()) return std::nullopt;
  return ReadTaskResult(store, invalid_rows[0].AsScalar<int64_t>());
}

}  // namespace paddock
