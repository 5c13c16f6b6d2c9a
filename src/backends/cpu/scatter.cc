// Scatter. Its cost follows the updates, never the table, unless that must first be copied.
//
// Updates are counted by a hash of their row. If no row is hit often, they are simply added in
// turn. Otherwise they are grouped by row, and each group is totalled wide and rounded once.
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/table.h"
#include "ir/random.h"
#include "tensor/arithmetic.h"

namespace ebb::cpu {
namespace {

// This many float32 additions in turn are off by at most 1e-6.
constexpr int64_t kMostRepeatsInTurn = 16;
// Rows of up to this many elements cost less to add than to group.
constexpr int64_t kLongestShortRow = 16;

// Counts the updates of each row, and lists those of one row together. It works in shared scratch.
class RowGroups {
 public:
  RowGroups(const Indices& indices, int64_t rows) : indices_(indices), buckets_(rows) {
    if (rows <= 2 * indices.count()) return;  // Each row has a bucket of its own.
    const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(indices.count())));
    buckets_ = int64_t{1} << bits;
    multiplier_ = ir::kGoldenRatio;
    shift_ = 64 - bits;
  }

  int64_t scratch_bytes() const { return (buckets_ + indices_.count()) * int64_t{sizeof(int64_t)}; }

  // No row has more updates than this.
  int64_t count(const Frame& frame) const {
    auto* counts = reinterpret_cast<int64_t*>(frame.shared);
    std::fill_n(counts, buckets_, 0);
    int64_t most = 0;
    for_each_update(frame,
                    [&](int64_t, uint64_t bucket) { most = std::max(most, ++counts[bucket]); });
    return most;
  }

  // After count(): the updates that are in range, with those of a row adjacent and in order.
  std::span<const int64_t> group(const Frame& frame) const {
    auto* next = reinterpret_cast<int64_t*>(frame.shared);
    int64_t* order = next + buckets_;
    std::exclusive_scan(next, next + buckets_, next, int64_t{0});
    for_each_update(frame, [&](int64_t u, uint64_t bucket) { order[next[bucket]++] = u; });

    const auto index = indices_.reader(frame);
    const auto by_row = [&](int64_t a, int64_t b) {
      return std::pair(index(a), a) < std::pair(index(b), b);
    };
    for (int64_t bucket = 0, begin = 0; shift_ > 0 && bucket < buckets_; begin = next[bucket++]) {
      int64_t *first = order + begin, *last = order + next[bucket];
      if (!std::is_sorted(first, last, by_row)) std::sort(first, last, by_row);
    }
    return {order, order + next[buckets_ - 1]};
  }

 private:
  template <class F>
  void for_each_update(const Frame& frame, const F& f) const {
    const RowGroups self = *this;  // A copy stays in registers, whatever `f` writes to.
    const auto index = self.indices_.reader(frame);
    for (int64_t u = 0; u < self.indices_.count(); ++u) {
      const int64_t row = index(u);
      if (self.indices_.in_range(row)) f(u, row * self.multiplier_ >> self.shift_);
    }
  }

  Indices indices_;
  int64_t buckets_;
  uint64_t multiplier_ = 1;
  int shift_ = 0;
};

template <class T>
class ScatterKernel final : public Kernel {
 public:
  explicit ScatterKernel(const KernelSpec& spec)
      : axis_(spec.node.as<ir::Scatter>()->axis),
        base_(spec.operands[0].address),
        updates_(spec.operands[2].address),
        result_(spec.result),
        indices_(spec.operands[1], axis_.size),
        groups_(indices_, axis_.size),
        row_bytes_(axis_.inner * int64_t{sizeof(T)}),
        bytes_(spec.node.bytes(), 1),
        tables_(axis_.outer, indices_.count() * (row_bytes_ + kAlignment / 2)),
        rows_(axis_.outer * indices_.count(), row_bytes_ + kAlignment / 2),
        add_(find_map_loop(spec.isa, {ir::Opcode::kAdd, spec.node.dtype, spec.node.dtype})),
        // Only groups can share one table among threads, and only long rows repay the grouping.
        group_for_threads_(axis_.outer == 1 && row_bytes_ >= 2 * kAlignment && rows_.tasks() >= 8),
        may_group_(group_for_threads_ ||
                   (std::is_floating_point_v<T> && indices_.count() > kMostRepeatsInTurn)) {}

  Scratch scratch() const override { return {.shared = may_group_ ? groups_.scratch_bytes() : 0}; }

  void run(const Frame& frame) const override {
    if (frame.at(base_) != frame.at(result_)) {
      bytes_.run(frame, [&](Range range) {
        std::memcpy(frame.at(result_) + range.begin, frame.at(base_) + range.begin,
                    range.end - range.begin);
      });
    }
    if (may_group_ && (groups_.count(frame) > kMostRepeatsInTurn || group_for_threads_)) {
      const std::span<const int64_t> order = groups_.group(frame);
      rows_.run(frame, [&](Range range) {
        for_each_part(range, indices_.count(), [&](int64_t o, int64_t begin, int64_t end) {
          add_groups(frame, o, order, begin, std::min<int64_t>(end, std::ssize(order)));
        });
      });
    } else {
      tables_.run(frame, [&](Range range) {
        for (int64_t o = range.begin; o < range.end; ++o) add_in_turn(frame, o);
      });
    }
  }

 private:
  T* table_at(const Frame& frame, int64_t o) const {
    return frame.at<T>(result_) + o * axis_.size * axis_.inner;
  }
  const T* updates_at(const Frame& frame, int64_t o) const {
    return frame.at<const T>(updates_) + o * indices_.count() * axis_.inner;
  }

  void add_in_turn(const Frame& frame, int64_t o) const {
    const auto index = indices_.reader(frame);
    const int64_t inner = axis_.inner, count = indices_.count();
    T* table = table_at(frame, o);
    const T* update = updates_at(frame, o);
    for (int64_t u = 0; u < count; ++u, update += inner) {
      const int64_t row = index(u);
      if (!indices_.in_range(row)) continue;
      if (inner == 1) {
        table[row] = static_cast<T>(static_cast<Total<T>>(table[row]) + *update);
        continue;
      }
      if (u + kRowsAhead < count && indices_.in_range(index(u + kRowsAhead))) {
        prefetch_row(table + index(u + kRowsAhead) * inner, row_bytes_);
      }
      add_(table + row * inner, table + row * inner, update, nullptr, inner);
    }
  }

  // Adds the groups that start between `begin` and `end` in `order`.
  void add_groups(const Frame& frame, int64_t o, std::span<const int64_t> order, int64_t begin,
                  int64_t end) const {
    const auto index = indices_.reader(frame);
    const auto row_at = [&](int64_t i) { return index(order[i]); };
    T* table = table_at(frame, o);
    while (begin > 0 && begin < end && row_at(begin) == row_at(begin - 1)) ++begin;
    for (int64_t stop = begin; begin < end; begin = stop) {
      if (begin + kRowsAhead < end) {
        prefetch_row(table + row_at(begin + kRowsAhead) * axis_.inner, row_bytes_);
        prefetch_row(updates_at(frame, o) + order[begin + kRowsAhead] * axis_.inner, row_bytes_);
      }
      const int64_t row = row_at(begin);
      while (stop < std::ssize(order) && row_at(stop) == row) ++stop;
      add_group(table + row * axis_.inner, updates_at(frame, o),
                order.subspan(begin, stop - begin));
    }
  }

  void add_group(T* row, const T* updates, std::span<const int64_t> group) const {
    const int64_t inner = axis_.inner;
    if (group.size() == 1) return add_(row, row, updates + group[0] * inner, nullptr, inner);
    std::array<Total<T>, 512> totals;
    for (int64_t first = 0; first < inner; first += std::ssize(totals)) {
      const int64_t columns = std::min<int64_t>(std::ssize(totals), inner - first);
      std::copy_n(row + first, columns, totals.begin());
      for (const int64_t u : group) {
        const T* update = updates + u * inner + first;
        for (int64_t j = 0; j < columns; ++j) totals[j] += update[j];
      }
      std::copy_n(totals.begin(), columns, row + first);
    }
  }

  ir::Axis axis_;
  Address base_, updates_, result_;
  Indices indices_;
  RowGroups groups_;
  int64_t row_bytes_;
  Ranges bytes_, tables_, rows_;
  MapLoop add_;
  bool group_for_threads_, may_group_;
};

// For a table no larger than the list of indices, such as a histogram: all of it is held wide.
template <class T>
std::unique_ptr<Kernel> scatter_into_small_table(const KernelSpec& spec, const ir::Axis axis) {
  const Indices indices(spec.operands[1], axis.size);
  const int64_t size = axis.size * axis.inner, count = indices.count();
  const Ranges tables(axis.outer, count * (axis.inner * int64_t{sizeof(T)} + kAlignment / 2));
  const Address base = spec.operands[0].address, updates = spec.operands[2].address;
  const auto body = [=, result = spec.result](const Frame& frame) {
    tables.run(frame, [&](Range range) {
      const auto index = indices.reader(frame);
      auto* totals = tables.scratch_of<Total<T>>(frame, range);
      for (int64_t o = range.begin; o < range.end; ++o) {
        std::copy_n(frame.at<const T>(base) + o * size, size, totals);
        const T* update = frame.at<const T>(updates) + o * count * axis.inner;
        for (int64_t u = 0; u < count; ++u, update += axis.inner) {
          const int64_t row = index(u);
          if (!indices.in_range(row)) continue;
          for (int64_t j = 0; j < axis.inner; ++j) totals[row * axis.inner + j] += update[j];
        }
        std::copy_n(totals, size, frame.at<T>(result) + o * size);
      }
    });
  };
  return closure(body, tables.scratch(size * int64_t{sizeof(Total<T>)}));
}

}  // namespace

std::unique_ptr<Kernel> make_scatter(const KernelSpec& spec) {
  const ir::Axis axis = spec.node.as<ir::Scatter>()->axis;
  if (is_floating(spec.node.dtype) && axis.inner <= kLongestShortRow &&
      axis.size * axis.inner <= ir::product(spec.operands[1].dims)) {
    return with_floating_type(spec.node.dtype,
                              [&]<class T>(T) { return scatter_into_small_table<T>(spec, axis); });
  }
  return with_arithmetic_type(spec.node.dtype, [&]<class T>(T) -> std::unique_ptr<Kernel> {
    return std::make_unique<ScatterKernel<T>>(spec);
  });
}

}  // namespace ebb::cpu
