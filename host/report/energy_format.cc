#include "host/report/energy_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

// In the next two functions, `Message` is Energy or Energy::Rail.
template <typename Message>
std::string FormatMillijoules(const Message& message) {
  return fmt::format("{} mJ (95%: {} to {})", FormatNumber(1000 * message.joules_per_inference()),
                     FormatNumber(1000 * message.joules_per_inference_low()),
                     FormatNumber(1000 * message.joules_per_inference_high()));
}

template <typename Message>
std::string FormatLoadAndIdlePower(const Message& message) {
  return fmt::format("{} W under load, {} W idle", FormatNumber(message.watts()),
                     FormatNumber(message.idle_watts()));
}

}  // namespace

std::string FormatEnergy(const Energy& energy) {
  return TextIf(energy.has_joules_per_inference(),
                FormatMillijoules(energy) + " from " + energy.source());
}

std::string FormatEnergyDetail(const Energy& energy) {
  if (!energy.has_joules_per_inference()) return "";
  std::string text = fmt::format("{}, net of idle\n{}; {} in {:.1f} s", FormatEnergy(energy),
                                 FormatLoadAndIdlePower(energy),
                                 FormatCount(energy.inferences(), "run"), energy.window_s());
  std::vector<Energy::Rail> rails(energy.rails().begin(), energy.rails().end());
  std::ranges::stable_sort(rails, std::greater(), &Energy::Rail::joules_per_inference);
  for (const Energy::Rail& rail : rails) {
    text += fmt::format("\n{}: {}; {}", rail.name(), FormatMillijoules(rail),
                        FormatLoadAndIdlePower(rail));
  }
  return text;
}

}  // namespace paddock::cli
