// Tests BMP decoding and EXIF orientation. All images are synthetic.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "agent/runner/core/image_metadata.h"
#include "agent/runner/core/input_file.h"
#include "tests/agent/runner/runner_process.h"

namespace paddock::runner::image_formats_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

std::string EncodeInteger(uint32_t value, size_t size_bytes, bool is_big_endian = false) {
  std::string bytes;
  for (size_t i = 0; i < size_bytes; ++i)
    bytes.insert(is_big_endian ? 0 : i, 1, static_cast<char>(value >> (8 * i)));
  return bytes;
}

// Returns a TIFF structure in which another tag precedes the orientation.
std::string EncodeExif(uint32_t orientation, bool is_big_endian) {
  const auto encode = [&](uint32_t value, size_t size) {
    return EncodeInteger(value, size, is_big_endian);
  };
  const auto encode_entry = [&](uint32_t tag, uint32_t value) {
    return encode(tag, 2) + encode(3, 2) + encode(1, 4) + encode(value, 2) + encode(0, 2);
  };
  return (is_big_endian ? "MM" : "II") + encode(42, 2) + encode(8, 4) + encode(2, 2) +
         encode_entry(0x0100, 3) + encode_entry(0x0112, orientation) + encode(0, 4);
}

// Both files have blocks of 8x8 pixels, in 2 rows and 3 columns. Block N, from 1, has level 40 * N.
std::string ReadBlocksImage(const std::string& suffix) {
  return testing::ReadBytes(PADDOCK_SOURCE_DIR "/tests/agent/runner/blocks" + suffix);
}

// Inserts an XMP segment, which has the same marker, and then the Exif segment.
std::string AddJpegExif(std::string jpeg, const std::string& exif) {
  for (const std::string& payload : {"Exif\0\0"s + exif, "http://ns.adobe.com/xap/1.0/\0"s}) {
    jpeg.insert(2, "\xff\xe1" + EncodeInteger(static_cast<uint32_t>(payload.size() + 2), 2, true) +
                       payload);
  }
  return jpeg;
}

// The decoder does not verify a chunk's checksum.
std::string AddPngExif(std::string png, const std::string& exif) {
  constexpr size_t kHeaderEndOffset = 33;
  return png.insert(kHeaderEndOffset, EncodeInteger(static_cast<uint32_t>(exif.size()), 4, true) +
                                          "eXIf" + exif + EncodeInteger(0, 4));
}

std::vector<uint8_t> DecodeImageFile(const std::string& file, const Shape& shape,
                                     const std::string& preprocess = "nhwc") {
  const TensorSpec spec{"x", "uint8", shape};
  std::vector<uint8_t> pixels(ComputeByteSize(spec));
  DecodeInput(spec, "mine", file, ParsePreprocess(preprocess),
              std::as_writable_bytes(std::span(pixels)));
  return pixels;
}

std::string GetImageError(const std::string& file) try {
  DecodeImageFile(file, {1, 2, 2, 3});
  return "no error";
} catch (const std::runtime_error& error) {
  return error.what();
}

// Returns the block numbers as displayed, such as "123/456/".
std::string DecodeBlockLayout(const std::string& file, size_t row_count, size_t column_count,
                              const std::string& preprocess = "nhwc") {
  const std::vector<uint8_t> pixels = DecodeImageFile(
      file, {1, static_cast<int64_t>(row_count * 8), static_cast<int64_t>(column_count * 8), 1},
      preprocess);
  std::string layout;
  for (size_t row = 0; row < row_count; ++row) {
    for (size_t column = 0; column < column_count; ++column)
      layout += std::to_string((pixels[((row * 8 + 4) * column_count + column) * 8 + 4] + 20) / 40);
    layout += '/';
  }
  return layout;
}

// `rows` are padded BGR rows, in stored order.
std::string EncodeBmp(int width, int height, const std::string& rows) {
  return "BM" + EncodeInteger(static_cast<uint32_t>(54 + rows.size()), 4) + EncodeInteger(0, 4) +
         EncodeInteger(54, 4) + EncodeInteger(40, 4) + EncodeInteger(width, 4) +
         EncodeInteger(height, 4) + EncodeInteger(1, 2) + EncodeInteger(24, 2) +
         std::string(24, '\0') + rows;
}

TEST(ExifOrientation, AppliesAllEightInBothByteOrders) {
  const std::array<std::string, 8> expected_layouts = {"123/456/",  "321/654/",  "654/321/",
                                                       "456/123/",  "14/25/36/", "41/52/63/",
                                                       "63/52/41/", "36/25/14/"};
  for (uint32_t orientation = 1; orientation <= 8; ++orientation) {
    for (const bool is_big_endian : {false, true}) {
      const std::string exif = EncodeExif(orientation, is_big_endian);
      for (const std::string& file : {AddJpegExif(ReadBlocksImage(".jpg"), exif),
                                      AddPngExif(ReadBlocksImage(".png"), exif)}) {
        const size_t row_count = orientation <= 4 ? 2 : 3;
        EXPECT_EQ(DecodeBlockLayout(file, row_count, 6 / row_count),
                  expected_layouts[orientation - 1]);
      }
    }
  }
}

TEST(ExifOrientation, CropUsesDisplayedDimensions) {
  const std::string file = AddJpegExif(ReadBlocksImage(".jpg"), EncodeExif(6, false));
  EXPECT_EQ(DecodeBlockLayout(file, 1, 2, "nhwc,crop=1"), "52/");
}

TEST(ExifOrientation, InvalidMetadataMeansUpright) {
  const std::string jpeg = ReadBlocksImage(".jpg");
  for (const std::string& exif : {EncodeExif(0, false), EncodeExif(9, true), ""s,
                                  EncodeExif(6, false).substr(0, 31), "II*\0\xff\xff\xff\xff"s}) {
    EXPECT_EQ(DecodeBlockLayout(AddJpegExif(jpeg, exif), 2, 3), "123/456/");
  }
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string file = trial % 2 == 0 ? AddJpegExif(jpeg, EncodeExif(6, true))
                                      : AddPngExif(ReadBlocksImage(".png"), EncodeExif(6, false));
    for (int i = 0; i < 3; ++i) file[random() % 80] = static_cast<char>(random());
    const int orientation = ReadExifOrientation(file.substr(0, random() % 120));
    ASSERT_TRUE(orientation >= 1 && orientation <= 8) << trial;
  }
}

TEST(BmpInput, DecodesBothRowOrders) {
  const std::string rows = "\3\2\1\0\6\5\4\0"s;
  EXPECT_THAT(DecodeImageFile(EncodeBmp(1, 2, rows), {1, 2, 1, 3}), ElementsAre(4, 5, 6, 1, 2, 3));
  EXPECT_THAT(DecodeImageFile(EncodeBmp(1, -2, rows), {1, 2, 1, 3}), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(BmpInput, RejectsTruncatedAndOversizedFiles) {
  EXPECT_THAT(GetImageError(EncodeBmp(1, 2, "\3\2\1\0\6\5"s)), HasSubstr("truncated"));
  EXPECT_THAT(GetImageError(EncodeBmp(10000, -10000, "")), HasSubstr("64 million pixels"));
  EXPECT_THAT(GetImageError(EncodeBmp(0, 2, "")), HasSubstr("no pixels"));
}

TEST(ImageInput, SquareRgbLayoutNeedsNoOption) {
  const std::string file = EncodeBmp(1, 1, "\3\2\1\0"s);
  for (const auto& [shape, layout] :
       {std::pair(Shape{1, 4, 4, 3}, "nhwc"), std::pair(Shape{1, 3, 4, 4}, "nchw")}) {
    EXPECT_EQ(DecodeImageFile(file, shape, ""), DecodeImageFile(file, shape, layout));
  }
}

TEST(ImageInput, NamesUnsupportedFormats) {
  EXPECT_THAT(GetImageError("RIFF....WEBPVP8 "), HasSubstr("the WebP format"));
  EXPECT_THAT(GetImageError("....ftypheic...."), HasSubstr("the HEIF format"));
  EXPECT_THAT(GetImageError("BM is the start of this raw tensor"), HasSubstr("raw little-endian"));
}

}  // namespace
}  // namespace paddock::runner::image_formats_test
