#include "agent/device/describe.h"

#include <algorithm>

#include "agent/device/clusters.h"
#include "agent/device/fields.h"
#include "agent/device/identity.h"
#include "common/case/cpu_selection.h"

namespace paddock {
namespace {

// Ignores the file "possible", which also lists empty sockets and cores that are fused off.
CpuSet ReadExistingCpus(const SystemFiles& files, const CpuInfo& info, const CpuSet& allowed) {
  const CpuSet present = files.ReadCpus(GetCpuPath("present"));
  const CpuSet online = files.ReadCpus(GetCpuPath("online"));
  if (!present.empty()) return present | online;
  CpuSet seen = online | info.listed;
  for (const std::string& name : files.List(GetCpuPath(""))) {
    if (!name.starts_with("cpu")) continue;
    if (const auto cpu = ParseUnsigned(name.substr(3))) seen.Add(*cpu);
  }
  return seen.empty() ? allowed : seen;
}

CpuSet ReadOnlineCpus(const SystemFiles& files, const CpuSet& all) {
  CpuSet online = files.ReadCpus(GetCpuPath("online")) & all;
  if (!online.empty()) return online;
  for (const uint32_t cpu : all.ToVector()) {
    // A CPU that cannot go offline has no such file.
    if (files.ReadNumber(GetCpuPath(cpu, "online")) != 0) online.Add(cpu);
  }
  return online;
}

// Vendor schedulers halt cores that are still listed as online. Older kernels have a file per CPU;
// newer kernels report halted cores only in core_ctl/global_state. Each cluster's copy of that file
// covers all CPUs.
CpuSleepState ReadHaltedCpus(const SystemFiles& files, const Device& device, const CpuSet& online) {
  CpuSleepState state;
  const std::vector<uint32_t> cpus = online.ToVector();
  if (!cpus.empty() && files.ReadNumber(GetCpuPath(cpus.front(), "isolate"))) {
    state.has_core_control = true;
    for (const uint32_t cpu : cpus) {
      if (files.ReadNumber(GetCpuPath(cpu, "isolate")) == 1) state.sleeping.Add(cpu);
    }
    return state;
  }
  for (const Cluster& cluster : device.clusters()) {
    if (cluster.cpus().empty()) continue;
    const auto report = files.Read(GetCpuPath(cluster.cpus(0), "core_ctl/global_state"));
    if (!report) continue;
    state.has_core_control = true;
    std::optional<uint32_t> cpu;
    for (const std::string& line : SplitFields(*report, "\r\n")) {
      if (line.starts_with("CPU")) {
        if (const auto heading = ParseUnsigned(line.substr(3))) cpu = heading;
      }
      if (!cpu) continue;
      // On the Snapdragon 8 Gen 3 and later, the line has the format "Paused: 1 Partial Paused: 0".
      const bool is_partly_halted = line.ends_with("Partial Paused: 1");
      if (line == "Isolated: 1" || line.starts_with("Paused: 1") || is_partly_halted) {
        state.sleeping.Add(*cpu);
      }
      if (line.contains("Partial Paused:") && online.Has(*cpu)) state.pinnable.Add(*cpu);
    }
    break;
  }
  return state;
}

void AddClusters(const std::vector<CpuCluster>& clusters, Device* device) {
  const std::vector<uint32_t> ranks = RankClusters(clusters);
  for (size_t i = 0; i < clusters.size(); ++i) {
    const CpuAttributes& attributes = clusters[i].attributes;
    Cluster* cluster = device->add_clusters();
    clusters[i].cpus.CopyTo(cluster->mutable_cpus());
    cluster->set_core(std::string(attributes.type ? attributes.type->name : "unknown"));
    if (attributes.max_khz) cluster->set_max_khz(*attributes.max_khz);
    if (attributes.min_khz) cluster->set_min_khz(*attributes.min_khz);
    cluster->set_speed_rank(ranks[i]);
  }
}

void AddGroups(Device* device) {
  uint32_t top_rank = 0;
  for (const Cluster& cluster : device->clusters()) {
    top_rank = std::max(top_rank, cluster.speed_rank());
  }
  CpuSet little;
  CpuSet prime;
  for (const Cluster& cluster : device->clusters()) {
    if (cluster.speed_rank() == 0) little = little | CpuSet::FromRange(cluster.cpus());
    if (cluster.speed_rank() == top_rank) prime = prime | CpuSet::FromRange(cluster.cpus());
  }
  Groups* groups = device->mutable_groups();
  little.CopyTo(groups->mutable_little());
  (top_rank == 0 ? little : GetAllCpus(*device) - little).CopyTo(groups->mutable_big());
  prime.CopyTo(groups->mutable_prime());
}

}  // namespace

Device DescribeDevice(const SystemFiles& files, const Properties& properties,
                      const CpuSet& allowed) {
  const CpuInfo info = ParseCpuInfo(files.Read("/proc/cpuinfo").value_or(""));
  Device device;
  ReadIdentity(files, properties, info, &device);
  const CpuSet all = ReadExistingCpus(files, info, allowed);
  std::vector<CpuCluster> clusters =
      FormClusters(ReadCpuAttributes(files, info, all, ReadOnlineCpus(files, all)));
  InferCoreTypes(files, info, device.soc(), &clusters);
  AddClusters(clusters, &device);
  AddGroups(&device);
  ReadCpuAvailability(files, allowed, &device);
  return device;
}

CpuSleepState ReadCpuSleepState(const SystemFiles& files, const Device& device) {
  const CpuSet all = GetAllCpus(device);
  const CpuSet online = ReadOnlineCpus(files, all);
  CpuSleepState state = ReadHaltedCpus(files, device, online);
  state.sleeping = state.sleeping | (all - online);
  // These are Qualcomm's and MediaTek's lists of halted CPUs.
  for (const char* name : {"core_ctl_isolated", "sched_isolated"}) {
    if (!files.Read(GetCpuPath(name))) continue;
    state.has_core_control = true;
    state.sleeping = state.sleeping | files.ReadCpus(GetCpuPath(name));
  }
  return state;
}

void ReadCpuAvailability(const SystemFiles& files, const CpuSet& allowed, Device* device) {
  const CpuSet all = GetAllCpus(*device);
  const CpuSet online = ReadOnlineCpus(files, all);
  const CpuSet isolated =
      ReadCpuSleepState(files, *device).sleeping | files.ReadCpus(GetCpuPath("isolated"));
  (all - online).CopyTo(device->mutable_offline_cpus());
  (isolated & online).CopyTo(device->mutable_isolated_cpus());
  (online - allowed).CopyTo(device->mutable_outside_cpuset_cpus());
}

}  // namespace paddock
