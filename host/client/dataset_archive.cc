#include "host/client/dataset_archive.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/files.h"
#include "common/base/text.h"

namespace paddock::cli {
namespace {

constexpr size_t kTarBlockBytes = 512;
constexpr size_t kTarEndMarkerBytes = 2 * kTarBlockBytes;
constexpr size_t kArchiveChunkBytes = 512 << 10;
constexpr size_t kMaxEntryNameBytes = 99;

size_t ComputePaddingBytes(uint64_t size_bytes) {
  return (kTarBlockBytes - size_bytes % kTarBlockBytes) % kTarBlockBytes;
}

// Removes the start of a long name, to preserve the file extension.
std::string BuildEntryName(const Sample& sample) {
  const std::string directory = fmt::format("{}/", sample.class_index);
  const std::string name = SanitizeUtf8(std::filesystem::path(sample.path).filename().string());
  const size_t max_name_bytes = kMaxEntryNameBytes - directory.size();
  if (name.size() <= max_name_bytes) return directory + name;
  size_t start = name.size() - max_name_bytes + 1;
  while ((name[start] & 0xc0) == 0x80) ++start;
  return directory + "~" + name.substr(start);
}

// The offsets are those of POSIX's "ustar Interchange Format".
std::string BuildEntryHeader(const Sample& sample) {
  std::string header(kTarBlockBytes, '\0');
  const auto set_field = [&](size_t offset, const std::string& text) {
    header.replace(offset, text.size(), text);
  };
  set_field(0, BuildEntryName(sample));
  set_field(100, "0000444");  // mode
  set_field(108, "0000000");  // owner
  set_field(116, "0000000");  // group
  set_field(124, fmt::format("{:011o}", sample.size_bytes));
  set_field(136, "00000000000");  // modification time
  set_field(148, "        ");     // checksum, summed as spaces
  set_field(156, "0");            // a regular file
  set_field(257, "ustar");
  set_field(263, "00");
  unsigned checksum = 0;
  for (const char byte : header) checksum += static_cast<unsigned char>(byte);
  set_field(148, fmt::format("{:06o}", checksum) + '\0');
  return header;
}

}  // namespace

double DatasetArchive::ComputeSizeBytes() const {
  uint64_t total = kTarEndMarkerBytes;
  for (const Sample& sample : dataset_.samples) {
    total += kTarBlockBytes + sample.size_bytes + ComputePaddingBytes(sample.size_bytes);
  }
  return static_cast<double>(total);
}

absl::StatusOr<std::string> DatasetArchive::Next() {
  std::string chunk;
  while (!ended_ && chunk.size() < kArchiveChunkBytes) RETURN_IF_ERROR(AppendNextData(chunk));
  return chunk;
}

absl::Status DatasetArchive::AppendNextData(std::string& chunk) {
  if (next_sample_ == dataset_.samples.size()) {
    chunk.append(kTarEndMarkerBytes, '\0');
    ended_ = true;
    return absl::OkStatus();
  }
  const Sample& sample = dataset_.samples[next_sample_];
  if (remaining_bytes_ == 0) {
    ASSIGN_OR_RETURN(file_, OpenLocalFile(sample.path));
    remaining_bytes_ = sample.size_bytes;
    chunk += BuildEntryHeader(sample);
  }
  const size_t expected_bytes = std::min<uint64_t>(remaining_bytes_, kArchiveChunkBytes);
  const absl::StatusOr<std::string> data = ReadUpTo(file_.fd.get(), expected_bytes);
  if (!data.ok()) return absl::InvalidArgumentError(sample.path + ": " + GetMessage(data.status()));
  if (data->size() != expected_bytes || fstat(file_.fd.get(), &file_.info) != 0 ||
      FormatFileVersion(file_.info) != sample.version) {
    return absl::InvalidArgumentError(sample.path +
                                      " changed while it was being uploaded: try again");
  }
  chunk += *data;
  remaining_bytes_ -= expected_bytes;
  if (remaining_bytes_ == 0) {
    chunk.append(ComputePaddingBytes(sample.size_bytes), '\0');
    ++next_sample_;
  }
  return absl::OkStatus();
}

}  // namespace paddock::cli
