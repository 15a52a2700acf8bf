#include "agent/device/identity.h"

#include <re2/re2.h>

#include <initializer_list>

#include "agent/device/fields.h"
#include "agent/device/soc.h"

namespace paddock {
namespace {

std::string GetFirstNonEmptyLabel(std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) {
    if (std::string label = SanitizeLabel(text); !label.empty()) return label;
  }
  return "";
}

// Board manufacturers often leave the firmware's placeholder text in these fields.
std::string ReadDmiField(const SystemFiles& files, const std::string& name) {
  const std::string value = SanitizeLabel(files.Read("/sys/class/dmi/id/" + name).value_or(""));
  const bool is_placeholder =
      RE2::FullMatch(value,
                     "(?i)to be filled.*|system (product name|manufacturer)|default string|"
                     "not (specified|applicable)|none|unknown|o\\.?e\\.?m\\.?");
  return is_placeholder ? "" : value;
}

std::string ReadDistributionName(const SystemFiles& files) {
  for (const char* path : {"/etc/os-release", "/usr/lib/os-release"}) {
    for (auto& [key, value] : ParseKeyValues(files.Read(path).value_or(""), '=')) {
      if (key != "pretty_name") continue;
      std::erase_if(value, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
      return value;
    }
  }
  return "";
}

}  // namespace

std::string ReadProductName(const SystemFiles& files, const Properties& properties,
                            const CpuInfo& info) {
  return GetFirstNonEmptyLabel({GetProperty(properties, "ro.product.model"),
                                ReadDeviceTree(files, "model"), ReadDmiField(files, "product_name"),
                                ReadDmiField(files, "board_name"),
                                info.IsX86() ? "" : info.GetValue("model")});
}

void ReadIdentity(const SystemFiles& files, const Properties& properties, const CpuInfo& info,
                  Device* device) {
  device->set_model(
      GetFirstNonEmptyLabel({ReadProductName(files, properties, info),
                             files.Read("/proc/sys/kernel/hostname").value_or(""), "unknown"}));
  device->set_soc(GetFirstNonEmptyLabel({IdentifySoc(files, properties, info), "unknown"}));
  device->set_kernel(SanitizeLabel(files.Read("/proc/sys/kernel/osrelease").value_or("")));

  const std::string release = GetProperty(properties, "ro.build.version.release");
  const auto sdk = ParseUnsigned(GetProperty(properties, "ro.build.version.sdk"));
  if (sdk || !release.empty()) {
    device->set_manufacturer(
        GetFirstNonEmptyLabel({GetProperty(properties, "ro.product.manufacturer"),
                               GetProperty(properties, "ro.product.brand")}));
    device->set_os(SanitizeLabel("Android " + release));
    device->set_os_build(SanitizeLabel(GetProperty(properties, "ro.build.fingerprint")));
    if (sdk) device->set_sdk(*sdk);
  } else {
    device->set_manufacturer(GetFirstNonEmptyLabel(
        {ReadDmiField(files, "sys_vendor"), ReadDmiField(files, "board_vendor")}));
    device->set_os(GetFirstNonEmptyLabel({ReadDistributionName(files), "Linux"}));
  }
}

}  // namespace paddock
