// The primitives: everything that a back end has to run.
//
// Each has one result, of a dtype and sizes that its Node gives. Operands are read in their logical
// row-major order. Only an Input or a Constant can be empty, and no primitive has an empty operand:
// the Builder settles those cases. Strings travel as int64 codes, so no primitive sees one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ebb/tensor.h"
#include "ir/opcode.h"
#include "ir/strides.h"

namespace ebb::ir {

/// A buffer that the caller binds for each run: a feed or a variable.
struct Input {
  int index;
  bool operator==(const Input&) const = default;
};

struct Constant {
  Tensor value;
  bool operator==(const Constant& other) const;  ///< Bit for bit.
};

/// () -> int64 [n]: 0, 1, 2, ...
struct Iota {
  bool operator==(const Iota&) const = default;
};

/// (int64 scalar draw) -> floats in [0, 1): element i is uniform<T>(draw_key(key, draw), i), as
/// ir/random.h defines them.
struct Random {
  uint64_t key;
  bool operator==(const Random&) const = default;
};

/// Elementwise, on operands that all have the result's sizes.
struct Map {
  Opcode opcode;
  bool operator==(const Map&) const = default;
};

/// (x) -> a Strided window on x, which is never itself a View.
struct View {
  Dims strides;
  int64_t offset = 0;
  bool operator==(const View&) const = default;
};

/// Writes operand i to the window `places[i]` of the result; the windows do not overlap. If there
/// is one operand more than places, it is a scalar that fills everything else.
struct Copy {
  std::vector<View> places;
  bool operator==(const Copy&) const = default;
};

/// A tensor seen as [outer, size, inner], to be worked on along the middle axis.
struct Axis {
  int64_t outer, size, inner;
  bool operator==(const Axis&) const = default;
};

/// (x as `axis`, m int32 or int64 indices) -> [outer, m, inner]. An index out of range gives zeros.
struct Gather {
  Axis axis;
  bool operator==(const Gather&) const = default;
};

/// (base as `axis`, m indices, updates as [outer, m, inner]) -> base with the updates added.
/// An index out of range is skipped. Floats and integers; many repeats lose no accuracy.
struct Scatter {
  Axis axis;
  bool operator==(const Scatter&) const = default;
};

/// kSum and kProd take floats and integers; the others also bool. kMax and kMin pass NaN on.
/// kArgMax and kArgMin give the int64 index of the first extreme, or of the first NaN.
enum class Reduction : uint8_t { kSum, kProd, kMax, kMin, kArgMax, kArgMin };

/// (x as `axis`) -> [outer, inner]. Long float sums are pairwise or wider.
struct Reduce {
  Reduction reduction;
  Axis axis;
  bool operator==(const Reduce&) const = default;
};

/// (x as `axis`) -> its running kSum or kProd, each entry included in its own total. float32
/// totals are carried in float64.
struct Scan {
  Reduction reduction;
  Axis axis;
  bool operator==(const Scan&) const = default;
};

/// (floats or integers [..., n]) -> int64 [..., k]: where the k largest of each row are, largest
/// first. NaN is above everything; ties go to the lower index.
struct Sort {
  bool operator==(const Sort&) const = default;
};

/// (floats [batch..., m, k], [batch..., k, n]) -> [batch..., m, n]. The batch sizes are equal.
struct MatMul {
  bool operator==(const MatMul&) const = default;
};

/// How a window moves over an image, as {height, width}. Tap t of output position p reads
/// `p * stride + t * dilation - padding`; positions outside the image take no part.
struct Window {
  using Both = std::array<int64_t, 2>;
  Both size, stride, dilation, padding;
  bool operator==(const Window&) const = default;
};

/// Convolution of floats: x [n, h, w, c], filter [kh, kw, c / groups, o], y [n, oh, ow, o].
/// Output channel j reads the input channels of group j / (o / groups).
struct Conv {
  enum class Mode : uint8_t {
    kForward,  ///< (x, filter) -> y
    kInput,    ///< (dy, filter) -> dx
    kFilter,   ///< (x, dy) -> dfilter
  };
  Mode mode;
  Window window;
  int64_t groups = 1;
  bool operator==(const Conv&) const = default;
};

/// Pooling of floats: x [n, h, w, c], y [n, oh, ow, c]. Every window holds part of the image.
/// A window's winner is its first NaN, else its first maximum, in row-major order.
struct Pool {
  enum class Mode : uint8_t {
    kMaxPick,    ///< (x, v like x) -> y: v at each winner of x. Max pooling is (x, x).
    kMaxSpread,  ///< (x, dy) -> dx: each dy added at its window's winner.
    kSum,        ///< (x) -> y
    kSumSpread,  ///< (dy) -> dx: each dy added all over its window.
  };
  Mode mode;
  Window window;
  bool operator==(const Pool&) const = default;
};

/// Dense linear algebra on floats: a [batch..., n, n], b [batch..., n, k], with equal batch sizes.
struct Factorize {
  enum class Mode : uint8_t {
    kCholesky,     ///< (a, lower triangle read) -> L. Fails unless positive definite.
    kSolve,        ///< (a, b) -> x, by LU with partial pivoting. Fails at a zero pivot.
    kSolveLower,   ///< (a, lower triangle read; b) -> x. Fails at a zero on the diagonal.
    kDeterminant,  ///< (a) -> [batch...]
  };
  Mode mode;
  bool operator==(const Factorize&) const = default;
};

/// (bool ok, x of the same sizes) -> nothing. Fails at the first element that is not ok, with
/// `message`, in which "{value}" stands for x there and "{index}" for its position, as "[1,2]".
struct Check {
  std::string message;
  bool operator==(const Check&) const = default;
};

using Primitive = std::variant<Input, Constant, Iota, Random, Map, View, Copy, Gather, Scatter,
                               Reduce, Scan, Sort, MatMul, Conv, Pool, Factorize, Check>;

}  // namespace ebb::ir
