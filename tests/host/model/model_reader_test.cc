#include "host/model/model_reader.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <random>

#include "host/model/case_resolution.h"
#include "host/model/dimension_names.h"
#include "tests/support/model_builders.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

std::vector<std::string> DescribeInputs(const ModelInfo& model, size_t signature_index = 0) {
  std::vector<std::string> inputs;
  for (const SignatureTensor& input : model.signatures.at(signature_index).inputs) {
    const ModelTensor& tensor = model.tensors[input.tensor_index];
    inputs.push_back(input.name + " " + tensor.type + " " + FormatDeclaredShape(tensor));
  }
  return inputs;
}

TEST(ModelReader, ReadsOnnxInputsButNotInitializers) {
  const std::string graph =
      FormatOnnxInput("ids", onnx::TensorProto::INT64, "batch,?,0") +
      FormatOnnxInput("flag", onnx::TensorProto::BOOL, "") +
      FormatOnnxInput("w", onnx::TensorProto::FLOAT, "1") +
      "initializer { name: 'w' dims: 1 data_type: 1 float_data: 2 } "
      "input { name: 'any\\xff' type { tensor_type { elem_type: 17 } } } "
      "input { name: 'parts' type { sequence_type { elem_type { tensor_type { elem_type: 1 "
      "shape { dim { dim_value: 3 } } } } } } }";
  const ModelInfo model = ParseModel(BuildOnnxModel(graph).SerializeAsString()).value();
  EXPECT_EQ(model.format, "onnx");
  EXPECT_THAT(DescribeInputs(model),
              ElementsAre("ids int64 batch x ? x 0", "flag bool scalar",
                          "any\uFFFD float8_e4m3fn unknown rank", "parts sequence<float32> 3"));
}

TEST(ModelReader, FindsExternalFilesInSubgraphsAndAttributes) {
  const auto format_tensor = [](const std::string& location, int offset) {
    return fmt::format(
        "{{ name: 'w{1}' data_location: EXTERNAL external_data {{ key: 'location' value: '{0}' }} "
        "external_data {{ key: 'offset' value: '{1}' }} external_data {{ key: 'length' value: '4' "
        "}} }}",
        location, offset);
  };
  const std::string graph =
      "initializer " + format_tensor("./a/w.bin", 8) + "initializer " +
      format_tensor("a/w.bin", 0) +
      FormatOnnxNode("Constant", "", "c",
                     "attribute { name: 'value' t " + format_tensor("c", 0) + "}") +
      FormatOnnxNode(
          "If", "c", "y",
          "attribute { name: 'then_branch' g { initializer " + format_tensor("../x", 0) + "} }");
  EXPECT_THAT(ParseModel(BuildOnnxModel(graph).SerializeAsString()).value().external_files,
              ElementsAre(Pair("../x", 4), Pair("a/w.bin", 12), Pair("c", 4)));
}

TEST(ModelReader, DoesNotReadOnnxWeights) {
  const auto page_bytes = static_cast<size_t>(getpagesize());
  onnx::ModelProto proto =
      BuildOnnxModel(FormatOnnxInput("x", onnx::TensorProto::FLOAT, "2") +
                     FormatOnnxNode("Constant", "", "c", "attribute { name: 'value' t {} }"));
  proto.mutable_graph()->mutable_node(0)->mutable_attribute(0)->mutable_t()->set_raw_data(
      std::string(4 * page_bytes, 'w'));
  proto.mutable_graph()->add_initializer()->mutable_float_data()->Resize(
      static_cast<int>(page_bytes), 1);
  const std::string bytes = proto.SerializeAsString();
  auto* data = static_cast<char*>(
      mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_NE(data, MAP_FAILED);
  bytes.copy(data, bytes.size());
  for (const size_t page_index : {1, 5}) {
    ASSERT_EQ(mprotect(data + page_index * page_bytes, 2 * page_bytes, PROT_NONE), 0);
  }
  EXPECT_THAT(DescribeInputs(ParseModel({data, bytes.size()}).value()), ElementsAre("x float32 2"));
  munmap(data, bytes.size());
}

TEST(ModelReader, ReadsTfliteSignatures) {
  const ModelInfo model = ParseModel(BuildTwoSignatureTflite()).value();
  ASSERT_EQ(model.signatures.size(), 2);
  EXPECT_EQ(model.signatures[1].name, "lookup");
  EXPECT_THAT(DescribeInputs(model, 0), ElementsAre("count int32 scalar", "data float32 1x2"));
  EXPECT_THAT(DescribeInputs(model, 1), ElementsAre("ids int32 ?x?"));
  EXPECT_EQ(model.signatures[1].outputs.at(0).name, "rows");
}

TEST(ModelReader, RejectsRecursiveFunctions) {
  const std::string call = FormatOnnxNode("Self", "x", "y");
  const std::string bytes =
      BuildOnnxModel(call, "functions { name: 'Self' input: 'x' output: 'y' " + call + "}")
          .SerializeAsString();
  EXPECT_THAT(GetMessage(ParseModel(bytes).status()), HasSubstr("nested more than 64 deep"));
}

TEST(ModelReader, DistinguishesDamagedFilesFromUnknownFormats) {
  REQUIRE_SHARED_DATA();
  EXPECT_TRUE(absl::IsUnimplemented(ParseModel("7767517\n").status()));
  for (const char* name : {"models/mnist.onnx", "models/kws_ref_model.tflite"}) {
    std::ifstream file(GetSharedPath(name), std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    EXPECT_TRUE(ReadModelFile(GetSharedPath(name)).ok()) << name;
    const absl::Status status = ParseModel(bytes.substr(0, bytes.size() / 2)).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_THAT(GetMessage(status), HasSubstr("damaged or truncated"));
  }
}

TEST(ModelReader, MutatedFilesGiveAnErrorOrValidIndexes) {
  std::mt19937 random(1);
  const std::string original = BuildTwoSignatureTflite();
  int parsed_count = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = original;
    bytes[random() % bytes.size()] = static_cast<char>(random() % 8);
    const ModelOrError model = AnalyzeModel(ParseModel(bytes));
    if (!model.ok()) continue;
    ++parsed_count;
    for (const ModelGraph& graph : (*model)->info.graphs) {
      for (const ModelNode& node : graph.nodes) {
        for (const int index : node.inputs) ASSERT_LT(index, std::ssize((*model)->info.tensors));
        for (const int index : node.subgraphs) ASSERT_LT(index, std::ssize((*model)->info.graphs));
      }
    }
  }
  EXPECT_GT(parsed_count, 0);
  EXPECT_LT(parsed_count, 2000);
}

}  // namespace
}  // namespace paddock::testing
