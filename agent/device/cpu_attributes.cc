#include "agent/device/cpu_attributes.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "agent/device/fields.h"

namespace paddock {
namespace {

using Parts = std::vector<CpuSet>;

std::optional<uint32_t> ReadInRange(const SystemFiles& files, const std::string& path, int64_t low,
                                    int64_t high) {
  const std::optional<int64_t> number = files.ReadNumber(path);
  if (!number || *number < low || *number > high) return std::nullopt;
  return static_cast<uint32_t>(*number);
}

class AttributeReader {
 public:
  AttributeReader(const SystemFiles& files, const CpuInfo& info, const CpuSet& all,
                  const CpuSet& online)
      : files_(files), info_(info), all_(all), offline_(all - online) {
    for (const uint32_t cpu : all.ToVector()) {
      attributes_[cpu].capacity = ReadInRange(files, GetCpuPath(cpu, "cpu_capacity"), 1, 1 << 16);
      thread_siblings_[cpu] = files.ReadCpus(GetCpuPath(cpu, "topology/thread_siblings_list"));
      thread_siblings_[cpu].Add(cpu);
    }
  }

  AttributesByCpu Read() && {
    if (info_.IsX86()) {
      ReadX86Types();
    } else {
      ReadArmTypes();
    }
    const Parts packages = DiscardIfSingleCore(ReadParts("topology/core_siblings_list"));
    const Parts policies = DiscardIfSingleCore(ReadPolicies());
    // Newer kernels omit offline CPUs from a package's CPU list, so an unlisted CPU may still
    // belong to the package.
    const bool lists_offline_cpus = !(ComputeUnion(packages) & offline_).empty();
    AssignParts(kPackage, packages, lists_offline_cpus ? all_ : CpuSet());
    // Policies list their offline CPUs, except on some old chips with one small cluster.
    AssignParts(kPolicy, policies, all_.size() <= 4 ? all_ - ComputeUnion(packages) : all_);
    if (policies.size() <= 1) AssignParts(kSharedCache, ReadCacheDomains(), CpuSet());
    ReadVendorClusters();
    AssignPartsByCapacity();
    return std::move(attributes_);
  }

 private:
  static CpuSet ComputeUnion(const Parts& parts) {
    CpuSet cpus;
    for (const CpuSet& part : parts) cpus = cpus | part;
    return cpus;
  }

  // Merges overlapping lists, which result from CPU hotplug between reads.
  static void AddPart(CpuSet part, Parts* parts) {
    if (part.empty()) return;
    std::erase_if(*parts, [&part](const CpuSet& other) {
      if ((other & part).empty()) return false;
      part = part | other;
      return true;
    });
    parts->push_back(part);
  }

  Parts ReadParts(std::string_view name) const {
    Parts parts;
    for (const uint32_t cpu : all_.ToVector()) {
      const CpuSet part = files_.ReadCpus(GetCpuPath(cpu, name)) & all_;
      if (part.Has(cpu)) AddPart(part, &parts);
    }
    return parts;
  }

  // A partitioning into single cores, such as a policy or virtual socket per core, does not
  // identify clusters.
  Parts DiscardIfSingleCore(const Parts& parts) const {
    const bool has_multi_core_part =
        std::any_of(parts.begin(), parts.end(), [this](const CpuSet& part) {
          return !(part - thread_siblings_.at(part.ToVector().front())).empty();
        });
    return has_multi_core_part ? parts : Parts();
  }

  // The CPUs of `universe` that are in no part form one additional part.
  void AssignParts(Partitioning partitioning, Parts parts, const CpuSet& universe) {
    if (parts.empty()) return;
    parts.push_back(universe - ComputeUnion(parts));
    for (uint32_t index = 0; index < parts.size(); ++index) {
      for (const uint32_t cpu : parts[index].ToVector())
        attributes_[cpu].parts[partitioning] = index;
    }
  }

  void ReadArmTypes() {
    for (auto& [cpu, attributes] : attributes_) {
      const auto listed = info_.midrs.find(cpu);
      const uint32_t midr =
          ParseUnsigned(files_.Read(GetCpuPath(cpu, "regs/identification/midr_el1")).value_or(""))
              .value_or(0);
      if (listed != info_.midrs.end()) {
        attributes.midr = listed->second;
      } else if (midr != 0) {
        attributes.midr = midr & kMidrTypeBits;
      }
      if (attributes.midr) attributes.type = FindArmCore(*attributes.midr);
    }
  }

  void ReadX86Types() {
    CpuSet performance = files_.ReadCpus("/sys/devices/cpu_core/cpus");
    CpuSet efficiency = files_.ReadCpus("/sys/devices/cpu_atom/cpus") |
                        files_.ReadCpus("/sys/devices/cpu_lowpower/cpus");
    if (performance.empty() && IsHybridX86Model(info_)) {
      // Without the PMUs' CPU lists, identify P-cores by their two hardware threads.
      for (const auto& [cpu, threads] : thread_siblings_) {
        if (threads.size() > 1) performance.Add(cpu);
      }
      efficiency = info_.listed - performance;
      if (performance.empty() || efficiency.empty()) performance = efficiency = CpuSet();
    }
    for (auto& [cpu, attributes] : attributes_) {
      if (performance.Has(cpu)) {
        attributes.type = FindX86Core(info_, HybridRole::kPerformance);
      } else if (efficiency.Has(cpu)) {
        attributes.type = FindX86Core(info_, HybridRole::kEfficiency);
      } else if (performance.empty() && !offline_.Has(cpu)) {
        attributes.type = FindX86Core(info_, HybridRole::kNone);
      }
    }
  }

  void ReadClocks(const std::string& directory, const CpuSet& cpus) {
    constexpr int64_t kMinKhz = 1'000;
    constexpr int64_t kMaxKhz = 20'000'000;
    auto max_khz = ReadInRange(files_, directory + "cpuinfo_max_freq", kMinKhz, kMaxKhz);
    const auto min_khz =
        ReadInRange(files_, directory + "cpuinfo_min_freq", kMinKhz, max_khz.value_or(kMaxKhz));
    std::optional<uint32_t> highest_step_khz;
    for (const char* table : {"scaling_available_frequencies", "scaling_boost_frequencies"}) {
      for (const std::string& step :
           SplitFields(files_.Read(directory + table).value_or(""), " \n")) {
        const uint32_t khz = ParseUnsigned(step).value_or(0);
        if (khz >= kMinKhz && khz <= kMaxKhz) {
          highest_step_khz = std::max(khz, highest_step_khz.value_or(0));
        }
      }
    }
    // A boost frequency can exceed the highest step of the frequency table, by a large factor on
    // x86. On Arm, a `max_khz` above 1.5 times the highest step indicates that the driver reports
    // the fastest cluster's limit for every cluster.
    if (!info_.IsX86() && highest_step_khz && max_khz > *highest_step_khz * 3 / 2) max_khz.reset();
    for (const uint32_t cpu : cpus.ToVector()) {
      CpuAttributes& attributes = attributes_[cpu];
      if (!attributes.max_khz) attributes.max_khz = max_khz;
      if (!attributes.min_khz) attributes.min_khz = min_khz;
      if (!attributes.highest_step_khz) attributes.highest_step_khz = highest_step_khz;
    }
  }

  Parts ReadPolicies() {
    Parts policies;
    std::vector<std::pair<std::string, CpuSet>> foreign_policies;
    for (const uint32_t cpu : all_.ToVector()) {
      const std::string directory = GetCpuPath(cpu, "cpufreq/");
      const CpuSet related = files_.ReadCpus(directory + "related_cpus") & all_;
      if (related.empty() || related.Has(cpu)) {
        AddPart(related, &policies);
        ReadClocks(directory, CpuSet::FromRange({cpu}));
      } else {
        // Some hotplug drivers expose another cluster's policy in an offline CPU's directory.
        foreign_policies.emplace_back(directory, related);
      }
    }
    const CpuSet covered = ComputeUnion(policies);
    for (const std::string& name : files_.List(GetCpuPath("cpufreq"))) {
      if (!name.starts_with("policy")) continue;
      const std::string directory = GetCpuPath(fmt::format("cpufreq/{}/", name));
      const CpuSet related = files_.ReadCpus(directory + "related_cpus") & all_;
      if ((related - covered).empty()) continue;
      AddPart(related, &policies);
      ReadClocks(directory, related);
    }
    for (const auto& [directory, related] : foreign_policies) ReadClocks(directory, related);
    return policies;
  }

  // Groups CPUs by shared cache, for machines whose cpufreq policies do not identify clusters.
  Parts ReadCacheDomains() const {
    if (const auto& type = attributes_.begin()->second.type; type && type->cores_per_module > 0) {
      Parts modules;
      for (auto [cpu, module] : thread_siblings_) {
        if (type->cores_per_module == 2) module.Add(cpu ^ 1);
        AddPart(module & all_, &modules);
      }
      return modules;
    }
    // On x86 and large servers, the kernel's "cluster" is a module of two or four cores.
    constexpr size_t kMaxClusterCount = 4;
    Parts clusters = DiscardIfSingleCore(ReadParts("topology/cluster_cpus_list"));
    if (!info_.IsX86() && clusters.size() > 1 && clusters.size() <= kMaxClusterCount)
      return clusters;
    return DiscardIfSingleCore(ReadParts("cache/index3/shared_cpu_list"));
  }

  // MediaTek kernels list every cluster, including offline ones, slowest first.
  void ReadVendorClusters() {
    Parts clusters;
    bool is_heterogeneous = false;
    for (const auto& [key, value] :
         ParseKeyValues(files_.Read(GetCpuPath("cputopo/glbinfo")).value_or(""), ':')) {
      std::vector<std::string> masks;
      if (key == "big/little arch") is_heterogeneous = value == "yes";
      if (key == "big/little cpumask") masks = SplitFields(value, "/");
      if (key.starts_with("cluster")) masks = {value};
      std::reverse(masks.begin(), masks.end());
      for (const std::string& mask : masks) {
        AddPart(CpuSet::ParseMask(mask).value_or(CpuSet()) & all_, &clusters);
      }
    }
    AssignParts(kVendorCluster, clusters, CpuSet());
    if (!is_heterogeneous) return;
    for (auto& [cpu, attributes] : attributes_)
      attributes.vendor_rank = attributes.parts[kVendorCluster];
  }

  // Capacities can differ among cores of one type, so use capacities only if types or frequencies
  // are missing.
  void AssignPartsByCapacity() {
    bool has_types = false;
    bool has_clocks = false;
    for (const auto& [cpu, attributes] : attributes_) {
      has_types |= attributes.type || attributes.midr;
      has_clocks |= attributes.max_khz.has_value();
    }
    if (has_types && has_clocks) return;
    for (auto& [cpu, attributes] : attributes_) attributes.parts[kCapacity] = attributes.capacity;
  }

  const SystemFiles& files_;
  const CpuInfo& info_;
  const CpuSet all_;
  const CpuSet offline_;
  std::map<uint32_t, CpuSet> thread_siblings_;  // Keyed by CPU number.
  AttributesByCpu attributes_;
};

}  // namespace

AttributesByCpu ReadCpuAttributes(const SystemFiles& files, const CpuInfo& info, const CpuSet& all,
                                  const CpuSet& online) {
  if (all.empty()) return {};
  return AttributeReader(files, info, all, online).Read();
}

}  // namespace paddock
