// Status helpers. Messages are shown to users: state the cause, then the remedy if there is one.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace paddock {

inline std::string GetMessage(const absl::Status& status) { return std::string(status.message()); }

// Returns a status with the message "`operation`: strerror(`error_number`)".
inline absl::Status SystemError(const std::string& operation, int error_number = errno) {
  return {absl::ErrnoToStatusCode(error_number),
          operation + ": " + std::generic_category().message(error_number)};
}

// Returns `status` with "`context`: " prepended to its message. Preserves the code and the
// payloads.
inline absl::Status WithContext(const std::string& context, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status prefixed(status.code(), context + ": " + GetMessage(status));
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& payload) { prefixed.SetPayload(key, payload); });
  return prefixed;
}

}  // namespace paddock

#define PADDOCK_JOIN_TOKENS(a, b) a##b
#define PADDOCK_UNIQUE(prefix, line) PADDOCK_JOIN_TOKENS(prefix, line)
#define PADDOCK_CHECK_STATUS(return_keyword, expression)     \
  do {                                                       \
    absl::Status checked_status = (expression);              \
    if (!checked_status.ok()) return_keyword checked_status; \
  } while (false)
#define PADDOCK_UNWRAP(return_keyword, status_or, target, expression) \
  auto status_or = (expression);                                      \
  if (!status_or.ok()) return_keyword status_or.status();             \
  target = *std::move(status_or)

#define RETURN_IF_ERROR(expression) PADDOCK_CHECK_STATUS(return, expression)
#define ASSIGN_OR_RETURN(target, expression) \
  PADDOCK_UNWRAP(return, PADDOCK_UNIQUE(status_or_, __LINE__), target, expression)
#define CO_RETURN_IF_ERROR(expression) PADDOCK_CHECK_STATUS(co_return, expression)
#define CO_ASSIGN_OR_RETURN(target, expression) \
  PADDOCK_UNWRAP(co_return, PADDOCK_UNIQUE(status_or_, __LINE__), target, expression)
