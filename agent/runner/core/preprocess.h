#pragma once

#include <array>
#include <optional>
#include <string>

namespace paddock::runner {

constexpr const char* kPreprocessChoices =
    "0..1, -1..1, 0..255, imagenet or mean=R:G:B,std=R:G:B, and any of bgr, crop=0.875, nchw, nhwc";

// The conversion from an image to a tensor. docs/correctness.md lists the tokens.
struct Preprocess {
  bool scaled = false;  // A range, mean or deviation was specified.
  double black = 0;     // The value to which pixel value 0 is mapped.
  double white = 255;   // The value to which pixel value 255 is mapped.
  // `mean` and `deviation` are in the tensor's channel order.
  std::array<double, 4> mean = {0, 0, 0, 0};
  std::array<double, 4> deviation = {1, 1, 1, 1};
  bool per_channel = false;
  bool bgr = false;
  // The width of the central crop, as a fraction of the largest width that fits inside the image.
  std::optional<double> crop;
  std::optional<bool> channels_first;

  double NormalizePixel(double pixel, size_t channel) const {
    return (black + pixel * (white - black) / 255 - mean[channel]) / deviation[channel];
  }
};

// Throws if a token is unknown or conflicts with another.
Preprocess ParsePreprocess(std::string text);

}  // namespace paddock::runner
