#include "agent/device/soc.h"

#include <absl/strings/match.h>

#include <array>
#include <vector>

#include "agent/device/fields.h"
#include "agent/device/soc_names.h"

namespace paddock {
namespace {

// Android 12 and later require ro.soc.model and ro.soc.manufacturer.
std::string GetDeclaredSoc(const Properties& properties) {
  std::string model = GetProperty(properties, "ro.soc.model");
  if (model.empty()) return "";
  if (std::string name = RecognizeSoc(model); !name.empty()) return name;
  const std::string manufacturer = GetProperty(properties, "ro.soc.manufacturer");
  if (absl::StartsWithIgnoreCase(model, manufacturer)) return model;
  return (manufacturer == "QTI" ? "Qualcomm" : manufacturer) + " " + model;
}

// Kernels report every chip of Broadcom's BCM283x family as BCM2835, BCM2708 or BCM2709. The
// firmware's revision code identifies the actual chip.
bool IsBcm283xFamily(const CpuInfo& info) {
  const std::string hardware = info.GetValue("hardware");
  return hardware == "BCM2835" || hardware.starts_with("BCM270") ||
         info.GetValue("model").starts_with("Raspberry Pi");
}

std::string DecodeRevisionChip(const CpuInfo& info) {
  constexpr std::array kChipNames = {"BCM2835", "BCM2836", "BCM2837", "BCM2711", "BCM2712"};
  constexpr uint32_t kHasChipFieldBit = 1 << 23;
  const uint32_t code = ParseUnsigned("0x" + info.GetValue("revision")).value_or(0);
  const size_t chip = (code & kHasChipFieldBit) != 0 ? code >> 12 & 0xf : 0;
  return code != 0 && chip < kChipNames.size() ? kChipNames[chip] : "";
}

// Returns strings that may name the chip, most specific first. Several chips can share a platform.
std::vector<std::string> CollectSocCandidates(const SystemFiles& files,
                                              const Properties& properties, const CpuInfo& info,
                                              const std::vector<std::string>& compatible) {
  const std::string platform = GetProperty(properties, "ro.board.platform");
  const std::string hardware =
      IsBcm283xFamily(info) ? DecodeRevisionChip(info) : info.GetValue("hardware");
  std::vector<std::string> candidates = {hardware == platform ? "" : hardware,
                                         GetProperty(properties, "ro.chipname"),
                                         GetProperty(properties, "ro.hardware.chipname")};
  for (const std::string name : {"chip_name", "machine", "soc_id"}) {
    candidates.push_back(files.Read("/sys/devices/soc0/" + name).value_or(""));
  }
  // The first entry is the board, whose name can look like a part number.
  for (size_t i = compatible.size() > 1 ? 1 : 0; i < compatible.size(); ++i) {
    candidates.push_back(compatible[i]);
  }
  for (const char* name : {"ro.mediatek.platform", "ro.arch", "ro.board.platform", "ro.hardware",
                           "ro.product.board"}) {
    candidates.push_back(GetProperty(properties, name));
  }
  return candidates;
}

}  // namespace

std::string ReadDeviceTree(const SystemFiles& files, const std::string& property) {
  if (auto value = files.Read("/sys/firmware/devicetree/base/" + property)) return *value;
  return files.Read("/proc/device-tree/" + property).value_or("");
}

std::string IdentifySoc(const SystemFiles& files, const Properties& properties,
                        const CpuInfo& info) {
  constexpr size_t kMaxCompatibleBytes = 512;
  const std::vector<std::string> compatible =
      SplitFields(ReadDeviceTree(files, "compatible").substr(0, kMaxCompatibleBytes), {"\0\n", 2});
  const std::vector<std::string> candidates =
      CollectSocCandidates(files, properties, info, compatible);

  if (std::string name = GetDeclaredSoc(properties); !name.empty()) return name;
  if (info.IsX86()) return NormalizeBrandString(info.GetValue("model name"));
  for (const std::string& candidate : candidates) {
    if (std::string name = RecognizeSoc(candidate); !name.empty()) return name;
  }
  for (size_t i = compatible.size(); i > 1; --i) {
    if (std::string name = ParseCompatibleSoc(compatible[i - 1]); !name.empty()) return name;
  }
  return "";
}

}  // namespace paddock
