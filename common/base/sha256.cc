#include "common/base/sha256.h"

// The EVP interface would add 3 MB to a static agent; the SHA256_* functions use the same assembly
// kernels.
#define OPENSSL_API_COMPAT 10101
#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <openssl/sha.h>

#include <array>

#include "common/base/files.h"

namespace paddock {

Sha256::Sha256() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }
Sha256::~Sha256() = default;

void Sha256::Add(std::string_view data) { SHA256_Update(state_.get(), data.data(), data.size()); }

std::string Sha256::Finish() {
  std::array<char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), state_.get());
  return absl::BytesToHexString({digest.data(), digest.size()});
}

std::string ComputeSha256(std::string_view data) {
  Sha256 hash;
  hash.Add(data);
  return hash.Finish();
}

absl::StatusOr<std::string> ComputeFileSha256(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  Sha256 hash;
  while (true) {
    ASSIGN_OR_RETURN(const std::string chunk, ReadUpTo(fd.get(), 64 << 10));
    if (chunk.empty()) return hash.Finish();
    hash.Add(chunk);
  }
}

bool IsSha256(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace paddock
