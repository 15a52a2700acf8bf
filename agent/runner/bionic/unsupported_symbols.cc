// Symbols that are referenced only by unused parts of libstdc++, such as its facets for wide
// characters, long double and named locales. Calling one of these symbols prints its name and
// aborts.
#include <cstdio>
#include <cstdlib>

#include "agent/runner/bionic/define_symbol.h"

[[noreturn]] static void AbortUnsupported(const char* name) {
  (void)std::fprintf(stderr, "the bionic runner does not implement %s\n", name);
  std::abort();
}

#define DEFINE_UNSUPPORTED(name) \
  DEFINE_SYMBOL(void, name) { AbortUnsupported(#name); }

DEFINE_UNSUPPORTED(__iswctype_l)
DEFINE_UNSUPPORTED(__nl_langinfo_l)
DEFINE_UNSUPPORTED(__strcoll_l)
DEFINE_UNSUPPORTED(__strftime_l)
DEFINE_UNSUPPORTED(__strxfrm_l)
DEFINE_UNSUPPORTED(__towlower_l)
DEFINE_UNSUPPORTED(__towupper_l)
DEFINE_UNSUPPORTED(__wcscoll_l)
DEFINE_UNSUPPORTED(__wcsftime_l)
DEFINE_UNSUPPORTED(__wcsxfrm_l)
DEFINE_UNSUPPORTED(bind_textdomain_codeset)
DEFINE_UNSUPPORTED(dgettext)
DEFINE_UNSUPPORTED(iconv)
DEFINE_UNSUPPORTED(iconv_close)
DEFINE_UNSUPPORTED(iconv_open)
DEFINE_UNSUPPORTED(mbrtowc)
DEFINE_UNSUPPORTED(mbsnrtowcs)
DEFINE_UNSUPPORTED(mbsrtowcs)
DEFINE_UNSUPPORTED(nl_langinfo)
DEFINE_UNSUPPORTED(strtold_l)
DEFINE_UNSUPPORTED(wcrtomb)
DEFINE_UNSUPPORTED(wcsnrtombs)
