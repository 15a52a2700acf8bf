// Inline values, ranges and shapes of inputs, and the interpretation of output shapes.
#include "agent/runner/core/input_values.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "agent/runner/core/input_writer.h"
#include "agent/runner/core/inputs.h"
#include "agent/runner/core/output_shapes.h"

namespace paddock::runner {
namespace input_values_test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

auto ThrowsWithText(const std::string& text) {
  return ::testing::ThrowsMessage<std::runtime_error>(HasSubstr(text));
}

template <typename Element>
std::vector<Element> ParseElements(const TensorSpec& spec, const std::vector<std::string>& texts) {
  std::vector<Element> elements(CountElements(spec));
  FillWithElements(spec, texts, std::as_writable_bytes(std::span(elements)));
  return elements;
}

std::set<double> GenerateInRange(TensorSpec spec, double low, double high) {
  spec.shape = {500};
  std::vector<std::byte> data(ComputeByteSize(spec));
  FillWithSeededRange(spec, low, high, /*seed=*/3, data);
  const TensorView view(spec, data);
  std::set<double> values;
  for (size_t i = 0; i < view.size(); ++i) values.insert(view[i]);
  return values;
}

TEST(FillWithElements, ParsesEachTypeExactly) {
  EXPECT_THAT(
      ParseElements<int64_t>({"x", "int64", {2}}, {"9007199254740993", "-9223372036854775808"}),
      ElementsAre(9007199254740993, INT64_MIN));
  EXPECT_THAT(ParseElements<uint64_t>({"x", "uint64", {}}, {"18446744073709551615"}),
              ElementsAre(UINT64_MAX));
  EXPECT_THAT(ParseElements<uint8_t>({"x", "bool", {4}}, {"true", "false", "1", "0"}),
              ElementsAre(1, 0, 1, 0));
  EXPECT_THAT(ParseElements<float>({"x", "float32", {2}}, {"0.1", "-inf"}),
              ElementsAre(0.1F, -INFINITY));
  EXPECT_THAT(ParseElements<uint16_t>({"x", "float16", {1}}, {"1.5"}), ElementsAre(0x3e00));
}

TEST(FillWithElements, SingleElementFillsTensor) {
  EXPECT_THAT(ParseElements<int16_t>({"x", "int16", {3}}, {"-7"}), ElementsAre(-7, -7, -7));
  EXPECT_THAT(ParseElements<int8_t>({"x", "int8", {2}, Quantization{{1, 0.5}, {0, 10}}}, {"2"}),
              ElementsAre(2, 14));
}

TEST(FillWithElements, RejectsUnrepresentableElements) {
  const auto expect_error = [](const TensorSpec& spec, const std::vector<std::string>& texts,
                               const std::string& expected) {
    std::vector<std::byte> data(ComputeByteSize(spec));
    EXPECT_THAT([&] { FillWithElements(spec, texts, data); }, ThrowsWithText(expected));
  };
  expect_error({"x", "int8", {1}}, {"128"}, "from -128 to 127, not '128'");
  expect_error({"x", "uint32", {1}}, {"-1"}, "from 0 to 4294967295");
  expect_error({"x", "int64", {1}}, {"9223372036854775808"}, "an integer");
  expect_error({"x", "int32", {1}}, {"1.5"}, "an integer");
  expect_error({"x", "bool", {1}}, {"2"}, "true or false");
  expect_error({"x", "float32", {1}}, {""}, "a number");
  expect_error({"x", "float32", {1}}, {"1x"}, "a number");
  expect_error({"x", "float64", {1}}, {"1e999"}, "a number");
  expect_error({"x", "float16", {1}}, {"70000"}, "range of float16");
  expect_error({"x", "float32", {3}}, {"1", "2"}, "has 3 elements, not 2");
  const TensorSpec quantized{"x", "uint8", {1}, Quantization{{1.0F / 256}, {0}}};
  expect_error(quantized, {"255"}, "saturate");
  expect_error(quantized, {"nan"}, "outside the range");
}

TEST(FillWithSeededRange, CoversInclusiveRangeWithinType) {
  EXPECT_THAT(GenerateInRange({"x", "int64"}, -1, 2), ElementsAre(-1, 0, 1, 2));
  EXPECT_THAT(GenerateInRange({"x", "uint8"}, 253.5, 1e9), ElementsAre(254, 255));
  EXPECT_THAT(GenerateInRange({"x", "bool"}, 1, 1), ElementsAre(1));
  EXPECT_THAT(GenerateInRange({"x", "float32"}, 1, 1), ElementsAre(1));
  EXPECT_THAT(GenerateInRange({"x", "int8", {}, Quantization{{0.5}, {-3}}}, 0.1, 1.5),
              ElementsAre(0.5, 1, 1.5));
  const std::set<double> floats = GenerateInRange({"x", "float32"}, 2, 4);
  EXPECT_THAT(*floats.begin(), ::testing::DoubleNear(2.05, 0.05));
  EXPECT_THAT(*floats.rbegin(), ::testing::DoubleNear(3.95, 0.05));
}

TEST(PlanInputs, DefaultsOnlyBatchDimension) {
  EXPECT_EQ(PlanInputs({{"x", "float32", {-1, 4}}}, {}, {}).at(0).spec.shape, (Shape{1, 4}));
  EXPECT_THAT([] { PlanInputs({{"x", "float32", {-1}}}, {}, {}); }, ThrowsWithText("--shape x="));
}

TEST(PlanInputs, InfersShapeFromElementCount) {
  const auto infer_shape = [](const Shape& declared, size_t element_count) {
    const InputValue value{"x", std::vector<std::string>(element_count, "1")};
    return PlanInputs({{"x", "int64", declared}}, {}, {}, {value}).at(0).spec.shape;
  };
  EXPECT_EQ(infer_shape({-1, -1}, 6), (Shape{1, 6}));
  EXPECT_EQ(infer_shape({-1, 2}, 6), (Shape{3, 2}));
  EXPECT_THAT([&] { infer_shape({-1}, 1); }, ThrowsWithText("--shape"));
  EXPECT_THAT([&] { infer_shape({-1, 4}, 6); }, ThrowsWithText("has 4 elements, not 6"));
}

TEST(PlanInputs, GivesEachInputOneSource) {
  const std::vector<TensorSpec> inputs = {{"a", "int8", {1}}, {"b", "int8", {1}}};
  const auto plan = PlanInputs(inputs, {}, {{"", "unnamed", ""}}, {{"a", {"1"}}});
  EXPECT_FALSE(plan.at(0).file.has_value());
  EXPECT_TRUE(plan.at(1).file.has_value());
  EXPECT_THAT([&] { PlanInputs(inputs, {}, {{"a", "named", ""}}, {{"a", {"1"}}}); },
              ThrowsWithText("both --value and --input"));
}

TEST(ListGeneratedInputs, ListsSmallIntegerInputsFirst) {
  const std::vector<TensorSpec> inputs = {{"audio", "float32", {2}},
                                          {"ids", "int64", {9}},
                                          {"past", "float32", {0}},
                                          {"rate", "int64", {}},
                                          {"given", "int64", {}}};
  EXPECT_THAT(ListGeneratedInputs(PlanInputs(inputs, {}, {}, {{"given", {"1"}}})),
              ElementsAre("rate", "ids", "audio"));
}

TEST(HoldsClassScores, RequiresOneStaticClassAxisInEachRow) {
  const auto holds_scores = [](const TensorSpec& output, int64_t batch_size = 1) {
    return HoldsClassScores({{{"x", "float32", {batch_size, 8}}}, {output}}, output);
  };
  EXPECT_TRUE(holds_scores({"y", "float32", {1, 1000, 1, 1}}));
  EXPECT_TRUE(holds_scores({"y", "float32", {10}}));
  EXPECT_TRUE(holds_scores({"y", "float32", {4, 10}}, 4));
  EXPECT_TRUE(holds_scores({"features/Softmax", "uint8", {1, 10}, Quantization{{1}, {0}}}));
  EXPECT_FALSE(holds_scores({"y", "int64", {1, 10}}));
  EXPECT_FALSE(holds_scores({"y", "float32", {1, 1}}));
  EXPECT_FALSE(holds_scores({"y", "float32", {4}}, 4));
  EXPECT_FALSE(holds_scores({"y", "float32", {4, 10}}));
  EXPECT_FALSE(holds_scores({"y", "float32", {1, 16, 384}}));
  EXPECT_FALSE(holds_scores({"Sentence_Embedding", "float32", {1, 384}}));
  EXPECT_FALSE(
      HoldsClassScores({{}, {{"audio", "float32", {1, -1}}}}, {"audio", "float32", {1, 99}}));
}

TEST(CheckOutputsNotEmpty, AcceptsOnlyExpectedEmptyOutputs) {
  const TensorSpec input{"x", "float32", {1, 8}};
  const TensorSpec count{"count", "int32", {}};
  const TensorSpec dynamic_boxes{"boxes", "float32", {-1, 4}};
  const TensorSpec empty_boxes{"boxes", "float32", {0, 4}};
  const std::vector<TensorSpec> outputs = {count, empty_boxes};
  const ModelInterface detector{{input}, {count, dynamic_boxes}};
  EXPECT_THAT([&] { CheckOutputsNotEmpty(detector, outputs); },
              ThrowsWithText("'boxes' (float32 0x4)"));
  const ModelInterface declared_empty{{input}, outputs};
  EXPECT_NO_THROW(CheckOutputsNotEmpty(declared_empty, outputs));
  const ModelInterface empty_cache{{input, {"past", "float32", {1, 0}}}, detector.outputs};
  EXPECT_NO_THROW(CheckOutputsNotEmpty(empty_cache, outputs));
}

}  // namespace input_values_test
}  // namespace paddock::runner
