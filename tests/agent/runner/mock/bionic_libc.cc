// The three imports of the bionic runner that glibc lacks, so that it runs on glibc's loader.
#include <cerrno>
#include <cstring>

extern "C" {

using MainFunction = int (*)(int, char**);
int __libc_start_main(MainFunction main, int argc, char** argv, void*, void*, void*, void* stack);

// `stack` holds argc, followed by argv.
void __libc_init(long* stack, void* /*unused*/, MainFunction main, void* /*constructor_arrays*/) {
  __libc_start_main(main, static_cast<int>(stack[0]), reinterpret_cast<char**>(stack + 1), nullptr,
                    nullptr, nullptr, stack);
}

int* __errno() { return &errno; }

char* __gnu_strerror_r(int error, char* buffer, size_t size) {
  return strerror_r(error, buffer, size);
}

}  // extern "C"
