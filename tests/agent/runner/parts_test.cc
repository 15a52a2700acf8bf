// Tests the runner components that need no runtime.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "agent/runner/core/inputs.h"
#include "agent/runner/core/runtime.h"
#include "agent/runner/core/timed_loop.h"
#include "agent/runner/litert/litert_runtime.h"
#include "agent/runner/onnxruntime/onnxruntime_runtime.h"
#include "agent/runner/tflite/tflite_file.h"
#include "agent/runner/tflite/tflite_graph.h"

namespace paddock::runner {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

auto ThrowsError(const std::string& text) {
  return ::testing::ThrowsMessage<std::runtime_error>(HasSubstr(text));
}

template <typename Element>
std::vector<ScoredClass> FindTopThree(const TensorSpec& spec, const std::vector<Element>& values) {
  return FindTopClasses(spec, std::as_bytes(std::span(values)), 3);
}

TEST(FindTopClasses, BreaksTiesByIndexAndExcludesNan) {
  EXPECT_THAT(FindTopThree<float>({"", "float32", {6}}, {NAN, 1, 2, 1, 2, NAN}),
              ElementsAre(FieldsAre(2, 2), FieldsAre(4, 2), FieldsAre(1, 1)));
  EXPECT_THAT(FindTopThree<float>({"", "float32", {2}}, {NAN, INFINITY}),
              ElementsAre(FieldsAre(1, std::numeric_limits<float>::max())));
}

TEST(FindTopClasses, DecodesHalfPrecision) {
  EXPECT_THAT(FindTopThree<uint16_t>({"", "float16", {4}}, {0xc000, 0x7e00, 0x0001, 0x3e00}),
              ElementsAre(FieldsAre(3, 1.5), FieldsAre(2, 0x1p-24), FieldsAre(0, -2)));
  EXPECT_THAT(FindTopThree<uint16_t>({"", "bfloat16", {1}}, {0xbfc0}),
              ElementsAre(FieldsAre(0, -1.5)));
}

TEST(FindTopClasses, Dequantizes) {
  EXPECT_THAT(FindTopThree<int8_t>({"", "int8", {2}, Quantization{{0.5}, {-128}}}, {-126, 2}),
              ElementsAre(FieldsAre(1, 65), FieldsAre(0, 1)));
  EXPECT_THAT(
      FindTopThree<uint8_t>({"", "uint8", {2, 2}, Quantization{{1, 10}, {0, 1}, 0}}, {9, 8, 2, 3}),
      ElementsAre(FieldsAre(3, 20), FieldsAre(2, 10), FieldsAre(0, 9)));
}

std::set<double> GenerateSeededValues(const std::string& type) {
  const TensorSpec spec{"", type, {3000}};
  std::vector<std::byte> data(ComputeByteSize(spec));
  FillWithSeededValues(spec, 7, data);
  const std::vector<ScoredClass> all = FindTopClasses(spec, data, 3000);
  EXPECT_EQ(all.size(), 3000U) << "a NaN in " << type;
  std::set<double> values;
  for (const ScoredClass& entry : all) values.insert(entry.score);
  return values;
}

TEST(FillWithSeededValues, GeneratesValidValuesForEveryType) {
  const std::set<double> floats = GenerateSeededValues("float32");
  EXPECT_GT(floats.size(), 1000U);
  EXPECT_GE(*floats.begin(), 0);
  EXPECT_LT(*floats.rbegin(), 1);
  EXPECT_EQ(GenerateSeededValues("float16"), floats);
  EXPECT_EQ(GenerateSeededValues("float64"), floats);
  EXPECT_GT(GenerateSeededValues("int8").size(), 250U);
  EXPECT_THAT(GenerateSeededValues("int64"), ElementsAre(0, 1));
  EXPECT_THAT(GenerateSeededValues("bool"), ElementsAre(0, 1));
}

TEST(PlanInputs, AssignsUnnamedFilesToRemainingInputs) {
  const std::vector<TensorSpec> inputs = {{"a", "int8", {1}}, {"b", "int8", {1}}};
  const auto plan = PlanInputs(inputs, {}, {{"", "unnamed", ""}, {"a", "named", ""}});
  EXPECT_EQ(plan.at(0).file.value_or(InputFile{}).path, "named");
  EXPECT_EQ(plan.at(1).file.value_or(InputFile{}).path, "unnamed");
  EXPECT_THAT([&] { PlanInputs(inputs, {}, {{"a"}, {"a"}}); }, ThrowsError("twice for 'a'"));
  EXPECT_THAT([&] { PlanInputs(inputs, {}, std::vector<InputFile>(3)); },
              ThrowsError("more times than"));
}

TEST(PlanInputs, RejectsUnsupportedInputs) {
  EXPECT_THAT([] { PlanInputs({{"table", "resource", {1}}}, {}, {}); },
              ThrowsError("type resource"));
  EXPECT_THAT([] { PlanInputs({{"x", "int8", {-1}}}, {{"", {1, 1}}}, {}); },
              ThrowsError("not fit"));
  const Shape overflowing = {4, int64_t{1} << 62};
  EXPECT_THAT([&] { PlanInputs({{"x", "int8", overflowing}}, {}, {}); }, ThrowsError("limit"));
}

class FakeClock : public Clock {
 public:
  int64_t NowNs() override { return now_ns; }
  void SleepUntil(int64_t time_ns) override { now_ns = std::max(now_ns, time_ns); }

  int64_t now_ns = 1000;
};

class TimedLoopTest : public ::testing::Test {
 protected:
  Timings RunLoop(const RunRequest& request, int64_t cost_ns) {
    return loop_.Run(request, [&] { clock_.now_ns += cost_ns; });
  }

  FakeClock clock_;
  TimedLoop loop_{clock_};
};

TEST_F(TimedLoopTest, StopsAfterBudget) {
  EXPECT_THAT(RunLoop({.count = 9, .budget_ns = 25}, 10).start_ns, ElementsAre(1000, 1010, 1020));
}

TEST_F(TimedLoopTest, ExcludesPausesFromDurations) {
  EXPECT_THAT(RunLoop({.count = 2, .pause_ns = 100}, 10),
              FieldsAre(ElementsAre(1100, 1210), ElementsAre(10, 10)));
}

TEST_F(TimedLoopTest, PreservesPeriodAcrossCallsAndSkipsMissedSlots) {
  EXPECT_THAT(RunLoop({.count = 2, .period_ns = 100}, 10).start_ns, ElementsAre(1000, 1100));
  clock_.now_ns += 33;
  EXPECT_THAT(RunLoop({.count = 2, .period_ns = 100}, 150).start_ns, ElementsAre(1200, 1400));
}

// The runner writes to the offsets from FindStateDeclarations, so all must be within the file.
TEST(TfliteFile, CorruptFileYieldsNoOutOfBoundsOffset) {
  const MappedFile file(PADDOCK_BUILD_DIR "/models/tiny-dynamic.tflite");
  EXPECT_THAT(SelectGraph(file.bytes(), "").value().inputs.at(0).declared_shape,
              ElementsAre(-1, -1, -1, 3));
  EXPECT_THAT(FindStateDeclarations(file.bytes()), IsEmpty());
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto prefix = file.bytes().first(1 + random() % file.bytes().size());
    std::vector<uint8_t> corrupt(prefix.begin(), prefix.end());
    for (int i = 0; i < 8; ++i) corrupt[random() % corrupt.size()] = static_cast<uint8_t>(random());
    for (const size_t offset : FindStateDeclarations(corrupt)) ASSERT_LT(offset, corrupt.size());
    for (const GraphTensor& input : SelectGraph(corrupt, "").value_or(ModelGraph{}).inputs) {
      ASSERT_LE(input.declared_shape.size(), corrupt.size() / 4);
    }
  }
}

TEST(Runtimes, ReportMissingOrWrongLibrary) {
  EXPECT_THAT([] { OpenLiteRt({"./absent.so"}); }, ThrowsError("absent.so"));
  EXPECT_THAT([] { OpenOnnxRuntime({"libm.so.6"}); }, ThrowsError("has no OrtGetApiBase"));
}

}  // namespace
}  // namespace paddock::runner
