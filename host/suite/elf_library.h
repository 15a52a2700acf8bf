#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace paddock::cli {

// The dynamic section of a shared library.
struct ElfLibrary {
  uint16_t machine = 0;  // an EM_ constant
  std::string soname;
  std::vector<std::string> needed_libraries;
};

// Returns nullopt if `fd` is not an ELF file in the host's byte order, or if it has no valid
// dynamic section.
std::optional<ElfLibrary> ReadElfLibrary(int fd);

}  // namespace paddock::cli
