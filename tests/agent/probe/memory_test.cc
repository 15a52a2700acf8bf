#include "agent/probe/memory.h"

#include <gmock/gmock.h>

#include "tests/support/temp_directory.h"

namespace paddock::probe {
namespace {

// "level KiB, ...", for caches given as level, type and size.
std::string FormatWorkingSets(const std::vector<std::array<const char*, 3>>& caches,
                              uint64_t ram_mib) {
  const testing::TempDirectory root;
  for (int index = 0; const auto& [level, type, size] : caches) {
    const std::string directory =
        "sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index++);
    root.Write(directory + "/level", level);
    root.Write(directory + "/type", type);
    root.Write(directory + "/size", size);
  }
  std::string text;
  for (const WorkingSet& set : ChooseWorkingSets(SystemFiles(root.path()), 0, ram_mib << 20)) {
    text += set.level + " " + std::to_string(set.size_bytes >> 10) + ",";
  }
  return text;
}

TEST(WorkingSets, FitEachCacheAndExceedPreviousLevel) {
  EXPECT_EQ(FormatWorkingSets({{"1", "Data", "48K"},
                               {"1", "Instruction", "256K"},
                               {"2", "Unified", "1024K"},
                               {"3", "Unified", "32768K"}},
                              24'000),
            "L1 16,L2 256,L3 4096,memory 131072,");
  // Half of this L3 would fit the L2.
  EXPECT_EQ(FormatWorkingSets(
                {{"1", "Data", "64K"}, {"2", "Unified", "1024K"}, {"3", "Unified", "2048K"}}, 8000),
            "L1 32,L2 256,memory 131072,");
}

TEST(WorkingSets, HandleUnknownLevelsAndLowMemory) {
  EXPECT_EQ(FormatWorkingSets({{"1", "Data", ""}}, 512),
            "L1 16,cache 128,cache 2048,memory 65536,");
}

}  // namespace
}  // namespace paddock::probe
