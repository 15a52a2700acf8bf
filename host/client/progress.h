#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "proto/farm.pb.h"

namespace paddock::cli {

// Prints to standard error, after the program's name. Escapes control characters.
void PrintNote(const std::string& message);

// Lines that are redrawn in place on standard error. Draws only if standard error is a terminal and
// this process is in the foreground.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  ~Progress() { Erase(); }

  // Whether the redraw interval has elapsed. Always false without a terminal.
  bool IsRedrawDue() const;
  // `lines` must not contain control characters.
  void Draw(std::vector<std::string> lines);
  void Erase();
  // Prints a permanent message, with or without a terminal.
  void PrintMessage(const std::string& message);
  // If there is no terminal, as in CI, prints the reason for each wait that lasts several seconds.
  // Each wait is reported only once.
  void ReportLongWaits(const JobUpdate& update);

  int64_t GetElapsedSeconds() const { return (NowNs() - start_ns_) / kNsPerS; }

 private:
  // By message: the time at which the wait is due to be reported, or INT64_MAX if it has been
  // reported.
  std::map<std::string, int64_t> wait_report_times_ns_;
  std::string BuildEraseSequence() const;

  bool on_terminal_;
  int64_t start_ns_ = NowNs();
  int64_t drawn_at_ns_ = 0;
  size_t drawn_line_count_ = 0;
};

std::string FormatUploadLine(const std::string& path, double sent_bytes, double total_bytes);
std::vector<std::string> FormatJobProgressLines(const JobUpdate& update, int64_t elapsed_s);

// Truncates `lines` so that they fit the terminal without wrapping or scrolling.
std::vector<std::string> FitToScreen(std::vector<std::string> lines, size_t rows, size_t columns);

}  // namespace paddock::cli
