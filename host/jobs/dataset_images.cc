#include "host/jobs/dataset_images.h"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/base/image_format.h"

namespace paddock {

// The offsets are those of POSIX's "ustar Interchange Format".
absl::StatusOr<bool> ContainsDatasetImage(const std::filesystem::path& path) {
  constexpr uint64_t kBlockBytes = 512;
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  // An entry's header and the start of its content.
  std::string entry(kBlockBytes + kImageSignatureBytes, '\0');
  uint64_t offset = 0;
  while (pread(fd.get(), entry.data(), entry.size(), static_cast<off_t>(offset)) ==
         std::ssize(entry)) {
    const std::string_view name = std::string_view(entry).substr(0, entry.find('\0'));
    if (name.empty()) return false;  // the end marker
    uint64_t size_bytes = 0;
    if (std::from_chars(&entry[124], &entry[136], size_bytes, 8).ec != std::errc()) break;
    if (HasImageSuffix(name.substr(0, 100)) ||
        HasImageSignature(std::string_view(entry).substr(kBlockBytes, size_bytes))) {
      return true;
    }
    offset += kBlockBytes + (size_bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  }
  return absl::InvalidArgumentError("the dataset is not a complete ustar archive: upload it again");
}

}  // namespace paddock
