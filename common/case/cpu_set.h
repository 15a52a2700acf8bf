#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace paddock {

class CpuSet {
 public:
  static constexpr uint32_t kMaxCpus = 1024;

  CpuSet() = default;

  // Accepts any range of CPU numbers, such as a repeated field. Ignores numbers >= kMaxCpus.
  template <typename Range = std::vector<uint32_t>>
  static CpuSet FromRange(const Range& cpus) {
    CpuSet set;
    for (const uint32_t cpu : cpus) set.Add(cpu);
    return set;
  }
  // Parses a kernel CPU list such as "0-3,7" or "0 1 2". Blank text is the empty set.
  static absl::StatusOr<CpuSet> ParseList(std::string_view text);
  // Parses a hexadecimal mask as taskset does, with or without "0x".
  static absl::StatusOr<CpuSet> ParseMask(std::string_view text);

  void Add(uint32_t cpu) {
    if (cpu < kMaxCpus) bits_.set(cpu);
  }
  bool Has(uint32_t cpu) const { return cpu < kMaxCpus && bits_[cpu]; }
  bool empty() const { return bits_.none(); }
  size_t size() const { return bits_.count(); }

  std::vector<uint32_t> ToVector() const;  // ascending
  std::string FormatList() const;          // "0-3,7"
  std::string FormatMask() const;          // "8f"

  template <typename RepeatedField>
  void CopyTo(RepeatedField* field) const {
    field->Clear();
    for (const uint32_t cpu : ToVector()) field->Add(cpu);
  }

  CpuSet operator|(const CpuSet& other) const { return CpuSet(bits_ | other.bits_); }
  CpuSet operator&(const CpuSet& other) const { return CpuSet(bits_ & other.bits_); }
  CpuSet operator-(const CpuSet& other) const { return CpuSet(bits_ & ~other.bits_); }
  bool operator==(const CpuSet& other) const = default;

 private:
  explicit CpuSet(const std::bitset<kMaxCpus>& bits) : bits_(bits) {}

  std::bitset<kMaxCpus> bits_;
};

}  // namespace paddock
