#include "common/case/cpu_set.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

namespace paddock {

absl::StatusOr<CpuSet> CpuSet::ParseList(std::string_view text) {
  CpuSet set;
  const absl::string_view list(text.data(), text.size());
  for (const absl::string_view part :
       absl::StrSplit(list, absl::ByAnyChar(", \t\r\n"), absl::SkipEmpty())) {
    const std::vector<absl::string_view> bounds = absl::StrSplit(part, '-');
    uint32_t first = 0;
    uint32_t last = 0;
    if (bounds.size() > 2 || !absl::SimpleAtoi(bounds.front(), &first) ||
        !absl::SimpleAtoi(bounds.back(), &last) || first > last || last >= kMaxCpus) {
      return absl::InvalidArgumentError(fmt::format(
          "\"{}\" is not a list of CPUs from 0 to {}, such as 4-7 or 0,2", text, kMaxCpus - 1));
    }
    for (uint32_t cpu = first; cpu <= last; ++cpu) set.Add(cpu);
  }
  return set;
}

absl::StatusOr<CpuSet> CpuSet::ParseMask(std::string_view text) {
  const std::string lower_case =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace({text.data(), text.size()}));
  const std::string digits(absl::StripPrefix(lower_case, "0x"));
  if (digits.empty() || digits.size() > kMaxCpus / 4 ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return absl::InvalidArgumentError(
        fmt::format("\"{}\" is not a hexadecimal CPU mask, such as f0", text));
  }
  std::bitset<kMaxCpus> bits;
  for (const char digit : digits) {
    bits = bits << 4 | std::bitset<kMaxCpus>(digit <= '9' ? digit - '0' : digit - 'a' + 10);
  }
  return CpuSet(bits);
}

std::vector<uint32_t> CpuSet::ToVector() const {
  std::vector<uint32_t> numbers;
  const size_t count = size();
  for (uint32_t cpu = 0; numbers.size() < count; ++cpu) {
    if (Has(cpu)) numbers.push_back(cpu);
  }
  return numbers;
}

std::string CpuSet::FormatList() const {
  std::string list;
  for (const uint32_t cpu : ToVector()) {
    if (cpu == 0 || !Has(cpu - 1)) {
      list += fmt::format("{}{}", list.empty() ? "" : ",", cpu);
    } else if (!Has(cpu + 1)) {
      list += fmt::format("-{}", cpu);
    }
  }
  return list;
}

std::string CpuSet::FormatMask() const {
  std::string mask;
  for (std::bitset<kMaxCpus> remaining_bits = bits_; remaining_bits.any() || mask.empty();
       remaining_bits >>= 4) {
    mask.insert(0, fmt::format("{:x}", (remaining_bits & std::bitset<kMaxCpus>(0xf)).to_ulong()));
  }
  return mask;
}

}  // namespace paddock
