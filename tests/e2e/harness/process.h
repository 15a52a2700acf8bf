#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>
#include <ostream>
#include <string>
#include <vector>

#include "common/base/unique_fd.h"

namespace paddock::testing {

using Json = nlohmann::json;
using StringList = std::vector<std::string>;

inline StringList Concatenate(StringList first, const StringList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Long enough for a correct product under emulation on a loaded machine.
inline constexpr std::chrono::seconds kDefaultTimeout(60);

// Polls `condition`. Throws, which fails the test, if it is still false after `timeout`.
void WaitUntil(const std::string& description, const std::function<bool()>& condition,
               std::chrono::seconds timeout = kDefaultTimeout);

// Returns the file's content, or an empty string if it cannot be read.
std::string ReadFileOrEmpty(const std::string& path);

struct ProcessResult {
  int exit_code = 0;  // 128 + N after signal N
  std::string out;
  std::string err;

  // Throws unless standard output is exactly one JSON object. Index a non-const copy, so that a
  // missing key yields null.
  Json json() const;
  // Returns the job's "results" array. Throws unless it has `count` elements.
  Json GetResults(size_t count) const;
  Json GetOnlyResult() const { return GetResults(1)[0]; }
};

std::ostream& operator<<(std::ostream& stream, const ProcessResult& outcome);

// A child process with stdin at /dev/null and captured output. The destructor kills it unless
// Wait() has returned.
class Process {
 public:
  explicit Process(const StringList& command);
  Process(const Process&) = delete;
  ~Process();

  void Signal(int signal_number) const;
  ProcessResult Wait(std::chrono::seconds timeout = kDefaultTimeout);

 private:
  std::string description_;
  UniqueFd out_;
  UniqueFd err_;
  pid_t pid_ = 0;
};

inline ProcessResult RunProcess(const StringList& command) { return Process(command).Wait(); }

}  // namespace paddock::testing
