#include "host/jobs/dataset_images.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

// The archive has two raw tensors, and then the file `last_name`.
absl::StatusOr<bool> CheckDatasetEndingWith(const std::string& last_name,
                                            const std::string& content) {
  const testing::TempDirectory directory;
  directory.Write("0/a", std::string(513, 'a'));
  directory.Write("0/b", std::string(512, 'b'));
  directory.Write("1/" + last_name, content);
  const std::string command =
      "cd " + directory.path().string() + " && tar --format=ustar -cf set.tar 0 1";
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  return ContainsDatasetImage(directory.path() / "set.tar");
}

TEST(DatasetImages, FindsImageBySuffixOrSignature) {
  EXPECT_FALSE(CheckDatasetEndingWith("c.npy", "\x93NUMPY").value());
  EXPECT_FALSE(CheckDatasetEndingWith("c", "BM").value());
  EXPECT_TRUE(CheckDatasetEndingWith("c.BMP", "c").value());
  EXPECT_TRUE(CheckDatasetEndingWith("c", "\xff\xd8\xff").value());
}

TEST(DatasetImages, RejectsInvalidArchive) {
  const testing::TempDirectory directory;
  EXPECT_FALSE(ContainsDatasetImage(directory.Write("set.tar", std::string(2000, 'x'))).ok());
}

}  // namespace
}  // namespace paddock
