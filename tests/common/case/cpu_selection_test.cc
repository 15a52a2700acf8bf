#include "common/case/cpu_selection.h"

#include <gmock/gmock.h>

#include <utility>

#include "common/base/status.h"
#include "common/case/cpu_set.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;

// Returns a device whose fastest core does not have the highest CPU number.
Device MakeThreeClusterDevice() {
  Device device;
  for (const auto& [list, rank] : {std::pair("0-1", 0), std::pair("2", 2), std::pair("3-5", 1)}) {
    Cluster* cluster = device.add_clusters();
    CpuSet::ParseList(list)->CopyTo(cluster->mutable_cpus());
    cluster->set_speed_rank(rank);
  }
  CpuSet::ParseList("2-5")->CopyTo(device.mutable_groups()->mutable_big());
  return device;
}

TEST(CpuSelection, SelectsFastestUsableCoresByDefault) {
  const Device device = MakeThreeClusterDevice();
  EXPECT_EQ(SelectCpus(device, "", 2, GetAllCpus(device))->FormatList(), "2,5");
  EXPECT_EQ(SelectCpus(device, "", 2, CpuSet::FromRange({0, 1, 3}))->FormatList(), "1,3");
  EXPECT_EQ(SelectCpus(device, "", 99, GetAllCpus(device))->FormatList(), "0-5");
}

TEST(CpuSelection, ParsesKeywordsAndReportsMissingCpus) {
  const auto select_cpus = [](const char* selection) {
    return SelectCpus(MakeThreeClusterDevice(), selection, 1, {});
  };
  EXPECT_EQ(select_cpus(" Big ")->FormatList(), "2-5");
  EXPECT_EQ(select_cpus("cluster:2")->FormatList(), "3-5");
  EXPECT_TRUE(select_cpus("unpinned")->empty());
  EXPECT_THAT(GetMessage(select_cpus("4-7").status()), HasSubstr("no CPU 6-7: the CPUs are 0-5"));
  EXPECT_THAT(GetMessage(select_cpus("cluster:3").status()), HasSubstr("0 to 2"));
  EXPECT_FALSE(CheckCpuSelection("huge").ok());
  EXPECT_TRUE(CheckCpuSelection("cluster:9").ok());
}

}  // namespace
}  // namespace paddock
