#include "common/base/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>

#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

TEST(Files, RemoveTreeDoesNotFollowLinks) {
  const testing::TempDirectory directory;
  const std::filesystem::path link_target = directory.Write("kept/file", "x");
  const std::filesystem::path unreadable = directory.Write("tree/closed/file", "x").parent_path();
  create_directory_symlink(link_target.parent_path(), directory.path() / "tree/link");
  chmod(unreadable.c_str(), 0);
  RemoveTree(directory.path() / "tree");
  EXPECT_FALSE(exists(directory.path() / "tree"));
  EXPECT_TRUE(exists(link_target));
}

}  // namespace
}  // namespace paddock
