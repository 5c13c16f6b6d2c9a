// What the tests of products and of convolutions share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "backends/cpu/run_kernel.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/memory.h"

namespace ebb::test {

inline std::vector<double> as_doubles(const Tensor& tensor) {
  if (tensor.dtype() == DType::kFloat32) {
    return {tensor.values<float>().begin(), tensor.values<float>().end()};
  }
  return {tensor.values<double>().begin(), tensor.values<double>().end()};
}

/// Whether, on every instruction set, the kernel gives `expected` up to the rounding of a sum of
/// `terms` numbers below 1, and the same bits on several numbers of threads.
inline testing::AssertionResult sums_to(const MakeKernel& make, ir::Value value,
                                        const std::vector<double>& expected, int64_t terms) {
  const double epsilon = value.dtype() == DType::kFloat32 ? 1.2e-7 : 2.3e-16;
  const double tolerance = 32 * epsilon * std::sqrt(static_cast<double>(terms));
  for (const cpu::Isa isa : cpu::supported_isas()) {
    const Tensor alone = run_kernel(make, value, {isa});
    const std::vector<double> actual = as_doubles(alone);
    for (size_t i = 0; i < expected.size(); ++i) {
      if (std::abs(actual[i] - expected[i]) <=
          tolerance * std::max(1.0, std::abs(expected[i]) / 32))
        continue;
      return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", not "
                                         << expected[i] << ", on " << name(isa);
    }
    for (const int threads : {2, 5}) {
      if (TensorAccess::identical(run_kernel(make, value, {isa, threads}), alone)) continue;
      return testing::AssertionFailure()
             << "1 and " << threads << " threads differ on " << name(isa);
    }
  }
  return testing::AssertionSuccess();
}

/// Runs a kernel on copies of its two operands that each end at a page which cannot be read.
/// Each operand must be dense in some order of its axes.
class AtEndOfMemory : public cpu::Kernel {
 public:
  AtEndOfMemory(const MakeKernel& make, const cpu::KernelSpec& spec)
      : kernel_(make(spec)), operands_(spec.operands) {}

  cpu::Scratch scratch() const override { return kernel_->scratch(); }

  void run(const cpu::Frame& frame) const override {
    const int64_t page = sysconf(_SC_PAGESIZE);
    const int64_t share = round_up(std::max(bytes(0), bytes(1)), page) + page;
    void* mapped =
        mmap(nullptr, 2 * share, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(mapped, MAP_FAILED);
    std::byte* buffers[] = {nullptr, nullptr, frame.buffers[2]};
    for (int i = 0; i < 2; ++i) {
      std::byte* end = static_cast<std::byte*>(mapped) + (i + 1) * share - page;
      EXPECT_EQ(mprotect(end, page, PROT_NONE), 0);
      buffers[i] = end - bytes(i);
      std::memcpy(buffers[i], frame.buffers[i], bytes(i));
    }
    kernel_->run({buffers, frame.pool, frame.shared, frame.workers, frame.worker_stride});
    munmap(mapped, 2 * share);
  }

 private:
  int64_t bytes(int i) const {
    return ir::product(operands_[i].dims) * size_of(operands_[i].dtype);
  }

  std::unique_ptr<cpu::Kernel> kernel_;
  std::vector<cpu::Operand> operands_;
};

inline MakeKernel at_end_of_memory(const MakeKernel& make) {
  return
      [make](const cpu::KernelSpec& spec) { return std::make_unique<AtEndOfMemory>(make, spec); };
}

}  // namespace ebb::test
