#include "agent/device/clusters.h"

#include <algorithm>

#include "agent/device/fields.h"

namespace paddock {
namespace {

// For each attribute that all CPUs of a cluster share, calls `visit` with that attribute of each of
// the two arguments.
template <typename Attributes, typename Visitor>
void ForEachSharedAttribute(Attributes& first, const CpuAttributes& second, Visitor visit) {
  visit(first.type, second.type);
  visit(first.midr, second.midr);
  visit(first.max_khz, second.max_khz);
  for (size_t i = 0; i < first.parts.size(); ++i) visit(first.parts[i], second.parts[i]);
}

bool HasConflict(const CpuAttributes& first, const CpuAttributes& second) {
  bool conflict = false;
  ForEachSharedAttribute(first, second,
                         [&](const auto& a, const auto& b) { conflict |= a && b && a != b; });
  return conflict;
}

int CountEqualAttributes(const CpuAttributes& first, const CpuAttributes& second) {
  int count = 0;
  ForEachSharedAttribute(first, second,
                         [&](const auto& a, const auto& b) { count += a && a == b; });
  return count;
}

int CountKnownAttributes(const CpuAttributes& attributes) {
  return CountEqualAttributes(attributes, attributes);
}

void AddToCluster(uint32_t cpu, const CpuAttributes& attributes, CpuCluster* cluster) {
  const auto set_if_absent = [](auto& merged, const auto& candidate) {
    if (!merged) merged = candidate;
  };
  cluster->cpus.Add(cpu);
  CpuAttributes& merged = cluster->attributes;
  ForEachSharedAttribute(merged, attributes, set_if_absent);
  set_if_absent(merged.min_khz, attributes.min_khz);
  set_if_absent(merged.highest_step_khz, attributes.highest_step_khz);
  set_if_absent(merged.vendor_rank, attributes.vendor_rank);
  merged.capacity = std::max(merged.capacity, attributes.capacity);
}

bool AreHomogeneous(const std::vector<CpuCluster>& clusters) {
  return std::all_of(clusters.begin(), clusters.end(), [&](const CpuCluster& cluster) {
    const CpuAttributes& first = clusters.front().attributes;
    return cluster.attributes.type == first.type && cluster.attributes.max_khz == first.max_khz;
  });
}

// Returns the cluster of the nearest assigned CPU in the direction of `step`, or null.
CpuCluster* FindAdjacentCluster(uint32_t cpu, int step, std::vector<CpuCluster>& clusters) {
  for (cpu += step; cpu < CpuSet::kMaxCpus; cpu += step) {
    for (CpuCluster& cluster : clusters) {
      if (cluster.cpus.Has(cpu)) return &cluster;
    }
  }
  return nullptr;
}

// Assigns each CPU without attributes to a cluster if its nearest assigned CPUs on both sides
// belong to that cluster. If the clusters are homogeneous, one side is enough. Any remaining CPUs
// form a new cluster.
void AssignUnknownCpus(const CpuSet& unknown, std::vector<CpuCluster>* clusters) {
  const bool is_homogeneous = !clusters->empty() && AreHomogeneous(*clusters);
  CpuCluster unassigned;
  for (const uint32_t cpu : unknown.ToVector()) {
    CpuCluster* before = FindAdjacentCluster(cpu, -1, *clusters);
    CpuCluster* after = FindAdjacentCluster(cpu, 1, *clusters);
    CpuCluster* nearest = before != nullptr ? before : after;
    (nearest != nullptr && (is_homogeneous || before == after) ? nearest : &unassigned)
        ->cpus.Add(cpu);
  }
  if (!unassigned.cpus.empty()) clusters->push_back(unassigned);
}

// Returns the clusters, slowest first: by maximum frequency if all are known, else by CPU number.
std::vector<CpuCluster*> SortByEstimatedSpeed(std::vector<CpuCluster>& clusters) {
  std::vector<CpuCluster*> sorted_clusters;
  bool all_have_frequency = true;
  for (CpuCluster& cluster : clusters) {
    sorted_clusters.push_back(&cluster);
    all_have_frequency &= cluster.attributes.max_khz.has_value();
  }
  if (all_have_frequency) {
    std::stable_sort(sorted_clusters.begin(), sorted_clusters.end(),
                     [](const CpuCluster* a, const CpuCluster* b) {
                       return a->attributes.max_khz < b->attributes.max_khz;
                     });
  }
  return sorted_clusters;
}

// `types` has one entry per cluster, or a single entry for all clusters. Does nothing if `types`
// conflicts with a CPU's MIDR.
void AssignCoreTypes(const std::vector<CoreType>& types,
                     const std::vector<CpuCluster*>& sorted_clusters) {
  if (types.size() != 1 && types.size() != sorted_clusters.size()) return;
  for (size_t i = 0; i < sorted_clusters.size(); ++i) {
    const CpuAttributes& attributes = sorted_clusters[i]->attributes;
    if ((attributes.type || attributes.midr) && attributes.type != types[i % types.size()]) return;
  }
  for (size_t i = 0; i < sorted_clusters.size(); ++i)
    sorted_clusters[i]->attributes.type = types[i % types.size()];
}

// A MIDR that the kernel reports for all CPUs describes only one cluster: the slowest cluster if
// the MIDR names an in-order core, and otherwise the fastest cluster.
void AssignSharedMidrType(const CoreType& type, const CpuSet& listed_cpus,
                          std::vector<CpuCluster*> sorted_clusters) {
  if (!listed_cpus.empty()) {
    std::erase_if(sorted_clusters,
                  [&](const CpuCluster* other) { return (other->cpus & listed_cpus).empty(); });
  }
  if (sorted_clusters.empty()) return;
  CpuCluster* owner = type.in_order ? sorted_clusters.front() : sorted_clusters.back();
  for (CpuCluster* cluster : sorted_clusters) {
    const bool has_same_frequency =
        owner->attributes.max_khz && cluster->attributes.max_khz == owner->attributes.max_khz;
    if (!cluster->attributes.type && (cluster == owner || has_same_frequency))
      cluster->attributes.type = type;
  }
}

std::optional<CoreType> ReadDeviceTreeCore(const SystemFiles& files, uint32_t cpu) {
  const std::string compatible = files.Read(GetCpuPath(cpu, "of_node/compatible")).value_or("");
  for (const std::string& token :
       SplitFields(SanitizeLabel(compatible.substr(0, compatible.find('\0'))), ",")) {
    if (const std::optional<CoreType> type = FindArmCoreByName(token)) return type;
  }
  return std::nullopt;
}

}  // namespace

std::vector<CpuCluster> FormClusters(const AttributesByCpu& cpus) {
  // Process the CPUs with the most known attributes first, so that every cluster exists when the
  // other CPUs are assigned.
  std::vector<std::pair<uint32_t, CpuAttributes>> sorted_cpus(cpus.begin(), cpus.end());
  std::stable_sort(sorted_cpus.begin(), sorted_cpus.end(), [](const auto& a, const auto& b) {
    return CountKnownAttributes(a.second) > CountKnownAttributes(b.second);
  });
  std::vector<CpuCluster> clusters;
  CpuSet unknown;
  for (const auto& [cpu, attributes] : sorted_cpus) {
    if (CountKnownAttributes(attributes) == 0) {
      unknown.Add(cpu);
      continue;
    }
    CpuCluster* best = nullptr;
    int best_score = 0;
    for (CpuCluster& cluster : clusters) {
      if (HasConflict(cluster.attributes, attributes)) continue;
      const int equal_count = CountEqualAttributes(cluster.attributes, attributes);
      const int score = 2 * equal_count + (equal_count > 0 && cluster.cpus.Has(cpu - 1) ? 1 : 0);
      if (score > best_score) {
        best = &cluster;
        best_score = score;
      }
    }
    AddToCluster(cpu, attributes, best != nullptr ? best : &clusters.emplace_back());
  }
  AssignUnknownCpus(unknown, &clusters);
  std::sort(clusters.begin(), clusters.end(), [](const CpuCluster& a, const CpuCluster& b) {
    return a.cpus.ToVector().front() < b.cpus.ToVector().front();
  });
  return clusters;
}

void InferCoreTypes(const SystemFiles& files, const CpuInfo& info, std::string_view soc,
                    std::vector<CpuCluster>* clusters) {
  const std::vector<CpuCluster*> sorted_clusters = SortByEstimatedSpeed(*clusters);
  std::vector<CoreType> shared_types;
  for (const uint32_t midr : info.shared_midrs) {
    if (const std::optional<CoreType> type = FindArmCore(midr)) shared_types.push_back(*type);
  }
  if (shared_types.size() > 1) AssignCoreTypes(shared_types, sorted_clusters);
  const std::vector<CoreType> soc_cores = FindSocCores(soc);
  if (shared_types.empty() ||
      std::count(soc_cores.begin(), soc_cores.end(), shared_types.front()) > 0) {
    AssignCoreTypes(soc_cores, sorted_clusters);
  }
  for (CpuCluster* cluster : sorted_clusters) {
    if (cluster->attributes.type || cluster->attributes.midr) continue;
    cluster->attributes.type = ReadDeviceTreeCore(files, cluster->cpus.ToVector().front());
  }
  if (info.shared_midrs.size() == 1 && !shared_types.empty()) {
    AssignSharedMidrType(shared_types.front(), info.listed, sorted_clusters);
  }
}

}  // namespace paddock
