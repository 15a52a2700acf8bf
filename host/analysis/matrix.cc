#include "host/analysis/matrix.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/stats/statistics.h"
#include "host/domain/case_key.h"
#include "host/domain/device_class.h"

namespace paddock {
namespace {

constexpr uint32_t kDefaultCaseNamesPerPage = 50;
constexpr uint32_t kMaxCaseNamesPerPage = 1000;

using SeriesList = std::vector<const Series*>;
// SoC, model, ABI, serial and device id.
using ColumnKey = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view,
                             std::string_view>;

double GetLatestValue(const Series* series) { return series->points(0).value(); }

// A device with an unknown model gets a column of its own.
ColumnKey BuildColumnKey(const Series& series, MatrixRequest::Grouping grouping) {
  if (grouping == MatrixRequest::SOC && IsKnownHardwareName(series.soc())) {
    return {series.soc(), {}, {}, {}, {}};
  }
  const std::optional<DeviceClass> device_class = FindDeviceClass(series);
  if (device_class && (grouping == MatrixRequest::MODEL || grouping == MatrixRequest::SOC)) {
    return {device_class->soc, device_class->model, device_class->abi, {}, {}};
  }
  return {series.soc(), series.model(), series.abi(), series.serial(), series.device_id()};
}

void FillCell(const SeriesList& cell_series, Matrix::Cell* cell) {
  const Series& newest = *cell_series.front();
  std::vector<double> values;
  bool is_one_device_class = true;
  for (const Series* series : cell_series) {
    if (series->content() != newest.content()) continue;
    values.push_back(GetLatestValue(series));
    is_one_device_class &= series == &newest || BuildColumnKey(*series, MatrixRequest::MODEL) ==
                                                    BuildColumnKey(newest, MatrixRequest::MODEL);
  }
  const auto [min_value, max_value] = std::ranges::minmax(values);
  cell->set_devices(values.size());
  cell->set_outdated(cell_series.size() - values.size());
  cell->set_min(min_value);
  cell->set_max(max_value);
  cell->set_job(newest.points(0).job());
  cell->set_number(newest.points(0).result());
  if (!is_one_device_class) return;
  if (values.size() > 1) cell->set_spread(max_value / min_value - 1);
  cell->set_value(ComputeMedian(std::move(values)));
}

void AddRows(const SeriesList& case_series, MatrixRequest::Grouping grouping,
             const std::map<ColumnKey, uint32_t>& column_indexes, Matrix* matrix) {
  // Rows are sorted by configuration text. The serialized identity separates case keys that have
  // the same text.
  std::map<std::tuple<std::string_view, std::string_view, std::string>,
           std::map<uint32_t, SeriesList>>
      rows;
  for (const Series* series : case_series) {
    rows[{series->configuration(), series->figure(), SerializeIdentity(series->key())}]
        [column_indexes.at(BuildColumnKey(*series, grouping))]
            .push_back(series);
  }
  for (const auto& [key, cells] : rows) {
    const Series& first_series = *cells.begin()->second.front();
    Matrix::Row* row = matrix->add_rows();
    row->set_case_name(first_series.case_name());
    row->set_configuration(first_series.configuration());
    row->set_figure(first_series.figure());
    row->set_unit(first_series.unit());
    for (const auto& [column, cell_series] : cells) {
      Matrix::Cell* cell = row->add_cells();
      cell->set_column(column);
      FillCell(cell_series, cell);
    }
  }
}

Matrix::Best MakeBestEntry(const Series& series) {
  Matrix::Best entry;
  entry.set_case_name(series.case_name());
  entry.set_serial(series.serial());
  entry.set_model(series.model());
  entry.set_configuration(series.configuration());
  return entry;
}

// A point without an interval counts as an interval of zero width.
bool DoIntervalsOverlap(const Point& a, const Point& b) {
  const auto get_low = [](const Point& point) {
    return point.has_low() ? point.low() : point.value();
  };
  const auto get_high = [](const Point& point) {
    return point.has_high() ? point.high() : point.value();
  };
  return get_low(a) <= get_high(b) && get_low(b) <= get_high(a);
}

void AddBestEntries(const SeriesList& case_series, const MatrixRequest& request, Matrix* matrix) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view, std::string>,
           SeriesList>
      series_by_device_and_workload;
  for (const Series* series : case_series) {
    // Compile time is not comparable with inference time.
    if (series->key().configuration().compile_only()) continue;
    // Series.figure of an energy series names the energy source. Values from different sources are
    // not comparable.
    const std::string_view quantity = request.energy() ? series->figure() : series->unit();
    series_by_device_and_workload[{series->serial(), series->device_id(), quantity,
                                   SerializeWorkload(series->key())}]
        .push_back(series);
  }
  for (auto& [device, candidates] : series_by_device_and_workload) {
    std::erase_if(candidates,
                  [&newest_subject = candidates.front()->subject()](const Series* series) {
                    return series->subject() != newest_subject;
                  });
    const Series* best_series = std::ranges::min(candidates, {}, [](const Series* series) {
      return series->better() == Metric::HIGHER ? -GetLatestValue(series) : GetLatestValue(series);
    });
    const bool is_over_budget = request.has_budget_ms() && best_series->unit() == "ms" &&
                                GetLatestValue(best_series) > request.budget_ms();
    if (candidates.size() == 1 && !is_over_budget) continue;
    Matrix::Best best = MakeBestEntry(*best_series);
    best.set_value(GetLatestValue(best_series));
    best.set_unit(best_series->unit());
    for (const Series* series : candidates) {
      if (series != best_series && DoIntervalsOverlap(series->points(0), best_series->points(0))) {
        best.add_ties(series->configuration());
      }
    }
    if (candidates.size() > 1) *matrix->add_best() = best;
    if (is_over_budget) *matrix->add_over_budget() = best;
  }
}

// A device that always times out must not appear to meet the budget.
void AddUnmeasuredEntries(const SeriesList& case_series, Matrix* matrix) {
  std::set<std::pair<std::string_view, std::string>> seen_device_workloads;
  for (const Series* series : case_series) {  // Series with a point come first.
    // The key of a failed case has only the requested shapes, not the resolved ones.
    CaseKey requested_key = series->key();
    requested_key.clear_signature();
    *requested_key.mutable_input_shapes() = requested_key.requested_shapes();
    const std::string workload =
        SerializeWorkload(requested_key) + SerializeInputOptions(requested_key);
    const bool is_first =
        seen_device_workloads.emplace(series->device_id(), workload + series->key().signature())
            .second;
    // The key of a failed case may also lack the name of the default signature.
    seen_device_workloads.emplace(series->device_id(), workload);
    if (is_first && series->points().empty()) *matrix->add_unjudged() = MakeBestEntry(*series);
  }
}

}  // namespace

Matrix BuildMatrix(const SeriesList& series_list, const MatrixRequest& request) {
  std::map<std::string_view, SeriesList> cases;
  for (const Series* series : series_list) cases[series->case_name()].push_back(series);
  const size_t limit = std::min(request.limit() == 0 ? kDefaultCaseNamesPerPage : request.limit(),
                                kMaxCaseNamesPerPage);
  cases.erase(cases.begin(), std::ranges::next(cases.begin(), request.offset(), cases.end()));
  Matrix matrix;
  matrix.set_more(cases.size() > limit);
  cases.erase(std::ranges::next(cases.begin(), static_cast<ptrdiff_t>(limit), cases.end()),
              cases.end());

  std::map<ColumnKey, std::set<std::string_view>> device_ids_by_column;
  for (auto& [name, case_series] : cases) {
    if (request.has_budget_ms()) AddUnmeasuredEntries(case_series, &matrix);
    std::erase_if(case_series, [](const Series* series) { return series->points().empty(); });
    for (const Series* series : case_series) {
      device_ids_by_column[BuildColumnKey(*series, request.by())].insert(series->device_id());
    }
  }
  std::map<ColumnKey, uint32_t> column_indexes;
  for (const auto& [key, ids] : device_ids_by_column) {
    const auto& [soc, model, abi, serial, id] = key;
    column_indexes[key] = matrix.columns_size();
    Matrix::Column* column = matrix.add_columns();
    column->set_name(std::string(serial.empty() ? (model.empty() ? soc : model) : serial));
    column->set_model(std::string(model));
    column->set_soc(std::string(soc));
    column->set_devices(ids.size());
  }
  for (const auto& [name, case_series] : cases) {
    AddRows(case_series, request.by(), column_indexes, &matrix);
    AddBestEntries(case_series, request, &matrix);
  }
  return matrix;
}

}  // namespace paddock
