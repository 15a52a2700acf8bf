#include "agent/process/proc_files.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>

namespace paddock {
namespace {

TEST(ProcFiles, ParsesTaskNameContainingDelimiters) {
  std::string line = "7 (a) Z 1 (b) R 42";
  for (int field = 5; field <= 52; ++field) line += " " + std::to_string(field);
  const std::optional<TaskStat> stat = ParseTaskStat(line);
  ASSERT_TRUE(stat);
  EXPECT_EQ(stat->name, "a) Z 1 (b");
  EXPECT_EQ(stat->parent, 42);
  EXPECT_EQ(stat->cpu, 39);
  EXPECT_FALSE(ParseTaskStat("7 (cut) R 1"));
}

}  // namespace
}  // namespace paddock
