// The supported vendor tools, one per source file. To add a tool, list it here and in tool.cc.
#pragma once

#include <string>
#include <vector>

#include "host/tools/log.h"
#include "host/tools/tool.h"

namespace paddock {

extern const Tool kHexagonNnTool;
extern const Tool kLitertTool;
extern const Tool kLlamaCppTool;
extern const Tool kMnnTool;
extern const Tool kNcnnTool;
extern const Tool kOnnxRuntimeTool;
extern const Tool kPaddleLiteTool;
extern const Tool kTfliteTool;

// One output line of a tool that can time several models.
struct ModelTiming {
  std::string model;
  uint32_t threads = 0;
  bool on_gpu = false;
  Latency latency_ms;
};

std::vector<ModelTiming> ReadMnnTimings(const ToolLog& log);
std::vector<ModelTiming> ReadNcnnTimings(const ToolLog& log);

// Empty if the log has no operator table.
absl::StatusOr<std::vector<Operator>> ReadPaddleLiteOps(const ToolLog& log);
absl::StatusOr<std::vector<Operator>> ReadTfliteOps(const ToolLog& log);

}  // namespace paddock
