#include "agent/events/event_sink.h"

#include <utility>

#include "common/base/clock.h"
#include "common/base/text.h"

namespace paddock {

void EventSink::Emit(Event event) const { spool_->Append(std::move(event)); }

void EventSink::EmitFinding(Finding::Code code, const std::string& detail, int64_t at_ns) const {
  Event event;
  event.mutable_finding()->set_code(code);
  event.mutable_finding()->set_detail(SanitizeUtf8(detail));
  event.mutable_finding()->set_at_ms(NsToMs(at_ns - origin_ns_));
  Emit(std::move(event));
}

void EventSink::EmitForSide(Event event) const {
  event.set_of_base(is_base_side_);
  Emit(std::move(event));
}

}  // namespace paddock
