#include "common/case/cpu_selection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace paddock {
namespace {

CpuSet SelectFastestCpus(const Device& device, uint32_t count, const CpuSet& usable) {
  // Ties are resolved in favor of the highest CPU number, because cpu0 handles most interrupts.
  std::vector<std::pair<uint32_t, uint32_t>> rank_and_cpu;
  for (const Cluster& cluster : device.clusters()) {
    for (const uint32_t cpu : cluster.cpus()) {
      if (usable.Has(cpu)) rank_and_cpu.emplace_back(cluster.speed_rank(), cpu);
    }
  }
  std::sort(rank_and_cpu.begin(), rank_and_cpu.end(), std::greater<>());
  CpuSet fastest;
  for (const auto& [rank, cpu] : rank_and_cpu) {
    if (fastest.size() < std::max(count, 1U)) fastest.Add(cpu);
  }
  return fastest;
}

absl::StatusOr<CpuSet> RequireNonEmpty(const CpuSet& cpus) {
  if (cpus.empty())
    return absl::NotFoundError("the --cpus keyword matches no detected CPU: pass --cpus unpinned");
  return cpus;
}

}  // namespace

CpuSet GetAllCpus(const Device& device) {
  CpuSet all;
  for (const Cluster& cluster : device.clusters()) all = all | CpuSet::FromRange(cluster.cpus());
  return all;
}

absl::StatusOr<CpuSet> SelectCpus(const Device& device, std::string_view selection,
                                  uint32_t threads, const CpuSet& usable) {
  const std::string keyword =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace({selection.data(), selection.size()}));
  if (keyword == "unpinned") return CpuSet();
  if (keyword.empty()) return RequireNonEmpty(SelectFastestCpus(device, threads, usable));
  if (keyword == "all") return RequireNonEmpty(GetAllCpus(device));
  if (keyword == "big") return RequireNonEmpty(CpuSet::FromRange(device.groups().big()));
  if (keyword == "little") return RequireNonEmpty(CpuSet::FromRange(device.groups().little()));
  if (keyword == "prime") return RequireNonEmpty(CpuSet::FromRange(device.groups().prime()));

  absl::string_view index_text = keyword;
  if (int index = 0; absl::ConsumePrefix(&index_text, "cluster:") &&
                     absl::SimpleAtoi(index_text, &index) && index >= 0) {
    if (index < device.clusters_size()) return CpuSet::FromRange(device.clusters(index).cpus());
    return absl::NotFoundError(fmt::format("there is no cluster {}: the clusters are 0 to {}",
                                           index, device.clusters_size() - 1));
  }

  const absl::StatusOr<CpuSet> parsed_cpus = CpuSet::ParseList(keyword);
  if (!parsed_cpus.ok() || parsed_cpus->empty()) {
    return absl::InvalidArgumentError(
        fmt::format("unknown CPUs \"{}\": use little, big, prime, all, unpinned, cluster:N or a "
                    "list such as 4-7",
                    selection));
  }
  if (const CpuSet unknown = *parsed_cpus - GetAllCpus(device); !unknown.empty()) {
    return absl::NotFoundError(fmt::format("there is no CPU {}: the CPUs are {}",
                                           unknown.FormatList(), GetAllCpus(device).FormatList()));
  }
  return *parsed_cpus;
}

absl::Status CheckCpuSelection(std::string_view selection) {
  const absl::Status status = SelectCpus(Device(), selection, 1, CpuSet()).status();
  return absl::IsInvalidArgument(status) ? status : absl::OkStatus();
}

}  // namespace paddock
