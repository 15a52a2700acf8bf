// libFuzzer's entry points. `./dev fuzz` starts it as: PARSER=NAME fuzzer CORPUS [FLAG]...
#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <random>

#include "tests/fuzz/parsers.h"

namespace {

const paddock::testing::FuzzedParser* selected_parser = nullptr;

}  // namespace

// Lists the parser names if PARSER is unset.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* name = std::getenv("PARSER");
  for (const auto& parser : paddock::testing::GetFuzzedParsers()) {
    if (name == nullptr) fmt::print("{}\n", parser.name);
    if (name != nullptr && parser.name == name) selected_parser = &parser;
  }
  if (selected_parser == nullptr) std::exit(name == nullptr ? 0 : 2);
  if (*argc < 2 || !std::filesystem::is_directory((*argv)[1])) return 0;
  for (int number = 0; const std::string& sample : selected_parser->samples) {
    std::ofstream(fmt::format("{}/sample-{}", (*argv)[1], ++number)) << sample;
  }
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

// With probability 0.5, replaces a number with a boundary value that byte mutations rarely produce.
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  static constexpr std::array kBoundaryValues = {"-1",
                                                 "0",
                                                 "1e300",
                                                 "1e308",
                                                 "1e-320",
                                                 "nan",
                                                 "inf",
                                                 "null",
                                                 "1023",
                                                 "4294967295",
                                                 "4294967296",
                                                 "9223372036854775807",
                                                 "18446744073709551615",
                                                 "\xff"};
  std::minstd_rand random(seed);
  std::string text(data, size);
  const size_t digit = text.find_first_of("0123456789", random() % (size + 1));
  if (digit == std::string::npos || random() % 2 == 0)
    return LLVMFuzzerMutate(data, size, max_size);
  const size_t begin = text.find_last_not_of("0123456789.", digit) + 1;
  text.replace(begin, text.find_first_not_of("0123456789.", digit) - begin,
               kBoundaryValues[random() % kBoundaryValues.size()]);
  return text.copy(data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  selected_parser->parse({data, size});
  return 0;
}
