#include "tests/fuzz/model_parser.h"

#include <stdexcept>

#include "host/model/case_resolution.h"
#include "host/model/model_reader.h"
#include "tests/support/model_builders.h"

namespace paddock::testing {

bool ParseAndResolveModel(const std::string& input) {
  const ModelOrError model = AnalyzeModel(ParseModel(input));
  if (!model.ok()) return false;
  for (const ModelSignature& signature : (*model)->info.signatures) {
    Case spec;
    spec.set_signature(signature.name);
    if (!ResolveModelCase(model, nullptr, &spec).empty()) continue;
    if (!Case().ParseFromString(spec.SerializeAsString())) {
      throw std::logic_error("a resolved case must survive a serialization round trip");
    }
    for (const InputRange& range : spec.input_ranges()) {
      if (!(range.low() <= range.high())) throw std::logic_error("a range must not be empty");
    }
  }
  return true;
}

std::vector<std::string> ListModelSamples() {
  const std::string graph =
      FormatOnnxInput("ids", onnx::TensorProto::INT64, "batch,4") +
      FormatOnnxInput("x", onnx::TensorProto::FLOAT, "batch,batch + 1") +
      "initializer { name: 'table' dims: [9, 2] data_type: 1 } "
      "initializer { name: 'two' data_type: 7 int64_data: 2 } output { name: 'z' }" +
      FormatOnnxNode("Add", "ids,two", "rows") + FormatOnnxNode("Lookup", "table,rows", "y") +
      FormatOnnxNode("Loop", "two,-,x", "z",
                     "attribute { name: 'body' g { input { name: 'i' } input { name: 'c' } "
                     "input { name: 's' } output { name: 'c' } output { name: 'y' } } }");
  const std::string function = "functions { name: 'Lookup' input: ['a', 'b'] output: 'c' " +
                               FormatOnnxNode("Gather", "a,b", "c") + "}";
  return {BuildOnnxModel(graph, function).SerializeAsString(), BuildTwoSignatureTflite()};
}

}  // namespace paddock::testing
