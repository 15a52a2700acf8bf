#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace paddock {

// Serializes `message` in protobuf's JSON mapping. Uses the original field names, and includes the
// default values of fields that do not track presence. Equivalent to protobuf's printer, but much
// faster.
std::string ToJson(const google::protobuf::Message& message);

// Returns a JSON object whose only member is `key`, with the value `text`. Invalid UTF-8 is
// replaced.
std::string FormatJsonObject(const std::string& key, const std::string& text);

}  // namespace paddock
