#include "agent/runner/core/dataset.h"

#include <charconv>
#include <stdexcept>

namespace paddock::runner {
namespace {

constexpr size_t kTarBlockBytes = 512;
constexpr uint64_t kMaxExampleBytes = uint64_t{64} << 20;
constexpr const char* kCorruptDatasetMessage =
    "the data set is not a complete ustar archive; upload it again";

std::string ReadTarField(const std::string& header, size_t offset, size_t size) {
  const std::string field = header.substr(offset, size);
  return field.substr(0, field.find('\0'));
}

}  // namespace

Dataset::Dataset(const std::string& path) : file_(path, std::ios::binary) {
  if (!file_) throw std::runtime_error("cannot read the data set " + path);
}

std::string Dataset::ReadBytes(size_t size_bytes) {
  std::string text(size_bytes, '\0');
  if (!file_.read(text.data(), static_cast<std::streamsize>(size_bytes))) {
    throw std::runtime_error(kCorruptDatasetMessage);
  }
  return text;
}

std::optional<Example> Dataset::ReadNextExample() {
  while (true) {
    const std::string header = ReadBytes(kTarBlockBytes);
    if (header.find_first_not_of('\0') == std::string::npos) return std::nullopt;
    uint64_t size = 0;
    if (header.compare(257, 5, "ustar") != 0 ||
        std::from_chars(&header[124], &header[136], size, 8).ec != std::errc()) {
      throw std::runtime_error(kCorruptDatasetMessage);
    }
    const std::string prefix = ReadTarField(header, 345, 155);
    std::string name = (prefix.empty() ? "" : prefix + "/") + ReadTarField(header, 0, 100);
    if (name.starts_with("./")) name.erase(0, 2);
    if (size > kMaxExampleBytes) {
      throw std::runtime_error(name + " in the data set has " + std::to_string(size) +
                               " bytes, which exceeds the limit of 64 MiB; use a smaller file");
    }
    std::string bytes = ReadBytes(static_cast<size_t>(size));
    // Skip the padding up to the next block.
    ReadBytes((kTarBlockBytes - bytes.size() % kTarBlockBytes) % kTarBlockBytes);
    const char type_flag = header[156];
    if (type_flag == '5') continue;  // A directory.
    size_t class_index = 0;
    const auto parsed = std::from_chars(name.data(), name.data() + name.size(), class_index);
    if ((type_flag != '0' && type_flag != '\0') || parsed.ec != std::errc() || *parsed.ptr != '/') {
      throw std::runtime_error(name +
                               " in the data set is not a regular file named CLASS_INDEX/NAME");
    }
    return Example{name, class_index, std::move(bytes)};
  }
}

}  // namespace paddock::runner
