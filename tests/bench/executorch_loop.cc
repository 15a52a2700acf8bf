// The peer of compare_executorch.py: prints the p50 of Module::forward in ms, with one thread.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/extension/threadpool/threadpool.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 4) {
    (void)std::fputs("usage: executorch-loop MODEL WARMUP_COUNT RUN_COUNT\n", stderr);
    return 2;
  }
  executorch::extension::threadpool::get_threadpool()->_unsafe_reset_threadpool(1);
  executorch::extension::Module module(argv[1]);
  const auto method = module.method_meta("forward");
  if (!method.ok()) return 1;
  const auto sizes = method->input_tensor_meta(0)->sizes();
  const auto input = executorch::extension::rand({sizes.begin(), sizes.end()});
  const std::vector<executorch::runtime::EValue> arguments = {input};
  const int run_count = std::stoi(argv[3]);
  std::vector<double> durations_ms;
  for (int run = -std::stoi(argv[2]); run < run_count; ++run) {
    const auto start = std::chrono::steady_clock::now();
    if (!module.forward(arguments).ok()) return 1;
    const std::chrono::duration<double, std::milli> elapsed =
        std::chrono::steady_clock::now() - start;
    if (run >= 0) durations_ms.push_back(elapsed.count());
  }
  std::ranges::sort(durations_ms);
  std::printf("%.6f\n", durations_ms.at(durations_ms.size() / 2));
}
