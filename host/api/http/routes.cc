#include "host/api/http/routes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <cmath>

#include "common/base/text.h"

namespace paddock {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <typename Request, typename Reply>
Route MakeUnaryRoute(const char* name, Token::Role role,
                     absl::StatusOr<Reply> (FarmApi::*method)(const Caller&, const Request&)
                         const) {
  return {.name = name,
          .role = role,
          .request = &Request::default_instance(),
          .reply = &Reply::default_instance(),
          .call = [=](const FarmApi& api, const Credentials& credentials, const Message& request,
                      Message* reply) {
            return api.HandleUnaryCall(method, name, role, credentials,
                                       static_cast<const Request&>(request),
                                       static_cast<Reply*>(reply));
          }};
}

std::vector<Route> MakeRoutes() {
#define PADDOCK_ROUTE(name, Request, Reply, role) \
  MakeUnaryRoute(#name, Token::role, &FarmApi::name),
  const std::vector<Route> routes_without_paths = {
      PADDOCK_UNARY_CALLS(PADDOCK_ROUTE)  //
      {.name = "Watch",
       .request = &WatchRequest::default_instance(),
       .reply = &JobUpdate::default_instance()},
      {.name = "Upload", .role = Token::SUBMIT, .reply = &FileRef::default_instance()},
      {.name = "Download", .request = &FileRef::default_instance()}};
  constexpr auto kEndpoints = std::to_array<std::array<const char*, 4>>({
      {"GET", "/devices", "ListDevices",
       "List devices with their state, vitals, lease and current case"},
      {"GET", "/devices/capture", "CaptureDevice", "Capture one device's CPU and thermal files"},
      {"POST", "/devices/change", "ChangeDevices", "Tag, drain, exclude or resume devices"},
      {"POST", "/devices/clean", "CleanDevices",
       "Remove the agent and its files from idle devices"},
      {"POST", "/files", "Upload", "Store the body as a file"},
      {"POST", "/files/missing", "FindMissingFiles", "Find the files that must be uploaded"},
      {"GET", "/files/{sha256}", "Download", "Download a file"},
      {"GET", "/jobs", "ListJobs", "List jobs, newest first, without results"},
      {"POST", "/jobs", "Submit", "Submit a job"},
      {"GET", "/jobs/{job}", "GetJob", "Get a job with a page of its results and its comparisons"},
      {"POST", "/jobs/{job}/cancel", "Cancel", "Cancel a job"},
      {"GET", "/jobs/{job}/events", "Watch", "Stream a job's updates as server-sent events"},
      {"GET", "/jobs/{job}/results/{number}", "GetResult", "Get one result"},
      {"GET", "/jobs/{job}/results/{number}/timeline", "GetTimeline",
       "Get a result's iterations and samples"},
      {"GET", "/results", "ListResults", "List results across jobs, newest first"},
      {"GET", "/history", "GetHistory",
       "Get each case's valid results over time, with change points"},
      {"GET", "/comparisons", "CompareJobs", "Compare a stored job with another job or a baseline"},
      {"GET", "/matrix", "GetMatrix",
       "Get each case's latest valid result, by device, model or SoC"},
      {"GET", "/leases", "ListLeases", "List leases"},
      {"POST", "/leases", "AcquireLease", "Lease a device"},
      {"POST", "/leases/{id}/renew", "RenewLease", "Renew a lease"},
      {"DELETE", "/leases/{id}", "ReleaseLease", "Release a lease"},
      {"GET", "/schedules", "ListSchedules", "List schedules"},
      {"POST", "/schedules", "AddSchedule", "Schedule a job"},
      {"DELETE", "/schedules/{id}", "RemoveSchedule", "Remove a schedule"},
      {"GET", "/tokens", "ListTokens", "List tokens, without their secrets"},
      {"POST", "/tokens", "CreateToken", "Create a token"},
      {"DELETE", "/tokens/{id}", "RevokeToken", "Revoke a token"},
      {"GET", "/audit", "ReadAudit", "Read the audit log"},
  });
  std::vector<Route> routes;
  for (const auto& [method, path, name, summary] : kEndpoints) {
    Route& route =
        routes.emplace_back(*std::ranges::find(routes_without_paths, name, &Route::name));
    route.method = method;
    route.path = path;
    route.summary = summary;
  }
  return routes;
}

// Returns null on success, otherwise a description of the expected format.
const char* SetField(const FieldDescriptor* field, const std::string& text, Message* request) {
  const auto& reflection = *request->GetReflection();
  if (field->is_map()) {
    const size_t equals_offset = text.find('=');
    if (equals_offset == std::string::npos) return "KEY=VALUE";
    Message* entry = reflection.AddMessage(request, field);
    SetField(field->message_type()->map_key(), text.substr(0, equals_offset), entry);
    return SetField(field->message_type()->map_value(), text.substr(equals_offset + 1), entry);
  }
  if (field->is_repeated() && field->type() == FieldDescriptor::TYPE_STRING) {
    reflection.AddString(request, field, text);
  } else if (field->type() == FieldDescriptor::TYPE_STRING) {
    reflection.SetString(request, field, text);
  } else if (uint32_t count = 0; field->type() == FieldDescriptor::TYPE_UINT32) {
    if (!absl::SimpleAtoi(text, &count)) return "a non-negative integer";
    reflection.SetUInt32(request, field, count);
  } else if (double number = 0; field->type() == FieldDescriptor::TYPE_DOUBLE) {
    if (!absl::SimpleAtod(text, &number) || !std::isfinite(number)) return "a number";
    reflection.SetDouble(request, field, number);
  } else if (bool flag = true; field->type() == FieldDescriptor::TYPE_BOOL) {
    if (!text.empty() && !absl::SimpleAtob(text, &flag)) return "true or false";
    reflection.SetBool(request, field, flag);
  } else if (field->type() == FieldDescriptor::TYPE_ENUM) {
    const auto* value = field->enum_type()->FindValueByName(absl::AsciiStrToUpper(text));
    if (value == nullptr) return "one of the enum values in openapi.json";
    field->is_repeated() ? reflection.AddEnum(request, field, value)
                         : reflection.SetEnum(request, field, value);
  } else {
    return "in the body";
  }
  return nullptr;
}

// As in OpenAPI's form style, each field of a nested message is a separate parameter.
struct ParameterField {
  const FieldDescriptor* field = nullptr;
  const FieldDescriptor* parent = nullptr;  // null for a field of the request itself
};

std::map<std::string, ParameterField> ListParameterFields(
    const google::protobuf::Descriptor* type) {
  std::map<std::string, ParameterField> fields;
  for (int i = 0; i < type->field_count(); ++i) {
    const FieldDescriptor* field = type->field(i);
    const auto* nested_type = field->is_repeated() ? nullptr : field->message_type();
    if (nested_type == nullptr) fields[field->name()] = {field};
    for (int j = 0; nested_type != nullptr && j < nested_type->field_count(); ++j) {
      fields.try_emplace(nested_type->field(j)->name(),
                         ParameterField{nested_type->field(j), field});
    }
  }
  return fields;
}

}  // namespace

std::span<const Route> GetRoutes() {
  static const std::vector<Route> routes = MakeRoutes();
  return routes;
}

const Route* FindRoute(std::string_view method, std::string_view path, Parameters* parameters) {
  const std::vector<std::string> segments = absl::StrSplit(std::string(path), '/');
  for (const Route& route : GetRoutes()) {
    if (route.method != method) continue;
    Parameters path_parameters;
    const auto match_segment = [&](const std::string& pattern, const std::string& segment) {
      if (pattern.starts_with('{'))
        path_parameters.emplace(pattern.substr(1, pattern.size() - 2), segment);
      return pattern.starts_with('{') || pattern == segment;
    };
    const std::vector<std::string> patterns = absl::StrSplit(route.path, '/');
    if (!std::ranges::equal(patterns, segments, match_segment)) continue;
    parameters->merge(path_parameters);
    return &route;
  }
  return nullptr;
}

absl::Status SetParameters(const Parameters& parameters, Message* request) {
  const auto fields = ListParameterFields(request->GetDescriptor());
  for (const auto& [name, text] : parameters) {
    if (!fields.contains(name)) {
      std::vector<std::string> names = {"project"};
      for (const auto& entry : fields) names.push_back(entry.first);
      return absl::InvalidArgumentError(
          fmt::format("there is no parameter \"{}\": use {}", name, absl::StrJoin(names, ", ")));
    }
    const auto [field, parent] = fields.at(name);
    Message* target =
        parent == nullptr ? request : request->GetReflection()->MutableMessage(request, parent);
    const char* expected_format =
        SanitizeUtf8(text) == text ? SetField(field, text, target) : "UTF-8";
    if (expected_format != nullptr)
      return absl::InvalidArgumentError(fmt::format("{} must be {}", name, expected_format));
  }
  return absl::OkStatus();
}

}  // namespace paddock
