#include "common/base/blob_writer.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <string>

#include "common/base/files.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

using ::testing::IsEmpty;

TEST(BlobWriter, CommitsOnlyIfHashMatches) {
  const testing::TempDirectory directory;
  const std::string abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  {
    const auto truncated = *BlobWriter::Create(directory.path());
    ASSERT_TRUE(truncated->Append("ab").ok());
    EXPECT_TRUE(absl::IsDataLoss(truncated->Commit(abc).status()));
  }
  EXPECT_THAT(ListDirectory(directory.path()), IsEmpty());

  const auto complete = *BlobWriter::Create(directory.path());
  ASSERT_TRUE(complete->Append("abc").ok());
  EXPECT_EQ(*complete->Commit(abc), abc);
  EXPECT_TRUE(BlobWriter::IsIntact(directory.path() / abc, 3));
  chmod((directory.path() / abc).c_str(), 0600);
  directory.Write(abc, "xyz");
  EXPECT_FALSE(BlobWriter::IsIntact(directory.path() / abc, 3));
}

}  // namespace
}  // namespace paddock
