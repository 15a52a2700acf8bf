#include "agent/device/soc_names.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <span>

#include "agent/device/fields.h"

namespace paddock {
namespace {

struct NameEntry {
  std::string_view key;
  std::string_view name;
};

// The keys are platform names, not device names. Names that cover different chips, such as
// "exynos5" or "sun8i", are omitted.
constexpr NameEntry kCodeNames[] = {
    {"MSMNILE", "SM8150"},
    {"KONA", "SM8250"},
    {"LAHAINA", "SM8350"},
    {"TARO", "SM8450"},
    {"WAIPIO", "SM8450"},
    {"CAPE", "SM8475"},
    {"KALAMA", "SM8550"},
    {"PINEAPPLE", "SM8650"},
    {"SUN", "SM8750"},
    {"LITO", "SM7250"},
    {"LAGOON", "SM6350"},
    {"ATOLL", "SM7125"},
    {"YUPIK", "SM7325"},
    {"SDMMAGPIE", "SM7150"},
    {"TRINKET", "SM6125"},
    {"BENGAL", "SM6115"},
    {"KHAJE", "SM6225"},
    {"GS101", "Google Tensor"},
    {"GS201", "Google Tensor G2"},
    {"ZUMA", "Google Tensor G3"},
    {"ZUMAPRO", "Google Tensor G4"},
    {"LAGUNA", "Google Tensor G5"},
    {"S5PC110", "EXYNOS3110"},
    {"S5E8825", "EXYNOS1280"},
    {"S5E8835", "EXYNOS1380"},
    {"S5E8845", "EXYNOS1480"},
    {"S5E9925", "EXYNOS2200"},
    {"S5E9945", "EXYNOS2400"},
    {"S5E9955", "EXYNOS2500"},
    {"HI6210SFT", "KIRIN620"},
    {"HI6220", "KIRIN620"},
    {"HI6250", "KIRIN650"},
    {"HI6620OEM", "KIRIN910"},
    {"HI3630", "KIRIN920"},
    {"HI3635", "KIRIN930"},
    {"HI3650", "KIRIN950"},
    {"HI3660", "KIRIN960"},
    {"HI3670", "KIRIN970"},
    {"HI3680", "KIRIN980"},
    {"GS702A", "ATM7029"},
    {"GS702C", "ATM7029B"},
    {"GS705A", "ATM7059A"},
    {"SONG", "Pinecone Surge S1"},
};

// Matched against upper-case text at token boundaries. The first group is the part number.
constexpr NameEntry kPartNumbers[] = {
    {R"((?:SDM|SDA)(\d{3}))", "Qualcomm Snapdragon {}"},
    {R"(((?:MSM|APQ) ?\d{4}(?:PRO(?:-A[A-C])?|[A-Z]{1,2})?))", "Qualcomm {}"},
    {R"(((?:SM|QCM|QCS|QRB|SXR|SA)\d{4}|QCS\d{3}|SC[78][12]80X?)P?)", "Qualcomm {}"},
    {R"((MT\d{4}[A-Z]*(?:/[A-Z]+)?))", "MediaTek {}"},
    {R"((?:SAMSUNG)?(?:EXYNOS|UNIVERSAL) ?(\d{3,4}))", "Samsung Exynos {}"},
    {R"(KIRIN ?(\d{3,4}[A-Z]?))", "HiSilicon Kirin {}"},
    {R"(S[CP]([5-9]\d{3}[A-Z]*(?:-IA)?))", "Spreadtrum SC{}"},
    {R"((UMS\d{3,4}[A-Z]?))", "Unisoc {}"},
    {R"((RK\d{4}[A-Z]?))", "Rockchip {}"},
    {R"(TEGRA(\d{2,3}))", "Nvidia Tegra T{}"},
    {R"((BCM\d{4,5}))", "Broadcom {}"},
    {R"(SUN\d+I-([A-Z]\d+[A-Z]?))", "Allwinner {}"},
    {R"((OMAP\d{4}))", "Texas Instruments {}"},
    {R"((PXA\d{3,4}))", "Marvell {}"},
    {R"((LC\d{4}))", "Leadcore {}"},
    {R"((ATM\d{4}[A-Z]?))", "Actions {}"},
};

constexpr NameEntry kProductNames[] = {
    {"SM8150", "Snapdragon 855"},      {"SM8250", "Snapdragon 865"},
    {"SM8350", "Snapdragon 888"},      {"SM8450", "Snapdragon 8 Gen 1"},
    {"SM8475", "Snapdragon 8+ Gen 1"}, {"SM8550", "Snapdragon 8 Gen 2"},
    {"SM8650", "Snapdragon 8 Gen 3"},  {"SM8750", "Snapdragon 8 Elite"},
};

constexpr NameEntry kChipVendors[] = {
    {"allwinner", "Allwinner"},
    {"amlogic", "Amlogic"},
    {"apple", "Apple"},
    {"brcm", "Broadcom"},
    {"cix", "CIX"},
    {"fsl", "NXP"},
    {"hisilicon", "HiSilicon"},
    {"marvell", "Marvell"},
    {"mediatek", "MediaTek"},
    {"nvidia", "Nvidia"},
    {"nxp", "NXP"},
    {"qcom", "Qualcomm"},
    {"renesas", "Renesas"},
    {"rockchip", "Rockchip"},
    {"sprd", "Unisoc"},
    {"st", "ST"},
    {"ti", "Texas Instruments"},
    {"xlnx", "Xilinx"},
};

std::string_view LookUpName(std::span<const NameEntry> table, std::string_view key) {
  for (const NameEntry& entry : table) {
    if (entry.key == key) return entry.name;
  }
  return "";
}

std::string FormatPartName(const std::string& upper) {
  for (const auto& [pattern, format] : kPartNumbers) {
    std::string part;
    if (!RE2::PartialMatch(upper, fmt::format("(?:^|[^A-Z0-9]){}(?:$|[^A-Z0-9])", pattern),
                           &part)) {
      continue;
    }
    std::erase(part, ' ');
    const std::string name = fmt::format(fmt::runtime(format), part);
    const std::string_view product = LookUpName(kProductNames, part);
    return product.empty() ? name : fmt::format("{} ({})", name, product);
  }
  return "";
}

}  // namespace

std::string RecognizeSoc(std::string_view text) {
  const std::string upper = absl::AsciiStrToUpper(SanitizeLabel(text));
  if (upper.empty()) return "";
  if (std::string name = FormatPartName(upper); !name.empty()) return name;
  for (const std::string& token : SplitFields(upper, " ,.")) {
    const std::string mapped_name(LookUpName(kCodeNames, token));
    if (mapped_name.empty()) continue;
    const std::string name = FormatPartName(mapped_name);
    return name.empty() ? mapped_name : name;
  }
  return "";
}

std::string ParseCompatibleSoc(std::string_view entry) {
  const std::vector<std::string> parts = SplitFields(entry, ",");
  if (parts.size() != 2) return "";
  const std::string_view vendor = LookUpName(kChipVendors, parts[0]);
  // A name without a digit is a board type, such as "qcom,mtp" or "apple,arm-platform".
  if (vendor.empty() || parts[1].find_first_of("0123456789") == std::string::npos) return "";
  return fmt::format("{} {}", vendor, absl::AsciiStrToUpper(parts[1]));
}

std::string NormalizeBrandString(std::string_view brand) {
  std::string name = SanitizeLabel(brand);
  RE2::GlobalReplace(
      &name, R"((?i)\((R|TM)\)|\b(CPU|Processor)\b|\b\w+-Cores?\b|@.*|\b(with|w/) .*)", " ");
  return SanitizeLabel(name);
}

}  // namespace paddock
