// The JSON API's route table, which is used by both the server and the OpenAPI document.
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <map>
#include <span>
#include <string>

#include "host/api/farm.h"

namespace paddock {

inline constexpr std::string_view kApiPrefix = "/api/v1";

struct Route {
  using Message = google::protobuf::Message;
  using Call =
      std::function<absl::Status(const FarmApi&, const Credentials&, const Message&, Message*)>;

  std::string method;
  std::string path;  // "/jobs/{job}", where a name in braces is a field of the request
  std::string name;  // the RPC's name
  std::string summary;
  Token::Role role = Token::VIEW;
  const Message* request = nullptr;  // null if the body is a file
  const Message* reply = nullptr;
  Call call;  // null for a stream
};

std::span<const Route> GetRoutes();

using Parameters = std::multimap<std::string, std::string>;

// Returns null if no route matches. Otherwise adds the path parameters to `parameters`.
const Route* FindRoute(std::string_view method, std::string_view path, Parameters* parameters);

// Sets the field of `request` that each parameter names. A repeated field has one parameter for
// each element. A map field's parameters have the form KEY=VALUE.
absl::Status SetParameters(const Parameters& parameters, google::protobuf::Message* request);

// Returns the OpenAPI 3.1 document as JSON (openapi.cc).
std::string BuildOpenApiDocument();

}  // namespace paddock
