#include "host/model/onnx_value.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>
#include <onnx/onnx.pb.h>

#include <random>
#include <string>

#include "common/base/npy_writer.h"

namespace paddock::onnx_value_test {
namespace {

using ::testing::HasSubstr;
using namespace std::string_literals;

std::string SerializeTensorText(const std::string& text) {
  onnx::TensorProto tensor;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &tensor)) << text;
  return tensor.SerializeAsString();
}

// Returns the .npy file, or the error message.
std::string ConvertTensorText(const std::string& text) {
  const absl::StatusOr<OnnxValue> value = ConvertOnnxValue(SerializeTensorText(text));
  return value.ok() ? value->npy_bytes : GetMessage(value.status());
}

TEST(OnnxValue, ConvertsEachTypedField) {
  EXPECT_EQ(ConvertTensorText("data_type: 1 float_data: 2"),
            FormatNpyHeader("<f4", {}) + "\0\0\0\x40"s);
  EXPECT_EQ(ConvertTensorText("data_type: 11 double_data: 2"),
            FormatNpyHeader("<f8", {}) + "\0\0\0\0\0\0\0\x40"s);
  EXPECT_EQ(ConvertTensorText("data_type: 7 int64_data: -1"),
            FormatNpyHeader("<i8", {}) + std::string(8, '\xff'));
  EXPECT_EQ(ConvertTensorText("data_type: 12 dims: 1 uint64_data: 258"),
            FormatNpyHeader("<u4", {1}) + "\2\1\0\0"s);
  EXPECT_EQ(ConvertTensorText("data_type: 22 dims: 3 int32_data: [0xe1, 6]"),
            FormatNpyHeader("int4", {3}) + "\1\xe\6");
  EXPECT_EQ(ConvertTensorText("data_type: 8 dims: 2 string_data: ['ab', 'c']"),
            FormatNpyHeader("|S2", {2}) + "abc\0"s);
}

TEST(OnnxValue, DoesNotMistakeUnnamedScalarForContainer) {
  EXPECT_EQ(ConvertTensorText("data_type: 3 int32_data: -2"), FormatNpyHeader("|i1", {}) + "\xfe");
  EXPECT_EQ(ConvertTensorText("data_type: 6 int32_data: 8"),
            FormatNpyHeader("<i4", {}) + "\x08\0\0\0"s);
}

TEST(OnnxValue, RejectsInconsistentTensors) {
  EXPECT_THAT(ConvertTensorText("data_type: 1 dims: 2 float_data: 1"),
              HasSubstr("has 4 bytes of data, but its type and shape require 8"));
  EXPECT_THAT(ConvertTensorText("data_type: 1 dims: [4294967296, 4294967296]"), HasSubstr("2 GiB"));
  EXPECT_THAT(ConvertTensorText("data_type: 1 dims: -1"), HasSubstr("not a complete ONNX"));
  EXPECT_THAT(ConvertTensorText("data_type: 14 dims: 0"), HasSubstr("data_type is 14"));
  EXPECT_THAT(ConvertTensorText("data_type: 1 data_location: EXTERNAL"), HasSubstr("external"));
}

TEST(OnnxValue, MutatedSequenceIsConvertedOrRejected) {
  const std::string tensor = SerializeTensorText("data_type: 22 dims: 3 raw_data: 'ab'");
  const std::string sequence = "\x0a\x01x\x10\x01\x1a"s + static_cast<char>(tensor.size()) + tensor;
  EXPECT_EQ(ConvertOnnxValue(sequence).value().name, "x");
  std::mt19937 generator(1);
  for (int i = 0; i < 3000; ++i) {
    std::string mutated = sequence;
    mutated[generator() % mutated.size()] = static_cast<char>(generator());
    const absl::StatusOr<OnnxValue> value = ConvertOnnxValue(mutated);
    EXPECT_TRUE(value.ok() ? ParseNpyFields(value->npy_bytes).has_value()
                           : absl::IsInvalidArgument(value.status()));
  }
}

}  // namespace
}  // namespace paddock::onnx_value_test
