// Tests the evaluation of model outputs, delegation and accuracy from agent events.
#include "host/analysis/output_checks.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/host/analysis/model_results.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::ParseTextProto;

std::vector<std::string> GetFindingCodes(const Result& result) {
  std::vector<std::string> codes;
  for (const Finding& finding : result.findings())
    codes.push_back(Finding::Code_Name(finding.code()));
  return codes;
}

bool IsOutputValid(const std::string& options, const std::string& outputs) {
  const Result result = BuildResultFromEvents(options, "", "events { outputs {" + outputs + "} }");
  EXPECT_EQ(result.status(), Result::OK) << result.error();
  if (!result.valid()) {
    EXPECT_THAT(GetFindingCodes(result), ElementsAre("WRONG_OUTPUT"));
  }
  return result.valid();
}

TEST(ExpectTop, TopClassesMustMatchInOrder) {
  const std::string top = "top { index: 7 score: 0.8 } top { index: 2 score: 0.1 } lowest_score: 0";
  EXPECT_TRUE(IsOutputValid("expect_top: [7, 2]", top));
  EXPECT_FALSE(IsOutputValid("expect_top: [2, 7]", top));
  EXPECT_FALSE(IsOutputValid("expect_top: [7, 9]", top));
  EXPECT_FALSE(IsOutputValid("expect_top: [7, 2, 9]", top));
  EXPECT_FALSE(IsOutputValid("expect_top: 7", ""));
}

TEST(ExpectTop, ScoresWithinThreeStepsTie) {
  const std::string top =
      "top { index: 7 score: 200 } top { index: 2 score: 10 } score_step: 1 lowest_score: 0 ";
  EXPECT_TRUE(IsOutputValid("expect_top: [7, 9]", top + "expected { index: 9 score: 7 }"));
  EXPECT_FALSE(IsOutputValid("expect_top: [7, 9]", top + "expected { index: 9 score: 6 }"));
  EXPECT_FALSE(IsOutputValid("expect_top: [7, 9] tie: 0", top + "expected { index: 9 score: 9 }"));
}

TEST(ExpectTop, ConstantOutputIsNotATie) {
  EXPECT_FALSE(IsOutputValid("expect_top: 0", "top { index: 0 score: 0 } lowest_score: 0"));
}

TEST(Agreement, CpuCheckAllowsRoundingButRejectsScaleErrorAndNan) {
  const auto is_output_valid = [](const std::string& options, const std::string& metrics) {
    return IsOutputValid("check_cpu: true " + options,
                         "agreements { against: 'cpu' " + metrics + "}");
  };
  const std::string rounded = "mismatches: 40 cosine: 0.9999 relative_error: 0.01";
  EXPECT_TRUE(is_output_valid("", rounded));
  EXPECT_FALSE(is_output_valid("atol: 0", rounded));
  EXPECT_FALSE(is_output_valid("min_cosine: 0.99999", rounded));
  EXPECT_FALSE(is_output_valid("", "mismatches: 40 cosine: 1 relative_error: 1"));
  EXPECT_FALSE(is_output_valid("", "mismatches: 40 relative_error: 1"));
  EXPECT_FALSE(is_output_valid("", rounded + " non_finite: 1"));
}

TEST(Agreement, MissingCheckFailsResult) {
  for (const char* options : {"check_cpu: true", "references {}", "accelerator: 'gpu'"}) {
    const Result result = BuildResultFromEvents(options, "delegation { complete: true }", "");
    EXPECT_EQ(result.status(), Result::FAILED) << options;
    EXPECT_FALSE(result.has_latency_ms());
  }
}

TEST(Delegation, ValidityDependsOnDelegatedFraction) {
  const auto on_gpu = [](const std::string& options, const std::string& delegation_fields) {
    return BuildResultFromEvents("accelerator: 'gpu' check_cpu: false " + options,
                                 "delegation {" + delegation_fields + "}", "");
  };
  EXPECT_THAT(GetFindingCodes(on_gpu("", "nodes: 30 delegated_nodes: 30")), IsEmpty());
  const Result half = on_gpu("", "nodes: 30 delegated_nodes: 15");
  EXPECT_THAT(GetFindingCodes(half), ElementsAre("PARTIAL_DELEGATION"));
  EXPECT_TRUE(half.valid());
  EXPECT_EQ(half.delegation().share(), 0.5);
  const std::string below_half = "nodes: 30 delegated_nodes: 14";
  EXPECT_THAT(GetFindingCodes(on_gpu("", below_half)), ElementsAre("FALLBACK"));
  EXPECT_FALSE(on_gpu("", below_half).valid());
  EXPECT_TRUE(on_gpu("min_delegated: 0.4", below_half).valid());
  EXPECT_FALSE(on_gpu("min_delegated: 0", "nodes: 30 delegated_nodes: 0").valid());
  EXPECT_FALSE(on_gpu("", "").valid());
  const Result skipped = on_gpu("skip_unsupported: true", below_half);
  EXPECT_EQ(skipped.status(), Result::SKIPPED);
  EXPECT_THAT(skipped.error(), HasSubstr("14 of 30"));
  EXPECT_FALSE(skipped.has_latency_ms());
}

TEST(Delegation, UnknownShareIsValidWithFinding) {
  const Result result =
      BuildResultFromEvents("accelerator: 'gpu' check_cpu: false skip_unsupported: true",
                            "delegation { share_unknown: true }", "");
  EXPECT_THAT(GetFindingCodes(result), ElementsAre("DELEGATION_UNKNOWN"));
  EXPECT_TRUE(result.valid());
  EXPECT_EQ(result.delegation().ShortDebugString(), R"(accelerator: "gpu" share_unknown: true)");
}

TEST(Accuracy, ComputesWilsonInterval) {
  auto accuracy = ParseTextProto<Accuracy>("count: 100 top1_count: 90 top5_count: 99");
  ASSERT_TRUE(SummarizeAccuracy(&accuracy).ok());
  EXPECT_DOUBLE_EQ(accuracy.top5(), 0.99);
  EXPECT_NEAR(accuracy.top1_low(), 0.8256, 1e-4);
  EXPECT_NEAR(accuracy.top1_high(), 0.9448, 1e-4);
  accuracy.set_top5_count(101);
  EXPECT_FALSE(SummarizeAccuracy(&accuracy).ok());
}

}  // namespace
}  // namespace paddock
