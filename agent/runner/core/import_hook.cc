#include "agent/runner/core/import_hook.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstdint>
#include <optional>
#include <span>

namespace paddock::runner {
namespace {

#ifdef __LP64__
struct LoadedModule {
  uintptr_t base_address;
  std::span<const Elf64_Phdr> segments;

  const Elf64_Phdr* FindSegment(uint32_t type, std::optional<uintptr_t> address = {}) const {
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type == type &&
          (!address || *address - base_address - segment.p_vaddr < segment.p_memsz)) {
        return &segment;
      }
    }
    return nullptr;
  }

  uintptr_t GetDynamicValue(int64_t tag) const {
    const Elf64_Phdr* segment = FindSegment(PT_DYNAMIC);
    if (segment == nullptr) return 0;
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_address + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  }

  // glibc relocates the pointers of a writable dynamic section, and bionic does not.
  template <typename Element>
  const Element* GetDynamicArray(int64_t tag) const {
    const uintptr_t value = GetDynamicValue(tag);
    return reinterpret_cast<const Element*>(value < base_address ? base_address + value : value);
  }
};

std::optional<LoadedModule> FindLoadedModule(uintptr_t address) {
  struct Search {
    uintptr_t address;
    std::optional<LoadedModule> found = {};
  } search{address};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        Search& state = *static_cast<Search*>(data);
        const LoadedModule candidate{info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
        if (candidate.FindSegment(PT_LOAD, state.address) != nullptr) state.found = candidate;
        return state.found ? 1 : 0;
      },
      &search);
  return search.found;
}

// The page stays writable, because it may also hold data that is outside the RELRO segment.
bool WriteOffsetTableEntry(uintptr_t entry_address, void* value) {
  const uintptr_t page_bytes = getauxval(AT_PAGESZ);
  void* page = reinterpret_cast<void*>(entry_address / page_bytes * page_bytes);
  if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  *reinterpret_cast<void**>(entry_address) = value;
  return true;
}
#endif

}  // namespace

bool ReplaceImport([[maybe_unused]] const void* library_address,
                   [[maybe_unused]] std::string_view import_name,
                   [[maybe_unused]] void* replacement) {
#ifdef __LP64__
  const auto library = FindLoadedModule(reinterpret_cast<uintptr_t>(library_address));
  if (!library) return false;
  const auto* symbols = library->GetDynamicArray<Elf64_Sym>(DT_SYMTAB);
  const auto* names = library->GetDynamicArray<char>(DT_STRTAB);
  const std::span relocations(library->GetDynamicArray<Elf64_Rela>(DT_JMPREL),
                              library->GetDynamicValue(DT_PLTRELSZ) / sizeof(Elf64_Rela));
  for (const Elf64_Rela& relocation : relocations) {
    if (names + symbols[ELF64_R_SYM(relocation.r_info)].st_name == import_name) {
      return WriteOffsetTableEntry(library->base_address + relocation.r_offset, replacement);
    }
  }
#endif
  return false;
}

}  // namespace paddock::runner
