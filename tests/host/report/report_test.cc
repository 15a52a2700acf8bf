// Tests the human-readable output: tables, reports and progress.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/cli/output.h"
#include "host/client/progress.h"
#include "host/report/device_report.h"
#include "host/report/job_report.h"
#include "host/report/result_format.h"
#include "host/report/table.h"
#include "tests/host/report/parse_message.h"

namespace paddock::cli {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

Job MakeJobWithTwoFailures() {
  return Parse<Job>(R"(
    job: "7" state: DONE result_total: 4 result_count: 4 valid_count: 2
    results {
      device { serial: "A" model: "Pixel 8" } case { name: "net" threads: 1 cpus: "big" }
      status: OK valid: true cpus { requested: [4, 5] observed: 5 } launches: 3
      latency_ms { count: 400 p50: 12.345 p90: 13 p50_low: 12.1 p50_high: 12.5 }
      load_ms: 0.5 top { index: 934 score: 0.97 } top { index: 2 score: 0.01 }
      runtime { name: "litert" version: "2.1" build: "linux" }
      sensors { name: "temperature.cpu" unit: "C" min: 30 median: 31 max: 33 source: "zone0" }
      attempts { attempt: 1 status: LOST error: "unplugged" }
    }
    results {
      device { serial: "B" } case { name: "net" threads: 1 cpus: "big" } status: OK valid: true
      latency_ms { count: 1 p50: 1234.5 p90: 1234.5 } findings { code: NOISY detail: "wide" }
    }
    results { device { serial: "A" } case { name: "net" threads: 2 } status: FAILED error: "no" }
    results { device { serial: "B" } case { name: "net" threads: 2 } status: FAILED error: "no" }
  )");
}

TEST(JobReportTest, OmitsEmptyColumnsAndDeduplicatesNotes) {
  EXPECT_EQ(FormatJobReport(MakeJobWithTwoFailures(), Detail::kTable, 120), R"(net (times in ms)
device           threads  cpus       p50  95% interval    p90  runs   load  top  verdict
A       Pixel 8        1  big 4-5  12.35   12.10-12.50  13.00   400  0.500  934  valid
B                      1  big       1234                          1              valid*
A                      2                                                         FAILED
B                      2                                                         FAILED

attempt 1 was LOST: unplugged
    on A, cpus big, 1 thread
* NOISY: wide
    on B, cpus big, 1 thread
FAILED: no
    on A, 2 threads; B, 2 threads

Job 7 done: 4 results, 2 valid.
)");
}

TEST(JobReportTest, NarrowTerminalDropsLowPriorityColumns) {
  EXPECT_THAT(FormatJobReport(MakeJobWithTwoFailures(), Detail::kTable, 66),
              HasSubstr("\ndevice  threads  cpus       p50  95% interval    p90  top  verdict\n"));
}

TEST(JobReportTest, FullDetailIncludesFieldsOmittedFromTable) {
  EXPECT_THAT(
      FormatJobReport(MakeJobWithTwoFailures(), Detail::kFull, 120),
      AllOf(HasSubstr("934 (0.97), 2 (0.01)"), HasSubstr("litert 2.1, linux"),
            HasSubstr("temperature.cpu 31.00 C"), HasSubstr("attempt 1 was LOST: unplugged"),
            HasSubstr("big 4-5, seen on 5"), Not(HasSubstr("prepare"))));
}

TEST(JobReportTest, LabelsOutputOnlyForMultipleResults) {
  Job job = Parse<Job>(R"(results { device { serial: "A" } stdout: "a\r\n" stderr: "b" })");
  EXPECT_THAT(FormatJobReport(job, Detail::kOutput, 120), StartsWith("a\nb\n\n"));
  *job.add_results() = Parse<Result>(R"(device { serial: "B" } stdout: "c")");
  EXPECT_THAT(FormatJobReport(job, Detail::kOutput, 120), StartsWith("--- A\na\nb\n--- B\nc\n"));
}

TEST(JobReportTest, ListsExcludedDevices) {
  const Job job = Parse<Job>(R"(left_out { serial: "C" problem: "offline: check the cable" })");
  EXPECT_THAT(FormatJobReport(job, Detail::kTable, 120),
              StartsWith("omitted device C: offline: check the cable\n"));
}

Job MakeProbeJob() {
  return Parse<Job>(R"(job: "7" state: DONE result_count: 1 valid_count: 1 results {
    device { serial: "A" model: "Pixel 8" } case { name: "probe" probe: true } status: OK valid: true
    cores { cpu: 0 core: "unknown" error: "offline" }
    cores {
      cpu: 4 core: "Cortex-A76" min_ghz: 0.5 max_ghz: 2.4 current_ghz: 2 measured_ghz: 2.5
      cycle_ns: 0.4 counter_mhz: 19.2
      peaks { type: "fp32" isa: "neon" gops: 40 ops_per_cycle: 16 }
      peaks { type: "int8" isa: "dot" gops: 150 ops_per_cycle: 60 disturbed: true }
      memory { level: "L1" working_set_kib: 32 read_gb_s: 80 write_gb_s: 40 copy_gb_s: 70 latency_ns: 1.6 }
    }
    groups { name: "chip" cpus: [4, 5] peak { gops: 60 } scaling: 0.75 memory_read_gb_s: 20 }
    findings { code: BUSY detail: "shared" } })");
}

TEST(JobReportTest, ProbeListsCoresGroupsAndFindingsInOrder) {
  EXPECT_EQ(FormatJobReport(MakeProbeJob(), Detail::kTable, 120), R"(A (Pixel 8): valid*

  CPU 0: not measured: offline

  CPU 4, Cortex-A76
    cpufreq   min 0.500 GHz, max 2.40 GHz, current 2.00 GHz
    measured  clock 2.50 GHz, cycle 0.400 ns, counter 19.20 MHz

    type  isa   G ops/s  ops/cycle
    fp32  neon    40.00      16.00
    int8  dot     150.0      60.00  disturbed

    level  set KiB  read GB/s  write GB/s  copy GB/s  latency ns
    L1          32      80.00       40.00      70.00        1.60

  Under concurrent load
    group  cpus  fp32 G ops/s  scaling  memory read GB/s
    chip   4-5          60.00      75%             20.00

* BUSY: shared

Job 7 done: 1 result, 1 valid.
)");
}

TEST(JobReportTest, ProbeDoesNotAffectTableOfOtherResults) {
  Job job = MakeJobWithTwoFailures();
  const std::string table = FormatJobReport(job, Detail::kTable, 120);
  *job.add_results() = MakeProbeJob().results(0);
  for (const Detail detail : {Detail::kTable, Detail::kFull}) {
    EXPECT_THAT(FormatJobReport(job, detail, 120), AllOf(HasSubstr("ops/cycle"), HasSubstr(table)));
  }
}

TEST(ReportsTest, EscapesControlCharacters) {
  const Job job = Parse<Job>(R"(job: "\033" results {
    device { serial: "\033" model: "\033" os: "\033" } case { name: "\033" cpus: "\033" }
    error: "\033" findings { detail: "\033" } stdout: "\033" runtime { build: "\033" } } results {
    device { model: "\033" } case { probe: true } groups { name: "\033" }
    cores { core: "\033" error: "\033" peaks { isa: "\033" } memory { level: "\033" } } })");
  for (const Detail detail : {Detail::kTable, Detail::kOutput, Detail::kFull}) {
    EXPECT_THAT(FormatJobReport(job, detail, 120),
                AllOf(HasSubstr("\\x1b"), Not(HasSubstr("\033"))));
  }
  EXPECT_THAT(FormatDeviceReport(Parse<DeviceList>(R"(problem: "\033" devices {
                serial: "\033" problem: "\033" clusters { cpus: 0 core: "\033" } })")),
              Not(HasSubstr("\033")));
  EXPECT_THAT(FormatJobProgressLines(
                  Parse<JobUpdate>(R"(activities { serial: "\033" detail: "\n\033" })"), 0),
              ElementsAre(StartsWith("job"), "  \\x1b  waiting: \\x0a\\x1b"));
}

TEST(DeviceReportTest, ShowsGroupListsMasksAndProblems) {
  const std::string text = FormatDeviceReport(Parse<DeviceList>(R"(
    devices {
      serial: "A" state: READY model: "Pixel" soc: "unknown" abi: "arm64"
      clusters { cpus: [4, 5, 6, 7] core: "Cortex-A76" max_khz: 2400000 }
      groups { big: [4, 5, 6, 7] } offline_cpus: 7
    }
    devices { serial: "B" state: NO_PERMISSIONS problem: "install the udev rules" })"));
  EXPECT_THAT(text, AllOf(StartsWith("A  ready  Pixel, arm64\n"), ContainsRegex("big +4-7 +f0"),
                          HasSubstr("Cortex-A76, 2.40 GHz"), ContainsRegex("offline +7 +80"),
                          HasSubstr("B  no permissions\n  install the udev rules\n"),
                          Not(HasSubstr("little"))));
}

TEST(TableTest, AlignsWideAndCombiningCharacters) {
  Table table({{"name"}, {"n", true}});
  table.Add({"小米手机", "1"});
  table.Add({"e\u0301", "10"});
  EXPECT_EQ(table.Render(), "name       n\n小米手机   1\ne\u0301         10\n");
  EXPECT_EQ(TruncateToWidth("小米手机", 6), "小...");
  EXPECT_EQ(TruncateToWidth("小米手机", 8), "小米手机");
}

TEST(FormatNumberTest, SmallValuesHaveThreeSignificantDigits) {
  EXPECT_EQ(FormatNumber(0.00123), "0.00123");
  EXPECT_EQ(FormatNumber(0.0123), "0.0123");
  EXPECT_EQ(FormatNumber(123456.7), "123457");
}

TEST(ProgressTest, ShowsTransfersAndFitsScreen) {
  const std::vector<std::string> lines = FormatJobProgressLines(Parse<JobUpdate>(R"(
    job { job: "7" result_total: 4 result_count: 1 valid_count: 1 }
    activities { serial: "A" phase: SENDING detail: "m" sent_bytes: 1048576 total_bytes: 4194304 }
    activities { serial: "B" phase: RUNNING iterations: 12 }
    activities { serial: "C" phase: WAITING })"),
                                                                61);
  EXPECT_THAT(lines, ElementsAre("job 7  [####............] 1/4 done  1:01",
                                 "  A  sending 1.0/4.0 MiB [####............] m",
                                 "  B  running, 12 runs", "  C  waiting"));
  EXPECT_THAT(FitToScreen(lines, 4, 16),
              ElementsAre("job 7  [####...", "  A  sending...", "  and 2 more"));
}

TEST(JsonTest, UsesSnakeCaseAndOmitsOnlyUnmeasuredFields) {
  EXPECT_THAT(FormatJson(Parse<Result>("valid: false latency_ms { p50: 1.5 }")),
              AllOf(HasSubstr("\"latency_ms\""), ContainsRegex("\"error\": ?\"\""),
                    ContainsRegex("\"valid\": ?false"), Not(HasSubstr("load_ms"))));
  EXPECT_THAT(FormatJson("error", "a\"\xff"), HasSubstr(R"("a\"\ufffd")"));
}

}  // namespace
}  // namespace paddock::cli
