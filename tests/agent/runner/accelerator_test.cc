// Delegated shares, adapters and option keys of accelerators whose hardware is absent here.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "agent/runner/core/gpu_adapter.h"
#include "agent/runner/litert/litert_accelerator.h"
#include "agent/runner/litert/litert_delegation.h"
#include "agent/runner/tflite/tflite_file.h"

namespace paddock::runner::litert {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr const char* kFiveNodeModelPath = PADDOCK_BUILD_DIR "/models/tiny-plain.tflite";

std::string FormatReplacingLine(const std::string& counts, const std::string& delegate,
                                int subgraph) {
  return "VERBOSE: Replacing " + counts + " node(s) with delegate (" + delegate +
         ") node, yielding 2 partitions for subgraph " + std::to_string(subgraph) + ".\n";
}

Sections BuildSectionsWithOption(int hardware, const std::string& key) {
  return BuildOptionSections(hardware, {.accelerator = {.options = {{key, "1"}}}});
}

TEST(LitertDelegation, LogGivesShareWithoutMetrics) {
  const std::string xnnpack = FormatReplacingLine("2 out of 3", "TfLiteXNNPackDelegate", 0);
  const std::string log = FormatReplacingLine("29 out of 31", "LITERT_CL", 0) + xnnpack +
                          FormatReplacingLine("4 out of 4", "TfLiteXNNPackDelegate", 1);
  const Delegation partial =
      BuildDelegation(ParseDelegationLog(log, kGpuAccelerator), kGpuAccelerator, {});
  EXPECT_EQ(partial.nodes, 35);
  EXPECT_EQ(partial.delegated_nodes, 29);
  EXPECT_EQ(partial.complete, false);
  EXPECT_FALSE(partial.is_share_unknown);
  EXPECT_EQ(ParseDelegationLog(xnnpack, kGpuAccelerator).value().delegated_nodes, 0);
  EXPECT_EQ(ParseDelegationLog(xnnpack, kCpuAccelerator).value().delegated_nodes, 2);

  const Delegation unknown =
      BuildDelegation(ParseDelegationLog("INFO: other\n", kGpuAccelerator), kGpuAccelerator, {});
  EXPECT_TRUE(unknown.is_share_unknown);
  EXPECT_EQ(unknown.complete, std::nullopt);
}

TEST(LitertDelegation, NpuShareCountsOriginalNodes) {
  const MappedFile model(kFiveNodeModelPath);
  const NodeCounts one_partition_and_one_cpu_node{2, 1, 1};
  const Delegation compiled_now =
      BuildDelegation(one_partition_and_one_cpu_node, kNpuAccelerator, model.bytes());
  EXPECT_EQ(compiled_now.nodes, 5);
  EXPECT_EQ(compiled_now.delegated_nodes, 4);
  EXPECT_EQ(compiled_now.partitions, 1);
  EXPECT_EQ(BuildDelegation(NodeCounts{5, 0, 0}, kNpuAccelerator, model.bytes()).delegated_nodes,
            0);

  const std::string custom_code = "DISPATCH_OP";
  std::ranges::copy(custom_code, model.bytes().last(custom_code.size()).begin());
  const Delegation precompiled =
      BuildDelegation(one_partition_and_one_cpu_node, kNpuAccelerator, model.bytes());
  EXPECT_EQ(precompiled.nodes, std::nullopt);
  EXPECT_EQ(precompiled.partitions, 1);
  EXPECT_EQ(precompiled.complete, false);
}

TEST(LitertDelegation, UnprunedModelGivesLowerBound) {
  const MappedFile model(kFiveNodeModelPath);
  const NodeCounts two_cpu_nodes{10, 8, 4};
  for (const int hardware : {kGpuAccelerator, kNpuAccelerator}) {
    const Delegation partial = BuildDelegation(two_cpu_nodes, hardware, model.bytes(), 3);
    EXPECT_EQ(partial.nodes, 3);
    EXPECT_EQ(partial.delegated_nodes, 1);
    EXPECT_EQ(partial.partitions, 1);
    EXPECT_EQ(BuildDelegation(two_cpu_nodes, hardware, model.bytes(), 1).delegated_nodes, 0);
    EXPECT_EQ(BuildDelegation(NodeCounts{10, 10, 4}, hardware, model.bytes(), 3).complete, true);
  }
}

TEST(LitertOptions, UnknownKeyIsRejectedUnlessPrefixed) {
  EXPECT_EQ(BuildSectionsWithOption(kNpuAccelerator, "qualcomm.log_level").at("qualcomm"),
            "log_level = 1\n");
  EXPECT_EQ(
      BuildSectionsWithOption(kNpuAccelerator, "intel_openvino.configs_map.A").at("intel_openvino"),
      "configs_map.A = 1\n");
  EXPECT_EQ(BuildSectionsWithOption(kNpuAccelerator, "+acme.turbo").at("acme"), "turbo = 1\n");
  EXPECT_THAT(BuildSectionsWithOption(kGpuAccelerator, "+turbo").at("gpu_options"),
              ::testing::StartsWith("turbo = 1\n"));
  const auto expect_error = [](int hardware, const std::string& key, const std::string& message) {
    EXPECT_THAT([&] { BuildSectionsWithOption(hardware, key); },
                ThrowsMessage<std::runtime_error>(HasSubstr(message)));
  };
  expect_error(kNpuAccelerator, "qualcomm.log", "has no option 'qualcomm.log'");
  expect_error(kNpuAccelerator, "qualcom.log_level", "Valid vendors:");
  expect_error(kNpuAccelerator, "+log_level", "VENDOR.KEY");
  expect_error(kGpuAccelerator, "turbo", "write +turbo=1");
  expect_error(kGpuAccelerator, "+benchmark_mode", "only the enqueue");
}

TEST(LitertOptions, ValueOfWrongTypeIsRejected) {
  const auto get_error = [](int hardware, const std::string& key,
                            const std::string& value) -> std::string {
    try {
      BuildOptionSections(hardware, {.accelerator = {.options = {{key, value}}}});
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_THAT(get_error(kGpuAccelerator, "backend", "opencl"), HasSubstr("must be an integer"));
  EXPECT_THAT(get_error(kGpuAccelerator, "priority", "1-2"), HasSubstr("must be an integer"));
  EXPECT_THAT(get_error(kGpuAccelerator, "use_ir_model", "1"), HasSubstr("must be true or false"));
  EXPECT_THAT(get_error(kNpuAccelerator, "qualcomm.htp_performance_mode", "burst"),
              HasSubstr("qualcomm.htp_performance_mode must be an integer"));
  EXPECT_EQ(get_error(kGpuAccelerator, "backend", "1"), "");
  EXPECT_EQ(get_error(kGpuAccelerator, "use_ir_model", "true"), "");
  EXPECT_EQ(get_error(kGpuAccelerator, "precision", "fp16"), "");
  EXPECT_EQ(get_error(kNpuAccelerator, "+qualcomm.htp_performance_mode", "burst"), "");
}

TEST(VendorDriver, DispatchLibraryIsAcceptedAndOpenClDeviceIsNamed) {
  Delegation delegation;
  EXPECT_THAT([&] { AddGpuAdapter("Adreno", delegation); },
              ThrowsMessage<Unsupported>(HasSubstr("cannot be checked")));

  EXPECT_EQ(SelectHardware({.library = MOCK_VENDOR_DRIVER}), kNpuAccelerator);  // Also loads it.
  AddGpuAdapter("adreno", delegation);
  EXPECT_EQ(delegation.adapter, "QUALCOMM Adreno(TM) 750");
  EXPECT_EQ(delegation.software, false);
  EXPECT_THAT([&] { AddGpuAdapter("Mali", delegation); },
              ThrowsMessage<Unsupported>(HasSubstr("'Mali' is not part of the GPU's name")));
}

}  // namespace
}  // namespace paddock::runner::litert
