// The in-process runtimes and their model formats. Vendor tools are listed in host/tools.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paddock {

struct ModelFileFormat {
  std::string extension;  // lowercase, with the dot
  // Whether a file that starts with `header` has this format.
  bool (*matches_header)(std::string_view header) = nullptr;
  // Appended to a model's path, these give the conventional paths of its external weights.
  std::vector<std::string> weight_file_suffixes;
};

struct RuntimeDescriptor {
  std::string name;  // the value of --runtime, and the prefix of its packs' directory names
  const ModelFileFormat* format = nullptr;
  // The values of --accelerator other than "cpu". The runner validates their options.
  std::vector<std::string> accelerators;
  // The installed model that `paddock doctor --self-test` runs; empty for none.
  std::string self_test_model;
};

// The first runtime of each format is that format's default. Formats are detected in this order.
const std::vector<RuntimeDescriptor>& GetRuntimes();

// Returns nullptr if no runtime has `name`.
const RuntimeDescriptor* FindRuntime(std::string_view name);

// The distinct formats of all runtimes, in table order.
std::vector<const ModelFileFormat*> ListModelFormats();

// The distinct accelerators of all runtimes, in table order.
std::vector<std::string> ListAcceleratorNames();

// Returns "a, b or c": the names of the runtimes that read `format`, or of all runtimes if `format`
// is nullptr.
std::string FormatRuntimeNames(const ModelFileFormat* format = nullptr);

// Returns ".a, .b or .c": the extensions of all formats.
std::string FormatModelExtensions();

}  // namespace paddock
