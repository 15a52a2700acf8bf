#include "agent/runner/core/cycle_counter.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <initializer_list>
#include <string>

namespace paddock::runner {
namespace {

// PMUs are enabled sequentially, so their fractions of the time do not sum to exactly 1.
constexpr double kMinCoverage = 0.99;
// Bounds the number of descriptors. No phone has more cores.
constexpr size_t kMaxPerCpuEventCount = 16;

// Arm and x86 use different event names. The file's format is "event=0x11".
std::optional<uint64_t> ReadEventConfig(const std::filesystem::path& pmu,
                                        std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::ifstream file(pmu / "events" / name);
    std::string key;
    std::string extra_terms;
    uint64_t config = 0;
    if (std::getline(file, key, '=') && key == "event" && file >> std::hex >> config &&
        !(file >> extra_terms)) {
      return config;
    }
  }
  return std::nullopt;
}

// Returns the CPUs of the caller's affinity mask.
std::vector<int> ListPinnedCpus() {
  std::array<uint8_t, 128> mask{};
  std::vector<int> cpus;
  if (syscall(SYS_sched_getaffinity, 0, mask.size(), mask.data()) < 0) return cpus;
  for (size_t cpu = 0; cpu < 8 * mask.size(); ++cpu) {
    if ((mask[cpu / 8] >> (cpu % 8) & 1) != 0) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

UniqueFd OpenEvent(const CorePmu& pmu, uint64_t config, bool user_mode_only, int leader_fd) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = pmu.type;
  attributes.config = config;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.inherit = 1;
  if (leader_fd < 0) attributes.disabled = 1;
  if (user_mode_only) attributes.exclude_kernel = attributes.exclude_hv = 1;
  return UniqueFd(static_cast<int>(syscall(SYS_perf_event_open, &attributes, /*pid=*/0, pmu.cpu,
                                           leader_fd, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

std::vector<CorePmu> FindCorePmus(const std::filesystem::path& devices_directory) {
  std::vector<CorePmu> pmus;
  std::error_code ignored_error;
  for (const std::filesystem::path& pmu :
       std::filesystem::directory_iterator(devices_directory, ignored_error)) {
    // Cache and bus PMUs have a `cpumask` file instead of `cpus`.
    if (!std::filesystem::exists(pmu / "cpus", ignored_error)) continue;
    const std::optional<uint64_t> cycles = ReadEventConfig(pmu, {"cpu_cycles", "cpu-cycles"});
    if (uint32_t type = 0; cycles && std::ifstream(pmu / "type") >> type) {
      pmus.push_back({type, *cycles, ReadEventConfig(pmu, {"inst_retired", "instructions"})});
    }
  }
  if (!pmus.empty()) return pmus;
  // A generic event for all CPUs is bound to the PMU of one core type, and does not count on other
  // core types.
  std::vector<int> cpus = ListPinnedCpus();
  if (cpus.empty() || cpus.size() > kMaxPerCpuEventCount) cpus = {-1};
  pmus.reserve(cpus.size());
  for (const int cpu : cpus) {
    pmus.push_back({PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS, cpu});
  }
  return pmus;
}

std::optional<EventReading> SumIfComplete(std::span<const EventReading> readings) {
  EventReading sum;
  double coverage = 0;
  for (const EventReading& reading : readings) {
    if (reading.enabled_ns == 0) continue;
    sum.value += reading.value;
    sum.running_ns += reading.running_ns;
    coverage += static_cast<double>(reading.running_ns) / static_cast<double>(reading.enabled_ns);
  }
  if (sum.value == 0 || coverage < kMinCoverage) return std::nullopt;
  sum.enabled_ns = sum.running_ns;
  return sum;
}

CycleCounter::CycleCounter(const std::vector<CorePmu>& pmus) {
  OpenEvents(pmus);
  if (!cycles_.empty()) return;
  user_mode_only_ = true;
  OpenEvents(pmus);
}

void CycleCounter::OpenEvents(const std::vector<CorePmu>& pmus) {
  for (const CorePmu& pmu : pmus) {
    UniqueFd leader = OpenEvent(pmu, pmu.cycles_config, user_mode_only_, -1);
    if (!leader) continue;
    if (pmu.instructions_config) {
      UniqueFd fd = OpenEvent(pmu, *pmu.instructions_config, user_mode_only_, leader.get());
      if (fd) instructions_.push_back({std::move(fd), {}});
    }
    cycles_.push_back({std::move(leader), {}});
  }
}

void CycleCounter::Start() {
  for (const Event& leader : cycles_) ioctl(leader.fd.get(), PERF_EVENT_IOC_ENABLE, 0);
}

void CycleCounter::Stop() {
  for (const Event& leader : cycles_) ioctl(leader.fd.get(), PERF_EVENT_IOC_DISABLE, 0);
}

Counts CycleCounter::ReadAndReset() {
  Counts counts;
  if (const auto instructions = ReadDeltaSum(instructions_))
    counts.instructions = instructions->value;
  if (const auto cycles = ReadDeltaSum(cycles_)) {
    counts.cycles = cycles->value;
    counts.counted_ns = cycles->running_ns;
    counts.user_mode_only = user_mode_only_;
  }
  return counts;
}

// Uses deltas, because PERF_EVENT_IOC_RESET does not reset the enabled and running times.
std::optional<EventReading> CycleCounter::ReadDeltaSum(std::vector<Event>& events) {
  std::vector<EventReading> deltas;
  for (Event& event : events) {
    EventReading now;
    if (read(event.fd.get(), &now, sizeof now) != static_cast<ssize_t>(sizeof now)) continue;
    const EventReading before = std::exchange(event.last_reading, now);
    deltas.push_back({now.value - before.value, now.enabled_ns - before.enabled_ns,
                      now.running_ns - before.running_ns});
  }
  return SumIfComplete(deltas);
}

}  // namespace paddock::runner
