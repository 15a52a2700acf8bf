#include <gmock/gmock.h>

#include "host/report/export/formats.h"
#include "host/report/job_report.h"
#include "tests/host/report/parse_message.h"

namespace paddock::cli {
namespace {

TEST(VerdictReport, AllFormatsShowVerdictStatisticAndUnpairedCase) {
  const Job job = Parse<Job>(R"(state: DONE compares: true summary {slower: 1 not_compared: 1}
      verdict: REGRESSION failures {verdict: REGRESSION message: 'the cause' comparison_index: 0}
      comparisons {base_name: 'net' new_name: 'net' baseline_job: 'b45e' ratio: 1 outcome: SLOWER
                   changed: MEAN mean_ratio: 2 mean_ratio_low: 1.9 mean_ratio_high: 2.1}
      comparisons {new_name: 'added' problem: 'it has no baseline'})");
  for (const std::string& text :
       {FormatJobReport(job, Detail::kTable, 80), exports::WriteMarkdown(job).text,
        exports::WriteHtml(job).text, exports::WriteJunit(job).text}) {
    for (const char* expected : {"REGRESSION", "the cause", "job b45e", "SLOWER (mean)",
                                 "+100.0% (+90.0% to +110.0%)", "it has no baseline"}) {
      EXPECT_THAT(text, ::testing::HasSubstr(expected));
    }
  }
}

TEST(VerdictReport, EscapesNotes) {
  const Job job = Parse<Job>("state: DONE verdict: PASS notes: 'a derived <i>name'");
  EXPECT_THAT(FormatJobReport(job, Detail::kTable, 80),
              ::testing::HasSubstr("a derived <i>name\n"));
  EXPECT_THAT(exports::WriteMarkdown(job).text, ::testing::HasSubstr(R"(a derived \<i\>name)"));
  EXPECT_THAT(exports::WriteHtml(job).text, ::testing::HasSubstr("a derived &lt;i&gt;name"));
}

TEST(VerdictReport, JunitOmitsErrorForToleratedDeviceLoss) {
  Job job = Parse<Job>("state: DONE results {status: LOST} left_out {state: UNAVAILABLE}");
  job.set_verdict(Job::PASS);
  EXPECT_THAT(exports::WriteJunit(job).text,
              ::testing::HasSubstr(R"(tests="2" failures="0" errors="0")"));
  job.MergeFrom(Parse<Job>("verdict: FARM_ERROR failures {verdict: FARM_ERROR}"));
  EXPECT_THAT(exports::WriteJunit(job).text,
              ::testing::HasSubstr(R"(tests="2" failures="0" errors="2")"));
}

}  // namespace
}  // namespace paddock::cli
