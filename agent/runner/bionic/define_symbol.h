#pragma once

static_assert(sizeof(void*) == 8, "32-bit bionic differs in RTLD_NOW, off_t and float arguments");

// Starts the definition of the C symbol `name`. The function has a different C++ name, so that it
// does not conflict with glibc's declaration.
#define DEFINE_SYMBOL(result, name, ...)           \
  result Compat##name(__VA_ARGS__) __asm__(#name); \
  result Compat##name(__VA_ARGS__)
