#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

namespace paddock::runner {

struct Example {
  std::string name;
  size_t class_index;
  std::string bytes;
};

// Reads a ustar archive of files named CLASS_INDEX/NAME, with one entry in memory at a time.
class Dataset {
 public:
  explicit Dataset(const std::string& path);

  // Returns nullopt at the end. Throws if the archive is corrupt, or if an entry has an invalid
  // name or is too large.
  std::optional<Example> ReadNextExample();

 private:
  std::string ReadBytes(size_t size_bytes);

  std::ifstream file_;
};

}  // namespace paddock::runner
