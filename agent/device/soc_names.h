// Normalizes SoC names.
#pragma once

#include <string>
#include <string_view>

namespace paddock {

// Returns the chip whose part number or platform code name is in `text`, such as "Samsung Exynos
// 7420" for "universal7420", or "" if there is none.
std::string RecognizeSoc(std::string_view text);

// Returns the chip of a device tree's "vendor,chip" entry, if the vendor is a known chip
// manufacturer. Otherwise returns "".
std::string ParseCompatibleSoc(std::string_view entry);

// Removes trademark symbols, the core count and the frequency from an x86 brand string.
std::string NormalizeBrandString(std::string_view brand);

}  // namespace paddock
