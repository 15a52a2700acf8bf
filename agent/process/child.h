#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/process/output_buffer.h"
#include "agent/process/stop_signal.h"
#include "common/base/unique_fd.h"
#include "common/case/cpu_set.h"

namespace paddock {

struct ChildSpec {
  std::vector<std::string> arguments;    // the first is resolved in the child's PATH
  std::vector<std::string> environment;  // NAME=VALUE; overrides the agent's
  std::filesystem::path directory = "/";
  CpuSet cpus;               // set before exec; if empty, the caller's mask is inherited
  bool with_socket = false;  // passes a connected socket as descriptor 3
  size_t output_head_and_tail_bytes = OutputBuffer::kDefaultEndBytes;
  std::string input;  // the standard input, at most PIPE_BUF bytes; if empty, it is inherited
};

struct ChildExit {
  std::optional<int> code;  // absent if it was killed by a signal
  int signal = 0;
  uint64_t peak_resident_kib = 0;  // at least the agent's peak, since the child inherits that value

  // Returns text such as "exited with status 3" or "was killed by SIGSEGV (Segmentation fault)".
  std::string Describe() const;
};

// A child process in its own session, with captured output. Only one thread at a time may start and
// wait for children, and a child is killed when that thread exits.
class Child {
 public:
  static absl::StatusOr<std::unique_ptr<Child>> Start(const ChildSpec& spec);
  ~Child();

  // Captures output until the child exits or its socket is readable. If `stop` fires first, returns
  // the status of `stop`.
  absl::Status Wait(const StopSignal& stop);
  // Kills the process group, reaps the child and drains its output.
  ChildExit Reap();

  bool HasExited() const;
  pid_t pid() const { return pid_; }
  int64_t started_ns() const { return started_ns_; }
  int socket() const { return socket_.get(); }
  void CloseSocket() { socket_.Reset(); }
  const OutputBuffer& out() const { return out_.buffer; }
  const OutputBuffer& err() const { return err_.buffer; }

 private:
  struct Stream {
    // Returns whether any bytes were read.
    bool ReadChunk();

    UniqueFd pipe;
    OutputBuffer buffer;
  };

  Child() = default;

  pid_t pid_ = 0;  // 0 once reaped
  int64_t started_ns_ = 0;
  UniqueFd socket_;
  Stream out_;
  Stream err_;
};

struct CompletedChild {
  ChildExit exit;
  OutputBuffer out;
  OutputBuffer err;
};

// Runs a program until it exits; a non-zero exit status is not an error. Kills the program and
// returns an error after `timeout_ns`, or when `plan_stop` fires.
absl::StatusOr<CompletedChild> RunWithTimeout(std::vector<std::string> arguments,
                                              int64_t timeout_ns, const StopSignal* plan_stop);

// Runs a system program, such as getprop, with RunWithTimeout. Returns its stdout if it succeeds.
absl::StatusOr<std::string> RunTool(std::vector<std::string> arguments, int64_t timeout_ns,
                                    const StopSignal* plan_stop = nullptr);

}  // namespace paddock
