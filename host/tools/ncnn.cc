// ncnn's benchncnn.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

#include "host/tools/flags.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

// ncnn has no batch dimension, and writes the innermost dimension first.
absl::StatusOr<std::string> FormatNcnnShape(const Shape& shape) {
  std::vector<uint32_t> dims(shape.dims().rbegin(), shape.dims().rend());
  if (dims.size() >= 4 && dims.back() == 1) dims.pop_back();
  if (dims.empty() || dims.size() > 4) {
    return absl::InvalidArgumentError("benchncnn takes a --shape of one to four dimensions");
  }
  return "[" + absl::StrJoin(dims, ",") + "]";
}

absl::StatusOr<ToolArguments> BuildNcnnArguments(const Case& spec, bool /*profile*/) {
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(
      spec, "benchncnn", {"--threads", "--runs", "--shape", "--accelerator-device"},
      {"gpu", "vulkan"}));
  std::string gpu_index = GetToolAccelerator(spec).empty() ? "-1" : "0";
  if (!spec.accelerator_device().empty() &&
      !RE2::FullMatch(spec.accelerator_device(), R"((\d\d?))", &gpu_index)) {
    return absl::InvalidArgumentError("benchncnn takes a GPU's number as --accelerator-device");
  }
  // Every valid power mode sets the CPU affinity, even mode 0. Mode -1 is invalid, so ncnn logs it
  // and continues without setting the affinity.
  const std::string no_power_mode = "-1";
  const std::string no_cooling = "0";
  ToolArguments arguments = {FormatRunsArgument(spec),
                             FormatThreadsArgument(spec),
                             no_power_mode,
                             gpu_index,
                             no_cooling,
                             "param=" + spec.model().name()};
  ToolArguments shapes;
  for (const Shape& shape : spec.shapes()) {
    ASSIGN_OR_RETURN(shapes.emplace_back(), FormatNcnnShape(shape));
  }
  if (!shapes.empty()) arguments.push_back("shape=" + absl::StrJoin(shapes, ","));
  return arguments;
}

absl::StatusOr<ToolReport> ReadNcnnReport(const Case& spec, std::string_view text) {
  const ToolLog log(text);
  // benchncnn prints timings even for a model that failed to load or to run.
  RETURN_IF_ERROR(log.FailIfMatches(
      R"(not exists or registered|(?:load_param|load_model|create_pipeline) \d* ?\S* ?failed)"
      R"(|param is too old|tensors while model has|skipped \(int8)"
      R"(|find_(?:blob|layer)_index_by_name .* failed|network graph not ready)"
      R"(|(?:vkQueueSubmit|vkWaitForFences|vkAllocateMemory|vkCreateComputePipelines) failed)"));
  const std::string& name = spec.model().name();
  std::vector<ModelTiming> timings = ReadNcnnTimings(log);
  std::erase_if(timings, [&](const ModelTiming& timing) {
    return timing.model != name && timing.model != std::filesystem::path(name).stem();
  });
  if (timings.empty()) return MakeIncompleteLogError("a line for " + name);
  // A wrapper script may run the model with several settings, so select the timing that best
  // matches `spec`.
  const std::string accelerator = GetToolAccelerator(spec);
  const ModelTiming timing = std::ranges::max(timings, {}, [&](const ModelTiming& candidate) {
    return std::pair(candidate.on_gpu == !accelerator.empty(),
                     std::to_string(candidate.threads) == FormatThreadsArgument(spec));
  });
  ToolReport report = {.latency_ms = timing.latency_ms};
  if (!accelerator.empty()) report.delegation = MakeToolDelegation(accelerator, timing.on_gpu);
  if (!accelerator.empty() && timing.on_gpu) {
    const std::string gpu_index =
        spec.accelerator_device().empty() ? "0" : spec.accelerator_device();
    log.Find(R"(^\[)" + RE2::QuoteMeta(gpu_index) + R"( (.*)\]\s+queueC=)",
             report.delegation->mutable_adapter());
  }
  return ValidateToolReport(std::move(report));
}

}  // namespace

std::vector<ModelTiming> ReadNcnnTimings(const ToolLog& log) {
  const RE2 row_pattern = CompileLogPattern(R"((.+?)\s+min =\s*{N}\s+max =\s*{N}\s+avg =\s*{N})");
  const RE2 setting_pattern(R"((\w+) = (\d+|-1))");
  std::vector<ModelTiming> timings;
  ModelTiming timing_row;
  int loop_count = 0;
  for (const std::string& line : log.lines()) {
    double min_ms = 0;
    double max_ms = 0;
    double mean_ms = 0;
    std::string key;
    int value = 0;
    if (RE2::FullMatch(line, row_pattern, &timing_row.model, &min_ms, &max_ms, &mean_ms)) {
      timing_row.latency_ms = MakeToolLatency(min_ms, mean_ms, max_ms);
      if (loop_count > 0) timing_row.latency_ms.set_count(loop_count);
      timings.push_back(timing_row);
    } else if (RE2::FullMatch(line, setting_pattern, &key, &value)) {
      if (key == "loop_count") loop_count = value;
      if (key == "num_threads") timing_row.threads = value;
      // A build without Vulkan also prints gpu_device, but no description of that GPU.
      if (key == "gpu_device") {
        const std::string gpu_line_prefix = absl::StrCat(R"(^\[)", value, " ");
        timing_row.on_gpu = log.Find(gpu_line_prefix + R"(.*\]\s+queueC=)") &&
                            !log.Find(gpu_line_prefix + "(?:llvmpipe|SwiftShader)");
      }
    }
  }
  return timings;
}

const Tool kNcnnTool = {"ncnn", BuildNcnnArguments, ReadNcnnReport};

}  // namespace paddock
