#include "agent/device/cpuinfo.h"

#include <optional>

#include "agent/device/fields.h"

namespace paddock {
namespace {

struct IdBlock {
  std::string implementer;
  std::string variant;
  std::string part;
};

std::vector<uint32_t> ParseMidrs(const IdBlock& block) {
  const uint32_t implementer = ParseUnsigned(block.implementer).value_or(0);
  if (implementer == 0 || implementer > 0xff) return {};  // 0: the core has never been online.
  const std::vector<std::string> variants = SplitFields(block.variant, "&");
  std::vector<uint32_t> midrs;
  for (const std::string& text : SplitFields(block.part, "&")) {
    const std::optional<uint32_t> part = ParseUnsigned(text);
    if (!part || *part > 0xfff) return {};
    const size_t index = midrs.size();
    const uint32_t variant =
        index < variants.size() ? ParseUnsigned(variants[index]).value_or(0) & 0xf : 0;
    midrs.push_back(implementer << 24 | variant << 20 | *part << 4);
  }
  return midrs;
}

}  // namespace

std::string CpuInfo::GetValue(const std::string& key) const {
  const auto found = first_values.find(key);
  return found == first_values.end() ? "" : found->second;
}

CpuInfo ParseCpuInfo(std::string_view text) {
  CpuInfo info;
  std::map<uint32_t, IdBlock> blocks;
  uint32_t cpu = 0;
  for (const auto& [key, value] : ParseKeyValues(text, ':')) {
    info.first_values.emplace(key, value);
    // The line "Processor: ARMv7 Processor rev 1" also has the key "processor", but its value is
    // not a CPU number.
    if (const auto number = key == "processor" ? ParseUnsigned(value) : std::nullopt) {
      cpu = *number;
      info.listed.Add(cpu);
    } else if (key == "cpu implementer") {
      blocks[cpu].implementer = value;
    } else if (key == "cpu variant") {
      blocks[cpu].variant = value;
    } else if (key == "cpu part") {
      blocks[cpu].part = value;
    }
  }
  const bool is_shared_block =
      blocks.size() == 1 && blocks.contains(cpu) && info.listed.size() != 1;
  for (const auto& [owner, block] : blocks) {
    std::vector<uint32_t> midrs = ParseMidrs(block);
    if (is_shared_block || midrs.size() > 1) {
      info.shared_midrs = std::move(midrs);
    } else if (!midrs.empty()) {
      info.midrs[owner] = midrs.front();
    }
  }
  return info;
}

}  // namespace paddock
