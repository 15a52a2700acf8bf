#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "common/base/status.h"

namespace paddock {

// Records the device changes that remain to be undone, in a file that outlives the agent.
class Journal {
 public:
  // Loads a previous agent's entries, unless the device has rebooted since.
  Journal(std::filesystem::path file, std::string boot_id);

  // Call before making the change. `change` is a key without spaces. `undo` is a single line, and
  // replaces any previous value of that key. On success the entry is on disk.
  absl::Status RecordEntry(const std::string& change, const std::string& undo = "");
  std::optional<std::string> FindEntry(const std::string& change) const;
  // Call after the change is undone.
  void EraseEntry(const std::string& change);

 private:
  using Entries = std::map<std::string, std::string>;

  absl::Status SaveEntries(const Entries& entries) const;

  const std::filesystem::path file_;
  const std::string boot_id_;
  Entries entries_;
};

}  // namespace paddock
