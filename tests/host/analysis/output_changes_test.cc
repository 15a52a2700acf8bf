#include <gtest/gtest.h>

#include "host/analysis/changes.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

// The outputs that both sides have are equal by index.
bool DidOutputsChange(const std::vector<std::string>& base_names,
                      const std::vector<std::string>& new_names) {
  const auto make_result = [](const std::vector<std::string>& names) {
    Result result;
    for (const std::string& name : names) result.mutable_runtime()->add_outputs()->set_name(name);
    return result;
  };
  Comparison comparison;
  AddOutputChanges(make_result(base_names), make_result(new_names),
                   testing::ParseTextProto<Pairing>("outputs { mismatches: 0 }"), &comparison);
  return comparison.outputs_changed();
}

TEST(OutputChanges, RemovedOrReorderedOutputIsAChange) {
  EXPECT_FALSE(DidOutputsChange({"a", "b"}, {"a", "b"}));
  EXPECT_FALSE(DidOutputsChange({"a", "b"}, {"renamed", "b"}));
  EXPECT_TRUE(DidOutputsChange({"a", "b"}, {"a"}));
  EXPECT_TRUE(DidOutputsChange({"a", "b"}, {"b", "a"}));
}

}  // namespace
}  // namespace paddock
