// Handles SIGINT, SIGTERM and SIGHUP. Each is treated like Ctrl-C.
#pragma once

namespace paddock::cli {

// Installs handlers that print a message and exit. If `json` is set, they also print a JSON error
// object.
void HandleInterrupts(bool json);

// Records that output has started, so that the signal handler does not append a second JSON object.
void MarkReplyStarted();

// While an instance exists, the first interrupt only sets a flag. A second interrupt terminates the
// process.
class DeferredInterrupt {
 public:
  DeferredInterrupt();
  DeferredInterrupt(const DeferredInterrupt&) = delete;
  ~DeferredInterrupt();

  bool WasRaised() const;
};

}  // namespace paddock::cli
