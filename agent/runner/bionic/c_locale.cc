// The "C" locale, with glibc's layout: libstdc++ reads the tables inside a locale_t.
#include <array>
#include <cctype>
#include <clocale>
#include <cstdlib>
#include <cstring>

#include "agent/runner/bionic/define_symbol.h"

namespace {

// Each table is indexed by a character from -128 to 255, plus 128.
struct CharacterTables {
  std::array<unsigned short, 384> classes{};
  std::array<int, 384> lower{}, upper{};
};

constexpr CharacterTables kCharacterTables = [] {
  CharacterTables tables;
  for (int c = -128; c < 256; ++c) {
    const bool upper = c >= 'A' && c <= 'Z', lower = c >= 'a' && c <= 'z';
    const bool digit = c >= '0' && c <= '9', graph = c > ' ' && c < 127;
    const bool alnum = upper || lower || digit;
    tables.classes[c + 128] =
        (upper ? _ISupper | _ISalpha : 0) | (lower ? _ISlower | _ISalpha : 0) |
        (digit ? _ISdigit : 0) | (alnum ? _ISalnum : 0) | (graph && !alnum ? _ISpunct : 0) |
        (digit || (alnum && (c | 32) <= 'f') ? _ISxdigit : 0) | (graph ? _ISgraph : 0) |
        (graph || c == ' ' ? _ISprint : 0) | (c == ' ' || c == '\t' ? _ISblank : 0) |
        (c == ' ' || (c >= '\t' && c <= '\r') ? _ISspace : 0) |
        ((c >= 0 && c < ' ') || c == 127 ? _IScntrl : 0);
    tables.lower[c + 128] = upper ? c + 32 : c;
    tables.upper[c + 128] = lower ? c - 32 : c;
  }
  return tables;
}();

constinit __locale_struct c_locale = {.__ctype_b = &kCharacterTables.classes[128],
                                      .__ctype_tolower = &kCharacterTables.lower[128],
                                      .__ctype_toupper = &kCharacterTables.upper[128]};

}  // namespace

DEFINE_SYMBOL(locale_t, __newlocale, int, const char* name, locale_t) {
  return strcmp(name, "C") == 0 ? &c_locale : nullptr;
}
DEFINE_SYMBOL(locale_t, __duplocale, locale_t locale) { return locale; }
DEFINE_SYMBOL(locale_t, __uselocale, locale_t) { return &c_locale; }
DEFINE_SYMBOL(void, __freelocale, locale_t) {}
DEFINE_SYMBOL(double, __strtod_l, const char* text, char** end) { return strtod(text, end); }
DEFINE_SYMBOL(float, __strtof_l, const char* text, char** end) { return strtof(text, end); }
DEFINE_SYMBOL(unsigned long, __wctype_l) { return 0; }
DEFINE_SYMBOL(const char*, gettext, const char* text) { return text; }

// glibc's headers implement isalpha, tolower and similar functions as lookups in these tables.
DEFINE_SYMBOL(const unsigned short**, __ctype_b_loc) { return &c_locale.__ctype_b; }
DEFINE_SYMBOL(const int**, __ctype_tolower_loc) { return &c_locale.__ctype_tolower; }
DEFINE_SYMBOL(const int**, __ctype_toupper_loc) { return &c_locale.__ctype_toupper; }
