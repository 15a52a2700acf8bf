#include "agent/settings/journal.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "common/base/files.h"

namespace paddock {

Journal::Journal(std::filesystem::path file, std::string boot_id)
    : file_(std::move(file)), boot_id_(std::move(boot_id)) {
  const std::string text = ReadFile(file_).value_or("");
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> entry = absl::StrSplit(line, absl::MaxSplits(' ', 1));
    entries_.insert(entry);
  }
  const bool is_same_boot = FindEntry("boot") == boot_id_;
  entries_.erase("boot");
  if (is_same_boot) return;
  entries_.clear();
  RemoveTree(file_);
}

absl::Status Journal::RecordEntry(const std::string& change, const std::string& undo) {
  if (FindEntry(change) == undo) return absl::OkStatus();
  Entries entries = entries_;
  entries[change] = undo;
  RETURN_IF_ERROR(WithContext("cannot write the settings journal", SaveEntries(entries)));
  entries_ = std::move(entries);
  return absl::OkStatus();
}

std::optional<std::string> Journal::FindEntry(const std::string& change) const {
  const auto entry = entries_.find(change);
  return entry == entries_.end() ? std::nullopt : std::optional(entry->second);
}

void Journal::EraseEntry(const std::string& change) {
  if (entries_.erase(change) == 0) return;
  if (entries_.empty()) {
    RemoveTree(file_);
  } else if (const absl::Status saved = SaveEntries(entries_); !saved.ok()) {
    spdlog::warn("cannot update the journal: {}", GetMessage(saved));
  }
}

absl::Status Journal::SaveEntries(const Entries& entries) const {
  std::string text = fmt::format("boot {}\n", boot_id_);
  for (const auto& [change, undo] : entries) text += fmt::format("{} {}\n", change, undo);
  return ReplaceFile(file_, text);
}

}  // namespace paddock
