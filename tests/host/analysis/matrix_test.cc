#include "host/analysis/matrix.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>
#include <string>
#include <vector>

#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using testing::ParseTextProto;

class MatrixTest : public ::testing::Test {
 protected:
  // Add the newest series first. `overrides` replaces fields.
  void AddSeries(const std::string& serial, double value, const std::string& overrides = "") {
    Series& series = series_.emplace_back(ParseTextProto<Series>(
        "case_name: 'net' configuration: '1 thread' model: 'Pixel' soc: 'G3' "
        "abi: 'arm64' figure: 'p50' unit: 'ms' better: LOWER content: 'v2'"));
    series.MergeFrom(ParseTextProto<Series>(overrides));
    series.set_serial(serial);
    series.set_device_id(serial);
    if (value == 0) return;  // The series has only failed results.
    if (series.points().empty()) series.add_points();
    series.mutable_points(0)->set_value(value);
    series.mutable_points(0)->set_job("job of " + serial);
  }

  Matrix MakeMatrix(const std::string& request) const {
    std::vector<const Series*> latest;
    latest.reserve(series_.size());
    for (const Series& series : series_) latest.push_back(&series);
    return BuildMatrix(latest, ParseTextProto<MatrixRequest>(request));
  }

 private:
  std::deque<Series> series_;
};

TEST_F(MatrixTest, PeerDevicesReportMedianAndSpread) {
  AddSeries("a", 12);
  AddSeries("b", 10);
  AddSeries("c", 11);
  EXPECT_EQ(MakeMatrix("").columns_size(), 3);
  EXPECT_FALSE(MakeMatrix("").rows(0).cells(0).has_spread());
  const Matrix matrix = MakeMatrix("by: MODEL");
  ASSERT_EQ(matrix.columns_size(), 1);
  EXPECT_EQ(matrix.columns(0).name(), "Pixel");
  const Matrix::Cell& cell = matrix.rows(0).cells(0);
  EXPECT_EQ(cell.devices(), 3);
  EXPECT_EQ(cell.value(), 11);
  EXPECT_NEAR(cell.spread(), 0.2, 1e-9);
  EXPECT_EQ(cell.job(), "job of a");
}

TEST_F(MatrixTest, SameModelNameOnDifferentHardwareHasSeparateColumn) {
  AddSeries("a", 10);
  AddSeries("b", 20, "soc: 'Exynos'");
  AddSeries("c", 30, "abi: 'armv7'");
  AddSeries("d", 40, "model: 'unknown' soc: 'unknown'");
  AddSeries("e", 50, "model: 'unknown' soc: 'unknown'");
  EXPECT_EQ(MakeMatrix("by: MODEL").columns_size(), 5);
  EXPECT_EQ(MakeMatrix("by: SOC").columns_size(), 4);
}

TEST_F(MatrixTest, DifferentModelsOfOneSocReportOnlyRange) {
  AddSeries("a", 10);
  AddSeries("b", 20, "model: 'Pixel Pro'");
  const Matrix::Cell cell = MakeMatrix("by: SOC").rows(0).cells(0);
  EXPECT_FALSE(cell.has_value());
  EXPECT_FALSE(cell.has_spread());
  EXPECT_EQ(cell.min(), 10);
  EXPECT_EQ(cell.max(), 20);
}

TEST_F(MatrixTest, ExcludesOutdatedCaseVersions) {
  AddSeries("a", 10);
  AddSeries("b", 99, "content: 'v1'");
  const Matrix::Cell cell = MakeMatrix("by: MODEL").rows(0).cells(0);
  EXPECT_EQ(cell.value(), 10);
  EXPECT_EQ(cell.max(), 10);
  EXPECT_EQ(cell.devices(), 1);
  EXPECT_EQ(cell.outdated(), 1);
}

TEST_F(MatrixTest, ConfigurationsAndMetricsHaveSeparateRows) {
  AddSeries("a", 10);
  AddSeries("b", 20, "configuration: '2 threads'");
  AddSeries("c", 30, "figure: 'mean'");
  EXPECT_EQ(MakeMatrix("by: MODEL").rows_size(), 3);
}

TEST_F(MatrixTest, BudgetAppliesToBestInferenceOfEachDevice) {
  AddSeries("a", 40);
  AddSeries("a", 25, "configuration: '2 threads'");
  AddSeries("b", 50);
  AddSeries("b", 1, "key { configuration { compile_only: true } }");
  AddSeries("c", 33);
  const Matrix matrix = MakeMatrix("budget_ms: 33");
  ASSERT_EQ(matrix.best_size(), 1);
  EXPECT_EQ(matrix.best(0).configuration(), "2 threads");
  ASSERT_EQ(matrix.over_budget_size(), 1);
  EXPECT_EQ(matrix.over_budget(0).serial(), "b");
  EXPECT_EQ(matrix.over_budget(0).value(), 50);
  EXPECT_EQ(MakeMatrix("").over_budget_size(), 0);
}

TEST_F(MatrixTest, DifferentShapesAndPacingAreNotRankedTogether) {
  AddSeries("a", 20, "configuration: '1 thread'");
  AddSeries("a", 40, "key { configuration { sustain_s: 60 } }");
  AddSeries("a", 80, "key { requested_shapes { dims: [4, 3] } input_shapes { dims: [4, 3] } }");
  const Matrix matrix = MakeMatrix("budget_ms: 33");
  EXPECT_EQ(matrix.best_size(), 0);
  EXPECT_EQ(matrix.over_budget_size(), 2);
}

TEST_F(MatrixTest, OutdatedModelAndFailureDoNotMeetBudget) {
  AddSeries("a", 100, "subject: 'v2'");
  AddSeries("a", 10, "subject: 'v1' configuration: '2 threads'");
  AddSeries("a", 0, "configuration: '4 threads'");
  AddSeries("b", 0);
  const Matrix matrix = MakeMatrix("budget_ms: 33");
  ASSERT_EQ(matrix.over_budget_size(), 1);
  EXPECT_EQ(matrix.over_budget(0).value(), 100);
  ASSERT_EQ(matrix.unjudged_size(), 1);
  EXPECT_EQ(matrix.unjudged(0).serial(), "b");
}

TEST_F(MatrixTest, BestRateIsHighestAndIgnoresBudget) {
  AddSeries("a", 40, "unit: 'tokens/s' better: HIGHER");
  AddSeries("a", 70, "unit: 'tokens/s' better: HIGHER configuration: '2 threads'");
  const Matrix matrix = MakeMatrix("budget_ms: 33");
  EXPECT_EQ(matrix.best(0).value(), 70);
  EXPECT_EQ(matrix.over_budget_size(), 0);
}

TEST_F(MatrixTest, ConfigurationsWithOverlappingIntervalsTie) {
  AddSeries("a", 10, "points { low: 9.5 high: 10.5 }");
  AddSeries("a", 10.8, "configuration: '2 threads' points { low: 10.4 high: 11 }");
  AddSeries("a", 11, "configuration: '4 threads' points { low: 10.6 high: 12 }");
  const Matrix::Best best = MakeMatrix("").best(0);
  EXPECT_EQ(best.configuration(), "1 thread");
  EXPECT_THAT(best.ties(), ElementsAre("2 threads"));
}

TEST_F(MatrixTest, PaginatesByCaseName) {
  for (const char* name : {"z", "x", "y"}) AddSeries(name, 1, fmt::format("case_name: '{}'", name));
  const Matrix middle = MakeMatrix("offset: 1 limit: 1");
  ASSERT_EQ(middle.rows_size(), 1);
  EXPECT_EQ(middle.rows(0).case_name(), "y");
  EXPECT_EQ(middle.columns_size(), 1);
  EXPECT_TRUE(middle.more());
  EXPECT_FALSE(MakeMatrix("offset: 2 limit: 1").more());
  EXPECT_EQ(MakeMatrix("offset: 4000000000").rows_size(), 0);
}

}  // namespace
}  // namespace paddock
