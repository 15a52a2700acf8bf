// Tests the reports for accelerators, vendor tools, model outputs and profiles.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/report/job_report.h"
#include "host/report/output_check_format.h"
#include "tests/host/report/parse_message.h"

namespace paddock::cli {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string FormatReportFromText(const std::string& job, Detail detail = Detail::kTable) {
  return FormatJobReport(Parse<Job>(job), detail, SIZE_MAX);
}

TEST(ModelReportTest, OmitsMetricsThatToolDoesNotReport) {
  const std::string job = R"(results {
    device { serial: "A" } case { name: "m" threads: 1 model { name: "m" } tool { name: "bench" } }
    status: OK valid: true latency_ms { mean: 12.5 min: 11 max: 14 }
    metrics { name: "decode" unit: "tokens/s" value: 31.25 better: HIGHER } metrics { name: "no" } })";
  EXPECT_THAT(FormatReportFromText(job),
              StartsWith("m, tool bench, 1 thread (times in ms)\n"
                         "device   mean    min  decode tokens/s  verdict\n"
                         "A       12.50  11.00            31.25  valid\n"));
  EXPECT_THAT(FormatReportFromText(job, Detail::kFull),
              AllOf(HasSubstr("latency   min 11.00, mean 12.50, max 14.00 ms\n"),
                    HasSubstr("decode 31.25 tokens/s (higher is better)"), Not(HasSubstr("p50")),
                    Not(HasSubstr("runs")), Not(HasSubstr("0.000"))));
}

TEST(ModelReportTest, ShowsAcceleratorAndCpuInOneTable) {
  const std::string job = R"(
    results { device { serial: "A" } case { model {} threads: 1 } status: OK valid: true
              top { index: 281 label: "tabby\033" } accuracy { count: 8 top1: 0.75 top5: 1 } }
    results { device { serial: "A" } case { model {} threads: 1 accelerator: "gpu" } status: OK
              delegation { accelerator: "gpu" share: 0.25 nodes: 8 delegated_nodes: 2 precision: "fp16" }
              agreements { against: "cpu" output: "a" max_error: 0.002 cosine: 0.9 }
              agreements { against: "cpu" output: "b" max_error: 0.5 cosine: 0.99 }
              findings { code: FALLBACK } })";
  EXPECT_THAT(FormatReportFromText(job), HasSubstr(R"(
device  accelerator  delegated   top             top-1  top-5  max error    cosine  verdict
A       cpu                      281  tabby\x1b  75.0%   100%                       valid
A       gpu          25.0% fp16                                      0.5  0.900000  INVALID

FALLBACK
    on A, accelerator gpu
)"));
  EXPECT_THAT(FormatReportFromText(job, Detail::kFull),
              AllOf(HasSubstr("gpu: 25.0% fp16, 2 of 8 nodes"), HasSubstr("over 8 inputs"),
                    HasSubstr("a against cpu: largest error 0.002, cosine 0.900000\n")));
}

TEST(ModelReportTest, LabelsEveryDifferingOption) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"compile_cache: 'cold'", "compile_cache: 'cached'", "cache cached"},
      {"model_memory: 'mapped'", "", "memory default"},
      {"", "buffers: 'copied'", "buffers copied"},
      {"runtime_library { name: 'l.so' sha256: 'a' }",
       "runtime_library { name: 'l.so' sha256: 'b' }", "library l.so #2"},
      {"pack { runtime: 'r' files { sha256: 'a' } }", "pack { runtime: 'r' files { sha256: 'b' } }",
       "pack r #2"},
      {"", "accelerator_library { name: 'd.so' }", "accelerator d.so"},
      {"accelerator_options: 'k=1'", "accelerator_options: 'k=2'", "options k=2"},
      {"", "tool { name: 'bench' }", "tool bench"}};
  for (const auto& [first, second, label] : cases) {
    EXPECT_THAT(
        FormatReportFromText(fmt::format("results {{ case {{ model {{}} {} }} }} "
                                         "results {{ case {{ model {{}} {} }} error: 'x' }}",
                                         first, second)),
        HasSubstr("    on " + label + "\n"));
  }
}

TEST(ModelReportTest, CompileOnlyRetainsTimesInNarrowTerminal) {
  const Job job = Parse<Job>(R"(results {
    device { serial: "A" } case { model {} threads: 1 compile_only: true } status: OK valid: true
    load_ms: 2 prepare_ms: 300 peak_memory_mib: 9 })");
  EXPECT_THAT(FormatJobReport(job, Detail::kTable, 20),
              StartsWith("compile only, 1 thread (times in ms)\ndevice  load  prepare  verdict\n"));
}

TEST(ModelReportTest, PartialDelegationIsNotRoundedTo100Percent) {
  EXPECT_EQ(FormatDelegatedFraction(Parse<Delegation>("share: 0.9999")), "99.9%");
  EXPECT_EQ(FormatDelegatedFraction(Parse<Delegation>("complete: true")), "100%");
  EXPECT_EQ(FormatDelegatedFraction(Parse<Delegation>("complete: false partitions: 2")), "part");
  EXPECT_EQ(FormatDelegatedFraction(Parse<Delegation>("accelerator: 'gpu'")), "");
  EXPECT_EQ(FormatMaxError(Parse<Agreement>("max_error: 0 non_finite: 1")), "not finite");
}

TEST(ModelReportTest, TruncatesProfileExceptInFullDetail) {
  std::string job = R"(results { device { serial: "A" }
    profile { iterations: 50 inference_ms: 10 ops_ms: 9.5 }
    op_types { type: "CONV_2D" op_count: 17 ms_per_inference: 9.5 percent: 100 })";
  for (int i = 1; i <= 17; ++i) {
    job += fmt::format(
        "ops {{ name: '{}/conv{}' type: 'CONV_2D' ran_on: 'XNNPACK' executions: 50 "
        "ms_per_inference: 0.5 percent: 5 cumulative_percent: {} }}",
        std::string(100, 'x'), i, 5 * i);
  }
  job += "}";
  EXPECT_THAT(
      FormatReportFromText(job),
      AllOf(ContainsRegex("Profile on A\noperator +type +ran on +executions +ms +% +cumulative\n"),
            HasSubstr("x/conv15  CONV_2D  XNNPACK          50  0.500  5.0        75.0\nand 2 more"),
            HasSubstr("\nCONV_2D         17  9.50  100.0\n"),
            HasSubstr("cover 95.0% of a profiled inference: 9.50 of 10.00 ms, over 50")));
  EXPECT_THAT(FormatReportFromText(job, Detail::kFull),
              AllOf(HasSubstr("/conv17"), Not(HasSubstr("more"))));
}

TEST(ModelReportTest, CycleProfileOmitsTimes) {
  EXPECT_THAT(FormatReportFromText("results { ops { name: 'n' cycles: 1200000 percent: 100 } }"),
              HasSubstr("operator  total cycles      %\nn              1200000  100.0\n\nJob"));
}

}  // namespace
}  // namespace paddock::cli
