// What Gather, Scatter and Copy share: indices, and rows that are moved whole.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/kernel.h"
#include "tensor/memory.h"

namespace ebb::cpu {

/// The int32 or int64 indices into a table of `rows` rows.
class Indices {
 public:
  Indices(const Operand& operand, int64_t rows)
      : address_(operand.address),
        wide_(operand.dtype == DType::kInt64),
        count_(ir::product(operand.dims)),
        rows_(rows) {}

  int64_t count() const { return count_; }
  bool in_range(int64_t row) const { return static_cast<uint64_t>(row) < rows_; }

  /// A function from a position to the index there.
  auto reader(const Frame& frame) const {
    return [data = frame.at<const void>(address_), wide = wide_](int64_t i) -> int64_t {
      return wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
    };
  }

 private:
  Address address_;
  bool wide_;
  int64_t count_;
  uint64_t rows_;
};

/// How many rows ahead to prefetch: enough to cover a trip to memory.
inline constexpr int64_t kRowsAhead = 8;

/// Asks for the start of a row. The hardware follows a longer one by itself.
inline void prefetch_row(const void* row, int64_t bytes) {
  for (int64_t at = 0; at < std::min(bytes, 4 * kAlignment); at += kAlignment) {
    __builtin_prefetch(static_cast<const std::byte*>(row) + at);
  }
}

/// Calls `f(bytes)`, with a compile-time constant if a memcpy of that size is one instruction.
template <class F>
auto with_constant_size(int64_t bytes, const F& f) {
  if (bytes == 1) return f(std::integral_constant<int64_t, 1>{});
  if (bytes == 2) return f(std::integral_constant<int64_t, 2>{});
  if (bytes == 4) return f(std::integral_constant<int64_t, 4>{});
  if (bytes == 8) return f(std::integral_constant<int64_t, 8>{});
  if (bytes == 16) return f(std::integral_constant<int64_t, 16>{});
  return f(bytes);
}

}  // namespace ebb::cpu
