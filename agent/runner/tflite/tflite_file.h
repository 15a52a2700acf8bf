#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace paddock::runner {

// Zero-filled pages that use physical memory only after they are written.
class AnonymousMapping {
 public:
  // Throws if the address space cannot be reserved.
  explicit AnonymousMapping(size_t size_bytes);
  AnonymousMapping(const AnonymousMapping&) = delete;
  AnonymousMapping& operator=(const AnonymousMapping&) = delete;
  ~AnonymousMapping();

  std::span<uint8_t> bytes() const { return bytes_; }

 private:
  std::span<uint8_t> bytes_;
};

// A file that is privately mapped or copied into memory. Writes do not modify the file.
class MappedFile {
 public:
  // `prefix` precedes the file's content, and its size must be a multiple of the page size. Throws
  // if the file cannot be mapped.
  explicit MappedFile(const std::string& path, bool mapped = true,
                      std::span<const uint8_t> prefix = {});

  std::span<uint8_t> bytes() const { return mapping_.bytes(); }

 private:
  AnonymousMapping mapping_;
};

// Returns the offsets of the bytes in a .tflite file that declare variable, intermediate or variant
// tensors, or mutating inputs. Clearing those bytes removes the declarations. Accepts arbitrary
// bytes; the result is empty for a corrupt file.
std::vector<size_t> FindStateDeclarations(std::span<const uint8_t> model);

// Returns, per subgraph, the name of each operator's first output. Empty if the file is corrupt.
std::vector<std::vector<std::string>> FindOperatorNames(std::span<const uint8_t> model);

}  // namespace paddock::runner
