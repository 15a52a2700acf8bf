#include "agent/device/cpu_chooser.h"

#include <fmt/core.h>

#include <thread>

#include "agent/device/cpu_waker.h"
#include "agent/device/describe.h"
#include "agent/process/affinity.h"
#include "common/case/cpu_selection.h"

namespace paddock {
namespace {

constexpr int64_t kExplicitWakeTimeoutNs = kNsPerS;
// The default CPU selection can omit a sleeping core, so the timeout for waking that core is short.
constexpr int64_t kDefaultWakeTimeoutNs = 300 * kNsPerMs;

bool CanPinThread(uint32_t cpu) {
  bool is_pinned = false;
  std::thread([&] { is_pinned = PinCurrentThread(cpu); }).join();
  return is_pinned;
}

}  // namespace

CpuChooser::Availability CpuChooser::ReadAvailability(const Device& device) const {
  const CpuSet allowed = GetAllowedCpus();
  const CpuSleepState state = ReadCpuSleepState(system_, device);
  return {allowed, allowed - state.sleeping, state.sleeping, state.pinnable};
}

CpuChooser::Availability CpuChooser::WakeCpus(const CpuSet& requested, const Device& device,
                                              int64_t timeout_ns, const StopSignal& stop) const {
  Availability availability = ReadAvailability(device);
  GenerateLoad(availability.allowed | requested, availability.usable.size() + requested.size(),
               timeout_ns, stop, [&] {
                 availability = ReadAvailability(device);
                 return (requested & availability.sleeping).empty();
               });
  return availability;
}

absl::StatusOr<CpuChooser::Choice> CpuChooser::ChooseCpus(const Case& spec, const Device& device,
                                                          const StopSignal& stop) {
  // The default selection excludes the CPUs of the kernel parameter isolcpus, because the kernel
  // does not balance threads across them.
  const CpuSet excluded = spec.cpus().empty() ? system_.ReadCpus(GetCpuPath("isolated")) : CpuSet();
  const auto select_cpus = [&](const CpuSet& candidates) {
    const bool uses_all_cpus = spec.probe() && spec.cpus().empty();
    return SelectCpus(device, uses_all_cpus ? "all" : spec.cpus(), spec.threads(),
                      candidates - excluded);
  };
  Availability availability = ReadAvailability(device);
  ASSIGN_OR_RETURN(const CpuSet requested,
                   select_cpus(availability.usable | availability.sleeping));
  // Some kernels run a thread on a halted core if it is pinned to that core alone. If such a pin
  // succeeds, ignore the halted flag.
  if (requested.size() == 1 &&
      (requested & availability.sleeping & availability.pinnable) == requested &&
      CanPinThread(requested.ToVector().front())) {
    return Choice{requested, availability.allowed};
  }
  if (!(requested & availability.sleeping).empty()) {
    availability =
        WakeCpus(requested, device,
                 spec.cpus().empty() ? kDefaultWakeTimeoutNs : kExplicitWakeTimeoutNs, stop);
    RETURN_IF_ERROR(stop.Check());
  }

  ASSIGN_OR_RETURN(const CpuSet pinned, select_cpus(availability.usable));
  const CpuSet unusable = pinned - availability.usable;
  if (spec.probe() && pinned.empty()) return absl::InvalidArgumentError("a probe must be pinned");
  if (unusable.empty() || (spec.probe() && unusable != pinned))
    return Choice{pinned - unusable, availability.allowed};
  return absl::FailedPreconditionError(fmt::format(
      "CPU {} is {}, so the kernel would narrow the mask: the usable CPUs are {}",
      unusable.FormatList(),
      (unusable - availability.sleeping).empty() ? "offline or halted"
                                                 : "offline or outside the agent's cpuset",
      availability.usable.FormatList()));
}

}  // namespace paddock
