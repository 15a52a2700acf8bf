// tests/kernel covers hardware cycle counts, because virtual machines rarely have a PMU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sched.h>

#include <ctime>
#include <fstream>
#include <map>
#include <stdexcept>
#include <thread>

#include "agent/runner/core/cycle_counter.h"
#include "tests/support/temp_directory.h"

namespace paddock::runner {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Optional;
using ::testing::UnorderedElementsAre;

TEST(CorePmus, FindsOnlyCorePmus) {
  const testing::TempDirectory sources;
  const auto add_pmu = [&](const std::string& pmu,
                           const std::map<std::string, std::string>& files) {
    std::filesystem::create_directories(sources.path() / pmu / "events");
    for (const auto& [name, text] : files) std::ofstream(sources.path() / pmu / name) << text;
  };
  add_pmu("armv8_cortex_a55", {{"type", "8\n"},
                               {"cpus", "0-3\n"},
                               {"events/cpu_cycles", "event=0x0011\n"},
                               {"events/inst_retired", "event=0x0008\n"}});
  add_pmu("cpu_atom", {{"type", "10\n"}, {"cpus", "4-7\n"}, {"events/cpu-cycles", "event=0x3c\n"}});
  add_pmu("l3", {{"type", "11\n"}, {"cpumask", "0\n"}, {"events/cpu_cycles", "event=0x11\n"}});
  EXPECT_THAT(FindCorePmus(sources.path()),
              UnorderedElementsAre(FieldsAre(8, 0x11, Optional(8), -1),
                                   FieldsAre(10, 0x3c, ::testing::Eq(std::nullopt), -1)));
}

TEST(CorePmus, UsesGenericEventsOfPinnedCpuWithoutSysfs) {
  std::thread([] {
    const int cpu = sched_getcpu();
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(cpu, &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_THAT(FindCorePmus(testing::TempDirectory().path() / "closed"),
                ElementsAre(FieldsAre(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES,
                                      Optional(PERF_COUNT_HW_INSTRUCTIONS), cpu)));
  }).join();
}

TEST(EventReadings, SumRequiresFullTimeCoverage) {
  const auto sum_readings = [](const std::vector<EventReading>& all) { return SumIfComplete(all); };
  EXPECT_THAT(sum_readings({{300, 1000, 250}, {2000, 1000, 750}}),
              Optional(FieldsAre(2300, 1000, 1000)));
  EXPECT_THAT(sum_readings({{0, 1200, 0}, {2000, 1000, 1000}}),
              Optional(FieldsAre(2000, 1000, 1000)));
  EXPECT_FALSE(sum_readings({{300, 1000, 250}, {1000, 1000, 500}}));
  EXPECT_FALSE(sum_readings({{0, 1000, 1000}}));
  EXPECT_FALSE(sum_readings({{0, 0, 0}}));
  EXPECT_FALSE(sum_readings({}));
}

TEST(CycleCounter, ReturnsNoCountsWithoutPmu) {
  CycleCounter counter({{.type = 0x7fff'ffff, .cycles_config = 0, .instructions_config = 1}});
  counter.Start();
  counter.Stop();
  const Counts counts = counter.ReadAndReset();
  EXPECT_FALSE(counts.cycles || counts.instructions || counts.counted_ns);
}

// The software task clock substitutes for both hardware events.
TEST(CycleCounter, CountsNewThreadsOnlyWhileStarted) {
  static constexpr int64_t kWorkNs = 20'000'000;
  const auto consume_cpu_time = [] {
    for (timespec used{}; used.tv_nsec < kWorkNs;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  };
  const CorePmu task_clock{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_TASK_CLOCK};
  std::vector<CorePmu> pmus = FindCorePmus(testing::TempDirectory().path() / "closed");
  for (CorePmu& pmu : pmus) {
    const int cpu = pmu.cpu;
    pmu = task_clock;
    pmu.cpu = cpu;
  }
  CycleCounter all_cpus_counter({task_clock});
  CycleCounter counter(pmus);
  all_cpus_counter.Start();
  counter.Start();
  std::thread(consume_cpu_time).join();
  counter.Stop();
  const Counts counts = counter.ReadAndReset();
  if (!all_cpus_counter.ReadAndReset().cycles)
    GTEST_SKIP() << "the kernel does not permit perf_event_open";
  EXPECT_THAT(counts.counted_ns, Optional(::testing::Gt(kWorkNs / 2)));
  EXPECT_THAT(counts.cycles, Optional(::testing::Gt(kWorkNs / 2)));
  EXPECT_THAT(counts.instructions, Optional(::testing::Gt(kWorkNs / 2)));
  std::thread(consume_cpu_time).join();
  EXPECT_FALSE(counter.ReadAndReset().cycles);
}

// Records a loop's calls: [ and ] for meter start and stop, t for a timestamp, z for a sleep.
struct LoopTrace : Clock, Meter {
  int64_t NowNs() override { return static_cast<int64_t>((text += 't').size()); }
  void SleepUntil(int64_t /*time_ns*/) override { text += 'z'; }
  void Start() override { text += '['; }
  void Stop() override { text += ']'; }

  std::string text;
};

std::string TraceLoop(const RunRequest& request) {
  LoopTrace trace;
  const auto run_iteration = [&] { trace.text += 'X'; };
  TimedLoop(trace).Run(request, run_iteration, &trace);
  return trace.text;
}

TEST(MeteredLoop, TogglesOutsideTimestampsAndExcludesSleeps) {
  EXPECT_EQ(TraceLoop({.count = 2}), "[ttXttXt]");
  EXPECT_EQ(TraceLoop({.count = 2, .pause_ns = 5}), "ttz[tXt]tz[tXt]");
  EXPECT_EQ(TraceLoop({.count = 2, .period_ns = 5}), "tt[tXt]tz[tXt]");
}

TEST(MeteredLoop, StopsMeterWhenIterationThrows) {
  LoopTrace trace;
  const auto throw_error = [] { throw std::runtime_error("failed"); };
  EXPECT_THROW(TimedLoop(trace).Run({}, throw_error, &trace), std::runtime_error);
  EXPECT_EQ(trace.text, "[tt]");
}

}  // namespace
}  // namespace paddock::runner
