// Sort. Candidates collect in a buffer, which is cut back to the best k whenever it fills. A row
// therefore takes linear time, apart from putting those k in order.
#include <bit>
#include <cmath>
#include <limits>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "tensor/arithmetic.h"

namespace ebb::cpu {
namespace {

struct Candidate {
  int64_t key, index;
  // The better one comes first.
  bool operator<(const Candidate& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }
};

// An integer in the order of `x`, with NaN above everything and the two zeros equal.
template <class T>
int64_t sort_key(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(x)) return std::numeric_limits<int64_t>::max();
    const auto size = std::bit_cast<int64_t>(std::abs(double{x}));
    return x < 0 ? -size : size;
  } else {
    return x;
  }
}

template <class T>
void top_of_row(const T* row, int64_t n, std::span<int64_t> top, std::span<Candidate> buffer) {
  const auto kth = buffer.begin() + std::ssize(top) - 1;
  auto end = buffer.begin();
  int64_t i = 0;
  for (; end != buffer.end(); ++i) *end++ = {sort_key(row[i]), i};
  while (true) {
    if (end != kth + 1) std::nth_element(buffer.begin(), kth, end);
    if (i == n) break;
    const int64_t bar = kth->key;
    for (end = kth + 1; i < n && end != buffer.end(); ++i) {
      if (const int64_t key = sort_key(row[i]); key > bar) *end++ = {key, i};
    }
  }
  std::sort(buffer.begin(), kth + 1);
  for (size_t place = 0; place < top.size(); ++place) top[place] = buffer[place].index;
}

}  // namespace

std::unique_ptr<Kernel> make_sort(const KernelSpec& spec) {
  const Operand& x = spec.operands[0];
  const int64_t n = x.dims.back(), k = spec.node.dims.back();
  const int64_t capacity = std::min(n, 2 * k + 8);
  const Ranges rows(spec.node.size() / k, 32 * n + 1024 * k);
  const Address operand = x.address, result = spec.result;
  return with_arithmetic_type(x.dtype, [&]<class T>(T) {
    const auto body = [=](const Frame& frame) {
      rows.run(frame, [&](Range range) {
        auto* buffer = rows.scratch_of<Candidate>(frame, range);
        for (int64_t row = range.begin; row < range.end; ++row) {
          int64_t* top = frame.at<int64_t>(result) + row * k;
          top_of_row(frame.at<const T>(operand) + row * n, n, {top, top + k},
                     {buffer, buffer + capacity});
        }
      });
    };
    return closure(body, rows.scratch(capacity * int64_t{sizeof(Candidate)}));
  });
}

}  // namespace ebb::cpu
