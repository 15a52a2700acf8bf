#include "agent/executor/file_names.h"

#include "common/case/case_files.h"

namespace paddock {

std::string ReplaceCachePaths(const Plan& plan, std::string message) {
  const auto replace_paths = [&](const FileRef& file) {
    if (file.sha256().empty()) return;
    const std::string suffix = "/" + file.sha256();
    for (size_t index = message.find(suffix); index != std::string::npos;) {
      const size_t delimiter_index = message.find_last_of(" \t\n\"'([", index);
      const size_t start = delimiter_index == std::string::npos ? 0 : delimiter_index + 1;
      message.replace(start, index + suffix.size() - start, file.name());
      index = message.find(suffix, start + file.name().size());
    }
  };
  for (const Plan* side : {&plan, &plan.base()}) {
    ForEachFile(side->case_(), replace_paths);
    for (const FileRef& file : side->pack().files()) replace_paths(file);
  }
  return message;
}

}  // namespace paddock
