#include "agent/device/capture.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "agent/device/describe.h"
#include "agent/device/fields.h"
#include "agent/device/identity.h"
#include "common/case/cpu_selection.h"

namespace paddock {
namespace {

using Json = nlohmann::json;
using ContentsByPath = std::map<std::string, std::string>;

constexpr const char* kPublicPropertyPattern =
    R"(ro\.(arch|board\.platform|(hardware\.)?chipname|hardware|mediatek\.platform|)"
    R"(soc\.(manufacturer|model)|build\.(fingerprint|type)|)"
    R"(build\.version\.(codename|release|sdk|security_patch)|)"
    R"(product\.(board|brand|cpu\.abi\w*|device|first_api_level|manufacturer|model|name)))";

// Vendors add serial numbers to /proc/cpuinfo under their own keys, so the capture retains only the
// values whose keys match this pattern. All other values are zeroed.
constexpr const char* kPublicCpuInfoKeyPattern =
    "(?i)processor|model( name)?|bogomips|features|flags|bugs|hardware|revision|vendor_id|stepping|"
    "cpu (implementer|architecture|variant|part|revision|family|mhz|cores)|microcode|cache size|"
    "(physical|core) id|siblings|(initial )?apicid|cpuid level|fpu|address sizes";

void ReadFiles(const SystemFiles& files, const std::string& directory,
               std::initializer_list<const char*> names) {
  for (const char* name : names) files.ReadRaw(directory + name);
}

// Reads the files that the sampler and a bug report need in addition to the device description.
void ReadDiagnosticFiles(const SystemFiles& files, const CpuSet& cpus) {
  ReadFiles(files, GetCpuPath(""), {"possible", "offline", "kernel_max"});
  for (const uint32_t cpu : cpus.ToVector()) {
    ReadFiles(files, GetCpuPath(cpu, ""), {"online", "isolate", "of_node/compatible"});
    ReadFiles(files, GetCpuPath(cpu, "topology/"),
              {"core_id", "physical_package_id", "cluster_cpus_list"});
    ReadFiles(files, GetCpuPath(cpu, "cpufreq/"),
              {"affected_cpus", "scaling_available_governors", "scaling_cur_freq", "scaling_driver",
               "scaling_governor", "scaling_max_freq", "scaling_min_freq"});
    for (const std::string& index : files.List(GetCpuPath(cpu, "cache"))) {
      ReadFiles(files, GetCpuPath(cpu, fmt::format("cache/{}/", index)),
                {"level", "type", "size", "coherency_line_size", "shared_cpu_list"});
    }
  }
  for (const std::string& zone : files.List("/sys/class/thermal")) {
    if (!zone.starts_with("thermal_zone")) continue;
    ReadFiles(files, fmt::format("/sys/class/thermal/{}/", zone), {"type", "temp"});
  }
}

std::string RedactSerials(const std::string& cpuinfo) {
  const RE2 public_pattern(kPublicCpuInfoKeyPattern);
  std::string redacted;
  for (const absl::string_view raw_line : absl::StrSplit(cpuinfo, '\n')) {
    std::string line(raw_line);
    const size_t colon = line.find(':');
    if (!RE2::FullMatch(TrimText(line.substr(0, colon)), public_pattern)) {
      for (size_t i = colon == std::string::npos ? 0 : colon; i < line.size(); ++i) {
        if (absl::ascii_isalnum(line[i])) line[i] = '0';
      }
    }
    redacted += line;
    redacted += '\n';
  }
  redacted.pop_back();
  return redacted;
}

// Returns the capture group of `pattern` in `text`, followed by a newline.
std::string ExtractLine(const std::string& text, const char* pattern) {
  std::string part;
  RE2::PartialMatch(text, pattern, &part);
  return part + "\n";
}

Json BuildPublicFiles(const ContentsByPath& contents) {
  Json files = Json::object();
  for (const auto& [path, text] : contents) {
    if (path == "/proc/cpuinfo") {
      files[path] = RedactSerials(text);
    } else if (path == "/proc/sys/kernel/osrelease") {
      files[path] = ExtractLine(text, R"(^([\d.]+))");  // A user name can follow the version.
    } else if (path.ends_with("/os-release")) {
      files[path] = ExtractLine(text, "(?m)^(PRETTY_NAME=.*)");
    } else if (path.starts_with("/proc/device-tree/") || path.starts_with("/sys/")) {
      files[path] = text;
    }
  }
  return files;
}

// A fingerprint has the format "brand/product/device:release/id/number:type/tags". In a private
// build, the field `number` contains a user name. A fingerprint in any other format could contain
// the user name anywhere, so that fingerprint is omitted.
std::string RedactBuilderName(const std::string& fingerprint) {
  std::string before;
  std::string number;
  std::string after;
  if (!RE2::FullMatch(fingerprint, "([^:]*:[^/:]*/[^/:]*/)([^:]*)(:[^:]*)", &before, &number,
                      &after)) {
    return "";
  }
  return before + (RE2::FullMatch(number, R"(\d+)") ? number : "0") + after;
}

Json BuildPublicProperties(const Properties& properties) {
  const RE2 public_pattern(kPublicPropertyPattern);
  Json public_properties = Json::object();
  for (const auto& [name, value] : properties) {
    if (!RE2::FullMatch(name, public_pattern)) continue;
    public_properties[name] = name == "ro.build.fingerprint"
                                  ? RedactBuilderName(SanitizeLabel(value))
                                  : SanitizeLabel(value);
  }
  return public_properties;
}

// Converts "Cortex-A55" to "cortex_a55".
std::string MakeSlug(const std::string& text, const char* separator) {
  std::string slug = absl::AsciiStrToLower(text);
  RE2::GlobalReplace(&slug, "^[^a-z0-9]+|[^a-z0-9]+$", "");
  RE2::GlobalReplace(&slug, "[^a-z0-9]+", separator);
  return slug.empty() ? "unknown" : slug;
}

Json BuildExpectedTopology(const Device& device) {
  Json clusters = Json::array();
  for (const Cluster& cluster : device.clusters()) {
    Json entry = {{"cpus", CpuSet::FromRange(cluster.cpus()).ToVector()},
                  {"uarch", MakeSlug(cluster.core(), "_")},
                  {"max_khz", cluster.has_max_khz() ? Json(cluster.max_khz()) : Json()}};
    if (!cluster.has_max_khz()) entry["max_khz_in_files"] = false;
    clusters.push_back(std::move(entry));
  }
  return {{"cores", GetAllCpus(device).size()},
          {"soc", device.soc() == "unknown" ? Json() : Json(device.soc())},
          {"clusters", std::move(clusters)}};
}

Json BuildTags(const Device& device) {
  Json tags = Json::array();
  if (!device.offline_cpus().empty()) tags.push_back("offline-cores");
  if (!device.isolated_cpus().empty()) tags.push_back("isolated-cores");
  if (!device.outside_cpuset_cpus().empty()) tags.push_back("narrow-cpuset");
  return tags;
}

}  // namespace

std::string CaptureDevice(const SystemFiles& files, const Properties& properties,
                          const Device& described) {
  ContentsByPath contents;
  const SystemFiles recorder = files.CreateRecordingView(&contents);
  // Call DescribeDevice again, to record every file that it reads.
  DescribeDevice(recorder, properties, GetAllCpus(described));
  ReadDiagnosticFiles(recorder, GetAllCpus(described));
  const std::string product =
      ReadProductName(files, properties, ParseCpuInfo(files.Read("/proc/cpuinfo").value_or("")));

  const Json capture = {
      {"name", MakeSlug(product, "-")},
      {"source", {{"tool", "paddock " PADDOCK_VERSION}}},
      {"properties", BuildPublicProperties(properties)},
      {"expected", BuildExpectedTopology(described)},
      {"tags", BuildTags(described)},
      {"notes", Json::array({"expected is what Paddock read: correct it where it is wrong"})},
      {"files", BuildPublicFiles(contents)}};
  return capture.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace paddock
