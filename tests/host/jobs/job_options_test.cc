#include "host/jobs/job_options.h"

#include <gmock/gmock.h>

#include "tests/support/text_proto.h"

namespace paddock {
namespace {

// A file's content is its sha256 field.
absl::StatusOr<std::string> ReadFakeHead(const FileRef& file) {
  return file.sha256() == "png" ? "\x89PNG" : file.sha256();
}

absl::StatusOr<bool> ContainsFakeImage(const FileRef& dataset) { return dataset.sha256() != "raw"; }

std::string GetJobError(const std::vector<std::string>& case_texts, bool has_baseline = false) {
  std::vector<Case> cases;
  cases.reserve(case_texts.size());
  for (const std::string& text : case_texts) cases.push_back(testing::ParseTextProto<Case>(text));
  return GetMessage(ResolveJobOptions(cases, has_baseline, ReadFakeHead, ContainsFakeImage));
}

TEST(JobOptions, OptionMustApplyToOneCase) {
  struct Row {
    std::string name, option, inapplicable_case, applicable_case;
  };
  const std::string model = "model {} ";
  const std::string gpu = model + "accelerator: 'gpu' ";
  const std::string compile = model + "compile_only: true ";
  for (const Row& row : std::vector<Row>{
           {"tie", "tie: 1", model, model + "expect_top: 1 "},
           {"atol", "atol: 1", model, model + "references {} "},
           {"atol", "atol: 1", gpu + "check_cpu: false ", gpu},
           {"rtol", "rtol: 1", "command: 'a' base { command: 'b' } ", model + "base { model {} } "},
           {"min-cosine", "min_cosine: 1", model + "base { model {} } ", model + "references {} "},
           {"preprocess", "preprocess: '0..1'", model, model + "dataset {} "},
           {"preprocess", "preprocess: '0..1'", model + "inputs { file { sha256: 'raw' } } ",
            model + "inputs { file { sha256: 'png' } } "},
           {"preprocess", "preprocess: '0..1'", model + "dataset { sha256: 'raw' } ",
            model + "dataset { sha256: 'png' } "},
           {"accelerator-option", "accelerator_options: 'a=b'", model + "accelerator: 'CPU' ", gpu},
           {"accelerator-device", "accelerator_device: 'x'", model, gpu},
           {"min-delegated", "min_delegated: 1", model, gpu},
           {"skip-unsupported", "skip_unsupported: true", model, model + "profile: true "},
           {"buffers", "buffers: 'copied'", compile, model},
           {"seed", "seed: 1", compile, model},
           {"labels", "labels {}", compile, model},
           {"pause", "pause_s: 1", "command: 'a' ", "command: 'a' runs: 2 "},
           {"library-path", "library_paths: '/a'", "probe: true ", model},
           {"threshold", "compare { threshold: 0.1 }", model, model + "base { model {} } "}}) {
    const std::string inapplicable = row.inapplicable_case + row.option;
    const std::string applicable = row.applicable_case + row.option;
    EXPECT_THAT(GetJobError({inapplicable}),
                ::testing::StartsWith("--" + row.name + " applies to no case"));
    EXPECT_NE(GetJobError({inapplicable, row.applicable_case}), "") << inapplicable;
    EXPECT_EQ(GetJobError({inapplicable, applicable, inapplicable}), "") << applicable;
  }
}

TEST(JobOptions, TolerancesOfNewApplyToAComparison) {
  EXPECT_EQ(GetJobError({"model {} atol: 1"}, /*has_baseline=*/true), "");
  EXPECT_NE(GetJobError({"model {} base { model {} atol: 1 }"}), "");
}

TEST(JobOptions, CpuSideOmitsAcceleratorOptions) {
  std::vector cases = {
      testing::ParseTextProto<Case>("model {} accelerator: 'gpu' accelerator_device: 'x' "
                                    "base { model {} accelerator_device: 'x' }")};
  ASSERT_TRUE(ResolveJobOptions(cases, false, ReadFakeHead, ContainsFakeImage).ok());
  EXPECT_EQ(cases[0].accelerator_device(), "x");
  EXPECT_EQ(cases[0].base().accelerator_device(), "");
}

}  // namespace
}  // namespace paddock
