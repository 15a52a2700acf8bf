#include "tests/kernels/checks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

#include "agent/probe/kernels/reference.h"

namespace paddock::testing {
namespace {

// Non-resident pages between two PROT_NONE guard pages.
class GuardedPages {
 public:
  explicit GuardedPages(size_t pages) : page_bytes_(getpagesize()), pages_(pages) {
    void* start = mmap(nullptr, mapped_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::runtime_error("mmap failed");
    bytes = {static_cast<std::byte*>(start) + page_bytes_, pages * page_bytes_};
    mprotect(bytes.data(), bytes.size(), PROT_READ | PROT_WRITE);
  }
  GuardedPages(const GuardedPages&) = delete;
  ~GuardedPages() { munmap(bytes.data() - page_bytes_, mapped_bytes()); }

  bool AreAllResident() const {
    std::vector<unsigned char> resident(pages_);
    mincore(bytes.data(), bytes.size(), resident.data());
    return std::ranges::all_of(resident, [](unsigned char flags) { return flags & 1; });
  }

  std::span<std::byte> bytes;

 private:
  size_t mapped_bytes() const { return (pages_ + 2) * page_bytes_; }

  size_t page_bytes_;
  size_t pages_;
};

std::string CheckMemoryKernelsWithSize(size_t pages, uint64_t passes) {
  const probe::MemoryKernels kernels = probe::SelectMemoryKernels();
  const GuardedPages from(pages);
  const GuardedPages to(pages);
  const size_t size = from.bytes.size();

  kernels.read(from.bytes.data(), size, passes);
  if (!from.AreAllResident()) return "read skipped a page";
  if (std::ranges::count(from.bytes, std::byte{0}) != std::ssize(from.bytes))
    return "read modified its buffer";

  kernels.write(to.bytes.data(), size, passes);
  if (std::ranges::count(to.bytes, std::byte{0}) != 0) return "write skipped a byte";

  std::mt19937 random(1);
  std::vector<std::byte> original(size);
  std::ranges::generate(original, [&] { return static_cast<std::byte>(random()); });
  std::ranges::copy(original, from.bytes.begin());
  kernels.copy(to.bytes.data(), from.bytes.data(), size, passes);
  if (!std::ranges::equal(to.bytes, original)) return "the copy differs";
  if (!std::ranges::equal(from.bytes, original)) return "copy changed its source";
  return "";
}

}  // namespace

std::string CheckMemoryKernels() {
  return CheckMemoryKernelsWithSize(1, 1) + CheckMemoryKernelsWithSize(5, 3);
}

std::string CheckClockChain() {
  for (const uint64_t loops : {1, 2, 1000}) {
    probe::RunClockChain(loops);
    if (probe::paddock_chain(loops, 3) != loops * probe::kChainCyclesPerLoop * 3) {
      return "the chain length differs from kChainCyclesPerLoop";
    }
  }
  return "";
}

std::string CheckVerification() {
  using probe::PeakLoop;
  using Mutation = void (*)(PeakLoop&);
  const std::pair<const char*, Mutation> mutations[] = {
      {"rounds + 1", [](PeakLoop& loop) { ++loop.rounds; }},
      {"rounds - 1", [](PeakLoop& loop) { --loop.rounds; }},
      {"sums - 1", [](PeakLoop& loop) { --loop.sums; }},
      {"doubled operations", [](PeakLoop& loop) { loop.arithmetic.ops_per_128_bits *= 2; }}};
  for (const PeakLoop& loop : probe::ListSupportedPeakLoops()) {
    for (const auto& [name, mutate] : mutations) {
      PeakLoop mutated_loop = loop;
      mutate(mutated_loop);
      if (probe::MatchesReference(mutated_loop))
        return std::string(loop.isa) + " passed with " + name;
    }
  }
  return "";
}

}  // namespace paddock::testing
