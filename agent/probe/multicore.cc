#include "agent/probe/multicore.h"

#include <atomic>
#include <thread>

#include "agent/probe/arithmetic.h"
#include "agent/process/affinity.h"

namespace paddock::probe {
namespace {

// Keeps all threads under load from before the first thread starts measuring until the last thread
// has finished.
class Phase {
 public:
  explicit Phase(size_t thread_count)
      : unstarted_count_(thread_count), unfinished_count_(thread_count) {}

  // Returns the median, not the undisturbed rate, because contention between cores is being
  // measured.
  double MeasureRate(Work work) {
    SliceTimer timer(std::move(work), kSliceNs);
    for (--unstarted_count_; unstarted_count_ > 0; timer.Clear()) timer.RunSlice();
    while (timer.count() < 2 * kSlicesPerMeasurement) timer.RunSlice();
    const double rate = timer.GetRateQuantile(0.5);
    for (--unfinished_count_; unfinished_count_ > 0; timer.Clear()) timer.RunSlice();
    return rate;
  }

 private:
  std::atomic<size_t> unstarted_count_;
  std::atomic<size_t> unfinished_count_;
};

struct CoreResult {
  bool is_pinned = false;
  double ghz = 0;
  double gops = 0;
  double read_gb_s = 0;
  double cpu_fraction = 0;
};

}  // namespace

std::optional<GroupProbe> MeasureCoreGroup(const CpuSet& cpus, const PeakKernel& kernel,
                                           const Arena& arena) {
  const std::vector<uint32_t> cpu_ids = cpus.ToVector();
  const size_t bytes_per_thread = arena.bytes().size() / cpu_ids.size() / 4096 * 4096;
  Phase arithmetic_phase(cpu_ids.size());
  Phase read_phase(cpu_ids.size());
  std::vector<CoreResult> core_results(cpu_ids.size());
  std::vector<std::thread> threads(cpu_ids.size());
  for (size_t i = 0; i < cpu_ids.size(); ++i) {
    threads[i] = std::thread([&, i] {
      CoreResult& result = core_results[i];
      result.is_pinned = PinCurrentThread(cpu_ids[i]);
      result.ghz = SettleClock();
      const CpuTimeFraction cpu_time;
      result.gops = arithmetic_phase.MeasureRate(kernel.run) * kernel.ops_per_loop;
      const Stream stream =
          MakeReadStream(arena.bytes().subspan(i * bytes_per_thread, bytes_per_thread));
      result.read_gb_s = read_phase.MeasureRate(stream.work) * stream.unit_bytes;
      result.cpu_fraction = cpu_time.Read();
      result.is_pinned &= GetAffinity(0) == CpuSet::FromRange({cpu_ids[i]});
    });
  }
  for (std::thread& thread : threads) thread.join();

  GroupProbe group;
  cpus.CopyTo(group.mutable_cpus());
  Peak* peak = group.mutable_peak();
  peak->set_type(kernel.type);
  peak->set_isa(kernel.isa);
  for (const CoreResult& result : core_results) {
    if (!result.is_pinned) return std::nullopt;
    peak->set_gops(peak->gops() + result.gops);
    peak->set_ops_per_cycle(peak->ops_per_cycle() + result.gops / result.ghz);
    if (result.cpu_fraction < kMinCpuFraction) peak->set_disturbed(true);
    group.set_memory_read_gb_s(group.memory_read_gb_s() + result.read_gb_s);
  }
  return group;
}

}  // namespace paddock::probe
