#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/status.h"

struct SHA256state_st;

namespace paddock {

class Sha256 {
 public:
  Sha256();
  ~Sha256();
  void Add(std::string_view data);
  // Returns the digest as 64 lower-case hexadecimal digits. Call once.
  std::string Finish();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

std::string ComputeSha256(std::string_view data);
absl::StatusOr<std::string> ComputeFileSha256(const std::filesystem::path& path);

// Whether `text` has the format that Finish returns, which is safe as a file name.
bool IsSha256(std::string_view text);

}  // namespace paddock
