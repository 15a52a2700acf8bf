#include <algorithm>
#include <array>

#include "agent/device/core_types.h"
#include "agent/device/fields.h"

namespace paddock {
namespace {

// Models of Intel's family 6.
struct IntelModels {
  std::array<uint32_t, 8> models;
  CoreType type;
  // Set if a model has two core types. `type` then names the chip's generation.
  std::string_view performance_core;
  std::string_view efficiency_core;
};

constexpr IntelModels kIntelModels[] = {
    {{0x1c, 0x26}, {.name = "Bonnell", .in_order = true, .cores_per_module = 1}},
    {{0x27, 0x35, 0x36}, {.name = "Saltwell", .in_order = true, .cores_per_module = 1}},
    {{0x37, 0x4a, 0x4d, 0x5a, 0x5d}, {.name = "Silvermont", .cores_per_module = 2}},
    {{0x4c, 0x75}, {.name = "Airmont", .cores_per_module = 2}},
    {{0x5c, 0x5f}, {"Goldmont"}},
    {{0x7a}, {"Goldmont Plus"}},
    {{0x86, 0x96, 0x9c}, {"Tremont"}},
    {{0xbe}, {"Gracemont"}},
    {{0xaf, 0xb6}, {"Crestmont"}},
    {{0x1a, 0x1e, 0x1f, 0x2e}, {"Nehalem"}},
    {{0x25, 0x2c, 0x2f}, {"Westmere"}},
    {{0x2a, 0x2d}, {"Sandy Bridge"}},
    {{0x3a, 0x3e}, {"Ivy Bridge"}},
    {{0x3c, 0x3f, 0x45, 0x46}, {"Haswell"}},
    {{0x3d, 0x47, 0x4f, 0x56}, {"Broadwell"}},
    {{0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}, {"Skylake"}},
    {{0x6a, 0x6c, 0x7d, 0x7e}, {"Sunny Cove"}},
    {{0x8c, 0x8d}, {"Willow Cove"}},
    {{0xa7}, {"Cypress Cove"}},
    {{0x8f}, {"Golden Cove"}},
    {{0xcf}, {"Raptor Cove"}},
    {{0xad, 0xae}, {"Redwood Cove"}},
    {{0x8a}, {"Lakefield"}, "Sunny Cove", "Tremont"},
    {{0x97, 0x9a}, {"Alder Lake"}, "Golden Cove", "Gracemont"},
    {{0xb7, 0xba, 0xbf}, {"Raptor Lake"}, "Raptor Cove", "Gracemont"},
    {{0xaa, 0xac, 0xb5}, {"Meteor Lake"}, "Redwood Cove", "Crestmont"},
    {{0xbd}, {"Lunar Lake"}, "Lion Cove", "Skymont"},
    {{0xc5, 0xc6}, {"Arrow Lake"}, "Lion Cove", "Skymont"},
    {{0xcc}, {"Panther Lake"}, "Cougar Cove", "Darkmont"},
};

struct AmdModels {
  uint32_t family;
  uint32_t first_model;
  uint32_t last_model;
  std::string_view name;
};

// The first match applies.
constexpr AmdModels kAmdModels[] = {
    {0x16, 0x00, 0x2f, "Jaguar"}, {0x16, 0x30, 0x3f, "Puma"},  {0x17, 0x00, 0x2f, "Zen"},
    {0x17, 0x30, 0xaf, "Zen 2"},  {0x19, 0x10, 0x1f, "Zen 4"}, {0x19, 0x00, 0x5f, "Zen 3"},
    {0x19, 0x60, 0xaf, "Zen 4"},  {0x1a, 0x00, 0x4f, "Zen 5"}, {0x1a, 0x60, 0x7f, "Zen 5"},
};

const IntelModels* FindIntelModels(const CpuInfo& info) {
  const uint32_t model = ParseUnsigned(info.GetValue("model")).value_or(0);
  if (info.GetValue("vendor_id") != "GenuineIntel" || info.GetValue("cpu family") != "6" ||
      model == 0) {
    return nullptr;
  }
  for (const IntelModels& entry : kIntelModels) {
    if (std::count(entry.models.begin(), entry.models.end(), model) > 0) return &entry;
  }
  return nullptr;
}

std::optional<CoreType> FindAmdCore(const CpuInfo& info) {
  const std::optional<uint32_t> family = ParseUnsigned(info.GetValue("cpu family"));
  const std::optional<uint32_t> model = ParseUnsigned(info.GetValue("model"));
  if (info.GetValue("vendor_id") != "AuthenticAMD" || !model) return std::nullopt;
  for (const AmdModels& entry : kAmdModels) {
    if (family == entry.family && *model >= entry.first_model && *model <= entry.last_model) {
      return CoreType{entry.name};
    }
  }
  return std::nullopt;
}

}  // namespace

bool IsHybridX86Model(const CpuInfo& info) {
  const IntelModels* intel = FindIntelModels(info);
  return intel != nullptr && !intel->efficiency_core.empty();
}

std::optional<CoreType> FindX86Core(const CpuInfo& info, HybridRole role) {
  const IntelModels* intel = FindIntelModels(info);
  const bool has_core_names = intel != nullptr && IsHybridX86Model(info);
  switch (role) {
    case HybridRole::kPerformance:
      return CoreType{has_core_names ? intel->performance_core : "P-core", 500};
    case HybridRole::kEfficiency:
      return CoreType{has_core_names ? intel->efficiency_core : "E-core", 350};
    case HybridRole::kNone:
      break;
  }
  return intel != nullptr ? intel->type : FindAmdCore(info);
}

}  // namespace paddock
