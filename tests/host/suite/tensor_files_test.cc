#include "host/suite/tensor_files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "common/base/files.h"
#include "tests/support/temp_directory.h"

namespace paddock::cli::tensor_files_test {
namespace {

using ::testing::HasSubstr;

std::filesystem::path GetFixturePath(const std::string& name) {
  return PADDOCK_BUILD_DIR "/models/values/" + name;
}

std::string GetInputError(const std::filesystem::path& path, const std::string& tensor_name = "") {
  LocalCase local_case;
  return GetMessage(AddTensorFiles(path, tensor_name, TensorRole::kInput, local_case));
}

TEST(TensorFiles, RejectBadArchives) {
  const testing::TempDirectory directory;
  EXPECT_THAT(GetInputError(GetFixturePath("named.npz"), "c"),
              HasSubstr("no array \"c\", only b, a"));
  const std::string archive = ReadFile(GetFixturePath("unnamed.npz")).value();
  EXPECT_THAT(GetInputError(directory.Write("cut.npz", archive.substr(0, 100))),
              HasSubstr("cut.npz is not a valid zip archive"));

  std::string corrupt = archive;
  corrupt[corrupt.find("descr")] = 'D';
  EXPECT_THAT(GetInputError(directory.Write("corrupt.npz", corrupt)), HasSubstr("checksum"));

  // The decompressed size is at offset 24 of an entry of the central directory.
  std::string oversized = archive;
  oversized.replace(oversized.find("PK\1\2") + 24, 4, "\xf0\xff\xff\xff");
  EXPECT_THAT(GetInputError(directory.Write("huge.npz", oversized)),
              HasSubstr("arr_0.npy has 4294967280 bytes when decompressed"));
}

TEST(TensorFiles, OrderUnnamedArraysByIndex) {
  LocalCase local_case;
  ASSERT_TRUE(
      AddTensorFiles(GetFixturePath("unordered.npz"), "", TensorRole::kInput, local_case).ok());
  EXPECT_EQ(local_case.spec().inputs(0).file().name(), "unordered.npz:arr_0.npy");
}

TEST(TensorFiles, RejectBadDataSets) {
  const testing::TempDirectory directory;
  EXPECT_THAT(GetInputError(directory.path()), HasSubstr("without input_0.pb"));
  directory.Write("input_0.pb", "not a protobuf message");
  EXPECT_THAT(GetInputError(directory.path()), HasSubstr("input_0.pb: it is not a complete ONNX"));
  directory.Write("input_2.pb", "");
  EXPECT_THAT(GetInputError(directory.path()), HasSubstr("without input_1.pb"));
}

TEST(TensorFiles, KeepExplicitNamesThatTheModelLacks) {
  LocalCase local_case;
  const std::filesystem::path path = GetFixturePath("misnamed/input_0.pb");
  ASSERT_TRUE(AddTensorFiles(path, "", TensorRole::kInput, local_case).ok());
  ASSERT_TRUE(AddTensorFiles(path, "typo", TensorRole::kInput, local_case).ok());
  EXPECT_EQ(local_case.spec().inputs(0).tensor(), "data_0");
  ClearUnknownEmbeddedNames(ModelInfo(), local_case);
  EXPECT_EQ(local_case.spec().inputs(0).tensor(), "");
  EXPECT_EQ(local_case.spec().inputs(1).tensor(), "typo");
}

}  // namespace
}  // namespace paddock::cli::tensor_files_test
