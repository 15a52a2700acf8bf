#include "host/suite/elf_library.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

namespace paddock::cli {
namespace {

constexpr uint64_t kMaxElfTableEntryCount = 4096;

// Returns an empty vector if the table is too long or extends past the end of the file.
template <typename Entry>
std::vector<Entry> ReadElfTable(int fd, uint64_t offset, uint64_t entry_count) {
  if (entry_count > kMaxElfTableEntryCount) return {};
  std::vector<Entry> table(entry_count);
  const size_t size_bytes = table.size() * sizeof(Entry);
  const ssize_t read_bytes = pread(fd, table.data(), size_bytes, static_cast<off_t>(offset));
  if (read_bytes != static_cast<ssize_t>(size_bytes)) return {};
  return table;
}

std::string ReadElfString(int fd, uint64_t offset) {
  std::array<char, NAME_MAX + 1> text{};
  return pread(fd, text.data(), NAME_MAX, static_cast<off_t>(offset)) > 0 ? text.data() : "";
}

// Uses the program headers, since a stripped library may have no section headers.
template <typename Header, typename Segment, typename DynamicEntry>
std::optional<ElfLibrary> ReadElfDynamicSection(int fd) {
  const auto header = ReadElfTable<Header>(fd, 0, 1);
  if (header.empty()) return std::nullopt;
  const auto segments = ReadElfTable<Segment>(fd, header[0].e_phoff, header[0].e_phnum);
  const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Segment::p_type);
  if (dynamic == segments.end()) return std::nullopt;
  const auto entries =
      ReadElfTable<DynamicEntry>(fd, dynamic->p_offset, dynamic->p_filesz / sizeof(DynamicEntry));
  const auto strings = std::ranges::find(entries, DT_STRTAB, &DynamicEntry::d_tag);
  if (strings == entries.end()) return std::nullopt;
  const uint64_t strings_address = strings->d_un.d_ptr;
  const auto segment = std::ranges::find_if(segments, [&](const Segment& candidate) {
    return candidate.p_type == PT_LOAD && strings_address - candidate.p_vaddr < candidate.p_filesz;
  });
  if (segment == segments.end()) return std::nullopt;
  const uint64_t strings_offset = segment->p_offset + (strings_address - segment->p_vaddr);

  ElfLibrary library{.machine = header[0].e_machine};
  for (const DynamicEntry& entry : entries) {
    if (entry.d_tag == DT_NULL) break;
    const uint64_t offset = strings_offset + entry.d_un.d_val;
    if (entry.d_tag == DT_SONAME) library.soname = ReadElfString(fd, offset);
    if (entry.d_tag == DT_NEEDED) library.needed_libraries.push_back(ReadElfString(fd, offset));
  }
  return library;
}

}  // namespace

std::optional<ElfLibrary> ReadElfLibrary(int fd) {
  const auto identification = ReadElfTable<char>(fd, 0, EI_NIDENT);
  if (identification.empty() || std::memcmp(identification.data(), ELFMAG, SELFMAG) != 0) {
    return std::nullopt;
  }
  return identification[EI_CLASS] == ELFCLASS64
             ? ReadElfDynamicSection<Elf64_Ehdr, Elf64_Phdr, Elf64_Dyn>(fd)
             : ReadElfDynamicSection<Elf32_Ehdr, Elf32_Phdr, Elf32_Dyn>(fd);
}

}  // namespace paddock::cli
