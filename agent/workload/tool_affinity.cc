#include "agent/workload/tool_affinity.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "common/case/cpu_selection.h"
#include "common/case/delegation.h"

namespace paddock {
namespace {

// If MNN has several threads, it binds them to whole cpufreq clusters. It adds clusters in
// descending order of frequency until there is a core for each thread. Returns the empty set if the
// case sets no affinity.
CpuSet PredictMnnCpus(const Case& spec, const Device& device) {
  if (!spec.has_tool() || spec.runtime() != "mnn" || spec.threads() < 2 ||
      RequestsAccelerator(spec)) {
    return {};
  }
  std::map<uint32_t, CpuSet, std::greater<>> cpus_by_max_khz;
  for (const Cluster& cluster : device.clusters()) {
    if (!cluster.has_max_khz()) continue;
    CpuSet& cpus = cpus_by_max_khz[cluster.max_khz()];
    cpus = cpus | CpuSet::FromRange(cluster.cpus());
  }
  CpuSet selected;
  for (const auto& [max_khz, cpus] : cpus_by_max_khz) {
    if (selected.size() < spec.threads()) selected = selected | cpus;
  }
  return selected;
}

// Power mode 3 sets no affinity, but selects the kernels of the first big core. Mode 1 selects a
// little core's kernels, and binds one thread to each of the first little cores.
absl::Status SelectPaddleLitePowerMode(const Case& spec, const Device& device, const CpuSet& cpus,
                                       std::vector<std::string>* arguments) {
  const CpuSet little_cpus = CpuSet::FromRange(device.groups().little());
  if (!(cpus - little_cpus).empty() || little_cpus == GetAllCpus(device)) return absl::OkStatus();
  std::vector<uint32_t> bound_cpus = little_cpus.ToVector();
  bound_cpus.resize(std::min<size_t>(bound_cpus.size(), std::max(spec.threads(), 1U)));
  if (const CpuSet required = CpuSet::FromRange(bound_cpus); !(required - cpus).empty()) {
    return absl::InvalidArgumentError(
        fmt::format("benchmark_bin uses a little core's kernels only on CPU {}, but the case is "
                    "pinned to CPU {}: use --cpus little",
                    required.FormatList(), cpus.FormatList()));
  }
  // The first --power_mode argument is Paddock's own; any later one is the user's.
  const auto mode = std::ranges::find(*arguments, "--power_mode=3");
  if (mode != arguments->end()) *mode = "--power_mode=1";
  return absl::OkStatus();
}

}  // namespace

void SelectToolCpus(const Device& device, Case* spec) {
  if (!spec->cpus().empty()) return;
  const CpuSet cpus = PredictMnnCpus(*spec, device) | PredictMnnCpus(spec->base(), device);
  if (!cpus.empty()) spec->set_cpus(cpus.FormatList());
}

absl::Status AdaptToolToCpus(const Case& spec, const Device& device, const CpuSet& cpus,
                             std::vector<std::string>* arguments) {
  if (spec.runtime() == "paddle-lite") {
    return SelectPaddleLitePowerMode(spec, device, cpus, arguments);
  }
  const CpuSet required = PredictMnnCpus(spec, device);
  if ((required - cpus).empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("with {} threads, benchmark.out binds itself to CPUs {}, but the case is pinned "
                  "to CPU {}: remove --cpus, or use --threads 1",
                  spec.threads(), required.FormatList(), cpus.FormatList()));
}

}  // namespace paddock
