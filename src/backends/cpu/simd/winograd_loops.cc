#include "backends/cpu/simd/winograd_loops.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE::winograd {

// The points are 0, a, -a, b, -b and infinity. These have under half the rounding error of the
// usual 1 and 2, and every coefficient but the weights is exact.
constexpr double kA = 0.625, kB = 1.625, kAA = kA * kA, kBB = kB * kB;
// Lagrange's: 1 over the product of a point's distances to the others.
constexpr double kWeightA = 1 / (2 * kAA * (kAA - kBB)), kWeightB = 1 / (2 * kBB * (kBB - kAA));
constexpr double kWeights[] = {1 / (kAA * kBB), kWeightA, kWeightA, kWeightB, kWeightB, 1};

template <class V>
HWY_INLINE V add_times(V sum, double factor, V x) {
  return hn::MulAdd(splat<V>(factor), x, sum);
}

// ---- Along one axis.

/// Each point's combination of 6 pixels has the coefficients of the polynomial that is zero at all
/// the other points.
struct Pixels {
  static constexpr int kSize = 6;

  template <class V>
  static HWY_INLINE void to_points(const V (&x)[6], V (&points)[6]) {
    const V even_a = add_times(x[4], -kBB, x[2]), odd_a = add_times(x[3], -kBB, x[1]);
    const V even_b = add_times(x[4], -kAA, x[2]), odd_b = add_times(x[3], -kAA, x[1]);
    points[0] = add_times(add_times(x[4], -kAA - kBB, x[2]), kAA * kBB, x[0]);
    points[1] = add_times(even_a, kA, odd_a);
    points[2] = add_times(even_a, -kA, odd_a);
    points[3] = add_times(even_b, kB, odd_b);
    points[4] = add_times(even_b, -kB, odd_b);
    points[5] = add_times(add_times(x[5], -kAA - kBB, x[3]), kAA * kBB, x[1]);
  }
};

/// Taps or outputs, as the coefficients of a polynomial. Only one of the two takes the weights.
template <int kCount, bool kWeighted>
struct Coefficients {
  static constexpr int kSize = kCount;

  template <class V>
  static HWY_INLINE void to_points(const V (&x)[kSize], V (&points)[6]) {
    points[0] = x[0];
    evaluate(x, kA, points[1], points[2]);
    evaluate(x, kB, points[3], points[4]);
    points[5] = x[kSize - 1];
    weigh(points);
  }

  /// The transpose of to_points().
  template <class V>
  static HWY_INLINE void from_points(V (&points)[6], V (&x)[kSize]) {
    weigh(points);
    const V at_a[] = {hn::Add(points[1], points[2]), hn::Sub(points[1], points[2])};
    const V at_b[] = {hn::Add(points[3], points[4]), hn::Sub(points[3], points[4])};
    x[0] = hn::Add(hn::Add(at_a[0], at_b[0]), points[0]);
    double a = kA, b = kB;
    HWY_UNROLL(4)
    for (int i = 1; i < kSize; ++i, a *= kA, b *= kB) {
      const V term =
          i == kSize - 1 ? add_times(points[5], a, at_a[i % 2]) : hn::Mul(splat<V>(a), at_a[i % 2]);
      x[i] = add_times(term, b, at_b[i % 2]);
    }
  }

 private:
  template <class V>
  static HWY_INLINE void evaluate(const V (&x)[kSize], double at, V& plus, V& minus) {
    V parts[] = {x[(kSize - 1) / 2 * 2], x[kSize / 2 * 2 - 1]};  // The even powers and the odd.
    HWY_UNROLL(3)
    for (int i = kSize - 3; i >= 0; --i) parts[i % 2] = add_times(x[i], at * at, parts[i % 2]);
    plus = add_times(parts[0], at, parts[1]);
    minus = add_times(parts[0], -at, parts[1]);
  }

  template <class V>
  static HWY_INLINE void weigh([[maybe_unused]] V (&points)[6]) {
    if constexpr (kWeighted) {
      for (int i = 0; i < 5; ++i) points[i] = hn::Mul(points[i], splat<V>(kWeights[i]));
    }
  }
};

// ---- Along both, for one vector of channels, of which `count` lanes exist in the square.

template <class Axis, class T, class Count>
HWY_INLINE void vector_to_points(const T* from, const Square square, Count count, T* points,
                                 int64_t stride) {
  const hn::ScalableTag<T> d;
  Vector<T> half[Axis::kSize][6], line[Axis::kSize], values[6];
  for (int i = 0; i < Axis::kSize; ++i) {
    const uint32_t present = (square.rows >> i & 1) != 0 ? square.columns : 0;
    const int64_t row = square.first + i * square.row_stride;
    HWY_UNROLL(6)
    for (int j = 0; j < Axis::kSize; ++j) {
      line[j] = (present >> j & 1) != 0
                    ? load_lanes(d, from + (row + j * square.column_stride), count)
                    : hn::Zero(d);
    }
    Axis::to_points(line, half[i]);
  }
  for (int j = 0; j < 6; ++j, points += stride) {
    HWY_UNROLL(6)
    for (int i = 0; i < Axis::kSize; ++i) line[i] = half[i][j];
    Axis::to_points(line, values);
    HWY_UNROLL(6)
    for (int i = 0; i < 6; ++i) hn::StoreU(values[i], d, points + i * 6 * stride);
  }
}

/// Gives zeros in the lanes whose results are all finite, and NaN in the others.
template <class Axis, class T, class Count>
HWY_INLINE Vector<T> vector_from_points(const T* points, int64_t stride, T* to, const Square square,
                                        Count count) {
  const hn::ScalableTag<T> d;
  Vector<T> half[6][Axis::kSize], line[Axis::kSize], values[6], faults = hn::Zero(d);
  for (int j = 0; j < 6; ++j, points += stride) {
    HWY_UNROLL(6)
    for (int i = 0; i < 6; ++i) values[i] = hn::LoadU(d, points + i * 6 * stride);
    Axis::from_points(values, half[j]);
  }
  for (int i = 0; i < Axis::kSize && (square.rows >> i & 1) != 0; ++i) {
    HWY_UNROLL(6)
    for (int j = 0; j < 6; ++j) values[j] = half[j][i];
    Axis::from_points(values, line);
    const int64_t row = square.first + i * square.row_stride;
    HWY_UNROLL(5)
    for (int j = 0; j < Axis::kSize; ++j) {
      if ((square.columns >> j & 1) == 0) break;
      faults = hn::Or(faults, hn::Sub(line[j], line[j]));
      store_lanes(line[j], d, to + (row + j * square.column_stride), count);
    }
  }
  return faults;
}

template <class T>
constexpr int64_t kLanes = kLanesOf<hn::ScalableTag<T>>;

template <class Axis, class T>
void to_points(const T* from, const Square& square, T* points, int64_t stride) {
  int64_t at = 0;
  for (; at + kLanes<T> <= square.channels; at += kLanes<T>) {
    vector_to_points<Axis>(from + at, square, AllLanes(), points + at, stride);
  }
  if (at == square.channels) return;
  vector_to_points<Axis>(from + at, square, square.channels - at, points + at, stride);
}

template <class Axis, class T>
bool from_points(const T* points, int64_t stride, T* to, const Square& square) {
  const hn::ScalableTag<T> d;
  Vector<T> faults = hn::Zero(d);
  int64_t at = 0;
  for (; at + kLanes<T> <= square.channels; at += kLanes<T>) {
    faults =
        hn::Or(faults, vector_from_points<Axis>(points + at, stride, to + at, square, AllLanes()));
  }
  if (const int64_t rest = square.channels - at; rest > 0) {
    const Vector<T> last = vector_from_points<Axis>(points + at, stride, to + at, square, rest);
    faults = hn::Or(faults, hn::IfThenElseZero(hn::FirstN(d, rest), last));
  }
  return hn::AllFalse(d, hn::IsNaN(faults));
}

template <class T, int kTaps>
WinogradLoops<T> loops_for() {
  using Taps = Coefficients<kTaps, true>;
  using Outputs = Coefficients<7 - kTaps, false>;
  return {to_points<Pixels, T>, to_points<Taps, T>, to_points<Outputs, T>, from_points<Outputs, T>,
          from_points<Taps, T>};
}

template <class T>
WinogradLoops<T> loops(int64_t taps) {
  return taps == 3 ? loops_for<T, 3>() : loops_for<T, 5>();
}

}  // namespace ebb::cpu::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

template <class T>
WinogradLoops<T> winograd_loops(Isa isa, int64_t taps) {
  return EBB_FOR_ISA(isa, winograd::loops<T>)(taps);
}

template WinogradLoops<float> winograd_loops(Isa isa, int64_t taps);
template WinogradLoops<double> winograd_loops(Isa isa, int64_t taps);

}  // namespace ebb::cpu
#endif
