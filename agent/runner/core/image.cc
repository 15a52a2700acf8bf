#include "agent/runner/core/image.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "agent/runner/core/image_metadata.h"
#include "common/base/image_format.h"

#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_THREAD_LOCALS
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>

namespace paddock::runner {
namespace {

constexpr int64_t kMaxPixels = 64'000'000;

struct ImageLayout {
  size_t batch, height, width, channels;
  bool channels_first;
};

ImageLayout InferImageLayout(const TensorSpec& spec, const Preprocess& preprocess) {
  Shape dims = spec.shape;
  if (dims.size() == 2 && dims[0] > 1) dims.push_back(1);
  if (dims.size() == 3) dims.insert(dims.begin(), 1);
  const auto is_channel_axis = [&](size_t axis) {
    return dims.size() == 4 && (dims[axis] == 1 || dims[axis] == 3 || dims[axis] == 4);
  };
  // If the shape matches both layouts, choose the square RGB image, which is far more likely than
  // an RGBA image of 4x3 pixels.
  std::optional<bool> channels_first = preprocess.channels_first;
  if (!channels_first && dims.size() == 4 && dims[2] == 4) {
    if (dims[1] == 4 && dims[3] == 3) channels_first = false;
    if (dims[1] == 3 && dims[3] == 4) channels_first = true;
  }
  const bool is_channels_first = is_channel_axis(1) && channels_first.value_or(true);
  const bool is_channels_last = is_channel_axis(3) && !channels_first.value_or(false);
  const std::string input_description =
      "input '" + spec.name + "' (" + FormatTypeAndShape(spec) + ")";
  if (is_channels_first && is_channels_last) {
    throw std::runtime_error("the layout of " + input_description +
                             " is ambiguous; add nchw or nhwc to --preprocess");
  }
  if ((!is_channels_first && !is_channels_last) || ComputeByteSize(spec) == 0) {
    throw std::runtime_error(input_description + " is not an image of 1, 3 or 4 channels" +
                             (preprocess.channels_first ? " in that layout" : "") +
                             "; use an .npy file");
  }
  const auto get_dimension = [&](size_t axis) { return static_cast<size_t>(dims[axis]); };
  if (is_channels_first)
    return {get_dimension(0), get_dimension(2), get_dimension(3), get_dimension(1), true};
  return {get_dimension(0), get_dimension(1), get_dimension(2), get_dimension(3), false};
}

void CheckScaling(const TensorSpec& spec, const Preprocess& preprocess, size_t channels) {
  const std::string input_description =
      "input '" + spec.name + "' (" + FormatTypeAndShape(spec) + ")";
  const ElementType& type = GetElementType(spec);
  if (!preprocess.scaled) {
    if (spec.type == "uint8" || spec.type == "int8") return;
    throw std::runtime_error("an image for " + input_description +
                             " requires the model's training normalization; set --preprocess to " +
                             kPreprocessChoices);
  }
  if (preprocess.per_channel && channels != 3) {
    throw std::runtime_error("--preprocess has values for three channels, but " +
                             input_description + " has " + std::to_string(channels) +
                             "; specify a single mean and std");
  }
  if (type.is_float()) return;
  // Reject a range if quantization would clip more than 25% of it, or would map it to fewer than 16
  // steps.
  const double black = QuantizeValue(spec, 0, preprocess.NormalizePixel(0, 0));
  const double white = QuantizeValue(spec, 0, preprocess.NormalizePixel(255, 0));
  const double clipped_range = std::abs(std::clamp(white, type.lowest(), type.highest()) -
                                        std::clamp(black, type.lowest(), type.highest()));
  if (clipped_range < 16 || clipped_range < 0.75 * std::abs(white - black)) {
    throw std::runtime_error(
        "the range of --preprocess does not fit the quantized range of " + input_description +
        "; specify the model's range, or omit it to pass 8-bit pixels unchanged");
  }
}

// The weights of the source pixels, starting at `first`, that form one output pixel.
struct Taps {
  size_t first;
  std::vector<double> weights;
};

// Returns the taps of a triangle filter that resamples the central `crop_size` pixels, out of
// `source_size`, to `target_size` pixels. The filter's radius grows when downscaling.
std::vector<Taps> ComputeBilinearTaps(int source_size, double crop_size, size_t target_size) {
  const double step = crop_size / static_cast<double>(target_size);
  const double radius = std::max(step, 1.0);
  std::vector<Taps> taps_by_pixel;
  for (size_t i = 0; i < target_size; ++i) {
    const double center =
        (source_size - crop_size) / 2 + (static_cast<double>(i) + 0.5) * step - 0.5;
    const int first = std::max(0, static_cast<int>(std::ceil(center - radius)));
    Taps taps{static_cast<size_t>(first), {}};
    double sum = 0;
    for (int position = first; position < source_size && position < center + radius; ++position) {
      sum += taps.weights.emplace_back(1 - std::abs(position - center) / radius);
    }
    for (double& weight : taps.weights) weight /= sum;
    taps_by_pixel.push_back(std::move(taps));
  }
  return taps_by_pixel;
}

// Dimensions and coordinates are those of the image as displayed.
struct DecodedImage {
  int width = 0;
  int height = 0;
  size_t channels = 0;
  std::unique_ptr<stbi_uc, void (*)(void*)> pixels{nullptr, stbi_image_free};
  // Pixel (x, y) is stored at pixel index origin + x * x_stride + y * y_stride.
  ptrdiff_t origin = 0;
  ptrdiff_t x_stride = 1;
  ptrdiff_t y_stride = 0;

  // Call once, while `width` and `height` are the stored dimensions.
  void ApplyExifOrientation(int orientation) {
    y_stride = width;
    if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
      origin += width - 1;
      x_stride = -x_stride;
    }
    if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
      origin += (height - 1) * y_stride;
      y_stride = -y_stride;
    }
    if (orientation >= 5) {
      std::swap(width, height);
      std::swap(x_stride, y_stride);
    }
  }

  double SamplePixel(const Taps& rows, const Taps& columns, size_t channel) const {
    double sum = 0;
    for (size_t y = 0; y < rows.weights.size(); ++y) {
      ptrdiff_t index = origin + static_cast<ptrdiff_t>(rows.first + y) * y_stride +
                        static_cast<ptrdiff_t>(columns.first) * x_stride;
      for (const double column_weight : columns.weights) {
        sum += rows.weights[y] * column_weight *
               pixels.get()[static_cast<size_t>(index) * channels + channel];
        index += x_stride;
      }
    }
    return std::round(sum);
  }
};

[[noreturn]] void RejectImage(const std::string& label, const std::string& reason) {
  throw std::runtime_error("cannot decode " + label + " (" + reason +
                           "); save it again as a PNG, JPEG or uncompressed BMP file");
}

void CheckImageSize(const std::string& label, std::string_view bytes, int64_t width,
                    int64_t height) {
  if (width < 1 || height < 1) RejectImage(label, "it has no pixels");
  if (width * height > kMaxPixels) {
    throw std::runtime_error(label + " is " + std::to_string(width) + "x" + std::to_string(height) +
                             ", which exceeds the limit of 64 million pixels; downscale it");
  }
  if (DetectImageFormat(bytes) == "BMP" &&
      bytes.size() <
          ComputeBmpFileBytes(bytes, static_cast<uint32_t>(width), static_cast<uint32_t>(height))) {
    RejectImage(label, "it is truncated");
  }
}

DecodedImage DecodePixels(const std::string& label, std::string_view bytes, size_t channels) {
  const std::string format(DetectImageFormat(bytes));
  if (format.empty()) RejectImage(label, "its content is not an image");
  if (format != "PNG" && format != "JPEG" && format != "BMP")
    RejectImage(label, "the " + format + " format is not supported");
  const auto* file = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto size = static_cast<int>(std::min<size_t>(bytes.size(), INT32_MAX));
  DecodedImage image{.channels = channels};
  if (stbi_info_from_memory(file, size, &image.width, &image.height, nullptr) == 0)
    RejectImage(label, "its " + format + " header is corrupt, or has an unsupported encoding");
  // A BMP file that stores its top row first has a negative height.
  CheckImageSize(label, bytes, image.width, std::abs(int64_t{image.height}));
  int stored_channels = 0;
  image.pixels.reset(stbi_load_from_memory(file, size, &image.width, &image.height,
                                           &stored_channels, static_cast<int>(channels)));
  if (!image.pixels) {
    const char* reason = stbi_failure_reason();
    RejectImage(label, reason != nullptr ? reason : "corrupt");
  }
  image.ApplyExifOrientation(ReadExifOrientation(bytes));
  return image;
}

}  // namespace

void DecodeImage(const std::string& label, std::string_view bytes, const Preprocess& preprocess,
                 const TensorSpec& spec, std::span<std::byte> data) {
  const ImageLayout layout = InferImageLayout(spec, preprocess);
  CheckScaling(spec, preprocess, layout.channels);
  const DecodedImage image = DecodePixels(label, bytes, layout.channels);
  double crop_width = image.width;
  double crop_height = image.height;
  if (preprocess.crop) {
    const double aspect_ratio =
        static_cast<double>(layout.width) / static_cast<double>(layout.height);
    crop_width = *preprocess.crop * std::min(crop_width, crop_height * aspect_ratio);
    crop_height = crop_width / aspect_ratio;
  }
  const std::vector<Taps> rows = ComputeBilinearTaps(image.height, crop_height, layout.height);
  const std::vector<Taps> columns = ComputeBilinearTaps(image.width, crop_width, layout.width);
  const ElementType& type = GetElementType(spec);
  const size_t pixel_count = layout.height * layout.width;
  for (size_t position = 0; position < pixel_count; ++position) {
    for (size_t channel = 0; channel < layout.channels; ++channel) {
      const size_t source_channel =
          preprocess.bgr && layout.channels > 1 && channel < 3 ? 2 - channel : channel;
      const double pixel = image.SamplePixel(rows[position / layout.width],
                                             columns[position % layout.width], source_channel);
      size_t index = layout.channels_first ? channel * pixel_count + position
                                           : position * layout.channels + channel;
      for (size_t batch_index = 0; batch_index < layout.batch;
           ++batch_index, index += pixel_count * layout.channels) {
        const double stored =
            preprocess.scaled
                ? QuantizeValue(spec, index, preprocess.NormalizePixel(pixel, channel))
                : pixel + type.lowest();
        EncodeElement(type, stored, &data[index * type.bytes]);
      }
    }
  }
}

}  // namespace paddock::runner
