#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "agent/runner/core/tensor_comparison.h"

namespace paddock::runner {
namespace {

Agreement CompareValues(const std::vector<double>& actual, const std::vector<double>& expected,
                        const std::string& type_name = "float32") {
  const TensorSpec spec{"y", type_name, {std::ssize(actual)}};
  const auto encode_values = [&](const std::vector<double>& values) {
    std::vector<std::byte> bytes(ComputeByteSize(spec));
    for (size_t i = 0; i < values.size(); ++i) {
      EncodeElement(GetElementType(spec), values[i], &bytes[i * GetElementType(spec).bytes]);
    }
    return bytes;
  };
  return CompareTensors({spec, encode_values(actual)}, {spec, encode_values(expected)}, {});
}

TEST(ElementScale, LargeValuesDoNotMaskErrors) {
  for (const char* type_name : {"float32", "float16"}) {
    for (const double mask : {-1e3, -1e4, -6e4, -1e9, -3e38}) {
      for (const int mask_count : {1, 3, 1000}) {
        std::vector<double> actual = {1, 2, 9};
        std::vector<double> expected = {7, -5, 0};
        for (int i = 0; i < mask_count; ++i) {
          // An additive mask gives distinct values.
          actual.push_back(mask + (mask == -1e4 ? i / 100.0 : 0));
          expected.push_back(actual.back());
        }
        SCOPED_TRACE(::testing::Message() << type_name << " " << mask << " x " << mask_count);
        const Agreement agreement = CompareValues(actual, expected, type_name);
        EXPECT_EQ(agreement.mismatches, 3U);
        EXPECT_LT(agreement.cosine.value_or(1), 0.5);
        EXPECT_GT(agreement.relative_error, 1);
      }
    }
  }
}

TEST(ElementScale, OffsetMajorityDoesNotMaskErrors) {
  for (const double offset : {-100.0, -1000.0, 300.0}) {
    std::vector<double> actual;
    std::vector<double> expected;
    for (int i = 0; i < 1000; ++i) {
      const double value = std::sin(i) / 2;
      expected.push_back(i < 50 ? value : value + offset);
      actual.push_back(i < 50 ? -value / 10 : value + offset);
    }
    const Agreement agreement = CompareValues(actual, expected);
    EXPECT_GE(agreement.mismatches, 48U) << offset;
    EXPECT_LT(agreement.cosine.value_or(1), 0) << offset;
  }
}

TEST(ElementScale, ZerosAndSmallValuesBesideAMaskAreChecked) {
  EXPECT_EQ(CompareValues({0.01, 0, -1e9}, {0, 0, -1e9}).mismatches, 1U);
  EXPECT_GT(CompareValues({0.01, 0, -1e9}, {0, 0, -1e9}).relative_error, 1);
  EXPECT_EQ(CompareValues({2e-5, 1e-5, 1e3}, {1e-5, 2e-5, 1e3}).mismatches, 2U);
  EXPECT_LT(CompareValues({1, 2, -1e4, 1e9}, {1, 2, 1e4, 1e9}).cosine.value_or(1), 0.5);
}

TEST(ElementScale, RoundingNearZeroMatches) {
  EXPECT_EQ(CompareValues({3e-5, 500, 800}, {0, 500, 800}).mismatches, 0U);
  EXPECT_EQ(CompareValues({1, 6e-8, 0}, {1, 1e-12, 1e-20}).mismatches, 0U);
  std::mt19937 generator(1);
  std::normal_distribution<double> normal;
  // The noise is about 8 units in the last place of float32, and 2 of float16.
  for (const auto& [type_name, noise] : {std::pair("float32", 1e-6), {"float16", 2e-3}}) {
    for (const double scale : {1e-3, 1.0, 20.0}) {
      for (const bool has_relu : {false, true}) {
        std::vector<double> actual;
        std::vector<double> expected;
        for (int i = 0; i < 20'000; ++i) {
          const double value = scale * normal(generator);
          const double rounded = value + scale * noise * normal(generator);
          expected.push_back(has_relu ? std::max(value, 0.0) : value);
          actual.push_back(has_relu ? std::max(rounded, 0.0) : rounded);
        }
        const Agreement agreement = CompareValues(actual, expected, type_name);
        EXPECT_EQ(agreement.mismatches, 0U) << type_name << " " << scale;
        EXPECT_GT(agreement.cosine.value_or(0), 0.9999);
      }
    }
  }
}

TEST(ElementScale, EachChannelHasItsOwnQuantizationStep) {
  const TensorSpec spec{"y", "uint8", {2}, Quantization{{100.0F, 0.1F}, {0, 0}}};
  const std::vector<uint8_t> actual = {13, 14};
  const std::vector<uint8_t> expected = {10, 10};
  EXPECT_EQ(CompareTensors({spec, std::as_bytes(std::span(actual))},
                           {spec, std::as_bytes(std::span(expected))}, {})
                .mismatches,
            1U);
}

TEST(ElementScale, FewUnmaskedLogitsAreChecked) {
  std::vector<double> actual = {0.9, 0.1, 0.5, 0.3};
  std::vector<double> expected = {0.1, 0.9, 0.5, 0.3};
  for (int i = 0; i < 996; ++i) {
    actual.push_back(std::sin(i) - 1000);
    expected.push_back(actual.back());
  }
  EXPECT_EQ(CompareValues(actual, expected).mismatches, 2U);
}

TEST(NonFinite, MatchesOnlyTheSameValueAtTheSameIndex) {
  EXPECT_EQ(CompareValues({NAN, INFINITY, 1}, {-NAN, INFINITY, 1}).mismatches, 0U);
  EXPECT_EQ(CompareValues({NAN, 1}, {1, NAN}).non_finite, 2U);
  EXPECT_EQ(CompareValues({INFINITY, NAN}, {-INFINITY, INFINITY}).non_finite, 2U);
}

}  // namespace
}  // namespace paddock::runner
