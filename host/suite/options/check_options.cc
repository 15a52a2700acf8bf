#include <absl/strings/str_split.h>

#include <array>

#include "host/suite/options/option_values.h"

namespace paddock::cli::options {
namespace {

absl::Status ApplyExpectTop(const Value& value, Case& spec) {
  for (const absl::string_view part : absl::StrSplit(value.text, ',')) {
    ASSIGN_OR_RETURN(const uint32_t index, ParseCount(std::string(part)));
    spec.add_expect_top(index);
  }
  return absl::OkStatus();
}

template <bool Enables>
absl::Status ApplyCheckCpu(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const bool is_on, ParseFlag(value));
  spec.set_check_cpu(is_on == Enables);
  return absl::OkStatus();
}

absl::Status ApplyDataset(const Value& value, Case& spec) {
  return value.local_case.SetDirectory(spec.mutable_dataset(), value.directory / value.text);
}

}  // namespace

OptionGroup GetCheckOptions() {
  static constexpr auto kOptions = std::to_array<CaseOption>({
      {"expect-top", kRepeats, kModel, "N,N",
       "expected top classes, in rank order, such as 934,948", ApplyExpectTop},
      {"tie", kSingle, kModel, "SCORE", "scores that differ by at most this much rank as equal",
       ApplyNumber<&Case::set_tie>},
      {"reference", kRepeats, kModel, "[NAME=]FILE",
       "expected outputs: raw bytes, .npy, .npz, ONNX .pb, or a\n"
       "test_data_set_N directory; repeatable",
       ApplyTensorFile<TensorRole::kReference>},
      {"atol", kSingle, kModel, "X", "absolute tolerance for each element of a reference",
       ApplyNumber<&Case::set_atol>},
      {"rtol", kSingle, kModel, "X",
       "relative tolerance, added to --atol (default: depends on the output type)",
       ApplyNumber<&Case::set_rtol>},
      {"check-cpu", kFlag, kModel, "",
       "compare the outputs with the CPU's (default: on with an accelerator)", ApplyCheckCpu<true>},
      {"no-check-cpu", kFlag, kModel, "", "disable --check-cpu", ApplyCheckCpu<false>, "check-cpu"},
      {"min-cosine", kSingle, kModel, "X", "minimum cosine similarity with a reference or the CPU",
       ApplyNumber<&Case::set_min_cosine>},
      {"labels", kSingle, kModel, "FILE", "class names: one per line, numbered lines or JSON",
       ApplyFile<&Case::mutable_labels>},
      {"dataset", kSingle, kModel, "DIR",
       "measure top-1 and top-5 accuracy; DIR has one subdirectory per class,\n"
       "named by the class index, label or WordNet id",
       ApplyDataset},
      {"save-outputs", kFlag, kModel, "", "download the outputs as .npy files",
       ApplyFlag<&Case::set_save_outputs>},
  });
  return {"Output checks", kOptions};
}

}  // namespace paddock::cli::options
