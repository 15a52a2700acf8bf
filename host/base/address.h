#pragma once

#include <cstdint>
#include <string>

#include "common/base/status.h"

namespace paddock {

struct Address {
  // Parses "HOST:PORT". An IPv6 host is enclosed in brackets.
  static absl::StatusOr<Address> Parse(const std::string& text);
  // Checks the literal host without DNS, because a name can resolve to any address.
  bool IsLoopback() const;

  std::string host;  // without brackets
  uint16_t port = 0;
};

std::string GetMachineName();

}  // namespace paddock
