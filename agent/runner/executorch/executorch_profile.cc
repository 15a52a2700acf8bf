#include "agent/runner/executorch/executorch_profile.h"

#include <executorch/runtime/platform/platform.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace paddock::runner {
namespace {

// The value of Entry::event_id for an instruction. Other events have 0, and are not timed.
constexpr int64_t kInstructionEventId = 1;

int64_t ConvertTicksToNs(et_timestamp_t ticks) {
  const et_tick_ratio_t ratio = executorch::runtime::pal_ticks_to_ns_multiplier();
  return static_cast<int64_t>(ticks * ratio.numerator / ratio.denominator);
}

}  // namespace

std::vector<OperatorCost> ExecuTorchProfiler::TakeRows() {
  row_indexes_.clear();
  active_.reset();
  return std::exchange(rows_, {});
}

size_t ExecuTorchProfiler::GetOrAddRow(int64_t operator_index) {
  const auto [entry, is_new] =
      row_indexes_.try_emplace({chain_id_, debug_handle_, operator_index}, rows_.size());
  if (is_new) {
    std::string name = "instruction " + std::to_string(debug_handle_);
    if (chain_id_ > 0) name = "chain " + std::to_string(chain_id_) + ", " + name;
    if (operator_index >= 0) name += ", operator " + std::to_string(operator_index);
    rows_.push_back({name, "", ""});
  }
  return entry->second;
}

// Each instruction has an event such as OPERATOR_CALL. A kernel adds a nested event that contains
// the kernel's name.
ExecuTorchProfiler::Entry ExecuTorchProfiler::start_profiling(
    const char* name, executorch::runtime::ChainID /*chain*/,
    executorch::runtime::DebugHandle /*instruction*/) {
  constexpr std::string_view kKernelPrefix = "native_call_";
  const std::string_view event = name;
  if (active_) {
    OperatorCost& row = rows_[active_->row_index];
    if (row.executions == 0 && event.starts_with(kKernelPrefix))
      row.type = event.substr(kKernelPrefix.size());
    return {};
  }
  if (!event.ends_with("_CALL")) return {};
  active_ = ActiveInstruction{GetOrAddRow(-1)};
  if (OperatorCost& row = rows_[active_->row_index]; row.executions == 0) {
    row.type = event;
    row.ran_on = event == "DELEGATE_CALL" ? "xnnpack" : "cpu";
  }
  return {.event_id = kInstructionEventId, .start_time = executorch::runtime::pal_current_ticks()};
}

void ExecuTorchProfiler::end_profiling(Entry entry) {
  if (entry.event_id != kInstructionEventId || !active_) return;
  const int64_t elapsed_ns =
      ConvertTicksToNs(executorch::runtime::pal_current_ticks() - entry.start_time);
  OperatorCost& row = rows_[active_->row_index];
  ++row.executions;
  row.total_ns += std::max<int64_t>(elapsed_ns - active_->delegated_ns, 0);
  active_.reset();
}

void ExecuTorchProfiler::log_profiling_delegate(const char* name, DelegateId /*id*/,
                                                et_timestamp_t start_ticks,
                                                et_timestamp_t end_ticks, const void* /*metadata*/,
                                                size_t /*metadata_bytes*/) {
  if (!active_) return;
  OperatorCost& row = rows_[GetOrAddRow(active_->delegated_operator_count++)];
  if (row.executions == 0) {
    // The name is the type and a counter: "Convolution (NHWC, F32) IGEMM #1".
    const std::string_view event = name != nullptr ? name : "";
    row.type = event.substr(0, event.rfind(" #"));
    row.ran_on = "xnnpack";
  }
  const int64_t elapsed_ns = ConvertTicksToNs(end_ticks - start_ticks);
  ++row.executions;
  row.total_ns += elapsed_ns;
  active_->delegated_ns += elapsed_ns;
}

}  // namespace paddock::runner
