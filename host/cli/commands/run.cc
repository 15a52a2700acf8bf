#include "host/cli/command.h"
#include "host/cli/job_request.h"
#include "host/cli/run_job.h"

namespace paddock::cli {
namespace {

absl::StatusOr<Exit> RunBenchmarks(const Arguments& arguments) {
  ASSIGN_OR_RETURN(LocalJob job, BuildRunJob(arguments));
  return RunJob(std::move(job), arguments, Detail::kTable);
}

}  // namespace

Command BuildRunCommand() {
  return {
      .name = "run",
      .summary = "Benchmark models or a suite on devices",
      .operands = Command::Operands::kOneOrMore,
      .operand_usage = "MODEL... | SUITE.toml",
      .options = BuildJobOptions(CaseOption::Workload::kAny),
      .examples = {"paddock run mobilenet.tflite --cpus big",
                   "paddock run mobilenet.tflite --cpus big --cpus little --threads 1,2,4",
                   "paddock run net.onnx --shape 1x3x224x224 --input photo.f32 --on local",
                   "paddock run encoder.onnx --dim sequence_length=16,64,128",
                   "paddock run net.tflite --profile",
                   "paddock run net.tflite --accelerator cpu,gpu --input cat.npy --expect-top 281",
                   "paddock run net.param --runtime ncnn --tool ./benchncnn --shape 1x3x224x224",
                   "paddock run nightly.toml --on 'model=Pixel 8' --rounds 3 --json"},
      .run = RunBenchmarks};
}

}  // namespace paddock::cli
