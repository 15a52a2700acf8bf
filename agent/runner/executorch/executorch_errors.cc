#include "agent/runner/executorch/executorch_errors.h"

#include <executorch/runtime/platform/platform.h>

#include <cstdio>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

namespace paddock::runner {
namespace {

constexpr size_t kTargetErrorBytes = 250;

// Kernels can log from the thread pool.
std::mutex error_lines_mutex;
std::string error_lines;

void HandleLogMessage(et_timestamp_t /*timestamp*/, et_pal_log_level_t level,
                      const char* /*filename*/, const char* /*function*/, size_t /*line*/,
                      const char* message, size_t /*length*/) {
  if (level != et_pal_log_level_t::kError && level != et_pal_log_level_t::kFatal) return;
  // A fatal message is followed by abort(), after which the agent reports stderr.
  (void)std::fprintf(stderr, "ExecuTorch: %s\n", message);
  std::string line = message;
  line.erase(line.find_last_not_of(". \n") + 1);
  if (line.find(" with type id ") != std::string::npos) return;  // Repeated for each operand.
  const std::scoped_lock lock(error_lines_mutex);
  if (error_lines.size() < kTargetErrorBytes && error_lines.find(line) == std::string::npos)
    error_lines += (error_lines.empty() ? "" : "; ") + line;
}

}  // namespace

void CaptureExecuTorchLog() {
  [[maybe_unused]] static const bool is_registered = executorch::runtime::register_pal(
      executorch::runtime::PalImpl::create(HandleLogMessage, __FILE__));
}

void ThrowExecuTorchError(executorch::runtime::Error error, std::string_view action,
                          std::string_view remedy) {
  const std::scoped_lock lock(error_lines_mutex);
  const std::string cause =
      error_lines.empty() ? executorch::runtime::to_string(error) : std::exchange(error_lines, "");
  throw std::runtime_error("ExecuTorch cannot " + std::string(action) + ": " + cause + ". " +
                           std::string(remedy));
}

}  // namespace paddock::runner
