#include "host/base/json.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "proto/compare.pb.h"

namespace paddock {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void AppendJsonString(const std::string& text, std::string& out) {
  const auto needs_no_escape = [](char c) { return c >= ' ' && c < 127 && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, needs_no_escape)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    // Escape all non-ASCII characters, so that a terminal interprets none as a control sequence.
    out += nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  }
}

template <typename Number>
void AppendNumber(Number number, std::string& out) {
  std::array<char, 32> digits;
  out.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number));
}

void AppendMessage(const Message& message, std::string& out);

// `index` is -1 for a singular field. Handles only the field types that the API's messages use.
void AppendValue(const Message& message, const FieldDescriptor* field, int index,
                 std::string& out) {
  const auto& reflection = *message.GetReflection();
#define FIELD_AS(Type)                              \
  (index < 0 ? reflection.Get##Type(message, field) \
             : reflection.GetRepeated##Type(message, field, index))
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return AppendMessage(FIELD_AS(Message), out);
    case FieldDescriptor::CPPTYPE_STRING: {
      std::string scratch;
      return AppendJsonString(
          index < 0 ? reflection.GetStringReference(message, field, &scratch)
                    : reflection.GetRepeatedStringReference(message, field, index, &scratch),
          out);
    }
    case FieldDescriptor::CPPTYPE_ENUM: {
      const int number = FIELD_AS(EnumValue);
      const auto* enum_value = field->enum_type()->FindValueByNumber(number);
      return enum_value == nullptr ? AppendNumber(number, out)
                                   : AppendJsonString(enum_value->name(), out);
    }
    case FieldDescriptor::CPPTYPE_UINT32:
      return AppendNumber(FIELD_AS(UInt32), out);
    case FieldDescriptor::CPPTYPE_INT32:
      return AppendNumber(FIELD_AS(Int32), out);
    case FieldDescriptor::CPPTYPE_BOOL:
      return AppendNumber(FIELD_AS(Bool), out);
    case FieldDescriptor::CPPTYPE_DOUBLE: {
      const double number = FIELD_AS(Double);
      if (std::isfinite(number)) return AppendNumber(number, out);
      return AppendJsonString(std::isnan(number) ? "NaN" : (number > 0 ? "Infinity" : "-Infinity"),
                              out);
    }
    default:
      out += "null";
  }
#undef FIELD_AS
}

using StringPairs = std::vector<std::pair<const std::string*, const std::string*>>;

// Every map in the API is a map<string, string>.
StringPairs GetMapEntries(const Message& message, const FieldDescriptor* field) {
  StringPairs entries;
  // Reflection copies a map into entry messages, which is too slow for thousands of history points.
  if (message.GetDescriptor() == Point::descriptor()) {
    for (const auto& [key, value] : static_cast<const Point&>(message).labels()) {
      entries.emplace_back(&key, &value);
    }
    return entries;
  }
  const auto& reflection = *message.GetReflection();
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    const Message& entry = reflection.GetRepeatedMessage(message, field, i);
    const auto get_string = [&](const FieldDescriptor* entry_field) {
      return &entry.GetReflection()->GetStringReference(entry, entry_field, nullptr);
    };
    entries.emplace_back(get_string(field->message_type()->map_key()),
                         get_string(field->message_type()->map_value()));
  }
  return entries;
}

// Sorts by key, so that the output is deterministic.
void AppendMap(StringPairs entries, std::string& out) {
  std::ranges::sort(entries, [](const auto& a, const auto& b) { return *a.first < *b.first; });
  out += '{';
  for (const auto& [key, value] : entries) {
    if (out.back() != '{') out += ',';
    AppendJsonString(*key, out);
    out += ':';
    AppendJsonString(*value, out);
  }
  out += '}';
}

void AppendMessage(const Message& message, std::string& out) {
  const auto* type = message.GetDescriptor();
  const auto* reflection = message.GetReflection();
  out += '{';
  for (int i = 0; i < type->field_count(); ++i) {
    const FieldDescriptor* field = type->field(i);
    if (field->has_presence() && !reflection->HasField(message, field)) continue;
    out.append(out.back() == '{' ? "\"" : ",\"").append(field->name()).append("\":");
    if (field->is_map()) {
      AppendMap(GetMapEntries(message, field), out);
    } else if (field->is_repeated()) {
      out += '[';
      for (int index = 0, size = reflection->FieldSize(message, field); index < size; ++index) {
        if (index > 0) out += ',';
        AppendValue(message, field, index, out);
      }
      out += ']';
    } else {
      AppendValue(message, field, -1, out);
    }
  }
  out += '}';
}

}  // namespace

std::string ToJson(const Message& message) {
  std::string json;
  AppendMessage(message, json);
  return json;
}

std::string FormatJsonObject(const std::string& key, const std::string& text) {
  std::string json = "{";
  AppendJsonString(key, json);
  json += ':';
  AppendJsonString(text, json);
  return json + '}';
}

}  // namespace paddock
