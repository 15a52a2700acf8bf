// Symbols that glibc's headers, libstdc++ or libgcc refer to. Bionic either lacks each symbol or
// defines it with a different ABI.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <cstdint>
#include <cstdlib>

#include "agent/runner/bionic/define_symbol.h"

extern "C" {
int* __errno();
char* __gnu_strerror_r(int error, char* buffer, size_t size);
int CallBionicFcntl(int fd, int command, ...) __asm__("fcntl");
char is_single_threaded __asm__("__libc_single_threaded") = 0;
}

DEFINE_SYMBOL(int*, __errno_location) { return __errno(); }
DEFINE_SYMBOL(unsigned long, __getauxval, unsigned long type) { return getauxval(type); }
DEFINE_SYMBOL(char*, secure_getenv, const char* name) { return getenv(name); }

DEFINE_SYMBOL(int, fcntl64, int fd, int command, void* argument) {
  return CallBionicFcntl(fd, command, argument);
}

// A libstdc++ that was built for glibc 2.32 or earlier calls these functions in place of stat and
// fstat.
DEFINE_SYMBOL(int, __xstat, int, const char* path, struct stat* info) { return stat(path, info); }
DEFINE_SYMBOL(int, __fxstat, int, int fd, struct stat* info) { return fstat(fd, info); }

// libstdc++ expects the GNU variant, but bionic's strerror_r returns an int.
DEFINE_SYMBOL(char*, strerror_r, int error, char* buffer, size_t size) {
  return __gnu_strerror_r(error, buffer, size);
}

// libstdc++ and libgcc skip their locks if this weak reference is null.
DEFINE_SYMBOL(int, __pthread_key_create, pthread_key_t* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}

// Returns the thread's exception state, which is a pointer and a count. libstdc++ stores it in ELF
// TLS, which bionic lacks before API level 29.
DEFINE_SYMBOL(void*, __cxa_get_globals) {
  static const pthread_key_t key = [] {
    pthread_key_t created_key{};
    if (pthread_key_create(&created_key, free) != 0) abort();
    return created_key;
  }();
  void* globals = pthread_getspecific(key);
  if (globals == nullptr) {
    globals = calloc(2, sizeof(void*));
    if (globals == nullptr || pthread_setspecific(key, globals) != 0) abort();
  }
  return globals;
}
DEFINE_SYMBOL(void*, __cxa_get_globals_fast) { return Compat__cxa_get_globals(); }

// Finds the .eh_frame_hdr of the object that contains `address`, for libgcc's unwinder.
DEFINE_SYMBOL(int, _dl_find_object, void* address, dl_find_object* result) {
  *result = {.dlfo_map_start = address};
  const auto match_object = [](dl_phdr_info* object, size_t, void* data) {
    auto& match = *static_cast<dl_find_object*>(data);
    const uintptr_t offset = reinterpret_cast<uintptr_t>(match.dlfo_map_start) - object->dlpi_addr;
    bool contains_address = false;
    match.dlfo_eh_frame = nullptr;
    for (int i = 0; i < object->dlpi_phnum; ++i) {
      const auto& segment = object->dlpi_phdr[i];
      if (segment.p_type == PT_LOAD) contains_address |= offset - segment.p_vaddr < segment.p_memsz;
      if (segment.p_type == PT_GNU_EH_FRAME) {
        match.dlfo_eh_frame = reinterpret_cast<void*>(object->dlpi_addr + segment.p_vaddr);
      }
    }
    return contains_address ? 1 : 0;
  };
  return dl_iterate_phdr(match_object, result) == 1 ? 0 : -1;
}
