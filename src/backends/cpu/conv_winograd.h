// Convolution with fewer multiplications, for 3 by 3 and 5 by 5 filters with many channels.
#pragma once

#include <memory>

#include "backends/cpu/kernel.h"

namespace ebb::cpu {

/// Whether the Conv has a form that Winograd's method suits, and enough work to repay it.
bool suits_winograd(const KernelSpec& spec);

/// The transforms would turn an infinity into NaN and spread both, so if any result is not finite,
/// `direct` computes them all again.
std::unique_ptr<Kernel> make_winograd(const KernelSpec& spec, std::unique_ptr<Kernel> direct);

}  // namespace ebb::cpu
