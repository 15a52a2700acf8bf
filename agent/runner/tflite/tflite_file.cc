#include "agent/runner/tflite/tflite_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "agent/runner/tflite/flatbuffer_reader.h"
#include "agent/runner/tflite/tflite_schema.h"

namespace paddock::runner {
namespace {

// A longer operator name is truncated to its suffix, which is the distinguishing part.
constexpr size_t kMaxNameBytes = 200;

}  // namespace

AnonymousMapping::AnonymousMapping(size_t size_bytes) {
  void* data = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot map " + std::to_string(size_bytes) + " bytes");
  }
  bytes_ = {static_cast<uint8_t*>(data), size_bytes};
}

AnonymousMapping::~AnonymousMapping() { munmap(bytes_.data(), bytes_.size()); }

MappedFile::MappedFile(const std::string& path, bool mapped, std::span<const uint8_t> prefix)
    : mapping_(prefix.size() + std::filesystem::file_size(path)) {
  std::copy(prefix.begin(), prefix.end(), bytes().begin());
  const std::span<uint8_t> content = bytes().subspan(prefix.size());
  if (!mapped) {
    if (std::ifstream(path, std::ios::binary)
            .read(reinterpret_cast<char*>(content.data()),
                  static_cast<std::streamsize>(content.size()))) {
      return;
    }
    throw std::runtime_error("cannot read " + path);
  }
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  const void* data = mmap(content.data(), content.size(), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_FIXED, file, 0);
  const int error = errno;
  close(file);
  if (data == MAP_FAILED) {
    throw std::system_error(error, std::generic_category(), "cannot map " + path);
  }
}

std::vector<size_t> FindStateDeclarations(std::span<const uint8_t> model) {
  FlatbufferReader buffer(model);
  std::vector<size_t> offsets;
  const auto add_if_nonzero = [&](size_t offset) {
    if (buffer.Read<uint8_t>(offset) != 0) offsets.push_back(offset);
  };
  const auto add_vector_length = [&](size_t table, size_t field_number) {
    const size_t field = buffer.FindField(table, field_number);
    for (size_t i = 0; field != 0 && i < sizeof(uint32_t); ++i) {
      add_if_nonzero(buffer.FollowOffset(field) + i);
    }
  };
  try {
    for (const size_t subgraph : buffer.ListTables(buffer.FindRoot(), schema::kModelSubgraphs)) {
      for (const size_t tensor : buffer.ListTables(subgraph, schema::kSubgraphTensors)) {
        const size_t flag = buffer.FindField(tensor, schema::kTensorIsVariable);
        if (flag != 0) add_if_nonzero(flag);
        add_vector_length(tensor, schema::kTensorVariantTensors);
      }
      for (const size_t op : buffer.ListTables(subgraph, schema::kSubgraphOperators)) {
        add_vector_length(op, schema::kOperatorMutatingInputs);
        add_vector_length(op, schema::kOperatorIntermediates);
      }
    }
  } catch (const std::out_of_range&) {
    return {};
  }
  return offsets;
}

std::vector<std::vector<std::string>> FindOperatorNames(std::span<const uint8_t> model) {
  FlatbufferReader buffer(model);
  std::vector<std::vector<std::string>> names;
  try {
    for (const size_t subgraph : buffer.ListTables(buffer.FindRoot(), schema::kModelSubgraphs)) {
      const std::vector<size_t> tensors = buffer.ListTables(subgraph, schema::kSubgraphTensors);
      names.emplace_back();
      for (const size_t op : buffer.ListTables(subgraph, schema::kSubgraphOperators)) {
        const std::vector<size_t> outputs = buffer.ListElements(op, schema::kOperatorOutputs);
        const size_t tensor = outputs.empty() ? tensors.size() : buffer.Read<uint32_t>(outputs[0]);
        names.back().push_back(
            tensor < tensors.size()
                ? buffer.ReadString(tensors[tensor], schema::kTensorName, kMaxNameBytes)
                : "");
      }
    }
  } catch (const std::out_of_range&) {
    return {};
  }
  return names;
}

}  // namespace paddock::runner
