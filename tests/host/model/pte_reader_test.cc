#include <gmock/gmock.h>

#include <random>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "host/model/input_usage.h"
#include "host/model/model_reader.h"

namespace paddock::pte_reader_test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

std::string ReadPteBytes(const std::string& name) {
  return ReadFile(PADDOCK_SOURCE_DIR "/tests/models/executorch/" + name).value();
}

ModelInfo ReadPteModel(const std::string& name) { return ParseModel(ReadPteBytes(name)).value(); }

TEST(PteReader, ListsMethodsWithForwardFirst) {
  const ModelInfo model = ReadPteModel("methods.pte");
  EXPECT_EQ(model.format, "pte");
  ASSERT_THAT(model.signatures, ElementsAre(Field(&ModelSignature::name, "forward"),
                                            Field(&ModelSignature::name, "channels_last"),
                                            Field(&ModelSignature::name, "constants")));
  const ModelSignature& constants = model.signatures[2];
  EXPECT_EQ(constants.problem, "");
  ASSERT_THAT(constants.inputs, ElementsAre(Field(&SignatureTensor::name, "input_0")));
  EXPECT_EQ(model.tensors[constants.inputs[0].tensor_index].type, "float32");
  ASSERT_EQ(constants.outputs.size(), 2);
  EXPECT_THAT(model.tensors[constants.outputs[0].tensor_index].shape, ElementsAre(6));
  EXPECT_EQ(model.tensors[constants.outputs[1].tensor_index].type, "int64");
}

TEST(PteReader, DynamicInputHasUpperBounds) {
  const ModelInfo model = ReadPteModel("dynamic.pte");
  const ModelTensor& input = model.tensors[model.signatures[0].inputs.at(0).tensor_index];
  EXPECT_THAT(input.shape, ElementsAre(kDynamicSize, kDynamicSize, kDynamicSize));
  EXPECT_THAT(input.upper_bounds, ElementsAre(1, 32, 8));
}

TEST(PteReader, FindsInputsThatDecideTheWork) {
  const std::vector<std::vector<InputUsage>> usages =
      AnalyzeInputUsage(ReadPteModel("control.pte"));
  ASSERT_EQ(usages.size(), 3);
  for (const std::vector<InputUsage>& method : usages) EXPECT_EQ(method.at(0).control_use, "");
  EXPECT_THAT(usages[0].at(1).control_use, HasSubstr("a branch"));
  EXPECT_THAT(usages[1].at(1).control_use, HasSubstr("a length"));
  EXPECT_EQ(usages[2].at(1).control_use, "");
  EXPECT_EQ(usages[2].at(1).index_uses.size(), 1);
  EXPECT_THAT(ReadPteModel("dynamic-integer.pte").signatures[0].problem, HasSubstr("'input_1'"));
}

TEST(PteReader, RejectsEveryTruncation) {
  const std::string bytes = ReadPteBytes("tiny-xnnpack.pte");
  for (size_t size_bytes = 16; size_bytes < bytes.size(); size_bytes += 97) {
    EXPECT_THAT(GetMessage(ParseModel(bytes.substr(0, size_bytes)).status()),
                HasSubstr("damaged or truncated"))
        << size_bytes;
  }
}

TEST(PteReader, CorruptFileGivesErrorOrValidIndexes) {
  const std::string original = ReadPteBytes("control.pte");
  std::mt19937 random(1);
  int accepted_count = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string bytes = original;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    const absl::StatusOr<ModelInfo> model = ParseModel(bytes);
    if (!model.ok()) continue;
    ++accepted_count;
    for (const ModelGraph& graph : model->graphs) {
      for (const ModelNode& node : graph.nodes) {
        for (const int index : node.inputs) ASSERT_LT(index, model->tensors.size());
        for (const int index : node.outputs) ASSERT_LT(index, model->tensors.size());
      }
    }
  }
  EXPECT_GT(accepted_count, 0);
  EXPECT_LT(accepted_count, 1000);
}

}  // namespace
}  // namespace paddock::pte_reader_test
