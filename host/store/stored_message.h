// Parses the protobuf messages in blob columns.
#pragma once

#include <string>
#include <vector>

#include "host/store/sql/database.h"

namespace paddock {

template <typename Message>
absl::Status ParseStoredMessage(const std::string& bytes, Message* message) {
  if (message->ParseFromString(bytes)) return absl::OkStatus();
  return absl::DataLossError("the store contains a damaged " + message->GetTypeName());
}

// Parses the result of a query that selects one message column.
template <typename Message>
absl::StatusOr<std::vector<Message>> ParseRows(const absl::StatusOr<SqlRows>& rows) {
  RETURN_IF_ERROR(rows.status());
  std::vector<Message> messages;
  for (const SqlRow& row : *rows) {
    RETURN_IF_ERROR(ParseStoredMessage(row.AsScalar<std::string>(), &messages.emplace_back()));
  }
  return messages;
}

}  // namespace paddock
