#include "host/tools/tool.h"

#include <absl/strings/str_join.h>

#include <array>

#include "host/tools/programs.h"

namespace paddock {
namespace {

constexpr std::array kTools = {&kLitertTool, &kTfliteTool,      &kPaddleLiteTool, &kNcnnTool,
                               &kMnnTool,    &kOnnxRuntimeTool, &kHexagonNnTool,  &kLlamaCppTool};

}  // namespace

const Tool* FindTool(std::string_view runtime) {
  for (const Tool* tool : kTools) {
    if (tool->name == runtime) return tool;
  }
  return nullptr;
}

std::string ListToolNames() {
  return absl::StrJoin(kTools, ", ",
                       [](std::string* out, const Tool* tool) { out->append(tool->name); });
}

}  // namespace paddock
