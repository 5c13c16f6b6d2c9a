// Softmax, and the losses.
#include <string_view>

#include "ebb/ops/nn.h"
#include "ops/elementwise.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

using namespace ops;

Value reduce_each_row(ir::Reduction reduction, Value x) {
  return reduce(reduction, x, {x.rank() - 1}, /*keep_dims=*/true);
}

Value sum_each_row(Value x) { return reduce_each_row(ir::Reduction::kSum, x); }

// The parts of a softmax along the last axis. No exponent is positive, so nothing overflows.
struct Exponentials {
  explicit Exponentials(Value logits)
      : shifted(logits - reduce_each_row(ir::Reduction::kMax, logits)),
        powers(exp(shifted)),
        total(sum_each_row(powers)) {}

  Value probabilities() const { return powers * (1 / total); }

  Value shifted, powers, total;
};

Output row_sums(const Output& x) { return reduce_sum(x, -1, {.keep_dims = true}); }

// The gradient by the logits, given their softmax `y` and the gradient by that.
Output softmax_backward(const Output& y, const Output& dy) { return y * (dy - row_sums(dy * y)); }

Types infer_softmax(const Signature& op) { return op.input(0, Allow::kFloats, 1, Shape::kMaxRank); }

constexpr OpDef kSoftmax{
    .type = "Softmax",
    .infer = infer_softmax,
    .lower = [](Lowering& op) { return Exponentials(op.input(0)).probabilities(); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {softmax_backward(op.output(0), dy)};
    },
};

constexpr OpDef kLogSoftmax{
    .type = "LogSoftmax",
    .infer = infer_softmax,
    .lower =
        [](Lowering& op) {
          const Exponentials rows(op.input(0));
          return rows.shifted - log(rows.total);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {dy - softmax(op.input(0)) * row_sums(dy)};
    },
};

// The cross-entropies take [batch, classes] logits, and give the losses and softmax - labels.

Types loss_and_residual(DType dtype, int64_t batch, int64_t classes) {
  return std::vector<Type>{{dtype, {batch}}, {dtype, {batch, classes}}};
}

void add_term(std::optional<Output>& total, const Output& term) {
  total = total ? *total + term : term;
}

// The op broadcasts its inputs, as TensorFlow's does. softmax_cross_entropy() sets this attribute,
// since a column of class numbers would otherwise pass for rows of weights.
constexpr const char* kSameShapes = "_same_shapes";

Types infer_dense_loss(const Signature& op) {
  const InputType& logits = op.input(0, Allow::kFloats);
  const InputType& labels = op.input(1);
  op.expect_same_dtype(0, 1);
  const std::optional<Shape> shape =
      op.attr<bool>(kSameShapes) ? merge_shapes(logits.shape, labels.shape) : broadcast_inputs(op);
  if (!shape) op.fail("the labels {} must have the shape of the logits {}.", labels, logits);
  if (!shape->compatible_with({-1, -1})) {
    op.fail("{} and {} must make a matrix, with a row for each example.", logits, labels);
  }
  return loss_and_residual(logits.dtype, size_or_unknown(*shape, 0), size_or_unknown(*shape, 1));
}

Gradients dense_loss_gradient(const Operation& op, const Gradients& dys) {
  const bool broadcasts = !op.attr<bool>(kSameShapes);
  const auto as_matrix = [&](int i) {
    return broadcasts ? broadcast_to(op.input(i), sizes_of(op.output(1))) : op.input(i);
  };
  const Output logits = as_matrix(0), labels = as_matrix(1), p = softmax(logits);
  Gradients dxs(2);
  if (dys[0]) {
    // Not the second output: padded and weighted rows of labels do not sum to 1.
    const Output dloss = expand_dims(*dys[0], -1);
    dxs = {chain(row_sums(labels) * p - labels, dloss), chain(log_softmax(logits), -dloss)};
  }
  if (dys[1]) {
    add_term(dxs[0], softmax_backward(p, *dys[1]));
    add_term(dxs[1], -*dys[1]);
  }
  for (const int i : {0, 1}) {
    if (broadcasts && dxs[i]) dxs[i] = sum_to_shape_of(*dxs[i], op.input(i));
  }
  return dxs;
}

constexpr OpDef kSoftmaxCrossEntropy{
    .type = "SoftmaxCrossEntropyWithLogits",
    .inputs = 2,
    .attrs =
        [] {
          return AttrDefs{AttrDef{kSameShapes, false}};
        },
    .infer = infer_dense_loss,
    .lower =
        [](Lowering& op) {
          const Exponentials rows(broadcast(op.input(0), op.dims(1)));
          const Value labels = op.input(1), surprise = log(rows.total) - rows.shifted;
          // A class whose label is 0 adds nothing, even if it is masked and so infinitely unlikely.
          const Value losses = sum_each_row(map(ir::Opcode::kMulNoNan, {surprise, labels}));
          return std::vector{reshape(losses, op.dims(0)), rows.probabilities() - labels};
        },
    .gradient = dense_loss_gradient,
};

// Whether each class is its row's label. Comparing in the logits' dtype, which holds small integers
// exactly, keeps one width of element throughout a fused kernel.
Value is_label(Value labels, Value logits) {
  constexpr int64_t kMostExactInFloat = int64_t{1} << 24;
  const int64_t classes = logits.dim(1);
  const DType dtype = classes <= kMostExactInFloat ? logits.dtype() : DType::kInt64;
  const Value column = reshape(cast(labels, dtype), {labels.size(), 1});
  return equal(column, labels.builder->iota(classes, dtype));
}

constexpr OpDef kSparseSoftmaxCrossEntropy{
    .type = "SparseSoftmaxCrossEntropyWithLogits",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          const InputType& logits = op.input(0, Allow::kFloats, 2, 2);
          const InputType& labels = op.input(1, Allow::kIndices, 1, 1);
          const std::optional<Shape> batch =
              merge_shapes({size_or_unknown(logits.shape, 0)}, labels.shape);
          if (!batch) op.fail("the labels {} must be one for each row of {}.", labels, logits);
          return loss_and_residual(logits.dtype, (*batch)[0], size_or_unknown(logits.shape, 1));
        },
    .lower =
        [](Lowering& op) {
          const Value logits = op.input(0), labels = op.input(1);
          check_range(labels, logits.dim(1), "label");
          const Exponentials rows(logits);
          const Value chosen = is_label(labels, logits), p = rows.probabilities();
          const Value losses = log(rows.total) - sum_each_row(select(chosen, rows.shifted, 0));
          return std::vector{reshape(losses, op.dims(0)), select(chosen, p - 1, p)};
        },
    .gradient = [](const Operation& op, const Gradients& dys) -> Gradients {
      std::optional<Output> dx;
      if (dys[0]) dx = chain(op.output(1), expand_dims(*dys[0], -1));
      if (dys[1]) add_term(dx, softmax_backward(softmax(op.input(0)), *dys[1]));
      return {dx};
    },
};

constexpr OpDef kL2Loss{
    .type = "L2Loss",
    .infer =
        [](const Signature& op) {
          return Type{op.input(0, Allow::kFloats).dtype, {}};
        },
    .lower =
        [](Lowering& op) {
          const Value x = reshape(op.input(0), {op.input(0).size()});
          return reduce(ir::Reduction::kSum, x * x, {0}) * 0.5;
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(op.input(0), dy)};
    },
};

void expect_logits(std::string_view function, const Output& logits, int64_t axis) {
  expect_floats(function, logits);
  if (!logits.shape().has_rank()) return;
  const int rank = logits.shape().rank();
  if (axis < -rank || axis >= rank) fail("{}: {} has no axis {}.", function, logits, axis);
}

bool is_last_axis(const Shape& shape, int64_t axis) {
  return axis == -1 || (shape.has_rank() && axis == shape.rank() - 1);
}

// A softmax does not change with the shift, so no gradient need pass through it.
Output less_maximum(const Output& logits, int64_t axis) {
  return logits - stop_gradient(reduce_max(logits, axis, {.keep_dims = true}));
}

// Flattening would hide a mismatch, so it is checked first: by AddN, if it must wait for a run.
Output labels_like(std::string_view function, const Output& labels, const Output& model) {
  if (!labels.shape().compatible_with(model.shape())) {
    fail("{}: the labels {} must have the shape {}.", function, labels, model.shape());
  }
  if (labels.shape().is_known() && model.shape().is_known()) return labels;
  const Output nothing = zeros(labels.graph(), sizes_of(model), labels.dtype());
  return add_n({nothing, labels}).named("labels_must_match_logits");
}

// Either cross-entropy, with any number of leading axes.
Output cross_entropy(std::string_view function, const OpDef& def, const Output& logits,
                     const Output& labels) {
  const bool dense = &def == &kSoftmaxCrossEntropy;
  const Attrs attrs = dense ? Attrs{{kSameShapes, true}} : Attrs();
  const Shape shape = logits.shape();
  if (shape.has_rank() && shape.rank() == 2) return emit(def, {logits, labels}, attrs);
  expect_logits(function, logits, -1);

  const Output examples = reduce_sum(logits, -1);  // Only its shape is ever used.
  const Output count = size(examples, DType::kInt64);
  const Output matrix = reshape(logits, {count, sizes_of(logits)[-1]});
  const Output rows = dense ? reshape_like(labels_like(function, labels, logits), matrix)
                            : reshape(labels_like(function, labels, examples), {count});
  return reshape_like(emit(def, {matrix, rows}, attrs), examples);
}

}  // namespace

OpDefs ops::losses() {
  return {&kSoftmax, &kLogSoftmax, &kSoftmaxCrossEntropy, &kSparseSoftmaxCrossEntropy, &kL2Loss};
}

Output softmax(const Output& logits, int64_t axis) {
  expect_logits("softmax", logits, axis);
  if (is_last_axis(logits.shape(), axis)) return emit(kSoftmax, {logits});
  const Transaction transaction(logits);
  const Output powers = exp(less_maximum(logits, axis));
  return powers / reduce_sum(powers, axis, {.keep_dims = true});
}

Output log_softmax(const Output& logits, int64_t axis) {
  expect_logits("log_softmax", logits, axis);
  if (is_last_axis(logits.shape(), axis)) return emit(kLogSoftmax, {logits});
  const Transaction transaction(logits);
  const Output shifted = less_maximum(logits, axis);
  return shifted - log(reduce_sum(exp(shifted), axis, {.keep_dims = true}));
}

Output softmax_cross_entropy(const Output& logits, const Input& labels) {
  constexpr std::string_view kName = "softmax_cross_entropy";
  const Transaction transaction(logits);
  const Output weights = resolve(logits.graph(), kName, {logits, labels})[1];
  return cross_entropy(kName, kSoftmaxCrossEntropy, logits, weights);
}

Output sparse_softmax_cross_entropy(const Output& logits, const Input& labels) {
  constexpr std::string_view kName = "sparse_softmax_cross_entropy";
  const Transaction transaction(logits);
  Output classes = resolve(logits.graph(), kName, as_indices(labels));
  if (classes.dtype() == DType::kUInt8) classes = cast(classes, DType::kInt32);
  return cross_entropy(kName, kSparseSoftmaxCrossEntropy, logits, classes);
}

// softplus(x) - x z is also softplus(-x) + x (1 - z). Each side of 0 takes the form that does not
// cancel; both are the whole function, so every derivative is right at 0 too.
Output sigmoid_cross_entropy(const Output& logits, const Input& labels) {
  constexpr std::string_view kName = "sigmoid_cross_entropy";
  const Transaction transaction(logits);
  expect_floats(kName, logits);
  Output z = resolve(logits.graph(), kName, {logits, labels})[1];
  if (z.dtype() != logits.dtype()) {
    fail("{}: {} and {} must have the same dtype. Convert one with cast().", kName, logits, z);
  }
  // One label may serve for all, but labels never broadcast the logits.
  const bool may_be_one = z.shape().compatible_with({});
  z = may_be_one ? broadcast_to(z, sizes_of(logits)) : labels_like(kName, z, logits);
  const Output positive = logits > 0;
  return softplus(where(positive, -logits, logits)) +
         mul_no_nan(logits, where(positive, 1 - z, -z));
}

Output l2_loss(const Output& x) { return emit(kL2Loss, {x}); }

}  // namespace ebb
