// Tests that local paths follow their files through sweeps and comparisons, outside the request.
#include <gmock/gmock.h>

#include "common/base/sha256.h"
#include "common/case/case_files.h"
#include "host/cli/compare_request.h"
#include "host/client/upload.h"
#include "tests/host/cli/request_fixture.h"
#include "tests/host/client/fake_farm_client.h"

namespace paddock::cli {
namespace {

class LocalPathsTest : public RequestTest {
 protected:
  // The files have equal names and sizes, so only their paths distinguish them.
  LocalPathsTest() {
    for (const char* path : {"one/m.tflite", "two/m.tflite", "one/x.bin", "two/x.bin"}) {
      directory_.Write(path, path);
    }
  }

  JobRequest UploadJob(LocalJob job) {
    Progress progress;
    return UploadFiles(farm_, HashCache(directory_.path() / "hashes"), progress, std::move(job))
        .value();
  }

  JobRequest UploadComparison(const Arguments& arguments) {
    StringList notes;
    return UploadJob(BuildComparisonJob(arguments, notes).value());
  }

  FakeFarmClient farm_;
};

TEST_F(LocalPathsTest, RequestContainsNoPathBeforeUpload) {
  const std::string prefix = directory_.path().string();
  const JobRequest request =
      BuildRequest({"run", prefix + "/one/m.tflite", "--input", prefix + "/one/x.bin", "--library",
                    prefix + "/two/x.bin", "--labels", prefix + "/in.bin"});
  ASSERT_EQ(request.cases_size(), 1);
  StringList hashes;
  ForEachFile(request.cases(0), [&](const FileRef& file) { hashes.push_back(file.sha256()); });
  EXPECT_EQ(hashes, StringList(4, ""));
  EXPECT_FALSE(request.SerializeAsString().contains(prefix));
}

TEST_F(LocalPathsTest, SweptCasesUploadTheirOwnFiles) {
  const JobRequest request =
      UploadJob(BuildJob({"run", "one/m.tflite", "two/m.tflite", "--threads", "1,2", "--input",
                          "two/x.bin", "--input", "one/x.bin"}));
  ASSERT_EQ(request.cases_size(), 4);
  for (int index = 0; index < 4; ++index) {
    const Case& spec = request.cases(index);
    EXPECT_EQ(spec.model().sha256(), ComputeSha256(index < 2 ? "one/m.tflite" : "two/m.tflite"));
    EXPECT_EQ(spec.inputs(0).file().sha256(), ComputeSha256("two/x.bin"));
    EXPECT_EQ(spec.inputs(1).file().sha256(), ComputeSha256("one/x.bin"));
  }
  EXPECT_EQ(farm_.uploads.size(), 4);
}

TEST_F(LocalPathsTest, ComparedModelsUploadTheirOwnFiles) {
  const JobRequest request = UploadComparison({.operands = {"one/m.tflite", "two/m.tflite"}});
  ASSERT_EQ(request.cases_size(), 1);
  EXPECT_EQ(request.cases(0).base().model().sha256(), ComputeSha256("one/m.tflite"));
  EXPECT_EQ(request.cases(0).model().sha256(), ComputeSha256("two/m.tflite"));
}

TEST_F(LocalPathsTest, ComparedSweepValuesUploadTheirOwnFiles) {
  Arguments arguments{.operands = {"a.tflite"}};
  arguments.options["runtime-library"] = {"one/x.bin", "two/x.bin"};
  const JobRequest request = UploadComparison(arguments);
  ASSERT_EQ(request.cases_size(), 1);
  EXPECT_EQ(request.cases(0).base().runtime_library().sha256(), ComputeSha256("one/x.bin"));
  EXPECT_EQ(request.cases(0).runtime_library().sha256(), ComputeSha256("two/x.bin"));
}

}  // namespace
}  // namespace paddock::cli
