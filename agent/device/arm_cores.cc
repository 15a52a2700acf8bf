#include <absl/strings/match.h>
#include <re2/re2.h>

#include <string>

#include "agent/device/core_types.h"
#include "agent/device/fields.h"

namespace paddock {
namespace {

struct ArmPart {
  uint32_t implementer;
  uint32_t part;
  CoreType type;
};

constexpr bool kInOrder = true;

constexpr ArmPart kArmParts[] = {
    // Arm
    {0x41, 0xb76, {"ARM1176", 45, kInOrder}},
    {0x41, 0xc05, {"Cortex-A5", 65, kInOrder}},
    {0x41, 0xc07, {"Cortex-A7", 80, kInOrder}},
    {0x41, 0xc08, {"Cortex-A8", 80, kInOrder}},
    {0x41, 0xc09, {"Cortex-A9", 100}},
    {0x41, 0xc0d, {"Cortex-A12", 130}},
    {0x41, 0xc0e, {"Cortex-A17", 140}},
    {0x41, 0xc0f, {"Cortex-A15", 150}},
    {0x41, 0xd01, {"Cortex-A32", 85, kInOrder}},
    {0x41, 0xd02, {"Cortex-A34", 85, kInOrder}},
    {0x41, 0xd03, {"Cortex-A53", 100, kInOrder}},
    {0x41, 0xd04, {"Cortex-A35", 85, kInOrder}},
    {0x41, 0xd05, {"Cortex-A55", 115, kInOrder}},
    {0x41, 0xd06, {"Cortex-A65", 140}},
    {0x41, 0xd07, {"Cortex-A57", 170}},
    {0x41, 0xd08, {"Cortex-A72", 185}},
    {0x41, 0xd09, {"Cortex-A73", 180}},
    {0x41, 0xd0a, {"Cortex-A75", 220}},
    {0x41, 0xd0b, {"Cortex-A76", 290}},
    {0x41, 0xd0c, {"Neoverse-N1", 300}},
    {0x41, 0xd0d, {"Cortex-A77", 340}},
    {0x41, 0xd0e, {"Cortex-A76AE", 290}},
    {0x41, 0xd40, {"Neoverse-V1", 440}},
    {0x41, 0xd41, {"Cortex-A78", 360}},
    {0x41, 0xd42, {"Cortex-A78AE", 360}},
    {0x41, 0xd43, {"Cortex-A65AE", 140}},
    {0x41, 0xd44, {"Cortex-X1", 430}},
    {0x41, 0xd46, {"Cortex-A510", 145, kInOrder}},
    {0x41, 0xd47, {"Cortex-A710", 380}},
    {0x41, 0xd48, {"Cortex-X2", 480}},
    {0x41, 0xd49, {"Neoverse-N2", 390}},
    {0x41, 0xd4a, {"Neoverse-E1", 140}},
    {0x41, 0xd4b, {"Cortex-A78C", 360}},
    {0x41, 0xd4c, {"Cortex-X1C", 430}},
    {0x41, 0xd4d, {"Cortex-A715", 395}},
    {0x41, 0xd4e, {"Cortex-X3", 520}},
    {0x41, 0xd4f, {"Neoverse-V2", 520}},
    {0x41, 0xd80, {"Cortex-A520", 155, kInOrder}},
    {0x41, 0xd81, {"Cortex-A720", 410}},
    {0x41, 0xd82, {"Cortex-X4", 580}},
    {0x41, 0xd83, {"Neoverse-V3AE", 580}},
    {0x41, 0xd84, {"Neoverse-V3", 580}},
    {0x41, 0xd85, {"Cortex-X925", 660}},
    {0x41, 0xd87, {"Cortex-A725", 430}},
    {0x41, 0xd88, {"Cortex-A520AE", 155, kInOrder}},
    {0x41, 0xd89, {"Cortex-A720AE", 410}},
    {0x41, 0xd8a, {"C1-Nano", 165, kInOrder}},
    {0x41, 0xd8b, {"C1-Pro", 460}},
    {0x41, 0xd8c, {"C1-Ultra", 730}},
    {0x41, 0xd8e, {"Neoverse-N3", 430}},
    {0x41, 0xd8f, {"Cortex-A320", 105, kInOrder}},
    {0x41, 0xd90, {"C1-Premium", 620}},
    // Broadcom, Cavium, Fujitsu
    {0x42, 0x00f, {"Brahma-B15", 150}},
    {0x42, 0x100, {"Brahma-B53", 100, kInOrder}},
    {0x42, 0x516, {"ThunderX2", 230}},
    {0x43, 0x0a0, {"ThunderX", 90, kInOrder}},
    {0x43, 0x0a1, {"ThunderX", 90, kInOrder}},
    {0x43, 0x0a2, {"ThunderX", 90, kInOrder}},
    {0x43, 0x0a3, {"ThunderX", 90, kInOrder}},
    {0x43, 0x0af, {"ThunderX2", 230}},
    {0x46, 0x001, {"A64FX", 200}},
    // HiSilicon
    {0x48, 0xd01, {"TaiShan V110", 250}},
    {0x48, 0xd02, {"TaiShan V120", 400}},
    {0x48, 0xd40, {"Cortex-A76", 290}},
    {0x48, 0xd41, {"Cortex-A77", 340}},
    // Nvidia, Applied Micro
    {0x4e, 0x000, {"Denver", 190}},
    {0x4e, 0x003, {"Denver 2", 210}},
    {0x4e, 0x004, {"Carmel", 250}},
    {0x4e, 0x010, {"Olympus", 700}},
    {0x50, 0x000, {"X-Gene", 140}},
    // Qualcomm. The Kryo 200 to 400 series are Arm's cores under Qualcomm's IDs.
    {0x51, 0x001, {"Oryon", 620}},
    {0x51, 0x002, {"Oryon", 620}},
    {0x51, 0x00f, {"Scorpion", 90}},
    {0x51, 0x02d, {"Scorpion", 90}},
    {0x51, 0x04d, {"Krait", 120}},
    {0x51, 0x06f, {"Krait", 120}},
    {0x51, 0x201, {"Kryo", 180}},
    {0x51, 0x205, {"Kryo", 190}},
    {0x51, 0x211, {"Kryo", 180}},
    {0x51, 0x800, {"Cortex-A73", 180}},
    {0x51, 0x801, {"Cortex-A53", 100, kInOrder}},
    {0x51, 0x802, {"Cortex-A75", 220}},
    {0x51, 0x803, {"Cortex-A55", 115, kInOrder}},
    {0x51, 0x804, {"Cortex-A76", 290}},
    {0x51, 0x805, {"Cortex-A55", 115, kInOrder}},
    {0x51, 0xc00, {"Falkor", 220}},
    {0x51, 0xc01, {"Saphira", 260}},
    // Samsung, Marvell
    {0x53, 0x001, {"Exynos M1", 190}},
    {0x53, 0x002, {"Exynos M3", 300}},
    {0x53, 0x003, {"Exynos M4", 340}},
    {0x53, 0x004, {"Exynos M5", 370}},
    {0x56, 0x581, {"PJ4", 95}},
    {0x56, 0x584, {"PJ4B", 95}},
    // Apple's M1 and M2, each in its base, Pro and Max variants
    {0x61, 0x022, {"Icestorm", 270}},
    {0x61, 0x023, {"Firestorm", 620}},
    {0x61, 0x024, {"Icestorm", 270}},
    {0x61, 0x025, {"Firestorm", 620}},
    {0x61, 0x028, {"Icestorm", 270}},
    {0x61, 0x029, {"Firestorm", 620}},
    {0x61, 0x032, {"Blizzard", 310}},
    {0x61, 0x033, {"Avalanche", 640}},
    {0x61, 0x034, {"Blizzard", 310}},
    {0x61, 0x035, {"Avalanche", 640}},
    {0x61, 0x038, {"Blizzard", 310}},
    {0x61, 0x039, {"Avalanche", 640}},
    // Microsoft, Ampere
    {0x6d, 0xd49, {"Neoverse-N2", 390}},
    {0xc0, 0xac3, {"AmpereOne", 330}},
    {0xc0, 0xac4, {"AmpereOne", 330}},
};

struct SocCores {
  const char* soc_pattern;
  std::string_view cores;
};

constexpr SocCores kSocCores[] = {
    {"ATM7029", "Cortex-A5"},
    {"LC1860|MT6592", "Cortex-A7"},
    {"MSM89(29|37|39|40|52|53)|Exynos (7580|7870|7880)|Kirin (620|65.|93.)", "Cortex-A53"},
    {"MT67(38|50|52|53|55|57|63|95)", "Cortex-A53"},
    {"Exynos 5(260|42.|430|800)|Kirin 92.|MT8135", "Cortex-A7,Cortex-A15"},
    {"MT6595", "Cortex-A7,Cortex-A17"},
    {"(MSM89|APQ80)9[24]|Exynos (5433|7420)", "Cortex-A53,Cortex-A57"},
    {"(MSM89|APQ80)[57]6|Kirin 95.|MT817[36]|RK3399", "Cortex-A53,Cortex-A72"},
    {"Exynos 8890", "Cortex-A53,Exynos M1"},
    {"MT6797", "Cortex-A53,Cortex-A53,Cortex-A72"},
    {"MT6799", "Cortex-A35,Cortex-A53,Cortex-A73"},
};

}  // namespace

std::optional<CoreType> FindArmCore(uint32_t midr) {
  constexpr uint32_t kExynosM2 = 0x53400010;  // Differs from the M1 only in its variant.
  if ((midr & kMidrTypeBits) == kExynosM2) return CoreType{"Exynos M2", 195};
  for (const ArmPart& entry : kArmParts) {
    if (entry.implementer == midr >> 24 && entry.part == (midr >> 4 & 0xfff)) return entry.type;
  }
  return std::nullopt;
}

std::optional<CoreType> FindArmCoreByName(std::string_view name) {
  for (const ArmPart& entry : kArmParts) {
    if (absl::EqualsIgnoreCase(std::string(entry.type.name), std::string(name))) return entry.type;
  }
  return std::nullopt;
}

std::vector<CoreType> FindSocCores(std::string_view soc) {
  std::vector<CoreType> types;
  for (const SocCores& entry : kSocCores) {
    if (!RE2::PartialMatch(std::string(soc), entry.soc_pattern)) continue;
    for (const std::string& name : SplitFields(entry.cores, ",")) {
      if (const std::optional<CoreType> type = FindArmCoreByName(name)) types.push_back(*type);
    }
    break;
  }
  return types;
}

}  // namespace paddock
