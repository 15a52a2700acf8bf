// A directory of labelled inputs, with one subdirectory per class.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "host/domain/class_labels.h"

namespace paddock::cli {

struct Sample {
  uint32_t class_index = 0;
  std::string path;
  uint64_t size_bytes = 0;
  std::string version;  // from FormatFileVersion, when the sample was listed
};

struct Dataset {
  std::vector<Sample> samples;  // by class, then by path
  std::string fingerprint;      // SHA-256 of the samples' classes, names and versions
  int64_t changed_at_ns = 0;    // the latest change to a sample, on the real-time clock
};

// Lists the samples without reading their content. `labels` may be empty.
absl::StatusOr<Dataset> ListDataset(const std::filesystem::path& directory,
                                    const LabelsByIndex& labels);

}  // namespace paddock::cli
