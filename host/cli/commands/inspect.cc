#include "host/cli/command.h"
#include "host/cli/output.h"
#include "host/model/model_reader.h"
#include "host/report/model_description.h"
#include "host/suite/local_files.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> InspectModel(const Arguments& arguments) {
  const std::string& path = arguments.operands.front();
  RETURN_IF_ERROR(OpenLocalFile(path).status());
  const absl::StatusOr<ModelInfo> model = ReadModelFile(path);
  if (!model.ok()) return absl::InvalidArgumentError(path + ": " + GetMessage(model.status()));
  RETURN_IF_ERROR(
      PrintReply(arguments, DescribeModel(*model), [&] { return FormatModelDescription(*model); }));
  return Exit::kOk;
}

}  // namespace

Command BuildInspectCommand() {
  return {.name = "inspect",
          .summary = "Show a model's signatures, inputs and outputs",
          .operands = Command::Operands::kOne,
          .operand_usage = "MODEL",
          .examples = {"paddock inspect encoder.onnx", "paddock inspect decoder.tflite --json"},
          .run = InspectModel};
}

}  // namespace paddock::cli
