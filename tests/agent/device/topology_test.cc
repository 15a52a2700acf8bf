// Tests clusters, speed ranks and CPU availability on synthetic devices.
#include <gtest/gtest.h>

#include "tests/agent/device/fake_system.h"

namespace paddock::testing {
namespace {

constexpr uint32_t kA53 = 0xd03;
constexpr uint32_t kA55 = 0xd05;
constexpr uint32_t kA57 = 0xd07;
constexpr uint32_t kA73 = 0xd09;
constexpr uint32_t kA76 = 0xd0b;
constexpr uint32_t kNeoverseN1 = 0xd0c;
constexpr uint32_t kFuturePart = 0xdfe;

class Topology : public ::testing::Test, protected FakeSystem {
 protected:
  void AddArmCluster(const std::string& cpus, uint32_t part, uint32_t max_khz) {
    AddProcessors(cpus, FormatArmId(part));
    AddPolicy(cpus, max_khz);
  }
  void AddPerCpuPolicies(std::string_view cpus, uint32_t max_khz) {
    for (const uint32_t cpu : ParseCpus(cpus).ToVector()) AddPolicy(std::to_string(cpu), max_khz);
  }
  void AddThreadPairs(uint32_t count) {
    for (uint32_t cpu = 0; cpu < 2 * count; cpu += 2) {
      const std::string pair = fmt::format("{}-{}", cpu, cpu + 1);
      WriteEach(pair, "topology/thread_siblings_list", pair);
    }
  }
  std::string DescribeClusters() const { return FormatClusters(Describe()); }
};

TEST_F(Topology, InOrderCoresAreLittleDespiteHigherClock) {
  SetCpus("0-5", "0-5");
  AddArmCluster("0-1", kA73, 1'000'000);
  AddArmCluster("2-5", kA53, 2'000'000);
  EXPECT_EQ(FormatGroups(Describe()), "little 2-5 big 0-1 prime 0-1");
}

TEST_F(Topology, RanksByCoreTypeWithoutClocks) {
  SetCpus("0-5", "0-5");
  AddProcessors("0-1", FormatArmId(kA76));
  AddProcessors("2-3", FormatArmId(kA55));
  AddProcessors("4-5", FormatArmId(kA73));
  EXPECT_EQ(DescribeClusters(), "0-1 Cortex-A76 ? #2, 2-3 Cortex-A55 ? #0, 4-5 Cortex-A73 ? #1");
}

TEST_F(Topology, UnknownCoreRanksAboveLittleCores) {
  SetCpus("0-3", "0-3");
  AddArmCluster("0-1", kFuturePart, 1'800'000);
  AddArmCluster("2-3", kA55, 2'000'000);
  EXPECT_EQ(DescribeClusters(), "0-1 unknown 1800000 #1, 2-3 Cortex-A55 2000000 #0");
}

TEST_F(Topology, CapacityOverridesClockForUnknownCores) {
  SetCpus("0-3", "0-3");
  AddArmCluster("0-1", kFuturePart, 3'000'000);
  AddArmCluster("2-3", kFuturePart + 1, 2'500'000);
  WriteEach("0-1", "cpu_capacity", "400");
  WriteEach("2-3", "cpu_capacity", "1024");
  EXPECT_EQ(FormatGroups(Describe()), "little 0-1 big 2-3 prime 2-3");
}

TEST_F(Topology, SplitsClustersByCapacity) {
  SetCpus("0-3", "0-3");
  WriteEach("0-1", "cpu_capacity", "1024");
  WriteEach("2-3", "cpu_capacity", "400");
  EXPECT_EQ(DescribeClusters(), "0-1 unknown ? #1, 2-3 unknown ? #0");
}

TEST_F(Topology, SplitsSameCoreTypeByClock) {
  SetCpus("0-1", "0-1");
  AddProcessors("0-1", "vendor_id : AuthenticAMD\ncpu family : 26\nmodel : 2\n");
  AddPerCpuPolicies("0", 1'800'000);
  AddPerCpuPolicies("1", 3'000'000);
  EXPECT_EQ(DescribeClusters(), "0 Zen 5 1800000 #0, 1 Zen 5 3000000 #1");
  EXPECT_EQ(FormatGroups(Describe()), "little 0 big 1 prime 1");
}

TEST_F(Topology, OfflineCoreRemainsInItsCpufreqPolicy) {
  SetCpus("0-7", "0-2,4-6");
  AddProcessors("0-2", FormatArmId(kA55));
  AddProcessors("4-6", FormatArmId(kA76));
  AddPolicy("0-3", 1'800'000);
  AddPolicy("4-7", 2'400'000);
  WriteEach("0-2,4-6", "topology/core_siblings_list", "0-2,4-6");
  EXPECT_EQ(DescribeClusters(), "0-3 Cortex-A55 1800000 #0, 4-7 Cortex-A76 2400000 #1");
}

TEST_F(Topology, OfflineClusterInheritsNothingAndRanksByCpuIndex) {
  SetCpus("0-7", "0-3");
  AddArmCluster("0-3", kA55, 1'800'000);
  EXPECT_EQ(DescribeClusters(), "0-3 Cortex-A55 1800000 #0, 4-7 unknown ? #1");
  WriteEach("4-7", "of_node/compatible", std::string("arm,cortex-a76\0arm,armv8\0", 25));
  EXPECT_EQ(DescribeClusters(), "0-3 Cortex-A55 1800000 #0, 4-7 Cortex-A76 ? #1");
}

TEST_F(Topology, OfflineFirstClusterIsLittle) {
  SetCpus("0-7", "4-7");
  AddArmCluster("4-7", kA76, 2'400'000);
  EXPECT_EQ(DescribeClusters(), "0-3 unknown ? #0, 4-7 Cortex-A76 2400000 #1");
}

TEST_F(Topology, SingleIdBlockAppliesOnlyToPlausibleCluster) {
  SetCpus("0-7", "0-7");
  AddProcessors("0-7", "");
  AddCpuInfo(FormatArmId(kA57));
  AddPolicy("0-3", 1'400'000);
  AddPolicy("4-7", 2'000'000);
  EXPECT_EQ(DescribeClusters(), "0-3 unknown 1400000 #0, 4-7 Cortex-A57 2000000 #1");
  AddCpuInfo("Hardware\t: Qualcomm Technologies, Inc MSM8994\n");
  EXPECT_EQ(DescribeClusters(), "0-3 Cortex-A53 1400000 #0, 4-7 Cortex-A57 2000000 #1");
}

TEST_F(Topology, FallsBackToPolicyDirectoriesAndIdRegisters) {
  SetCpus("0-1", "0-1");
  WriteEach("0-1", "regs/identification/midr_el1", "0x00000000414fd0b1");
  Write(GetCpuPath("cpufreq/policy0/related_cpus"), "0 1 \n");
  Write(GetCpuPath("cpufreq/policy0/cpuinfo_max_freq"), "2400000\n");
  Write(GetCpuPath("cpufreq/policy0/cpuinfo_min_freq"), "600000\n");
  EXPECT_EQ(DescribeClusters(), "0-1 Cortex-A76 2400000 #0");
  EXPECT_EQ(Describe().clusters(0).min_khz(), 600'000);
}

TEST_F(Topology, ServerClustersBySocketNotTile) {
  SetCpus("0-31", "0-30");
  AddProcessors("0-30", FormatArmId(kNeoverseN1));
  AddPerCpuPolicies("0-30", 3'000'000);
  WriteEach("0-15", "topology/core_siblings_list", "0-15");
  WriteEach("16-30", "topology/core_siblings_list", "16-30");
  for (uint32_t cpu = 0; cpu < 30; cpu += 2) {
    const std::string tile = fmt::format("{}-{}", cpu, cpu + 1);
    WriteEach(tile, "topology/cluster_cpus_list", tile);
  }
  EXPECT_EQ(DescribeClusters(), "0-15 Neoverse-N1 3000000 #0, 16-31 Neoverse-N1 3000000 #0");
  EXPECT_EQ(FormatGroups(Describe()), "little 0-31 big 0-31 prime 0-31");
}

TEST_F(Topology, MergesSingleCoreVirtualSockets) {
  SetCpus("0-3", "0-3");
  Write(GetCpuPath("possible"), "0-239\n");
  AddProcessors("0-3", FormatIntelId(85) + "cpu MHz : 2500.000\n");
  AddThreadPairs(2);
  for (const char* pair : {"0-1", "2-3"}) {
    WriteEach(pair, "topology/core_siblings_list", pair);
    WriteEach(pair, "cache/index3/shared_cpu_list", pair);
  }
  EXPECT_EQ(DescribeClusters(), "0-3 Skylake ? #0");
}

TEST_F(Topology, ChipletsHaveEqualRankAndUseBoostClock) {
  SetCpus("0-7", "0-7");
  AddProcessors("0-7", "vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 33\n");
  AddPerCpuPolicies("0-7", 4'900'000);
  WriteEach("0-7", "cpufreq/scaling_available_frequencies", "2800000 2200000");
  WriteEach("0-1,4-5", "cache/index3/shared_cpu_list", "0-1,4-5");
  WriteEach("2-3,6-7", "cache/index3/shared_cpu_list", "2-3,6-7");
  EXPECT_EQ(DescribeClusters(), "0-1,4-5 Zen 3 4900000 #0, 2-3,6-7 Zen 3 4900000 #0");
}

TEST_F(Topology, EarlyAtomClustersByModule) {
  SetCpus("0-3", "0-3");
  AddProcessors("0-3", FormatIntelId(0x37));
  AddPolicy("0-3", 1'800'000);
  EXPECT_EQ(DescribeClusters(), "0-1 Silvermont 1800000 #0, 2-3 Silvermont 1800000 #0");
}

TEST_F(Topology, DetectsHybridX86FromSiblingsOrPmuCpuLists) {
  SetCpus("0-7", "0-7");
  AddProcessors("0-7", FormatIntelId(0x9a));
  EXPECT_EQ(DescribeClusters(), "0-7 Alder Lake ? #0");
  AddThreadPairs(2);
  EXPECT_EQ(DescribeClusters(), "0-3 Golden Cove ? #1, 4-7 Gracemont ? #0");
  Write("/sys/devices/cpu_core/cpus", "0-5\n");
  Write("/sys/devices/cpu_atom/cpus", "6-7\n");
  EXPECT_EQ(DescribeClusters(), "0-5 Golden Cove ? #1, 6-7 Gracemont ? #0");
}

TEST_F(Topology, OfflineHybridThreadIsNotSolePrimeCore) {
  SetCpus("0-5", "0,2,4-5");
  AddProcessors("0,2,4-5", FormatIntelId(0xfe));
  Write("/sys/devices/cpu_core/cpus", "0,2\n");
  Write("/sys/devices/cpu_atom/cpus", "4-5\n");
  EXPECT_EQ(DescribeClusters(), "0-2 P-core ? #1, 3 unknown ? #1, 4-5 E-core ? #0");
}

TEST_F(Topology, FallsBackToOneClusterOfAllowedCpus) {
  EXPECT_EQ(FormatClusters(Describe("2-3")), "2-3 unknown ? #0");
  EXPECT_EQ(Describe("").clusters_size(), 0);
}

TEST_F(Topology, RefreshUpdatesOnlyAvailability) {
  SetCpus("0-7", "0-6");
  Write(GetCpuPath("isolated"), "1,7\n");
  Write(GetCpuPath(0, "core_ctl/global_state"),
        "CPU4\n\tCPU: 4\n\tPaused: 0\n\tCluster paused CPUs: 1\nCPU5\n\tCPU: 5\n\tPaused: 1\n");
  Device device = Describe("0-3");
  EXPECT_EQ(FormatCpuRange(device.offline_cpus()), "7");
  EXPECT_EQ(FormatCpuRange(device.isolated_cpus()), "1,5");
  EXPECT_EQ(FormatCpuRange(device.outside_cpuset_cpus()), "4-6");

  SetCpus("0-1", "0-7");
  WriteEach("0-7", "isolate", "0");
  WriteEach("6", "isolate", "1");
  ReadCpuAvailability(files(), ParseCpus("0-7"), &device);
  EXPECT_EQ(FormatCpuRange(device.offline_cpus()), "");
  EXPECT_EQ(FormatCpuRange(device.isolated_cpus()), "1,6-7");
  EXPECT_EQ(FormatCpuRange(device.outside_cpuset_cpus()), "");
  EXPECT_EQ(FormatClusters(device), "0-7 unknown ? #0");
}

TEST_F(Topology, FallsBackToCpuDirectories) {
  WriteEach("0", "cpu_capacity", "1024");
  WriteEach("1", "online", "0");
  const Device device = Describe("0");
  EXPECT_EQ(FormatClusters(device), "0-1 unknown ? #0");
  EXPECT_EQ(FormatCpuRange(device.offline_cpus()), "1");
}

}  // namespace
}  // namespace paddock::testing
