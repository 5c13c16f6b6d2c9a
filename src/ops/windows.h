// How a window slides over a batch of images: what convolution and pooling have in common.
#pragma once

#include <initializer_list>
#include <string_view>
#include <variant>

#include "ebb/ops/nn.h"
#include "graph/op_def.h"

namespace ebb::ops {

using Both = ir::Window::Both;  ///< {height, width}

/// The checked attributes of a convolution or a pooling op. Its rules work on NHWC shapes and
/// values, whatever the op's own layout.
class Sliding {
 public:
  /// Which of the attributes "dilations" and "explicit_paddings" the op has.
  enum class Extras { kNeither, kExplicitPadding, kDilationsAndExplicitPadding };
  Sliding(const Signature& op, Extras extras);

  /// The height and width in an attribute that has a positive number for each axis.
  Both per_axis(std::string_view name) const;
  /// The explicit padding at the start and at the end of each axis; zeros for SAME and VALID.
  const Both& before() const { return before_; }
  const Both& after() const { return after_; }

  /// Input `i`, which must be floats of rank 4, as NHWC.
  Shape images(int i) const;
  /// Between the op's layout and NHWC.
  Shape to_nhwc(const Shape& images) const;
  Shape from_nhwc(const Shape& images) const;
  Value to_nhwc(Value images) const;
  Value from_nhwc(Value images) const;

  /// The NHWC shape of the result of sliding a window of `size`, which may be unknown, over
  /// `images`. Fails if the window does not fit.
  Shape result(const Shape& images, const Both& size, int64_t channels) const;
  /// Fails unless input `i` is floats that may have the NHWC shape `result`.
  void expect_like_result(int i, const Shape& result) const;
  /// For the primitives, on known sizes.
  ir::Window window(const Shape& images, const Both& size) const;

 private:
  void read_explicit_padding();
  int64_t span(int axis, int64_t size) const;
  int64_t positions(int axis, int64_t image, int64_t size) const;

  const Signature& op_;
  bool channels_first_, same_;
  Both stride_, dilation_{1, 1}, before_{}, after_{};
};

/// The shape that input `i`, a vector of 4 sizes, gives: of rank 4, with -1 for what is unknown.
/// With `least` 2 it may instead hold a height and a width, which gives a shape of rank 2.
Shape given_shape(const Signature& op, int i, int least = 4);

/// "strides", "padding" and "data_format", which all these ops have, then `more`.
AttrDefs sliding_attr_defs(std::initializer_list<AttrDef> more);

/// A value for each axis of `layout`, as the attributes have them.
Dims axis_values(Pair pair, Layout layout);
/// "strides", "padding", "data_format", and for a Pair "explicit_paddings".
Attrs sliding_attrs(Pair stride, const std::variant<Padding, Pair>& padding, Layout layout);
/// Those of the attributes of `op` that say how its window slides, for the ops of its gradient.
Attrs sliding_attrs(const Operation& op);

}  // namespace ebb::ops
