// Max and average pooling, and the ops of their gradients.
#include <algorithm>
#include <utility>

#include "ops/op.h"
#include "ops/windows.h"

namespace ebb {
namespace {

using PoolMode = ir::Pool::Mode;
using PoolExtras = ops::Sliding::Extras;

// ---- Inference and lowering ---------------------------------------------------------------------

// The shapes of the forward pooling behind any of the ops, in NHWC.
struct Pooling {
  // Of the images that are input 0, or else of `shape`, in the op's layout.
  Pooling(const Signature& op, PoolExtras extras, const std::optional<Shape>& shape = {})
      : sliding(op, extras),
        size(sliding.per_axis("ksize")),
        x(shape ? sliding.to_nhwc(*shape) : sliding.images(0)),
        y(sliding.result(x, size, x[3])) {
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t padding = std::max(sliding.before()[axis], sliding.after()[axis]);
      if (padding >= size[axis] || (padding > 0 && x[axis + 1] == 0)) {
        op.fail("with a padding of {}, a window of size {} could hold nothing but padding.",
                padding, size[axis]);
      }
    }
  }

  // Without the taps that fall on padding at every position, so that a huge window costs no more.
  ir::Window trimmed_window() const {
    ir::Window window = sliding.window(x, size);
    for (int axis = 0; axis < 2 && x.elements() > 0; ++axis) {
      const int64_t reached =
          std::min(window.padding[axis], (y[axis + 1] - 1) * window.stride[axis]);
      const int64_t skipped = std::exchange(window.padding[axis], reached) - reached;
      window.size[axis] = std::min(size[axis] - skipped, reached + x[axis + 1]);
    }
    return window;
  }

  // Operands and result are NHWC.
  Value run(PoolMode mode, const std::vector<Value>& operands) const {
    const bool spreads = mode == PoolMode::kMaxSpread || mode == PoolMode::kSumSpread;
    return pool({mode, trimmed_window()}, operands, (spreads ? x : y).to_vector());
  }

  // `values`, shaped like y, each divided by how many elements of the image its window holds.
  Value per_element(Value values) const {
    if (values.size() == 0) return values;
    const ir::Window window = sliding.window(x, size);
    const auto count = [&](int axis) {
      ir::Builder& builder = *values.builder;
      const int64_t image = x[axis + 1], places = y[axis + 1], stride = window.stride[axis];
      if (window.padding[axis] == 0 && (places - 1) * stride + size[axis] <= image) {
        return builder.full(DType::kInt64, {1, 1}, size[axis]);
      }
      const Value start = builder.iota(places) * stride - window.padding[axis];
      return reshape(minimum(start + size[axis], image) - maximum(start, 0), {places, 1});
    };
    const Value rows = count(0), columns = count(1);
    return values / cast(reshape(rows, {rows.size(), 1, 1}) * columns, values.dtype());
  }

  ops::Sliding sliding;
  ops::Both size;
  Shape x, y;
};

// Input 0 is x, and the last input is what is picked or spread.
Value lower_max_pool(const Lowering& op, PoolExtras extras, PoolMode mode) {
  const Pooling pooling(op.signature(), extras);
  const ops::Sliding& sliding = pooling.sliding;
  const Value x = sliding.to_nhwc(op.input(0));
  const Value values = op.inputs().size() == 1 ? x : sliding.to_nhwc(op.input(2));
  return sliding.from_nhwc(pooling.run(mode, {x, values}));
}

// Checks the inputs that MaxPoolGrad and MaxPoolGradGrad share: x, and its pooled y.
Pooling infer_max_pool_backward(const Signature& op, PoolExtras extras) {
  Pooling pooling(op, extras);
  op.expect_same_dtype(0, 1);
  op.expect_same_dtype(0, 2);
  pooling.sliding.expect_like_result(1, pooling.y);
  return pooling;
}

AttrDefs pool_attr_defs() { return ops::sliding_attr_defs({required<Dims>("ksize")}); }

AttrDefs explicit_pool_attr_defs() {
  return ops::sliding_attr_defs({required<Dims>("ksize"), {"explicit_paddings", Dims()}});
}

// ---- Max pooling --------------------------------------------------------------------------------

Gradients spread_gradient(const Operation& op, const Output& ddx);

// (x, y, dy) -> dx: each dy goes to its window's winner.
constexpr OpDef kMaxPoolGrad{
    .type = "MaxPoolGrad",
    .inputs = 3,
    .attrs = explicit_pool_attr_defs,
    .infer =
        [](const Signature& op) {
          const Pooling pooling = infer_max_pool_backward(op, PoolExtras::kExplicitPadding);
          pooling.sliding.expect_like_result(2, pooling.y);
          return Type{op.input(0).dtype, pooling.sliding.from_nhwc(pooling.x)};
        },
    .lower =
        [](Lowering& op) {
          return lower_max_pool(op, PoolExtras::kExplicitPadding, PoolMode::kMaxSpread);
        },
    .gradient = spread_gradient,
};

// (x, y, ddx) -> ddy: each window takes the ddx at its winner.
constexpr OpDef kMaxPoolGradGrad{
    .type = "MaxPoolGradGrad",
    .inputs = 3,
    .attrs = pool_attr_defs,
    .infer =
        [](const Signature& op) {
          const Pooling pooling = infer_max_pool_backward(op, PoolExtras::kNeither);
          if (!pooling.sliding.images(2).compatible_with(pooling.x)) {
            op.fail("{} must have the shape of {}.", op.input(2), op.input(0));
          }
          return Type{op.input(0).dtype, pooling.sliding.from_nhwc(pooling.y)};
        },
    .lower =
        [](Lowering& op) { return lower_max_pool(op, PoolExtras::kNeither, PoolMode::kMaxPick); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {{}, {}, emit(kMaxPoolGrad, {op.input(0), op.input(1), dy}, ops::sliding_attrs(op))};
    },
};

constexpr OpDef kMaxPool{
    .type = "MaxPool",
    .attrs = explicit_pool_attr_defs,
    .infer =
        [](const Signature& op) {
          const Pooling pooling(op, PoolExtras::kExplicitPadding);
          return Type{op.input(0).dtype, pooling.sliding.from_nhwc(pooling.y)};
        },
    .lower =
        [](Lowering& op) {
          return lower_max_pool(op, PoolExtras::kExplicitPadding, PoolMode::kMaxPick);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {emit(kMaxPoolGrad, {op.input(0), op.output(0), dy}, ops::sliding_attrs(op))};
    },
};

// MaxPoolGradGrad has no explicit padding, so the images are padded for it by repeating their
// edges. A copy of an edge wins a window only where that edge would, whereas a padding of
// -infinity would win a window of nothing else.
Gradients spread_gradient(const Operation& op, const Output& ddx) {
  Attrs attrs = ops::sliding_attrs(op);
  attrs.erase("explicit_paddings");
  const Dims amounts = op.attr<Dims>("explicit_paddings");
  if (!amounts.empty()) attrs["padding"] = std::string("VALID");

  Output x = op.input(0), values = ddx;
  for (size_t axis = 0; 2 * axis < amounts.size(); ++axis) {
    const int64_t before = amounts[2 * axis], after = amounts[2 * axis + 1];
    if (before == 0 && after == 0) continue;
    const Output count = shape(x, DType::kInt64)[static_cast<int64_t>(axis)];
    const Output sources = clip(range(op.graph(), -before, count + after), 0, count - 1);
    x = gather(x, sources, {.axis = axis});
    values = gather(values, sources, {.axis = axis});
  }
  return {{}, {}, emit(kMaxPoolGradGrad, {x, op.input(1), values}, attrs)};
}

// ---- Average pooling ----------------------------------------------------------------------------

Gradients average_gradient(const Operation& op, const Output& dy);

constexpr OpDef kAvgPool{
    .type = "AvgPool",
    .attrs = pool_attr_defs,
    .infer =
        [](const Signature& op) {
          const Pooling pooling(op, PoolExtras::kNeither);
          return Type{op.input(0).dtype, pooling.sliding.from_nhwc(pooling.y)};
        },
    .lower =
        [](Lowering& op) {
          const Pooling pooling(op.signature(), PoolExtras::kNeither);
          const Value sums = pooling.run(PoolMode::kSum, {pooling.sliding.to_nhwc(op.input(0))});
          return pooling.sliding.from_nhwc(pooling.per_element(sums));
        },
    .gradient = average_gradient,
};

// (shape of x, dy) -> dx
constexpr OpDef kAvgPoolGrad{
    .type = "AvgPoolGrad",
    .inputs = 2,
    .attrs = pool_attr_defs,
    .infer =
        [](const Signature& op) {
          const Pooling pooling(op, PoolExtras::kNeither, ops::given_shape(op, 0));
          pooling.sliding.expect_like_result(1, pooling.y);
          return Type{op.input(1).dtype, pooling.sliding.from_nhwc(pooling.x)};
        },
    .lower =
        [](Lowering& op) {
          const Pooling pooling(op.signature(), PoolExtras::kNeither, op.output(0).shape);
          const Value shares = pooling.per_element(pooling.sliding.to_nhwc(op.input(1)));
          return pooling.sliding.from_nhwc(pooling.run(PoolMode::kSumSpread, {shares}));
        },
    .gradient = [](const Operation& op, const Output& ddx) -> Gradients {
      return {{}, emit(kAvgPool, {ddx}, ops::sliding_attrs(op))};
    },
};

Gradients average_gradient(const Operation& op, const Output& dy) {
  return {emit(kAvgPoolGrad, {as_indices(shape(op.input(0))), dy}, ops::sliding_attrs(op))};
}

// ---- From the public options --------------------------------------------------------------------

Attrs pool_attrs(const PoolOptions& options) {
  // A bad window is not passed on as a stride, so that the error is about the window.
  const auto or_window = [](int64_t stride, int64_t window) {
    return stride != 0 ? stride : std::max<int64_t>(window, 1);
  };
  const Pair stride(or_window(options.stride.height, options.window.height),
                    or_window(options.stride.width, options.window.width));
  Attrs attrs = ops::sliding_attrs(stride, options.padding, options.layout);
  attrs["ksize"] = ops::axis_values(options.window, options.layout);
  return attrs;
}

// AvgPool has no explicit padding: average with zeros round the images, then divide by the share
// of each window that is not padding.
Output padded_average(const Output& x, PoolOptions options) {
  const Pair padding = std::get<Pair>(options.padding), window = options.window;
  if (padding.height < 0 || padding.height >= window.height || padding.width < 0 ||
      padding.width >= window.width) {
    fail("AvgPool: the padding of {}, {}, must be 0 or more and less than the window, {}.", x,
         listed(Dims{padding.height, padding.width}), listed(Dims{window.height, window.width}));
  }
  if (x.shape().has_rank() && x.shape().rank() != 4) fail("AvgPool: {} must have rank 4.", x);

  const Transaction transaction(x);
  const Tensor amounts({4, 2}, std::get<Dims>(pool_attrs(options).at("explicit_paddings")));
  options.padding = Padding::kValid;
  const auto average = [&](const Output& images) {
    return emit(kAvgPool, {pad(images, amounts)}, pool_attrs(options));
  };
  const Output sizes = shape(x), diluted = average(x);
  const Output image = options.layout == Layout::kNCHW
                           ? ones(x.graph(), {1, 1, sizes[2], sizes[3]}, x.dtype())
                           : ones(x.graph(), {1, sizes[1], sizes[2], 1}, x.dtype());
  return diluted / average(image);
}

}  // namespace

OpDefs ops::pooling() {
  return {&kMaxPool, &kMaxPoolGrad, &kMaxPoolGradGrad, &kAvgPool, &kAvgPoolGrad};
}

Output max_pool2d(const Output& x, const PoolOptions& options) {
  return emit(kMaxPool, {x}, pool_attrs(options));
}

Output avg_pool2d(const Output& x, const PoolOptions& options) {
  if (std::holds_alternative<Pair>(options.padding)) return padded_average(x, options);
  return emit(kAvgPool, {x}, pool_attrs(options));
}

}  // namespace ebb
