// Tests how tables show signatures, dimensions, shapes and values.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "host/report/job_report.h"
#include "tests/support/text_proto.h"

namespace paddock::cli {
namespace {

using ::testing::StartsWith;

// Each row is the text of a CaseKey and of a RuntimeInfo.
std::string FormatKeyedResults(const std::vector<std::pair<std::string, std::string>>& rows) {
  std::string job;
  for (const auto& [key, runtime] : rows) {
    job += fmt::format(
        "results {{ device {{ serial: 'A' }} case {{ name: 'm' threads: 1 model {{}} key {{ {} }} "
        "}} runtime {{ {} }} status: OK valid: true }}",
        key, runtime);
  }
  return FormatJobReport(testing::ParseTextProto<Job>(job), Detail::kTable, SIZE_MAX);
}

TEST(InputColumns, ShowOnlyDimensionsThatDiffer) {
  const std::string common =
      "dims { name: 'batch' size: 2 } configuration { values { tensor: 'sr' elements: '8' } }";
  EXPECT_THAT(FormatKeyedResults({{common + "dims { name: 'length' size: 16 }", ""},
                                  {common + "dims { name: 'length' size: 64 }", ""}}),
              StartsWith("m, values sr=8, batch=2, 1 thread\n"
                         "device  dimensions  verdict\n"
                         "A       length=16   valid\n"
                         "A       length=64   valid\n"));
}

TEST(InputColumns, GroupLongShapeLists) {
  const auto format_shapes = [](int past_length) {
    std::string shapes = "requested_shapes { tensor: 'ids' dims: [1, 1] }";
    for (int i = 0; i < 62; ++i) {
      shapes += fmt::format("requested_shapes {{ tensor: '{}' dims: [3, {}] }}", i, past_length);
    }
    return shapes;
  };
  EXPECT_THAT(FormatKeyedResults({{format_shapes(8), ""}}),
              StartsWith("m, shape 1x1 and 3x8 (62 inputs), 1 thread\n"));
  EXPECT_THAT(FormatKeyedResults({{format_shapes(8), ""}, {format_shapes(9), ""}}),
              ::testing::HasSubstr("A       3x9 (62 inputs)  valid\n"));
}

TEST(InputColumns, NameOtherSignaturesAndKernels) {
  EXPECT_THAT(FormatKeyedResults({{"signature: 'a'", "other_signatures: ['b', 'c']"}}),
              StartsWith("m, signature a (not run: b, c), 1 thread\n"));
  EXPECT_THAT(
      FormatKeyedResults({{"signature: 'a'", "other_signatures: 'b' kernel_note: 'no XNNPACK'"},
                          {"signature: 'b'", "other_signatures: 'a'"}}),
      StartsWith("m, 1 thread\n"
                 "device  signature  kernels     verdict\n"
                 "A       a          no XNNPACK  valid\n"
                 "A       b                      valid\n"));
}

}  // namespace
}  // namespace paddock::cli
