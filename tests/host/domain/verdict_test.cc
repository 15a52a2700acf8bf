#include "host/domain/verdict.h"

#include <gmock/gmock.h>

#include "tests/support/text_proto.h"

namespace paddock {
namespace {

Job ComputeVerdictFromText(const std::string& job_text) {
  Job job = testing::ParseTextProto<Job>(job_text);
  ResultCounts counts;
  for (const Result& result : job.results()) counts.Add(result);
  if (job.compares()) SummarizeComparisons(&job);
  ComputeVerdict(counts, &job);
  return job;
}

TEST(JobVerdict, DependsOnResultsAndGate) {
  const std::string valid = "results {status: OK valid: true} ";
  const std::string invalid = "results {status: OK valid: false} ";
  const std::string lost = "results {status: LOST} ";
  const std::string skipped = "results {status: SKIPPED} ";
  const std::string allowed_skip = "results {status: SKIPPED case {skip_unsupported: true}} ";
  const auto format_comparison = [](const std::string& fields) {
    return "comparisons {base_name: 'b' " + fields + "} ";
  };
  const std::string same = "compares: true " + valid + format_comparison("outcome: SAME ratio: 1");
  const std::string slower = same + format_comparison("outcome: SLOWER ratio: 2");
  const std::string faster = same + format_comparison("outcome: FASTER ratio: 0.5");
  const std::string undecided = same + format_comparison("outcome: UNDECIDED ratio: 1");
  const std::string outputs =
      same + format_comparison("outcome: SAME ratio: 1 outputs_changed: true");
  const std::string unpaired = "comparisons {outcome: UNDECIDED problem: 'no baseline'} ";
  const std::string lost_device = lost + format_comparison("device_id: 'other' problem: 'LOST'");
  const std::vector<std::pair<std::string, Job::Verdict>> scenarios = {
      {valid, Job::PASS},
      {skipped, Job::FAIL},
      {skipped + valid, Job::PASS},
      {skipped + valid + invalid, Job::FAIL},
      {skipped + valid + invalid + lost, Job::FARM_ERROR},
      {allowed_skip, Job::PASS},
      {allowed_skip + "results {status: FAILED}", Job::FAIL},
      {valid + "state: CANCELLED", Job::FAIL},
      {valid + "results {status: CANCELLED}", Job::FAIL},
      {valid + "left_out {state: UNAVAILABLE}", Job::FARM_ERROR},
      {valid + "left_out {state: OFFLINE}", Job::PASS},
      {"error: 'no device matches'", Job::FARM_ERROR},
      {same, Job::PASS},
      {slower, Job::REGRESSION},
      {slower + lost_device + invalid, Job::REGRESSION},
      {slower + "gate {fail_on: FASTER}", Job::REGRESSION},
      {slower + "gate {fail_on: NEVER}", Job::PASS},
      {faster, Job::PASS},
      {faster + "gate {fail_on: FASTER}", Job::REGRESSION},
      {undecided, Job::PASS},
      {undecided + "gate {fail_on: UNDECIDED}", Job::REGRESSION},
      {outputs, Job::PASS},
      {outputs + "gate {fail_on: OUTPUTS}", Job::REGRESSION},
      {same + unpaired, Job::PASS},
      {same + unpaired + "gate {fail_on: UNDECIDED min_devices: 1}", Job::PASS},
      {same + unpaired + "gate {fail_on: NOT_COMPARED}", Job::REGRESSION},
      {same + format_comparison("problem: 'BASE: failed'") + "gate {fail_on: NEVER}", Job::FAIL},
      {"compares: true " + allowed_skip + unpaired + "gate {fail_on: NEVER}", Job::FAIL},
      {"compares: true " + valid + unpaired, Job::FAIL},
      {same + lost_device, Job::FARM_ERROR},
      {same + lost_device + "gate {min_devices: 1}", Job::PASS},
      {same + lost_device + "gate {min_devices: 2}", Job::FARM_ERROR},
      {same + invalid + "gate {min_devices: 2}", Job::FAIL},
  };
  for (const auto& [job_text, expected] : scenarios) {
    const Job job = ComputeVerdictFromText(job_text);
    EXPECT_EQ(Job::Verdict_Name(job.verdict()), Job::Verdict_Name(expected)) << job_text;
    EXPECT_EQ(job.failures().empty(), expected == Job::PASS) << job_text;
  }
}

TEST(JobVerdict, FailureIndexesSortedComparisons) {
  const Job job = ComputeVerdictFromText(R"(compares: true results {status: OK valid: true}
      comparisons {base_name: 'z' new_name: 'z' outcome: SLOWER ratio: 2}
      comparisons {base_name: 'a' new_name: 'a' outcome: SAME ratio: 1})");
  ASSERT_EQ(job.failures_size(), 1);
  EXPECT_EQ(job.failures(0).comparison_index(), 1);
  EXPECT_EQ(job.comparisons(1).new_name(), "z");
}

TEST(JobVerdict, FailuresHaveBoundedSize) {
  std::string job_text = "compares: true ";
  for (int i = 0; i < 1005; ++i) {
    job_text += "comparisons {base_name: 'b' outcome: SLOWER ratio: 2 new_name: '" +
                std::string(600, 'n') + "'}";
  }
  const Job job = ComputeVerdictFromText(job_text);
  ASSERT_EQ(job.failures_size(), 1001);
  EXPECT_LE(job.failures(0).message().size(), 500);
  EXPECT_THAT(job.failures(0).message(), ::testing::EndsWith("is SLOWER"));
  EXPECT_THAT(job.failures(1000).message(), ::testing::StartsWith("5 more"));
}

}  // namespace
}  // namespace paddock
