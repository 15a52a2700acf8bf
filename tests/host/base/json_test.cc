#include "host/base/json.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "proto/farm.pb.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using testing::ParseTextProto;

// Sets every field. `depth` bounds the recursion, because Result is a recursive message.
void FillEveryField(google::protobuf::Message* message, int depth) {
  using Field = google::protobuf::FieldDescriptor;
  const auto* type = message->GetDescriptor();
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    const auto& write = *message->GetReflection();
    if (field->cpp_type() == Field::CPPTYPE_MESSAGE) {
      if (depth == 0) continue;
      FillEveryField(field->is_repeated() ? write.AddMessage(message, field)
                                          : write.MutableMessage(message, field),
                     depth - 1);
      continue;
    }
    const char* text = "1";
    if (field->cpp_type() == Field::CPPTYPE_STRING) text = R"("a\"\\\n\x1b<é😀")";
    if (field->cpp_type() == Field::CPPTYPE_DOUBLE) text = "0.30000000000000004";
    if (field->cpp_type() == Field::CPPTYPE_INT32) text = "-7";
    if (field->cpp_type() == Field::CPPTYPE_UINT32) text = "4294967295";
    for (int repetition = 0; repetition < 2; ++repetition) {
      ASSERT_TRUE(google::protobuf::TextFormat::ParseFieldValueFromString(text, field, message));
    }
  }
}

void ExpectMatchesProtobufJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string expected_json;
  ASSERT_TRUE(google::protobuf::util::MessageToJsonString(message, &expected_json, options).ok());
  const auto differences = nlohmann::json::diff(nlohmann::json::parse(ToJson(message)),
                                                nlohmann::json::parse(expected_json));
  EXPECT_EQ(differences.dump(), "[]") << message.GetTypeName();
}

TEST(ToJsonTest, AllRepliesMatchProtobufJson) {
  const auto* service = WatchRequest::descriptor()->file()->service(0);
  for (int i = 0; i < service->method_count(); ++i) {
    const auto* type = service->method(i)->output_type();
    if (type == UploadChunk::descriptor()) continue;  // HTTP sends files as raw bytes.
    const std::unique_ptr<google::protobuf::Message> reply(
        google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
    ExpectMatchesProtobufJson(*reply);
    FillEveryField(reply.get(), 5);
    ExpectMatchesProtobufJson(*reply);
  }
}

TEST(ToJsonTest, EdgeValuesMatchProtobufJson) {
  ExpectMatchesProtobufJson(
      ParseTextProto<Track>("values: [nan, inf, -inf, 1e300, 5e-324, 1e16, 0]"));
  ExpectMatchesProtobufJson(
      ParseTextProto<Job>("state: 77 result_total: 0 compares: false summary {}"));
}

TEST(ToJsonTest, TextIsAsciiAndMapsAreSorted) {
  EXPECT_EQ(FormatJsonObject("error", "\x1b\xff\xc2\x9b"), R"({"error":"\u001b\ufffd\u009b"})");
  const auto job =
      ParseTextProto<Job>("labels { key: 'b' } labels { key: 'c' } labels { key: 'a' }");
  EXPECT_THAT(ToJson(job), ::testing::HasSubstr(R"("labels":{"a":"","b":"","c":""})"));
}

}  // namespace
}  // namespace paddock
