#include <array>
#include <functional>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "tensor/arithmetic.h"

namespace ebb::cpu {
namespace {

constexpr int64_t kScanColumns = 512;  // Scanned side by side, with their totals in the L1 cache.

template <class T, class Combine>
void scan_line(const T* in, T* out, int64_t size, Combine combine) {
  Total<T> total = out[0] = in[0];
  for (int64_t i = 1; i < size; ++i) {
    total = combine(total, in[i]);
    out[i] = static_cast<T>(total);
  }
}

template <class T, class Combine>
void scan_columns(const T* in, T* out, ir::Axis axis, int64_t columns, Combine combine) {
  std::array<Total<T>, kScanColumns> totals;
  for (int64_t j = 0; j < columns; ++j) totals[j] = out[j] = in[j];
  for (int64_t i = 1; i < axis.size; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      totals[j] = combine(totals[j], in[i * axis.inner + j]);
      out[i * axis.inner + j] = static_cast<T>(totals[j]);
    }
  }
}

template <class T, class Combine>
std::unique_ptr<Kernel> scan_kernel(const KernelSpec& spec, Combine combine) {
  const ir::Axis axis = spec.node.as<ir::Scan>()->axis;
  const int64_t blocks = ceil_div(axis.inner, kScanColumns);
  const int64_t block_bytes = axis.size * std::min(axis.inner, kScanColumns) * int64_t{sizeof(T)};
  const Ranges work(axis.outer * blocks, 4 * block_bytes);
  const Address operand = spec.operands[0].address, result = spec.result;
  return closure([=](const Frame& frame) {
    const T* in = frame.at<const T>(operand);
    T* out = frame.at<T>(result);
    work.run(frame, [&](Range range) {
      for_each_part(range, blocks, [&](int64_t o, int64_t begin, int64_t end) {
        const int64_t start = o * axis.size * axis.inner;
        if (axis.inner == 1) return scan_line(in + start, out + start, axis.size, combine);
        for (int64_t j = begin * kScanColumns; j < end * kScanColumns; j += kScanColumns) {
          scan_columns(in + start + j, out + start + j, axis,
                       std::min(kScanColumns, axis.inner - j), combine);
        }
      });
    });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_scan(const KernelSpec& spec) {
  return with_arithmetic_type(spec.node.dtype, [&]<class T>(T) {
    return spec.node.as<ir::Scan>()->reduction == ir::Reduction::kSum
               ? scan_kernel<T>(spec, std::plus<Total<T>>())
               : scan_kernel<T>(spec, std::multiplies<Total<T>>());
  });
}

}  // namespace ebb::cpu
