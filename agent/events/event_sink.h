#pragma once

#include <cstdint>
#include <string>

#include "agent/events/event_spool.h"

namespace paddock {

// Emits one plan's events. Timestamps in events are relative to origin_ns(), the plan's start.
// Only the plan thread may call EmitForSide, SelectSide and is_base_side; the other methods are
// thread-safe.
class EventSink {
 public:
  // `spool` must outlive the sink. `origin_ns` is on the clock of NowNs().
  EventSink(Spool* spool, int64_t origin_ns) : spool_(spool), origin_ns_(origin_ns) {}

  // Emits an event that applies to the whole plan.
  void Emit(Event event) const;
  // `at_ns` is on the clock of NowNs().
  void EmitFinding(Finding::Code code, const std::string& detail, int64_t at_ns) const;

  // Emits an event for the selected side of a comparison. The selected side is NEW unless
  // SelectSide has selected BASE.
  void EmitForSide(Event event) const;
  void SelectSide(bool is_base) { is_base_side_ = is_base; }
  bool is_base_side() const { return is_base_side_; }

  int64_t origin_ns() const { return origin_ns_; }
  // The first error from writing the spool.
  absl::Status status() const { return spool_->status(); }

 private:
  Spool* const spool_;
  const int64_t origin_ns_;
  bool is_base_side_ = false;
};

}  // namespace paddock
