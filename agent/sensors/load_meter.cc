#include "agent/sensors/load_meter.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <sys/resource.h>

#include <algorithm>

#include "agent/process/proc_files.h"
#include "common/base/clock.h"

namespace paddock {
namespace {

constexpr double kSecondsPerTick = 0.01;

double ConvertToSeconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

std::optional<LoadMeter::Totals> LoadMeter::Read(const std::vector<pid_t>& processes) const {
  const std::string text = system_.ReadRaw("/proc/stat").value_or("");
  Totals totals{.elapsed_s = NsToMs(NowNs()) / 1000};
  CpuSet found;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (!absl::ConsumePrefix(&line, "cpu")) break;
    // Fields: CPU number, user, nice, system, idle, iowait. Only idle and iowait are exact.
    const std::vector<absl::string_view> fields = absl::StrSplit(line, ' ');
    uint32_t cpu = 0;
    double idle = 0;
    double iowait = 0;
    if (fields.size() > 5 && absl::SimpleAtoi(fields[0], &cpu) && cpus_.Has(cpu) &&
        absl::SimpleAtod(fields[4], &idle) && absl::SimpleAtod(fields[5], &iowait)) {
      found.Add(cpu);
      totals.idle_s += (idle + iowait) * kSecondsPerTick;
    }
  }
  if (found != cpus_) return std::nullopt;

  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  totals.workload_s = ConvertToSeconds(reaped.ru_utime) + ConvertToSeconds(reaped.ru_stime);
  for (const pid_t process : processes) {
    totals.workload_s += ReadCpuTicks(process) * kSecondsPerTick;
  }
  return totals;
}

LoadMeter::Load LoadMeter::ComputeLoad(const Totals& earlier, const Totals& later) const {
  const double elapsed_s = later.elapsed_s - earlier.elapsed_s;
  const auto cores = static_cast<double>(cpus_.size());
  const double busy = std::clamp(cores - (later.idle_s - earlier.idle_s) / elapsed_s, 0.0, cores);
  const double workload =
      std::clamp((later.workload_s - earlier.workload_s) / elapsed_s, 0.0, busy);
  return {workload, busy - workload, 2 * cores * kSecondsPerTick / elapsed_s};
}

}  // namespace paddock
