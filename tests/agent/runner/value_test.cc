// Narrow element types, and the files of strings and containers.
#include "agent/runner/core/value.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "agent/runner/core/value_comparison.h"
#include "agent/runner/core/value_file.h"
#include "common/base/npy_writer.h"
#include "tests/agent/runner/runner_process.h"

namespace paddock::runner::value_test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

double RoundToType(const std::string& type, double value) {
  const TensorSpec spec{"x", type, {}};
  std::vector<std::byte> data(ComputeByteSize(spec));
  EncodeElement(GetElementType(spec), value, data.data());
  return TensorView(spec, data)[0];
}

TEST(SmallFloat, HasPublishedRange) {
  for (const auto& [type, smallest, largest] :
       std::vector<std::tuple<std::string, double, double>>{{"float16", 0x1p-24, 65504},
                                                            {"bfloat16", 0x1p-133, 0x1.fep127},
                                                            {"float8_e4m3fn", 0x1p-9, 448},
                                                            {"float8_e4m3fnuz", 0x1p-10, 240},
                                                            {"float8_e5m2", 0x1p-16, 57344},
                                                            {"float8_e5m2fnuz", 0x1p-17, 57344},
                                                            {"float4_e2m1fn", 0.5, 6}}) {
    const SmallFloatFormat& format = *FindElementType(type)->format;
    EXPECT_EQ(DecodeSmallFloat(format, 1), smallest) << type;
    EXPECT_EQ(DecodeSmallFloat(format, format.max_finite_code), largest) << type;
    EXPECT_EQ(RoundToType(type, -1e300), format.has_infinity ? -INFINITY : -largest) << type;
    EXPECT_EQ(RoundToType(type, -1e-300), 0) << type;
    EXPECT_EQ(std::isnan(RoundToType(type, NAN)), type != "float4_e2m1fn") << type;
  }
  EXPECT_EQ(RoundToType("float8_e8m0fnu", 0), 0x1p-127);
  EXPECT_EQ(RoundToType("float8_e8m0fnu", 1e300), 0x1p127);
  EXPECT_EQ(DecodeSmallFloat(kE8m0fnuFormat, 127), 1);
}

TEST(SmallFloat, RoundsEveryIntervalToNearestEven) {
  for (const SmallFloatFormat& format :
       {kFloat16Format, kBfloat16Format, kE5m2Format, kE5m2fnuzFormat, kE4m3fnFormat,
        kE4m3fnuzFormat, kE2m1fnFormat}) {
    for (uint32_t code = 0; code < format.max_finite_code; ++code) {
      const double low = DecodeSmallFloat(format, code);
      const double middle = (low + DecodeSmallFloat(format, code + 1)) / 2;
      ASSERT_EQ(EncodeSmallFloat(format, low), code);
      ASSERT_EQ(EncodeSmallFloat(format, std::nextafter(middle, 0)), code);
      ASSERT_EQ(EncodeSmallFloat(format, middle), code + code % 2);
      ASSERT_EQ(EncodeSmallFloat(format, std::nextafter(middle, 1e300)), code + 1);
    }
  }
  EXPECT_EQ(RoundToType("bfloat16", 0.999), 1);
}

TEST(NpyInput, AcceptsOpaqueElementsOnlyForTypesThatNumpyLacks) {
  const std::string file = FormatNpyHeader("<V2", {1}) + "\xc0\xbf";
  EXPECT_EQ(ViewNpy("x.npy", file, {"x", "bfloat16", {1}})[0], -1.5);
  for (const char* type : {"float16", "float8_e5m2"}) {
    EXPECT_THAT([&] { ViewNpy("x.npy", file, {"x", type, {1}}); },
                ThrowsMessage<std::runtime_error>(HasSubstr("x.npy is opaque16 1")));
  }
}

TEST(IntegerComparison, IsExactBeyondDoublePrecision) {
  const std::vector<int64_t> actual = {(int64_t{1} << 60) + 1, -3};
  const std::vector<int64_t> expected = {int64_t{1} << 60, 2};
  const TensorSpec spec{"y", "int64", {2}};
  const Agreement agreement = CompareTensors({spec, std::as_bytes(std::span(actual))},
                                             {spec, std::as_bytes(std::span(expected))}, {});
  EXPECT_EQ(agreement.mismatches, 2);
  EXPECT_EQ(agreement.max_error, 5);
}

TEST(ValueFile, RoundTripsAndRejectsEveryTruncation) {
  const testing::TempDirectory directory;
  const InputFile file{"", directory.path() / "value", "value.npy"};
  for (const char* type :
       {"string", "sequence<bfloat16>", "sequence<int4>", "optional<sequence<string>>",
        "sequence<map<int64,float32>>", "map<string,float32>"}) {
    SCOPED_TRACE(type);
    const TensorSpec spec{"x", type, {2, 3}};
    const Value value = GenerateValue(spec, 1);
    WriteValueFile(file.path, value);
    EXPECT_EQ(ReadValueFile(spec, file).spec.shape, value.spec.shape);
    const Agreement agreement = CompareValueWithFile(ReadValueFile(spec, file), file, {0, 0});
    EXPECT_GE(agreement.elements, 4);
    EXPECT_EQ(agreement.mismatches, 0);
    EXPECT_EQ(CompareValueWithFile(value, file, {0, 0}).mismatches, 0);
    EXPECT_GT(CompareValueWithFile(GenerateValue(spec, 7), file, {0, 0}).mismatches, 0);
    const std::string bytes = testing::ReadBytes(file.path);
    for (size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_THROW(ParseStoredValue("x", bytes.substr(0, size)), std::runtime_error) << size;
    }
  }
}

TEST(ValueFile, RejectsDeepNestingAndWrongTypes) {
  std::string nested;
  for (int i = 0; i < 100; ++i) nested += FormatNpyHeader(kNpyContainerDtype, {1});
  EXPECT_THAT([&] { ParseStoredValue("x.npy", nested); },
              ThrowsMessage<std::runtime_error>(HasSubstr("more than 8 containers")));
  const std::string numbers = FormatNpyHeader("|u1", {2}) + "ab";
  for (const char* type : {"string", "map<string,float32>", "sequence<float32>"}) {
    EXPECT_THAT([&] { ConvertStoredValue({"x", type, {2}}, ParseStoredValue("x.npy", numbers)); },
                ThrowsMessage<std::runtime_error>(HasSubstr("x.npy is uint8 2, but 'x' is")));
  }
}

}  // namespace
}  // namespace paddock::runner::value_test
