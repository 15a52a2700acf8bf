#include "agent/workload/tool_affinity.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

namespace paddock {
namespace {

using ::testing::HasSubstr;

Device MakeThreeClusterDevice() {
  Device device;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "clusters {cpus: [0, 1, 2, 3] max_khz: 1800000} clusters {cpus: [4, 5, 6] max_khz: 2400000} "
      "clusters {cpus: 7 max_khz: 2800000} groups {little: [0, 1, 2, 3]}",
      &device));
  return device;
}

Case MakeToolCase(const std::string& runtime, uint32_t threads) {
  Case spec;
  spec.mutable_tool()->set_name("tool");
  spec.set_runtime(runtime);
  spec.set_threads(threads);
  return spec;
}

// Returns the tool's only argument, or the error.
std::string AdaptToolCase(const Case& spec, const std::string& cpus) {
  std::vector<std::string> arguments = {"--power_mode=3"};
  const absl::Status status =
      AdaptToolToCpus(spec, MakeThreeClusterDevice(), *CpuSet::ParseList(cpus), &arguments);
  return status.ok() ? arguments[0] : GetMessage(status);
}

TEST(ToolAffinity, MnnDefaultsToItsOwnClusters) {
  const auto select_cpus = [](Case spec) {
    SelectToolCpus(MakeThreeClusterDevice(), &spec);
    return spec.cpus();
  };
  EXPECT_EQ(select_cpus(MakeToolCase("mnn", 1)), "");
  EXPECT_EQ(select_cpus(MakeToolCase("mnn", 2)), "4-7");
  EXPECT_EQ(select_cpus(MakeToolCase("mnn", 4)), "4-7");
  EXPECT_EQ(select_cpus(MakeToolCase("mnn", 5)), "0-7");
  EXPECT_EQ(select_cpus(MakeToolCase("ncnn", 2)), "");
}

TEST(ToolAffinity, MnnRejectsOtherCpus) {
  EXPECT_THAT(AdaptToolCase(MakeToolCase("mnn", 2), "0-3"), HasSubstr("binds itself to CPUs 4-7"));
  EXPECT_EQ(AdaptToolCase(MakeToolCase("mnn", 2), "4-7"), "--power_mode=3");
  EXPECT_EQ(AdaptToolCase(MakeToolCase("mnn", 1), "0"), "--power_mode=3");
}

TEST(ToolAffinity, PaddleLiteSelectsLittleKernelsOnLittleCores) {
  const Case spec = MakeToolCase("paddle-lite", 2);
  EXPECT_EQ(AdaptToolCase(spec, "6-7"), "--power_mode=3");
  EXPECT_EQ(AdaptToolCase(spec, "0-3"), "--power_mode=1");
  EXPECT_THAT(AdaptToolCase(spec, "2-3"), HasSubstr("use --cpus little"));
}

}  // namespace
}  // namespace paddock
