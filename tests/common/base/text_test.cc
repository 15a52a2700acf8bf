#include "common/base/text.h"

#include <gtest/gtest.h>

namespace paddock {
namespace {

TEST(Text, EscapesControlCharactersAndInvalidUtf8) {
  EXPECT_EQ(SanitizeUtf8("a\xff中"), "a\uFFFD中");
  EXPECT_EQ(EscapeControlCharacters("\x1b[2J\xc2\x9b\n中"), "\\x1b[2J\\x9b\\x0a中");
  EXPECT_EQ(EscapeControlCharacters("a\r\n\tb", /*preserve_lines=*/true), "a\\x0d\n\tb");
}

}  // namespace
}  // namespace paddock
