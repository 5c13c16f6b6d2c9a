// Running one CPU kernel by itself.
//
//     ir::Builder b;
//     const ir::Value x = b.constant(noise(DType::kFloat32, {5, 70}));
//     EXPECT_TRUE(matches_reference(cpu::make_scan, scan(ir::Reduction::kSum, x, 1), 1e-6));
#pragma once

#include <functional>
#include <memory>

#include "backends/cpu/kernel.h"
#include "backends/values.h"

namespace ebb::test {

using MakeKernel = std::function<std::unique_ptr<cpu::Kernel>(const cpu::KernelSpec&)>;

struct KernelOptions {
  cpu::Isa isa = cpu::Isa::kBaseline;
  int threads = 1;
  bool in_place = false;  ///< The result takes the memory of the first operand.
};

/// Runs the kernel of `value`'s node, or of the node that it reshapes. Operands come from the
/// reference back end, and stay strided for MatMul and Copy. Memory is aligned only to its
/// elements, scratch and result start as garbage, and the test fails if the kernel writes just
/// outside either, or to an operand.
Tensor run_kernel(const MakeKernel& make, ir::Value value, const KernelOptions& options = {});

/// Whether, for every supported instruction set, the kernel is close_to() the reference, and gives
/// the same bits on 1 and 3 threads.
testing::AssertionResult matches_reference(const MakeKernel& make, ir::Value value,
                                           double tolerance = 0, bool in_place = false);

}  // namespace ebb::test
