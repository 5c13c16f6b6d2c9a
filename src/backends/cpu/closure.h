// What the simple kernels are made of: a closure, and a loop over ranges of its work.
#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

#include "backends/cpu/kernel.h"
#include "tensor/memory.h"

namespace ebb::cpu {

/// The Kernel that calls `body(frame)`.
template <class Body>
std::unique_ptr<Kernel> closure(Body body, Scratch scratch = {}) {
  class Closure final : public Kernel {
   public:
    Closure(Body&& function, Scratch needs) : body_(std::move(function)), scratch_(needs) {}
    Scratch scratch() const override { return scratch_; }
    void run(const Frame& frame) const override { body_(frame); }

   private:
    Body body_;
    Scratch scratch_;
  };
  return std::make_unique<Closure>(std::move(body), scratch);
}

/// Work is measured in the bytes that could be copied in the same time. This much is worth handing
/// to another thread.
inline constexpr int64_t kTaskBytes = int64_t{256} << 10;

/// `count` items of work, each worth `item_bytes`, cut into tasks of about equal length.
class Ranges {
 public:
  struct Range {
    int64_t begin, end;
    int64_t task;
    int worker;
  };

  Ranges(int64_t count, int64_t item_bytes)
      : count_(count),
        length_(ceil_div(count, std::max<int64_t>(count / ceil_div(kTaskBytes, item_bytes), 1))),
        tasks_(ceil_div(count, length_)) {}

  int64_t tasks() const { return tasks_; }

  /// Scratch that gives each task `bytes` of its own. A lone task may need a great deal, which is
  /// then not set aside for every worker.
  Scratch scratch(int64_t bytes) const {
    return tasks_ == 1 ? Scratch{bytes, 0} : Scratch{0, bytes};
  }
  template <class T>
  T* scratch_of(const Frame& frame, const Range& range) const {
    return reinterpret_cast<T*>(tasks_ == 1 ? frame.shared : frame.scratch_of(range.worker));
  }

  /// Calls `work(range)` for each task.
  template <class Work>
  void run(const Frame& frame, const Work& work) const {
    frame.pool.run(tasks_, [&](int64_t task, int worker) {
      work(Range{task * length_, std::min(count_, (task + 1) * length_), task, worker});
    });
  }

 private:
  int64_t count_, length_, tasks_;
};
using Range = Ranges::Range;

/// For items in lines of `length`, calls `f(line, begin, end)` with each line's part of `range`.
template <class F>
void for_each_part(const Range& range, int64_t length, const F& f) {
  int64_t line = range.begin == 0 ? 0 : range.begin / length;  // Spares small work a division.
  for (int64_t start = line * length; start < range.end; start += length, ++line) {
    f(line, std::max<int64_t>(range.begin - start, 0), std::min(range.end - start, length));
  }
}

/// What long sums and products of T are carried in. Unsigned integers wrap, as Ebb's all do.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double,
                                 std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

}  // namespace ebb::cpu
