#include "host/analysis/energy.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "host/analysis/comparison.h"
#include "host/analysis/history.h"
#include "host/analysis/matrix.h"
#include "host/analysis/result_builder.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The interval is from `joules` / 1.03 to `joules` * 1.03.
Energy MakeEnergy(const std::string& source, double joules) {
  return testing::ParseTextProto<Energy>(
      fmt::format("source: '{}' joules_per_inference: {} joules_per_inference_low: {} "
                  "joules_per_inference_high: {} watts: 3 idle_watts: 1 rails {{name: 'cpu'}}",
                  source, joules, joules / 1.03, joules * 1.03));
}

Result MakeEnergyResult(const std::string& source, double joules) {
  auto result = testing::ParseTextProto<Result>("status: OK valid: true latency_ms {p50: 5}");
  if (!source.empty()) *result.mutable_energy() = MakeEnergy(source, joules);
  return result;
}

// An absent energy emits no event. A result is a comparison if `base_energy` is set.
Result BuildFromEnergyEvents(const std::optional<Energy>& energy,
                             const std::optional<Energy>& base_energy = std::nullopt) {
  ResultBuilder builder(base_energy.has_value());
  for (const bool is_base : {false, true}) {
    const std::optional<Energy>& side_energy = is_base ? base_energy : energy;
    if (!side_energy) continue;
    Event event;
    event.set_of_base(is_base);
    *event.mutable_energy() = *side_energy;
    builder.Add(event);
  }
  builder.Add(testing::ParseTextProto<Event>("ended {status: OK}"));
  return builder.Build(testing::ParseTextProto<Case>("energy: true base {energy: true}"), {});
}

TEST(EnergyAnalysisTest, MissingOrMalformedEnergyInvalidatesResult) {
  EXPECT_TRUE(BuildFromEnergyEvents(MakeEnergy("battery", 0.1)).valid());
  Energy infinite_rail = MakeEnergy("battery", 0.1);
  infinite_rail.mutable_rails(0)->set_watts(HUGE_VAL);
  for (const std::optional<Energy>& energy :
       {std::optional<Energy>(), {MakeEnergy("battery", -1)}, {infinite_rail}}) {
    const Result result = BuildFromEnergyEvents(energy);
    EXPECT_FALSE(result.valid());
    EXPECT_FALSE(result.energy().has_joules_per_inference());
    ASSERT_EQ(result.findings_size(), 1);
    EXPECT_THAT(result.findings(0).detail(), HasSubstr("energy was not measured"));
  }
}

TEST(EnergyAnalysisTest, ProblemOfBaseInvalidatesComparison) {
  const Result result = BuildFromEnergyEvents(
      MakeEnergy("battery", 0.1), testing::ParseTextProto<Energy>("problem: 'a charger'"));
  EXPECT_FALSE(result.valid());
  EXPECT_EQ(result.findings().at(0).detail(), "BASE: energy was not measured: a charger");
  EXPECT_EQ(CompareInterleaved(result).problem(),
            "ENERGY_NOT_MEASURED: BASE: energy was not measured: a charger");
}

TEST(EnergyAnalysisTest, WideIntervalWarns) {
  Energy energy = MakeEnergy("battery", 0.1);
  energy.set_joules_per_inference_low(0.08);
  const Result result = BuildFromEnergyEvents(energy);
  EXPECT_TRUE(result.valid());
  EXPECT_THAT(result.findings().at(0).detail(), HasSubstr("only to within 20%"));
}

TEST(EnergyAnalysisTest, ComparesOnlyOneSource) {
  Comparison comparison;
  AddEnergyChange(MakeEnergyResult("battery", 0.1), MakeEnergyResult("power-rails", 0.2),
                  &comparison);
  AddEnergyChange(MakeEnergyResult("", 0), MakeEnergyResult("battery", 0.2), &comparison);
  AddEnergyChange(MakeEnergyResult("", 0), MakeEnergyResult("", 0), &comparison);
  EXPECT_TRUE(comparison.changes().empty());
  AddEnergyChange(MakeEnergyResult("battery", 0.1), MakeEnergyResult("battery", 0.2), &comparison);
  EXPECT_EQ(comparison.changes().at(0).new_(), 200);
  EXPECT_THAT(comparison.notes(),
              ElementsAre(HasSubstr("battery for BASE but power-rails for NEW"),
                          HasSubstr("BASE ran without --energy"),
                          "energy from battery changed by +100.0% (95%: +91.8% to +108.5%)"));
}

TEST(EnergyAnalysisTest, SeriesRetainsOnlyLatestSource) {
  Series series;
  for (const Result& result : {MakeEnergyResult("battery", 1), MakeEnergyResult("power-rails", 2),
                               MakeEnergyResult("battery", 3), MakeEnergyResult("", 0)}) {
    *series.add_points() = BuildSeries({}, {}, result).points().at(0);
  }
  EXPECT_TRUE(series.points(0).energy().rails().empty());
  ConvertToEnergySeries(&series);
  EXPECT_THAT(GetPointValues(series), ElementsAre(1, 3));
  EXPECT_EQ(series.figure(), "energy (battery)");
}

TEST(EnergyAnalysisTest, MatrixRanksOnlyOneSource) {
  std::vector<Series> all_series;
  for (const auto& [source, joules] :
       {std::pair("battery", 3), {"power-rails", 1}, {"battery", 2}}) {
    Case spec;
    spec.mutable_key()->mutable_configuration()->set_threads(all_series.size() + 1);
    all_series.push_back(BuildSeries(spec, {}, MakeEnergyResult(source, joules)));
    ConvertToEnergySeries(&all_series.back());
  }
  MatrixRequest request;
  request.set_energy(true);
  const Matrix matrix = BuildMatrix({&all_series[0], &all_series[1], &all_series[2]}, request);
  ASSERT_EQ(matrix.best_size(), 1);
  EXPECT_EQ(matrix.best(0).value(), 2);
}

}  // namespace
}  // namespace paddock
