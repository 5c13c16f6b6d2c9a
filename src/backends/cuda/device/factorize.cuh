// Dense linear algebra: one block for each matrix, working in float64.
#pragma once

#include "totals.cuh"

/// As ir::BadPivot.
struct Pivot {
  int64_t index;
  double value;
};

/// A copy of the matrix [kOrder, kOrder] with `kSides` right-hand sides beside it.
template <int64_t kOrder, int64_t kSides>
class System {
 public:
  template <class T>
  System(double* memory, const T* a, const T* b) : memory_(memory) {
    for_each(0, kOrder, 0, kWidth, [&](int64_t i, int64_t j) {
      at(i, j) = j < kOrder ? a[i * kOrder + j] : b[i * kSides + j - kOrder];
    });
  }

  // These four are named for their ir::Factorize::Mode. An index of kOrder is a success.

  template <class T>
  Pivot cholesky(T* l) {
    Pivot bad{kOrder, 0};
    for (int64_t k = 0; k < kOrder; ++k) {
      const double rest = at(k, k);
      if (!(rest > 0) && bad.index == kOrder) bad = {k, rest};
      barrier();
      for_each(k, kOrder, k, k + 1,
               [&](int64_t i, int64_t) { at(i, k) = i == k ? sqrt(rest) : at(i, k) / sqrt(rest); });
      for_each(k + 1, kOrder, k + 1, kOrder, [&](int64_t i, int64_t j) {
        if (j <= i) at(i, j) = fma(-at(i, k), at(j, k), at(i, j));
      });
    }
    for_each(0, kOrder, 0, kOrder,
             [&](int64_t i, int64_t j) { l[i * kOrder + j] = j <= i ? at(i, j) : 0; });
    return bad;
  }

  template <class T>
  Pivot solve(T* x) {
    eliminate();
    // As ir::vanished_pivot().
    const int64_t bad = first_where([&](int64_t k) {
      double cancelled = 0;
      for (int64_t j = 0; j < k; ++j) cancelled += fabs(at(k, j) * at(j, k));
      return at(k, k) == 0 || fabs(at(k, k)) < kOrder * 0x1p-52 * cancelled;
    });
    for (int64_t k = kOrder - 1; k >= 0; --k) substitute(k, 0, k);
    store_sides(x);
    return {bad, 0};
  }

  template <class T>
  Pivot solve_lower(T* x) {
    const int64_t bad = first_where([&](int64_t k) { return at(k, k) == 0; });
    for (int64_t k = 0; k < kOrder; ++k) substitute(k, k + 1, kOrder);
    store_sides(x);
    return {bad, 0};
  }

  template <class T>
  Pivot determinant(T* y) {
    // The exponent is kept apart, so that the product leaves a double's range only if the result
    // does.
    double fraction = eliminate();
    int64_t exponent = 0;
    for (int64_t k = 0; k < kOrder; ++k) {
      int own = 0, carried = 0;
      fraction = frexp(fraction * frexp(at(k, k), &own), &carried);
      exponent += own + carried;
    }
    const int limited = op_max<int64_t>(-4096, op_min<int64_t>(exponent, 4096));
    if (thread_index() == 0) *y = ldexp(fraction, limited);
    return {kOrder, 0};
  }

 private:
  static constexpr int64_t kWidth = kOrder + kSides;

  double& at(int64_t i, int64_t j) const { return memory_[i * kWidth + j]; }

  // Shares a rectangle among the threads, and waits for them all.
  template <class F>
  static void for_each(int64_t top, int64_t bottom, int64_t left, int64_t right, const F& f) {
    const int across = right - left > 1 ? 32 : 1;
    for (int64_t i = top + thread_index() / across; i < bottom; i += kThreads / across) {
      for (int64_t j = left + thread_index() % across; j < right; j += across) f(i, j);
    }
    barrier();
  }

  // Only the first thread gets the answer.
  template <class F>
  static int64_t first_where(const F& holds) {
    int64_t first = kOrder;
    for (int64_t k = thread_index(); k < first; k += kThreads) first = holds(k) ? k : first;
    return join_threads<Min<int64_t>, kThreads, 1>(first);
  }

  int64_t pivot_row(int64_t k) const {
    using How = ArgMax<double>;
    How::Total best = How::none();
    for (int64_t i = k + thread_index(); i < kOrder; i += kThreads) {
      best = How::join(best, {fabs(at(i, k)), i});
    }
    best = join_threads<How, kThreads, 1>(best);
    auto* chosen = reinterpret_cast<int64_t*>(shared_memory());
    if (thread_index() == 0) *chosen = best.index;
    barrier();
    return *chosen;
  }

  // LU with partial pivoting, applied to the sides too. Gives the sign of the permutation.
  double eliminate() {
    double sign = 1;
    for (int64_t k = 0; k < kOrder; ++k) {
      const int64_t row = pivot_row(k);
      if (row != k) sign = -sign;
      for (int64_t j = thread_index(); j < kWidth; j += kThreads) {
        const double upper = at(k, j);
        at(k, j) = at(row, j);
        at(row, j) = upper;
      }
      barrier();
      for_each(k + 1, kOrder, k, k + 1, [&](int64_t i, int64_t) {
        if (at(k, k) != 0) at(i, k) /= at(k, k);
      });
      for_each(k + 1, kOrder, k + 1, kWidth,
               [&](int64_t i, int64_t j) { at(i, j) -= at(i, k) * at(k, j); });
    }
    return sign;
  }

  // Settles row `k` of the solution, and takes it out of the rows from `top` to `bottom`.
  void substitute(int64_t k, int64_t top, int64_t bottom) {
    for_each(k, k + 1, kOrder, kWidth, [&](int64_t, int64_t j) { at(k, j) /= at(k, k); });
    for_each(top, bottom, kOrder, kWidth,
             [&](int64_t i, int64_t j) { at(i, j) -= at(i, k) * at(k, j); });
  }

  template <class T>
  void store_sides(T* x) const {
    for_each(0, kOrder, 0, kSides,
             [&](int64_t i, int64_t j) { x[i * kSides + j] = at(i, kOrder + j); });
  }

  double* memory_;
};
