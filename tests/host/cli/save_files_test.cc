// Tests the paths and the download of result files.
#include "host/cli/save_files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/files.h"
#include "tests/host/client/fake_farm_client.h"
#include "tests/host/report/parse_message.h"
#include "tests/support/temp_directory.h"

namespace paddock::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> ListResultPaths(const std::string& job) {
  std::vector<std::string> paths;
  for (const ResultFile& file : ListResultFiles(Parse<Job>(job))) paths.push_back(file.path);
  return paths;
}

TEST(ReturnedFilesTest, UseSubdirectoriesOnlyForVaryingFields) {
  EXPECT_THAT(ListResultPaths(R"(results { device { serial: "A" } files { name: "x" } })"),
              ElementsAre("x"));
  EXPECT_THAT(ListResultPaths(R"(results { device { serial: "A" } files { name: "x" } }
                         results { device { serial: "B" } })"),
              ElementsAre("A/x"));
  EXPECT_THAT(ListResultPaths(R"(
    results { device { id: "p" serial: "A" } case { name: "m" } round: 1 files { name: "x" } }
    results { device { id: "q" serial: "A" } case { name: "m" } case_index: 1 round: 2
              files { name: "x" } })"),
              ElementsAre("A-p/m-1/round-1/x", "A-q/m-2/round-2/x"));
}

TEST(ReturnedFilesTest, PathsAreUniqueAndInsideOutputDirectory) {
  EXPECT_THAT(ListResultPaths(R"(
    results { device { serial: ".." } case { pull: "d/.log" }
              files { name: "../x" } files { name: "/a" } files { name: "\na" } files { name: "" }
              files { name: ".profile" } files { name: ".log" } }
    results { device { serial: "B" } })"),
              ElementsAre("_../_.._x", "_../_a", "_../2-_a", "_../_", "_../_.profile", "_../.log"));
}

TEST(SaveFileTest, ReplacesFileOnlyAfterHashVerification) {
  const testing::TempDirectory directory;
  const auto symlink_target = directory.Write("elsewhere", "old");
  const auto path = directory.path() / "out/x";
  create_directory(path.parent_path());
  create_symlink(symlink_target, path);
  FakeFarmClient farm;
  FileRef file;
  file.set_sha256(ComputeSha256("new"));
  EXPECT_TRUE(absl::IsNotFound(SaveFile(farm, file, path)));
  farm.content_by_sha256[file.sha256()] = "ne";
  EXPECT_THAT(GetMessage(SaveFile(farm, file, path)), HasSubstr("does not match its hash"));
  EXPECT_EQ(ReadFile(path).value_or(""), "old");
  farm.content_by_sha256[file.sha256()] = "new";
  EXPECT_EQ(SaveFile(farm, file, path), absl::OkStatus());
  EXPECT_EQ(ReadFile(path).value_or(""), "new");
  EXPECT_EQ(ReadFile(symlink_target).value_or(""), "old");
  EXPECT_THAT(ListDirectory(path.parent_path()), ElementsAre("x"));
}

TEST(SaveFilesTest, DownloadFailureFailsCommand) {
  const testing::TempDirectory directory;
  const Arguments arguments{
      .options = {{"output-dir", {directory.path() / "a/b"}}, {"json", {"true"}}}};
  Job job = Parse<Job>(R"(results { files { name: "x" } })");
  job.mutable_results(0)->mutable_files(0)->set_sha256(ComputeSha256(""));
  FakeFarmClient farm;
  EXPECT_EQ(SaveFiles(farm, job, arguments, Exit::kOk), Exit::kFarmError);
  farm.content_by_sha256[ComputeSha256("")] = "";
  EXPECT_EQ(SaveFiles(farm, job, arguments, Exit::kCaseFailure), Exit::kCaseFailure);
  EXPECT_TRUE(exists(directory.path() / "a/b/x"));
  EXPECT_THAT(
      GetMessage(CheckOutputDirectory({.options = {{"output-dir", {directory.path() / "a/b/x"}}}})),
      HasSubstr("is a file"));
}

}  // namespace
}  // namespace paddock::cli
