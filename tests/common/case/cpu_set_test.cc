#include "common/case/cpu_set.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>

namespace paddock {
namespace {

TEST(CpuSet, ListsAndMasksRoundTrip) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    CpuSet set;
    const uint32_t range = trial % 2 == 0 ? 12 : CpuSet::kMaxCpus;
    for (int i = 0; i < trial % 20; ++i) set.Add(random() % range);
    EXPECT_EQ(*CpuSet::ParseList(set.FormatList()), set) << set.FormatList();
    EXPECT_EQ(*CpuSet::ParseMask(set.FormatMask()), set) << set.FormatMask();
  }
  EXPECT_EQ(CpuSet::ParseMask(" 0xF0\n")->FormatList(), "4-7");
  EXPECT_EQ(CpuSet::ParseList("0 1 2,7\n")->FormatMask(), "87");
}

TEST(CpuSet, RejectsInvalidSyntax) {
  for (const char* list : {"7-4", "1-2-3", "-1", "a", "1024", "0-4294967295"}) {
    EXPECT_FALSE(CpuSet::ParseList(list).ok()) << list;
  }
  for (const char* mask : {"", "0x", "g", "-1"}) EXPECT_FALSE(CpuSet::ParseMask(mask).ok()) << mask;
}

}  // namespace
}  // namespace paddock
