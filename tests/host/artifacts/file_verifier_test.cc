#include "host/artifacts/file_verifier.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "common/base/blob_writer.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

class FileVerifierTest : public ::testing::Test {
 protected:
  bool VerifyFile() { return verifier_.VerifyFile(path_, content_.size()); }

  const std::string content_ = std::string(1 << 20, 'a');
  const std::string corrupt_content_ = std::string(1 << 20, 'b');
  const std::string sha256_ = ComputeSha256(content_);
  const testing::TempDirectory directory_;
  const std::filesystem::path path_ = directory_.path() / sha256_;
  FileVerifier verifier_;
};

TEST_F(FileVerifierTest, ConcurrentRequestsHashAndSealACopyOnce) {
  directory_.Write(sha256_, content_);
  permissions(path_, std::filesystem::perms::owner_read);
  ASSERT_FALSE(BlobWriter::IsIntact(path_, content_.size()));
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) thread = std::thread([&] { EXPECT_TRUE(VerifyFile()); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(verifier_.hash_count(), 1);
  EXPECT_TRUE(BlobWriter::IsIntact(path_, content_.size()));
}

TEST_F(FileVerifierTest, CorruptFileIsHashedOnceAndRepairedByAnUpload) {
  directory_.Write(sha256_, corrupt_content_);
  EXPECT_FALSE(VerifyFile());
  EXPECT_FALSE(VerifyFile());
  EXPECT_FALSE(BlobWriter::IsIntact(path_, content_.size()));

  const std::unique_ptr<BlobWriter> upload = BlobWriter::Create(directory_.path()).value();
  ASSERT_TRUE(upload->Append(content_).ok());
  ASSERT_TRUE(upload->Commit(sha256_).ok());
  EXPECT_TRUE(VerifyFile());
  EXPECT_EQ(verifier_.hash_count(), 1);
}

TEST_F(FileVerifierTest, UnsealableFileIsHashedOncePerVersion) {
  const std::filesystem::path target = directory_.Write("target", content_);
  create_symlink(target, path_);
  EXPECT_TRUE(VerifyFile());
  EXPECT_TRUE(VerifyFile());
  EXPECT_EQ(verifier_.hash_count(), 1);
  EXPECT_FALSE(BlobWriter::IsIntact(target, content_.size()));

  std::filesystem::rename(directory_.Write("replacement", corrupt_content_), target);
  EXPECT_FALSE(VerifyFile());
}

TEST_F(FileVerifierTest, MissingOrTruncatedFileIsNotHashed) {
  EXPECT_FALSE(VerifyFile());
  directory_.Write(sha256_, "a");
  EXPECT_FALSE(VerifyFile());
  EXPECT_EQ(verifier_.hash_count(), 0);
}

}  // namespace
}  // namespace paddock
