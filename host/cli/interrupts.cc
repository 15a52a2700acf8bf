#include "host/cli/interrupts.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "common/base/clock.h"
#include "host/cli/command.h"

namespace paddock::cli {
namespace {

// timeout(1) and a closing terminal each send their signal twice, so a second signal within this
// interval is ignored.
constexpr int64_t kDuplicateSignalWindowNs = 100 * kNsPerMs;

std::atomic<bool> json_reply_pending = false;
std::atomic<bool> is_deferring_interrupts = false;
std::atomic<int64_t> raised_at_ns = 0;

void WriteSignalSafe(int fd, std::string_view text) {
  [[maybe_unused]] const ssize_t ignored = write(fd, text.data(), text.size());
}

void HandleSignal(int /*signal*/) {
  int64_t unset_time_ns = 0;
  if (is_deferring_interrupts && raised_at_ns.compare_exchange_strong(unset_time_ns, NowNs()))
    return;
  if (raised_at_ns != 0 && NowNs() - raised_at_ns < kDuplicateSignalWindowNs) return;
  if (json_reply_pending.exchange(false)) {
    WriteSignalSafe(STDOUT_FILENO, "{\"error\":\"interrupted\"}\n");
  }
  WriteSignalSafe(STDERR_FILENO, "\npaddock: interrupted\n");
  _exit(static_cast<int>(Exit::kInterrupted));
}

}  // namespace

void HandleInterrupts(bool json) {
  json_reply_pending = json;
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal_number, nullptr, &action);
    if (signal_number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = HandleSignal;
    action.sa_flags = SA_RESTART;
    sigaction(signal_number, &action, nullptr);
  }
}

void MarkReplyStarted() { json_reply_pending = false; }

DeferredInterrupt::DeferredInterrupt() {
  raised_at_ns = 0;
  is_deferring_interrupts = true;
}

DeferredInterrupt::~DeferredInterrupt() { is_deferring_interrupts = false; }

bool DeferredInterrupt::WasRaised() const { return raised_at_ns != 0; }

}  // namespace paddock::cli
