// Tests the conversion of a directory of labeled files to the uploaded archive.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "host/client/dataset_archive.h"
#include "host/client/upload.h"
#include "tests/host/client/fake_farm_client.h"
#include "tests/support/temp_directory.h"

namespace paddock::cli {
namespace {

using ::testing::HasSubstr;

class DatasetTest : public ::testing::Test {
 protected:
  absl::StatusOr<Case> UploadTestDataset(const std::string& labels = "") {
    LocalCase local_case;
    Case& spec = local_case.spec();
    RETURN_IF_ERROR(local_case.SetDirectory(spec.mutable_dataset(), directory_.path() / "set"));
    if (!labels.empty()) {
      RETURN_IF_ERROR(local_case.SetFile(spec.mutable_labels(),
                                         directory_.Write("labels.txt", labels),
                                         EmptyFilePolicy::kRejected));
    }
    Progress progress;
    ASSIGN_OR_RETURN(const JobRequest request,
                     UploadFiles(farm_, cache_, progress, {.cases = {local_case, local_case}}));
    return request.cases(1);
  }

  Dataset ListTestDataset() const { return ListDataset(directory_.path() / "set", {}).value(); }

  testing::TempDirectory directory_;
  HashCache cache_{directory_.path() / "hashes"};
  FakeFarmClient farm_;
};

TEST_F(DatasetTest, ArchiveIsReadableByTar) {
  const std::string large((3 << 20) + 1, 'x');
  directory_.Write("set/Tabby_Cat/b.png", large);
  directory_.Write("set/002/a.png", std::string(512, 'y'));
  directory_.Write("set/dog/" + std::string(200, 'n') + ".jpg", "z");
  for (const char* ignored_path :
       {"set/dog/.DS_Store", "set/dog/Thumbs.db", "set/.git/x", "set/__MACOSX/x", "set/README"}) {
    directory_.Write(ignored_path, "clutter");
  }
  const absl::StatusOr<Case> spec = UploadTestDataset("dog\ntabby cat\nfish\n");
  ASSERT_TRUE(spec.ok()) << spec.status();
  ASSERT_EQ(farm_.uploads.size(), 2);  // the archive, once for both cases, and the labels
  EXPECT_EQ(spec->dataset().sha256(), ComputeSha256(farm_.uploads[0]));

  directory_.Write("set.tar", farm_.uploads[0]);
  const std::string command = "cd " + directory_.path().string() + " && tar xvf set.tar > names";
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  EXPECT_EQ(ReadFile(directory_.path() / "names").value_or(""),
            "0/~" + std::string(92, 'n') + ".jpg\n1/b.png\n2/a.png\n");
  EXPECT_TRUE(ReadFile(directory_.path() / "1/b.png").value_or("") == large);
}

TEST_F(DatasetTest, ArchiveIsDeterministic) {
  directory_.Write("set/1/a", "a");
  const std::string by_index = UploadTestDataset()->dataset().sha256();
  EXPECT_EQ(DatasetArchive(ListTestDataset()).ComputeSizeBytes(), farm_.uploads[0].size());
  remove_all(directory_.path() / "set");
  directory_.Write("set/cat/a", "a");
  EXPECT_EQ(UploadTestDataset("\xef\xbb\xbf"
                              "dog\r\nCAT\r\n")
                ->dataset()
                .sha256(),
            by_index);
  EXPECT_NE(UploadTestDataset("cat\ndog\n")->dataset().sha256(), by_index);
}

TEST_F(DatasetTest, MatchesWordNetIdsSynonymsAndNumberedLabels) {
  directory_.Write("set/2/a", "a");
  const std::string by_index = UploadTestDataset()->dataset().sha256();
  const std::string synsets = "n09000000 otter\nn09000001 heron, eft\nn09000002 newt, red eft\n";
  const std::string class_index = R"({"0": ["n09000000", "otter"], "2": ["n09000002", "newt"]})";
  for (const auto& [name, labels] :
       std::vector<std::array<std::string, 2>>{{"N09000002", synsets},
                                               {"newt", synsets},
                                               {"Red_Eft", synsets},
                                               {"n09000002", class_index},
                                               {"NEWT", class_index},
                                               {"newt", "0 otter\n2 newt"},
                                               {"2 newt", "0 otter\n2 newt"},
                                               {"cardigan", "otter\nCardigan, corgi\ncardigan"}}) {
    remove_all(directory_.path() / "set");
    directory_.Write("set/" + name + "/a", "a");
    const absl::StatusOr<Case> spec = UploadTestDataset(labels);
    ASSERT_TRUE(spec.ok()) << spec.status();
    EXPECT_EQ(spec->dataset().sha256(), by_index) << name;
  }
}

TEST_F(DatasetTest, UploadsAgainOnlyIfChangedOrMissing) {
  directory_.Write("set/1/a", "a");
  const std::string sha256 = UploadTestDataset()->dataset().sha256();
  cache_.Insert(ListTestDataset(), NowNs(CLOCK_REALTIME) + 10 * kNsPerS, sha256);
  EXPECT_EQ(UploadTestDataset()->dataset().sha256(), sha256);
  EXPECT_EQ(farm_.uploads.size(), 1);
  farm_.reports_files_missing = true;
  EXPECT_EQ(UploadTestDataset()->dataset().sha256(), sha256);
  EXPECT_EQ(farm_.uploads.size(), 2);
  farm_.reports_files_missing = false;
  rename(directory_.path() / "set/1", directory_.path() / "set/2");
  EXPECT_NE(UploadTestDataset()->dataset().sha256(), sha256);
}

TEST_F(DatasetTest, RejectsFileModifiedDuringUpload) {
  directory_.Write("set/1/a", "a");
  const Dataset dataset = ListTestDataset();
  directory_.Write("set/1/a", "longer");
  EXPECT_THAT(GetMessage(DatasetArchive(dataset).Next().status()), HasSubstr("changed while"));
}

TEST_F(DatasetTest, RejectsInvalidOrAmbiguousLayout) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"loose.png", "", "has no labelled file"},
      {"cat/a", "", "set/cat: the name is not a class index"},
      {"taby/a", "dog\nTabby", "did you mean tabby?"},
      {"crane/a", "crane\ndog\nCrane", "class 0 or 2"},
      {"0/a", "background\n0\n1", "class 0 or 1"},
      {"2/a", "dog\ncat", "the labels end at class 1"},
      {"1/more/a", "", "1/more is not a file"}};
  for (const auto& [file, labels, cause] : cases) {
    remove_all(directory_.path() / "set");
    directory_.Write("set/" + file, "a");
    const absl::Status status = UploadTestDataset(labels).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << file;
    EXPECT_THAT(GetMessage(status), HasSubstr(cause));
  }
  EXPECT_TRUE(farm_.uploads.empty());
}

}  // namespace
}  // namespace paddock::cli
