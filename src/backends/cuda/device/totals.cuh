// The ways to reduce. Each has a Total, the Total of nothing, and a way to join two.
#pragma once

#include "opcodes.cuh"

template <class T>
struct Sum {
  using Total = T;
  static T none() { return 0; }
  static T join(T a, T b) { return op_add(a, b); }
};

template <class T>
struct Prod {
  using Total = T;
  static T none() { return 1; }
  static T join(T a, T b) { return op_mul(a, b); }
};

template <class T>
struct Max {
  using Total = T;
  static T none() { return lowest<T>(); }
  static T join(T a, T b) { return op_max(a, b); }
};

template <class T>
struct Min {
  using Total = T;
  static T none() { return highest<T>(); }
  static T join(T a, T b) { return op_min(a, b); }
};

/// Whether `a` is strictly further toward the top, or the bottom, than `b`. NaN is furthest of all.
template <bool kTop, class T>
bool beats(T a, T b) {
  return b == b && (a != a || (kTop ? a > b : a < b));
}

template <class T, bool kTop>
struct Extreme {
  struct Total {
    T value;
    int64_t index;
  };
  static Total none() { return {kTop ? lowest<T>() : highest<T>(), highest<int64_t>()}; }
  static Total join(Total a, Total b) {
    const bool tied = !beats<kTop>(a.value, b.value) && !beats<kTop>(b.value, a.value);
    return (tied ? a.index < b.index : beats<kTop>(a.value, b.value)) ? a : b;
  }
};

template <class T>
using ArgMax = Extreme<T, true>;
template <class T>
using ArgMin = Extreme<T, false>;

/// Joins the totals of `kCount` threads that are `kApart` apart, for the first of them.
/// It takes a Total of shared memory for each thread.
template <class How, int kCount, int kApart>
typename How::Total join_threads(typename How::Total total) {
  if constexpr (kCount > 1) {
    auto* totals = reinterpret_cast<typename How::Total*>(shared_memory()) + thread_index();
    const int rank = thread_index() / kApart % kCount;
    for (int half = kCount / 2; half > 0; half /= 2) {
      if (rank >= half && rank < 2 * half) *totals = total;
      barrier();
      if (rank < half) total = How::join(total, totals[half * kApart]);
    }
  }
  return total;
}
