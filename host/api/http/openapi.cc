#include <absl/strings/ascii.h>

#include <nlohmann/json.hpp>

#include "host/api/http/routes.h"

namespace paddock {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using nlohmann::json;

json BuildFieldSchema(const FieldDescriptor* field, json& schemas);

json BuildSchemaReference(const Descriptor* type, json& schemas) {
  const std::string name = type->full_name().substr(type->file()->package().size() + 1);
  if (!schemas.contains(name)) {
    // Add the schema before its properties, so that the recursion terminates for a recursive
    // message type.
    schemas[name] = {{"type", "object"}, {"additionalProperties", false}};
    json properties = json::object();
    for (int i = 0; i < type->field_count(); ++i) {
      properties[type->field(i)->name()] = BuildFieldSchema(type->field(i), schemas);
    }
    schemas[name]["properties"] = std::move(properties);
  }
  return {{"$ref", "#/components/schemas/" + name}};
}

json BuildElementSchema(const FieldDescriptor* field, json& schemas) {
  switch (field->type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return BuildSchemaReference(field->message_type(), schemas);
    case FieldDescriptor::TYPE_ENUM: {
      json value_names = json::array();
      for (int i = 0; i < field->enum_type()->value_count(); ++i) {
        value_names.push_back(field->enum_type()->value(i)->name());
      }
      return {{"type", "string"}, {"enum", value_names}};
    }
    case FieldDescriptor::TYPE_STRING:
      return {{"type", "string"}};
    case FieldDescriptor::TYPE_BOOL:
      return {{"type", "boolean"}};
    case FieldDescriptor::TYPE_DOUBLE:
      return {{"type", "number"}};
    case FieldDescriptor::TYPE_UINT32:
      return {{"type", "integer"}, {"minimum", 0}, {"maximum", UINT32_MAX}};
    default:
      return {{"type", "integer"}, {"format", "int32"}};
  }
}

json BuildFieldSchema(const FieldDescriptor* field, json& schemas) {
  if (field->is_map()) return {{"type", "object"}, {"additionalProperties", {{"type", "string"}}}};
  json element_schema = BuildElementSchema(field, schemas);
  return field->is_repeated() ? json{{"type", "array"}, {"items", element_schema}} : element_schema;
}

json BuildContent(const google::protobuf::Message* message, const char* media_type, json& schemas) {
  if (message == nullptr) return {{"application/octet-stream", json::object()}};
  return {{media_type, {{"schema", BuildSchemaReference(message->GetDescriptor(), schemas)}}}};
}

json BuildParameters(const Route& route, json& schemas) {
  const json string_schema = {{"type", "string"}};
  json parameters =
      json::array({{{"name", "project"}, {"in", "query"}, {"schema", string_schema}}});
  if (route.name == "Upload")
    parameters.push_back({{"name", "name"}, {"in", "query"}, {"schema", string_schema}});
  const Descriptor* type = route.request == nullptr ? nullptr : route.request->GetDescriptor();
  for (int i = 0; type != nullptr && i < type->field_count(); ++i) {
    const FieldDescriptor* field = type->field(i);
    const bool is_in_path = route.path.contains("{" + field->name() + "}");
    if (!is_in_path && (route.method != "GET" || route.reply == nullptr)) continue;
    const json key_value_schema = {{"type", "array"},
                                   {"items", {{"type", "string"}, {"pattern", "^[^=]+="}}}};
    parameters.push_back(
        {{"name", field->name()},
         {"in", is_in_path ? "path" : "query"},
         {"required", is_in_path},
         {"schema", field->is_map() ? key_value_schema : BuildFieldSchema(field, schemas)}});
  }
  return parameters;
}

}  // namespace

std::string BuildOpenApiDocument() {
  json schemas = {{"Error",
                   {{"type", "object"},
                    {"required", json::array({"error"})},
                    {"properties", {{"error", {{"type", "string"}}}}}}}};
  const json error_response = {
      {"description", "An error message with the cause and the remedy"},
      {"content", {{"application/json", {{"schema", {{"$ref", "#/components/schemas/Error"}}}}}}}};
  json paths;
  for (const Route& route : GetRoutes()) {
    const char* media_type = route.name == "Watch" ? "text/event-stream" : "application/json";
    json& operation = paths[route.path][absl::AsciiStrToLower(route.method)];
    operation = {{"operationId", route.name},
                 {"summary", route.summary},
                 {"description",
                  "Needs the role " + absl::AsciiStrToLower(Token::Role_Name(route.role)) + "."},
                 {"parameters", BuildParameters(route, schemas)},
                 {"responses",
                  {{"200",
                    {{"description", "Success"},
                     {"content", BuildContent(route.reply, media_type, schemas)}}},
                   {"default", error_response}}}};
    if (route.method == "POST") {
      operation["requestBody"]["content"] = BuildContent(route.request, media_type, schemas);
    }
  }
  const json bearer = {{"type", "http"}, {"scheme", "bearer"}};
  return json{{"openapi", "3.1.0"},
              {"info", {{"title", "Paddock"}, {"version", PADDOCK_VERSION}}},
              {"servers", json::array({{{"url", kApiPrefix}}})},
              {"security", json::array({{{"token", json::array()}}})},
              {"paths", paths},
              {"components", {{"schemas", schemas}, {"securitySchemes", {{"token", bearer}}}}}}
      .dump();
}

}  // namespace paddock
