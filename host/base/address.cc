#include "host/base/address.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <unistd.h>

#include <array>

#include "common/base/text.h"

namespace paddock {

absl::StatusOr<Address> Address::Parse(const std::string& text) {
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == std::string::npos || text.size() > 300 || text.contains('/') ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError("\"" + text + "\" is not HOST:PORT, as in 127.0.0.1:7878");
  }
  const std::string host = text.substr(0, colon);
  return Address{std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]")),
                 static_cast<uint16_t>(port)};
}

std::string GetMachineName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return SanitizeUtf8(name.data());
}

bool Address::IsLoopback() const {
  in_addr ipv4_address{};
  if (inet_pton(AF_INET, host.c_str(), &ipv4_address) == 1)
    return ntohl(ipv4_address.s_addr) >> 24 == 127;
  return host == "::1" || absl::EqualsIgnoreCase(host, "localhost");
}

}  // namespace paddock
