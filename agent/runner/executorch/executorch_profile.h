#pragma once

#include <executorch/runtime/core/event_tracer.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// Sums the time of each instruction of a method, and of each operator inside XNNPACK.
class ExecuTorchProfiler final : public executorch::runtime::EventTracer {
 public:
  using Entry = executorch::runtime::EventTracerEntry;
  using DelegateId = executorch::runtime::DelegateDebugIntId;
  using LogResult = executorch::runtime::Result<bool>;

  // Returns the rows in order of first execution, and clears the profiler's rows.
  std::vector<OperatorCost> TakeRows();

  Entry start_profiling(const char* name, executorch::runtime::ChainID chain,
                        executorch::runtime::DebugHandle instruction) override;
  void end_profiling(Entry entry) override;
  void log_profiling_delegate(const char* name, DelegateId id, et_timestamp_t start_ticks,
                              et_timestamp_t end_ticks, const void* metadata,
                              size_t metadata_bytes) override;

  // XNNPACK does not call the first two methods below. The remaining methods are for debugging and
  // memory tracking.
  Entry start_profiling_delegate(const char*, DelegateId) override { return {}; }
  void end_profiling_delegate(Entry, const void*, size_t) override {}
  void create_event_block(const char*) override {}
  void track_allocation(executorch::runtime::AllocatorID, size_t) override {}
  executorch::runtime::AllocatorID track_allocator(const char*) override { return 0; }
  void set_delegation_intermediate_output_filter(
      executorch::runtime::EventTracerFilterBase*) override {}
  LogResult log_evalue(const executorch::runtime::EValue&,
                       executorch::runtime::LoggedEValueType) override {
    return false;
  }
  LogResult log_intermediate_output_delegate(const char*, DelegateId,
                                             const executorch::aten::Tensor&) override {
    return false;
  }
  LogResult log_intermediate_output_delegate(
      const char*, DelegateId, executorch::runtime::ArrayRef<executorch::aten::Tensor>) override {
    return false;
  }
  LogResult log_intermediate_output_delegate(const char*, DelegateId, const int&) override {
    return false;
  }
  LogResult log_intermediate_output_delegate(const char*, DelegateId, const bool&) override {
    return false;
  }
  LogResult log_intermediate_output_delegate(const char*, DelegateId, const double&) override {
    return false;
  }

 private:
  // The chain, the instruction, and the operator's index in the delegate or -1.
  using RowKey = std::tuple<int64_t, int64_t, int64_t>;

  struct ActiveInstruction {
    size_t row_index;
    int64_t delegated_operator_count = 0;
    int64_t delegated_ns = 0;
  };

  // Returns the row's index. A new row has a name but no type.
  size_t GetOrAddRow(int64_t operator_index);

  std::vector<OperatorCost> rows_;
  std::map<RowKey, size_t> row_indexes_;
  std::optional<ActiveInstruction> active_;
};

}  // namespace paddock::runner
