// The entry point, which replaces the NDK's crtbegin_dynamic.o.
#include <array>
#include <cstdint>
#include <locale>

extern "C" {

[[noreturn]] void __libc_init(void* stack, void (*unused)(), int (*main)(int, char**),
                              void* constructor_arrays);
int CallMain(int argc, char** argv) __asm__("main");
void* __dso_handle = static_cast<void*>(&__dso_handle);

// The arrays are empty: linker64 has already run .init_array, and the runner needs no .fini_array.
[[gnu::used]] void StartMain(void* stack) {
  static std::array<void*, 6> constructor_arrays{};
  __libc_init(stack, nullptr, CallMain, static_cast<void*>(constructor_arrays.data()));
}

}  // extern "C"

#ifdef __x86_64__
asm(".pushsection .text; .globl _start; _start:"
    "xor %ebp,%ebp; mov %rsp,%rdi; and $-16,%rsp; call StartMain; .popsection");
#else
asm(".pushsection .text; .balign 4; .globl _start; _start:"
    "mov x29,xzr; mov x30,xzr; mov x0,sp; b StartMain; .popsection");

// Android reserves the register x18, but the prebuilt libstdc++ overwrites x18 while initializing
// the locale.
[[gnu::constructor(101)]] static void InitializeLocale() {
  uint64_t saved_x18 = 0;
  asm volatile("mov %0, x18" : "=r"(saved_x18)::"memory");
  std::locale::classic();
  asm volatile("mov x18, %0" ::"r"(saved_x18) : "memory");
}
#endif
