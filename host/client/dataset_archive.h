#pragma once

#include <string>

#include "host/client/dataset.h"
#include "host/suite/local_files.h"

namespace paddock::cli {

// Streams a dataset as a ustar archive of CLASS_INDEX/NAME entries, without storing the archive.
// The archive depends only on the files' names, classes and content.
class DatasetArchive {
 public:
  explicit DatasetArchive(const Dataset& dataset) : dataset_(dataset) {}

  double ComputeSizeBytes() const;

  // Returns the next chunk, typically 0.5 to 1 MiB; empty at the end of the archive.
  absl::StatusOr<std::string> Next();

 private:
  absl::Status AppendNextData(std::string& chunk);

  const Dataset& dataset_;
  size_t next_sample_ = 0;
  OpenedFile file_;
  uint64_t remaining_bytes_ = 0;  // of file_
  bool ended_ = false;
};

}  // namespace paddock::cli
