#include "agent/runner/litert/litert_profile.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

namespace paddock::runner::litert {
namespace {

std::atomic<bool> is_profiling = false;

}  // namespace
}  // namespace paddock::runner::litert

// LiteRT's profiler calls getrusage for every event and, on success, reads /proc/self/status.
// Failing the call saves about 0.1 ms per inference; the memory metrics are unused.
// The C++ name differs, because glibc declares getrusage noexcept and bionic does not.
int GetResourceUsage(int who, rusage* usage) __asm__("getrusage");
int GetResourceUsage(int who, rusage* usage) {
  if (!paddock::runner::litert::is_profiling)
    return static_cast<int>(syscall(SYS_getrusage, who, usage));
  errno = ENOSYS;
  return -1;
}

namespace paddock::runner::litert {
namespace {

constexpr int kOperatorEvent = 2;
constexpr int kEventInPartition = 4;
constexpr int kEventInsteadOfPartition = 8;
constexpr int64_t kNsPerUs = 1000;

struct ProfiledEvent {
  const char* tag;
  int kind;
  int64_t start_us;  // Zero if a delegate timed the event.
  int64_t elapsed_us;
  std::array<size_t, 6> memory;
  int64_t node;
  int64_t subgraph;
  int source;
};

}  // namespace

Profile::Profile(const Api& api, Handle compiled, OperatorTable table)
    : api_(api), table_(std::move(table)) {
  CheckStatus(Call(api_, "LiteRtCompiledModelGetProfiler", compiled, &profiler_));
  CheckStatus(Call(api_, "LiteRtStartProfiler", profiler_));
  is_profiling = true;
}

void Profile::CollectEvents() {
  int count = 0;
  CheckStatus(Call(api_, "LiteRtGetNumProfilerEvents", profiler_, &count));
  std::vector<ProfiledEvent> events(static_cast<size_t>(count));
  if (count > 0)
    CheckStatus(Call(api_, "LiteRtGetProfilerEvents", profiler_, count, events.data()));

  // Events are sorted by start time, so their intervals determine the nesting.
  std::vector<const ProfiledEvent*> open_events;
  const auto close_events_while = [&](const auto& has_ended) {
    for (; !open_events.empty() && has_ended(*open_events.back()); open_events.pop_back()) {
      table_.EndEvent(open_events.back()->elapsed_us * kNsPerUs);
    }
  };
  for (const ProfiledEvent& event : events) {
    const bool is_delegated =
        event.kind == kEventInPartition || event.kind == kEventInsteadOfPartition;
    if (event.kind == kEventInsteadOfPartition) {
      close_events_while([](const ProfiledEvent& outer) { return outer.kind == kOperatorEvent; });
    }
    if (is_delegated) {
      table_.AddDelegatedOperator(event.tag, event.node, event.elapsed_us * kNsPerUs);
    } else if (event.start_us != 0) {
      close_events_while([&](const ProfiledEvent& outer) {
        return outer.start_us + outer.elapsed_us <= event.start_us;
      });
      event.kind == kOperatorEvent ? table_.BeginEvent(event.tag, event.node, event.subgraph)
                                   : table_.BeginScope();
      open_events.push_back(&event);
    }
  }
  close_events_while([](const ProfiledEvent&) { return true; });
  table_.EndInference();
  CheckStatus(Call(api_, "LiteRtResetProfiler", profiler_));
  CheckStatus(Call(api_, "LiteRtStartProfiler", profiler_));
}

std::vector<OperatorCost> Profile::StopProfiler() {
  is_profiling = false;
  CheckStatus(Call(api_, "LiteRtStopProfiler", profiler_));
  return table_.rows();
}

}  // namespace paddock::runner::litert
