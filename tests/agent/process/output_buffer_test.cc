#include "agent/process/output_buffer.h"

#include <gmock/gmock.h>

#include <string>

namespace paddock {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(OutputBuffer, RetainsHeadAndTailAndCountsOmittedBytes) {
  OutputBuffer buffer;
  buffer.Append("first\n");
  for (int i = 0; i < 1000; ++i) buffer.Append(std::string(999, 'x') + "\n");
  buffer.Append("last\n");
  const size_t retained_bytes = 2 * OutputBuffer::kDefaultEndBytes;
  EXPECT_THAT(buffer.GetText(), StartsWith("first\n"));
  EXPECT_THAT(buffer.GetText(),
              HasSubstr(std::to_string(1'000'011 - retained_bytes) + " bytes left out"));
  EXPECT_THAT(buffer.GetLastLines(), EndsWith("x\nlast"));
}

}  // namespace
}  // namespace paddock
