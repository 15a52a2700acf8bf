#include "agent/runner/core/preprocess.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <set>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace paddock::runner {
namespace {

[[noreturn]] void RejectToken(const std::string& token) {
  throw std::runtime_error("--preprocess: '" + token + "' is not valid; use " + kPreprocessChoices);
}

double ParseTokenNumber(const std::string& token, const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(number)) RejectToken(token);
  return number;
}

// Parses KEY=N or KEY=N:N:N.
std::array<double, 4> ParseChannelValues(const std::string& token) {
  std::vector<double> numbers;
  std::istringstream parts(token.substr(token.find('=') + 1));
  for (std::string part; std::getline(parts, part, ':');)
    numbers.push_back(ParseTokenNumber(token, part));
  if (numbers.size() == 1) numbers.resize(3, numbers.front());
  if (numbers.size() != 3) RejectToken(token);
  return {numbers[0], numbers[1], numbers[2], numbers[2]};
}

// Returns the names of the settings that `token` sets.
std::vector<std::string> ApplyToken(const std::string& token, Preprocess& preprocess) {
  if (token == "imagenet") {
    preprocess.white = 1;
    preprocess.mean = {0.485, 0.456, 0.406, 0};
    preprocess.deviation = {0.229, 0.224, 0.225, 1};
    return {"range", "mean", "std", "imagenet"};
  }
  if (token == "bgr" || token == "rgb") {
    preprocess.bgr = token == "bgr";
    return {"channel order"};
  }
  if (token == "nchw" || token == "nhwc") {
    preprocess.channels_first = token == "nchw";
    return {"layout"};
  }
  if (token.starts_with("mean=")) {
    preprocess.mean = ParseChannelValues(token);
    return {"mean"};
  }
  if (token.starts_with("std=")) {
    preprocess.deviation = ParseChannelValues(token);
    if (*std::min_element(preprocess.deviation.begin(), preprocess.deviation.end()) <= 0)
      RejectToken(token);
    return {"std"};
  }
  if (token.starts_with("crop=")) {
    const double fraction = ParseTokenNumber(token, token.substr(5));
    if (fraction <= 0 || fraction > 1) RejectToken(token);
    preprocess.crop = fraction;
    return {"crop"};
  }
  const size_t separator_index = token.find("..");
  if (separator_index == std::string::npos) RejectToken(token);
  preprocess.black = ParseTokenNumber(token, token.substr(0, separator_index));
  preprocess.white = ParseTokenNumber(token, token.substr(separator_index + 2));
  if (preprocess.black == preprocess.white) RejectToken(token);
  return {"range"};
}

}  // namespace

Preprocess ParsePreprocess(std::string text) {
  std::erase(text, ' ');
  for (char& letter : text) letter = static_cast<char>(tolower(static_cast<unsigned char>(letter)));
  Preprocess preprocess;
  std::set<std::string> specified_settings;
  std::istringstream tokens(text);
  for (std::string token; std::getline(tokens, token, ',');) {
    for (const std::string& setting : ApplyToken(token, preprocess)) {
      if (specified_settings.insert(setting).second) continue;
      throw std::runtime_error("--preprocess sets the " + setting + " twice; remove one");
    }
  }
  const bool is_normalized =
      specified_settings.contains("mean") || specified_settings.contains("std");
  preprocess.scaled = is_normalized || specified_settings.contains("range");
  if (is_normalized && !specified_settings.contains("range") && preprocess.mean[0] <= 1 &&
      preprocess.deviation[0] <= 1) {
    throw std::runtime_error(
        "--preprocess: a mean and std of at most 1 require an explicit pixel range; add 0..1 or "
        "0..255");
  }
  for (auto* values : {&preprocess.mean, &preprocess.deviation}) {
    preprocess.per_channel |= (*values)[0] != (*values)[1] || (*values)[1] != (*values)[2];
    if (preprocess.bgr && specified_settings.contains("imagenet"))
      std::swap((*values)[0], (*values)[2]);
  }
  return preprocess;
}

}  // namespace paddock::runner
