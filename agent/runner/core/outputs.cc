#include "agent/runner/core/outputs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "agent/runner/core/npy.h"
#include "agent/runner/core/tensor_comparison.h"
#include "agent/runner/core/value_comparison.h"
#include "agent/runner/core/value_file.h"

namespace paddock::runner {
namespace {

using Json = nlohmann::json;

std::optional<double> ParseTolerance(const Json& message, const std::string& key) {
  if (!message.contains(key)) return std::nullopt;
  const auto value = message.at(key).get<double>();
  if (value < 0) {
    throw std::runtime_error("--" + key + " must be 0 or more, not " + message.at(key).dump());
  }
  return value;
}

void AddScores(const TensorView& scores, const Json& message, Json& reply) {
  for (const ScoredClass& entry : FindTopClasses(scores.spec(), scores.data(), 5)) {
    reply["top"].push_back({{"index", entry.index}, {"score", entry.score}});
  }
  if (const auto step = GetMaxQuantizationStep(scores.spec())) reply["score_step"] = *step;
  if (!message.contains("classes")) return;
  reply["classes"] = Json::array();
  // A NaN makes the ranking undefined, so report no class scores.
  if (scores.size() == 0 || scores.HasNan()) return;
  constexpr double kMaxScore = std::numeric_limits<float>::max();
  const auto get_clamped_score = [&](size_t index) {
    return std::clamp(scores[index], -kMaxScore, kMaxScore);
  };
  for (const uint64_t index : message.at("classes").get<std::vector<uint64_t>>()) {
    if (index >= scores.size()) continue;
    reply["classes"].push_back(
        {{"index", index}, {"score", get_clamped_score(static_cast<size_t>(index))}});
  }
  double lowest_score = kMaxScore;
  for (size_t i = 0; i < scores.size(); ++i)
    lowest_score = std::min(lowest_score, get_clamped_score(i));
  reply["lowest_score"] = lowest_score;
}

Json AgreementToJson(const Agreement& agreement, const std::string& output_name,
                     const std::string& against) {
  Json json = {{"against", against},
               {"output", output_name},
               {"max_error", agreement.max_error},
               {"relative_error", agreement.relative_error},
               {"elements", agreement.elements},
               {"mismatches", agreement.mismatches},
               {"non_finite", agreement.non_finite}};
  if (agreement.cosine) json["cosine"] = *agreement.cosine;
  return json;
}

}  // namespace

std::vector<InputFile> ParseFileList(const Json& message, const std::string& key) {
  std::vector<InputFile> files;
  for (const Json& file : message.value(key, Json::array())) {
    const auto path = file.at("path").get<std::string>();
    const std::string label = file.value("label", "");
    files.push_back({file.value("name", ""), path, label.empty() ? path : label});
  }
  return files;
}

Json SpecsToJson(const std::vector<TensorSpec>& specs) {
  Json list = Json::array();
  for (const TensorSpec& spec : specs) {
    list.push_back({{"name", spec.name}, {"type", spec.type}, {"shape", spec.shape}});
  }
  return list;
}

Json DescribeOutputs(Runtime& runtime, const ModelInterface& model, const Json& message) {
  const std::vector<TensorSpec> outputs = runtime.GetOutputSpecs();
  const auto references = MatchReferences(outputs, ParseFileList(message, "references"));
  const std::string save_directory = message.value("save", "");
  const std::string compare_directory = message.value("compare", "");
  const Tolerance tolerance{ParseTolerance(message, "atol"), ParseTolerance(message, "rtol")};
  Json reply = {{"top", Json::array()}, {"outputs", SpecsToJson(outputs)}};
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorSpec& spec = outputs[i];
    const bool is_supported = IsNumericTensor(spec) || IsStringTensor(spec) || IsContainer(spec);
    const std::string file_name = "output-" + std::to_string(i) + ".npy";
    const bool should_save = is_supported && !save_directory.empty();
    // A request with `classes` asserts that the first output holds scores.
    const bool should_rank = i == 0 && IsNumericTensor(spec) &&
                             (message.contains("classes") || HoldsClassScores(model, spec));
    // Each file is paired with the reply's `against` value.
    std::vector<std::pair<InputFile, std::string>> expectations;
    if (references[i]) expectations.emplace_back(*references[i], references[i]->label);
    if (is_supported && !compare_directory.empty()) {
      expectations.emplace_back(
          InputFile{"", compare_directory + "/" + file_name, "the CPU's " + file_name}, "cpu");
    }
    if (!should_save && !should_rank && expectations.empty()) continue;
    const auto add_agreements = [&](const auto& compare_with_file) {
      for (const auto& [file, against] : expectations) {
        reply["agreements"].push_back(AgreementToJson(compare_with_file(file), spec.name, against));
      }
    };
    if (IsNumericTensor(spec)) {
      runtime.ReadOutput(i, [&](std::span<const std::byte> data) {
        const TensorView actual(spec, data);
        if (should_rank) {
          const TensorSpec row = GetFirstRowSpec(spec);
          AddScores({row, data.first(std::min(data.size(), ComputeByteSize(row)))}, message, reply);
        }
        add_agreements([&](const InputFile& file) {
          const std::string bytes = ReadFile(file);
          return CompareTensors(actual, ViewTensorFile(spec, file.label, bytes), tolerance);
        });
        if (should_save) WriteNpy(save_directory + "/" + file_name, actual);
      });
    } else {
      const Value actual = runtime.ReadValue(i);
      add_agreements(
          [&](const InputFile& file) { return CompareValueWithFile(actual, file, tolerance); });
      if (should_save) WriteValueFile(save_directory + "/" + file_name, actual);
    }
    if (should_save) reply["saved"].push_back(file_name);
  }
  if (!compare_directory.empty() && !reply.contains("agreements")) {
    throw std::runtime_error("the model has no numeric output to compare; use --no-check-cpu");
  }
  return reply;
}

}  // namespace paddock::runner
