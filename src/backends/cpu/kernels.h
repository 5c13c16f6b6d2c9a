// The kernel of each primitive that is not fused. Each is defined in the file of its name.
#pragma once

#include <memory>

#include "backends/cpu/kernel.h"

namespace ebb::cpu {

std::unique_ptr<Kernel> make_check(const KernelSpec& spec);
std::unique_ptr<Kernel> make_conv(const KernelSpec& spec);
std::unique_ptr<Kernel> make_copy(const KernelSpec& spec);
std::unique_ptr<Kernel> make_factorize(const KernelSpec& spec);
std::unique_ptr<Kernel> make_gather(const KernelSpec& spec);
std::unique_ptr<Kernel> make_iota(const KernelSpec& spec);
std::unique_ptr<Kernel> make_pool(const KernelSpec& spec);
std::unique_ptr<Kernel> make_random(const KernelSpec& spec);
std::unique_ptr<Kernel> make_reduce(const KernelSpec& spec);
std::unique_ptr<Kernel> make_scan(const KernelSpec& spec);
std::unique_ptr<Kernel> make_scatter(const KernelSpec& spec);
std::unique_ptr<Kernel> make_sort(const KernelSpec& spec);

/// `epilogue` may be null. If `keep_product` is false, only the epilogue reads the product, which
/// then lives in scratch, and `spec.result` means nothing.
std::unique_ptr<Kernel> make_matmul(const KernelSpec& spec, std::unique_ptr<Epilogue> epilogue,
                                    bool keep_product);

}  // namespace ebb::cpu
