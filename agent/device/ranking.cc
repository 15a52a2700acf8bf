#include <algorithm>
#include <set>
#include <tuple>

#include "agent/device/clusters.h"

namespace paddock {
namespace {

// Speeds are compared lexicographically. If a member is unknown for any cluster, it is set to the
// same value for all clusters.
struct Speed {
  bool out_of_order = false;
  uint32_t capacity = 0;
  uint64_t work_per_ms = 0;
  uint32_t vendor_rank = 0;
  // `core` and `khz` only break ties between different core types.
  std::string_view core;
  uint32_t khz = 0;
  // For a cluster without attributes: its offset from the cluster whose speed it inherits.
  int position = 0;

  auto GetSortKey() const {
    return std::tie(out_of_order, capacity, work_per_ms, vendor_rank, core, khz, position);
  }
  bool operator<(const Speed& other) const { return GetSortKey() < other.GetSortKey(); }
};

std::optional<uint32_t> GetMaxKhz(const CpuAttributes& attributes) {
  return attributes.max_khz ? attributes.max_khz : attributes.highest_step_khz;
}

class Ranker {
 public:
  explicit Ranker(const std::vector<CpuCluster>& clusters) : clusters_(clusters) {
    bool all_in_order = true;
    for (const auto& [cpus, attributes] : clusters) {
      all_have_capacity_ &= attributes.capacity.has_value();
      all_have_max_khz_ &= attributes.max_khz.has_value();
      all_have_type_ &= attributes.type.has_value();
      highest_khz_ = std::max(highest_khz_, GetMaxKhz(attributes).value_or(0));
      if (!attributes.type) continue;
      all_in_order &= attributes.type->in_order;
      default_work_per_cycle_ = std::max(default_work_per_cycle_, attributes.type->work_per_cycle);
    }
    // Assume that an unknown core is as fast as the fastest known core. If all known cores are
    // in-order, assume instead that it is a big core.
    if (all_in_order) default_work_per_cycle_ *= 2;
  }

  bool CanEstimateSpeed(const CpuAttributes& attributes) const {
    return all_have_capacity_ || attributes.type || GetMaxKhz(attributes);
  }

  Speed EstimateSpeed(const CpuAttributes& attributes) const {
    const uint32_t khz = GetMaxKhz(attributes).value_or(EstimateKhz(attributes));
    return {.out_of_order = all_have_type_ && attributes.type && !attributes.type->in_order,
            .capacity = all_have_capacity_ ? GetCapacityOfType(attributes) : 0,
            .work_per_ms = uint64_t{khz} * (attributes.type ? attributes.type->work_per_cycle
                                                            : default_work_per_cycle_),
            .vendor_rank = all_have_max_khz_ ? 0 : attributes.vendor_rank.value_or(0),
            .core = attributes.type ? attributes.type->name : "",
            .khz = khz};
  }

 private:
  // Uses the frequency of another cluster with the same core type, or else the highest known
  // frequency, so that the core types determine the rank.
  uint32_t EstimateKhz(const CpuAttributes& attributes) const {
    for (const auto& [cpus, other] : clusters_) {
      if (const auto khz = GetMaxKhz(other); khz && other.type == attributes.type) return *khz;
    }
    return highest_khz_;
  }

  uint32_t GetCapacityOfType(const CpuAttributes& attributes) const {
    uint32_t capacity = attributes.capacity.value_or(0);
    if (!attributes.max_khz || !(attributes.type || attributes.midr)) return capacity;
    for (const auto& [cpus, other] : clusters_) {
      if (other.max_khz == attributes.max_khz && other.type == attributes.type &&
          (attributes.type || other.midr == attributes.midr)) {
        capacity = std::max(capacity, other.capacity.value_or(0));
      }
    }
    return capacity;
  }

  const std::vector<CpuCluster>& clusters_;
  bool all_have_capacity_ = true;
  bool all_have_max_khz_ = true;
  bool all_have_type_ = true;
  uint32_t highest_khz_ = 1;
  uint32_t default_work_per_cycle_ = 1;
};

}  // namespace

std::vector<uint32_t> RankClusters(const std::vector<CpuCluster>& clusters) {
  const Ranker ranker(clusters);
  const auto first_estimated = std::find_if(
      clusters.begin(), clusters.end(),
      [&](const CpuCluster& other) { return ranker.CanEstimateSpeed(other.attributes); });
  Speed speed = first_estimated == clusters.end()
                    ? Speed()
                    : ranker.EstimateSpeed(first_estimated->attributes);
  speed.position = static_cast<int>(clusters.begin() - first_estimated) - 1;
  std::vector<Speed> speeds;
  for (const auto& [cpus, attributes] : clusters) {
    if (ranker.CanEstimateSpeed(attributes)) {
      speed = ranker.EstimateSpeed(attributes);
    } else if (attributes.parts[kPolicy] || attributes.vendor_rank) {
      ++speed.position;  // An offline cluster. On a chip, slower cores have lower numbers.
    } else {
      speed.position = std::max(speed.position, 0);
    }
    speeds.push_back(speed);
  }
  const std::set<Speed> distinct_speeds(speeds.begin(), speeds.end());
  std::vector<uint32_t> ranks;
  ranks.reserve(speeds.size());
  for (const Speed& cluster_speed : speeds)
    ranks.push_back(std::distance(distinct_speeds.begin(), distinct_speeds.find(cluster_speed)));
  return ranks;
}

}  // namespace paddock
