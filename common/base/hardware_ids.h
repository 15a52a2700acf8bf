// The format of HelloReply.hardware_ids: each entry is "SOURCE=DIGEST".
#pragma once

#include <string_view>

namespace paddock {

// The serial number that the firmware reports. Two devices can have the same one.
inline constexpr std::string_view kSerialSource = "serial";
// Replaces the digest of a serial number that is a known default value.
inline constexpr std::string_view kPlaceholderSerial = "placeholder";
// The prefix of sources that are programmed into a chip by its manufacturer.
inline constexpr std::string_view kChipSourcePrefix = "chip.";
// The prefix of sources that are permanent MAC addresses.
inline constexpr std::string_view kMacSourcePrefix = "mac.";

}  // namespace paddock
