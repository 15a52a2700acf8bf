#include "agent/workload/runner_messages.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

namespace paddock {
namespace runner_messages_test {

using ::testing::HasSubstr;

LoadReply ParseLoadReply(const std::string& text) {
  LoadReply loaded;
  ReadReply(nlohmann::json::parse(text), &loaded);
  return loaded;
}

TEST(RunnerMessages, RunnerMustDeclareFieldsThatChangeTheMeasurement) {
  const LoadReply minimal = ParseLoadReply(R"({"runtime":{}})");
  const LoadReply with_signature = ParseLoadReply(R"({"runtime":{},"features":["signature"]})");
  Case spec;
  spec.add_input_ranges()->set_tensor("mask");
  EXPECT_TRUE(CheckRunnerFeatures(spec, minimal).ok());
  spec.set_signature("decode");
  EXPECT_THAT(GetMessage(CheckRunnerFeatures(spec, minimal)), HasSubstr("--signature"));
  EXPECT_TRUE(CheckRunnerFeatures(spec, with_signature).ok());
  spec.add_values()->add_elements("1");
  EXPECT_THAT(GetMessage(CheckRunnerFeatures(spec, with_signature)), HasSubstr("--value"));
}

TEST(RunnerMessages, CpuReferenceLaunchHasSameSignatureAndInputs) {
  Case spec;
  spec.set_signature("decode");
  spec.add_values()->add_elements("16000");
  spec.add_input_ranges()->set_high(7);
  const nlohmann::json request = BuildLoadRequest(spec, LaunchPurpose::kCpuReference);
  EXPECT_EQ(request.at("signature"), "decode");
  EXPECT_EQ(request.at("values").dump(), R"([{"elements":["16000"],"name":""}])");
  EXPECT_EQ(request.at("ranges").dump(), R"([{"high":7.0,"low":0.0,"name":""}])");
}

TEST(RunnerMessages, DynamicDimensionIsNotReportedAsZero) {
  const LoadReply loaded = ParseLoadReply(R"({"runtime":{},"outputs":[{"shape":[2,-1]}]})");
  EXPECT_TRUE(loaded.launched.runtime().outputs().empty());
}

TEST(RunnerMessages, ListsAtMostFiveGeneratedInputs) {
  EXPECT_EQ(DescribeGeneratedInputs({}), "");
  EXPECT_THAT(DescribeGeneratedInputs({.generated_inputs = {"a", "b", "c", "d", "e", "f", "g"}}),
              HasSubstr("'a', 'b', 'c', 'd', 'e' and 2 more were generated"));
}

}  // namespace runner_messages_test
}  // namespace paddock
