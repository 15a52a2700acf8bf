// Tests --dim, --value and --signature, and the resolution that precedes any upload.
#include <gmock/gmock.h>

#include "host/domain/case_key.h"
#include "host/suite/file_origin.h"
#include "tests/host/cli/request_fixture.h"
#include "tests/support/model_builders.h"

namespace paddock::cli {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class InputOptionsTest : public RequestTest {
 protected:
  void WriteOnnx(const std::string& path, const std::string& graph) const {
    directory_.Write(path, testing::BuildOnnxModel(graph).SerializeAsString());
  }

  StringList ListConfigurations(const StringList& arguments) const {
    StringList configurations;
    const LocalJob job = BuildJob(arguments);
    for (const LocalCase& local_case : job.cases) {
      configurations.push_back(FormatConfiguration(BuildLocalCaseKey(local_case)));
    }
    return configurations;
  }
};

TEST_F(InputOptionsTest, SweepsEachDimensionSeparately) {
  WriteOnnx("lab/m.onnx", testing::FormatOnnxInput("x", onnx::TensorProto::FLOAT, "batch,length"));
  const auto expected = ElementsAre(
      "1 thread, batch=1 length=0, values x=2.5", "1 thread, batch=1 length=8, values x=2.5",
      "1 thread, batch=2 length=0, values x=2.5", "1 thread, batch=2 length=8, values x=2.5");
  EXPECT_THAT(ListConfigurations({"run", "lab/m.onnx", "--dim=batch=1", "--dim=length=0,8",
                                  "--dim=batch=2", "--value=x=2.5"}),
              expected);
  EXPECT_THAT(ListConfigurations(WriteSuite(
                  "model = 'm.onnx'\ndim = {batch = [1, 2], length = [0, 8]}\nvalue = 'x=2.5'")),
              expected);
  for (const char* option : {"--dim=8", "--dim=length=", "--dim=length=-1", "--value=1"}) {
    EXPECT_THAT(GetRejectionMessage({"run", "lab/m.onnx", option}), HasSubstr("\" is not "));
  }
}

TEST_F(InputOptionsTest, ListsProblemsOfAllCasesOnce) {
  WriteOnnx("m.onnx", testing::FormatOnnxInput("x", onnx::TensorProto::FLOAT, "1,length"));
  directory_.Write("two.tflite", testing::BuildTwoSignatureTflite());
  EXPECT_THAT(
      GetRejectionMessage({"run", "m.onnx", "two.tflite", "--signature=all", "--threads=1,2"}),
      AllOf(HasSubstr("has 3 problems"), HasSubstr("m.onnx: dimension length"),
            HasSubstr("two.tflite, signature loop: the values of input 'count'"),
            HasSubstr("two.tflite, signature lookup: input 'ids'")));
}

TEST_F(InputOptionsTest, AddsExternalFilesAtTheirRelativePaths) {
  const auto format_weight = [](const std::string& path) {
    return "initializer { data_location: EXTERNAL external_data { key: 'location' value: '" + path +
           "' } }";
  };
  WriteOnnx("lab/m.onnx", format_weight("a/w") + format_weight("b/w") + format_weight("c/in.bin"));
  directory_.Write("lab/a/w", "1");
  directory_.Write("lab/b/w", "2");
  EXPECT_THAT(GetRejectionMessage({"run", "lab/m.onnx"}), HasSubstr("c/in.bin is missing"));
  const LocalJob job = BuildJob({"run", "lab/m.onnx", "--model-file=in.bin"});
  StringList files;
  for (const FileRef& file : job.cases.at(0).spec().model_files()) {
    files.push_back(file.name() + " from " + job.cases[0].GetPath(file));
  }
  EXPECT_THAT(files, ElementsAre("c/in.bin from in.bin", "a/w from lab/a/w", "b/w from lab/b/w"));
  WriteOnnx("lab/m.onnx", format_weight("../in.bin"));
  EXPECT_THAT(GetRejectionMessage({"run", "lab/m.onnx"}), HasSubstr("escapes"));
}

}  // namespace
}  // namespace paddock::cli
