#include "host/client/progress.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/files.h"
#include "common/base/text.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

constexpr int64_t kLongWaitNs = 3 * kNsPerS;
constexpr int64_t kRedrawIntervalNs = 100 * kNsPerMs;

bool IsInBackground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

std::string FormatProgressBar(double done, double total) {
  constexpr size_t kBarWidthColumns = 16;
  const auto filled =
      static_cast<size_t>(total > 0 ? std::clamp(done / total, 0.0, 1.0) * kBarWidthColumns : 0);
  return "[" + std::string(filled, '#') + std::string(kBarWidthColumns - filled, '.') + "]";
}

std::string FormatTransfer(double sent_bytes, double total_bytes) {
  const bool use_kib = total_bytes < (1 << 20);
  const double bytes_per_unit = use_kib ? 1 << 10 : 1 << 20;
  return fmt::format("{:.1f}/{:.1f} {} {}", sent_bytes / bytes_per_unit,
                     total_bytes / bytes_per_unit, use_kib ? "KiB" : "MiB",
                     FormatProgressBar(sent_bytes, total_bytes));
}

std::string FormatActivity(const Activity& activity) {
  switch (activity.phase()) {
    case Activity::SENDING:
      return fmt::format("sending {} {}",
                         FormatTransfer(activity.sent_bytes(), activity.total_bytes()),
                         activity.detail());
    case Activity::RUNNING:
      return activity.iterations() == 0 ? "running"
                                        : "running, " + FormatCount(activity.iterations(), "run");
    default:
      return activity.detail().empty() ? "waiting" : "waiting: " + activity.detail();
  }
}

}  // namespace

void PrintNote(const std::string& message) {
  WriteAll(STDERR_FILENO,
           "paddock: " + EscapeControlCharacters(message, /*preserve_lines=*/true) + "\n")
      .IgnoreError();
}

Progress::Progress() {
  const char* terminal_type = std::getenv("TERM");
  on_terminal_ = isatty(STDERR_FILENO) != 0 &&
                 (terminal_type == nullptr || terminal_type != std::string("dumb"));
}

bool Progress::IsRedrawDue() const {
  return on_terminal_ && NowNs() - drawn_at_ns_ >= kRedrawIntervalNs;
}

std::string Progress::BuildEraseSequence() const {
  return drawn_line_count_ == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", drawn_line_count_);
}

void Progress::Draw(std::vector<std::string> lines) {
  if (!on_terminal_) return;
  drawn_at_ns_ = NowNs();
  if (IsInBackground()) {
    drawn_line_count_ = 0;  // The shell has written below the drawn lines.
    return;
  }
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) {
    size = {.ws_row = 24, .ws_col = 80};
  }
  lines = FitToScreen(std::move(lines), size.ws_row, size.ws_col);
  std::string frame = BuildEraseSequence();
  for (const std::string& line : lines) frame += line + "\n";
  drawn_line_count_ = lines.size();
  WriteAll(STDERR_FILENO, frame).IgnoreError();
}

void Progress::Erase() {
  if (drawn_line_count_ != 0) Draw({});
}

void Progress::PrintMessage(const std::string& message) {
  Erase();
  PrintNote(message);
}

void Progress::ReportLongWaits(const JobUpdate& update) {
  if (on_terminal_) return;
  std::map<std::string, int64_t> report_times_ns;
  for (const Activity& activity : update.activities()) {
    if (activity.phase() != Activity::WAITING) continue;
    const std::string line = activity.serial() + " is " + FormatActivity(activity);
    int64_t& due_ns = report_times_ns[line] =
        wait_report_times_ns_.try_emplace(line, NowNs() + kLongWaitNs).first->second;
    if (NowNs() < due_ns) continue;
    PrintMessage(line);
    due_ns = INT64_MAX;
  }
  wait_report_times_ns_ = std::move(report_times_ns);
}

std::string FormatUploadLine(const std::string& path, double sent_bytes, double total_bytes) {
  return fmt::format("uploading {} {}", FormatTransfer(sent_bytes, total_bytes),
                     EscapeControlCharacters(std::filesystem::path(path).filename().string()));
}

std::vector<std::string> FormatJobProgressLines(const JobUpdate& update, int64_t elapsed_s) {
  const Job& job = update.job();
  std::string text = "job " + EscapeControlCharacters(job.job()) + "  ";
  text +=
      job.has_result_total()
          ? fmt::format("{} {}/{} done", FormatProgressBar(job.result_count(), job.result_total()),
                        job.result_count(), job.result_total())
          : fmt::format("{} done", job.result_count());
  if (job.result_count() > job.valid_count()) {
    text += fmt::format(", {} not valid", job.result_count() - job.valid_count());
  }
  text += fmt::format("  {}:{:02}\n", elapsed_s / 60, elapsed_s % 60);
  Table table({{}, {.max_width = 20}, {.max_width = 28}, {}});
  for (const Activity& activity : update.activities()) {
    table.Add({"  " + activity.serial(), activity.model(), activity.case_name(),
               FormatActivity(activity)});
  }
  return absl::StrSplit(text + table.Render(), '\n', absl::SkipEmpty());
}

std::vector<std::string> FitToScreen(std::vector<std::string> lines, size_t rows, size_t columns) {
  // Reserve the last row for the cursor.
  if (const size_t max_line_count = std::max<size_t>(rows, 2) - 1; lines.size() > max_line_count) {
    const size_t hidden_count = lines.size() - max_line_count + 1;
    lines.resize(max_line_count);
    if (max_line_count > 1) lines.back() = fmt::format("  and {} more", hidden_count);
  }
  for (std::string& line : lines) line = TruncateToWidth(line, std::max<size_t>(columns, 2) - 1);
  return lines;
}

}  // namespace paddock::cli
