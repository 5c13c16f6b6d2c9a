// Products of matrices, and of batches of them.
#include "ebb/ops/linalg.h"
#include "graph/node.h"
#include "ops/matrices.h"
#include "ops/op.h"

namespace ebb {
namespace {

// ---- Inference ----------------------------------------------------------------------------------

// An operand of a product, with the sizes that it has once it is transposed.
struct Factor {
  Factor(const InputType& matrices, bool transpose)
      : input(matrices),
        transposed(transpose),
        rows(size_or_unknown(matrices.shape, transpose ? -1 : -2)),
        columns(size_or_unknown(matrices.shape, transpose ? -2 : -1)) {}

  std::string name() const {
    return fmt::format("{}{}", transposed ? "the transpose of " : "", input);
  }

  InputType input;
  bool transposed;
  int64_t rows, columns;
};

// Which transposes would make the inner sizes equal, if any certainly would.
std::string transpose_hint(const Factor& a, const Factor& b) {
  const auto flip = [](const Factor& factor, std::string_view option) {
    return fmt::format("{} {}", factor.transposed ? "clearing" : "setting", option);
  };
  std::string change;
  if (a.columns == b.columns) {
    change = flip(b, "transpose_b");
  } else if (a.rows == b.rows) {
    change = flip(a, "transpose_a");
  } else if (a.rows == b.columns && a.rows >= 0) {
    change = flip(a, "transpose_a") + " and " + flip(b, "transpose_b");
  } else {
    return "";
  }
  change[0] = static_cast<char>(change[0] - 'a' + 'A');
  return fmt::format(" {} would make them match.", change);
}

// The shape of one matrix of the result.
Shape infer_product(const Signature& op, MatMulOptions options, int most_rank) {
  const Factor a(op.input(0, Allow::kNumbers, 2, most_rank), options.transpose_a);
  const Factor b(op.input(1, Allow::kNumbers, 2, most_rank), options.transpose_b);
  op.expect_same_dtype(0, 1);
  if (a.columns != b.rows && a.columns >= 0 && b.rows >= 0) {
    op.fail("cannot multiply {} by {}: inner sizes {} and {} differ.{}", a.name(), b.name(),
            a.columns, b.rows, transpose_hint(a, b));
  }
  return {a.rows, b.columns};
}

// ---- Lowering and gradients ---------------------------------------------------------------------

Value lower_product(const Lowering& op, MatMulOptions options) {
  const Value a = op.input(0), b = op.input(1);
  return matmul(options.transpose_a ? transpose_matrices(a) : a,
                options.transpose_b ? transpose_matrices(b) : b);
}

// Emits a product. A MatMul's gradients are MatMuls even where ranks are unknown.
using Multiply = Output (*)(const Input& a, const Input& b, MatMulOptions options);
Output multiply_matrices(const Input& a, const Input& b, MatMulOptions options);

// For y = a b: da = dy b', and db = a' dy. A transposed operand gets the transpose of that.
Output left_gradient(Multiply multiply, const Output& b, const Output& dy, MatMulOptions options) {
  return options.transpose_a ? multiply(b, dy, {options.transpose_b, true})
                             : multiply(dy, b, {false, !options.transpose_b});
}

Output right_gradient(Multiply multiply, const Output& a, const Output& dy, MatMulOptions options) {
  return options.transpose_b ? multiply(dy, a, {true, options.transpose_a})
                             : multiply(a, dy, {!options.transpose_a, false});
}

Output batched_right_gradient(const Output& a, const Output& b, const Output& dy,
                              MatMulOptions options) {
  const Shape weights = b.shape();
  if (options.transpose_a || weights.elements() <= 0 || weights.rank() != 2) {
    return sum_to_shape_of(right_gradient(matmul, a, dy, options), b);
  }
  // One matrix served the whole batch, so the sum over the batch is part of one long product.
  const int64_t inner = weights[options.transpose_b ? 1 : 0];
  const int64_t outer = weights[options.transpose_b ? 0 : 1];
  return right_gradient(matmul, reshape(a, {-1, inner}), reshape(dy, {-1, outer}), options);
}

// ---- The ops ------------------------------------------------------------------------------------

MatMulOptions transposes(const auto& op) {
  return {op.template attr<bool>("transpose_a"), op.template attr<bool>("transpose_b")};
}

MatMulOptions adjoints(const auto& op) {
  return {op.template attr<bool>("adj_x"), op.template attr<bool>("adj_y")};
}

// The attributes named grad_ are hints that TensorFlow writes. They do not change the result.
constexpr OpDef kMatMul{
    .type = "MatMul",
    .inputs = 2,
    .attrs =
        [] {
          return AttrDefs{
              {"transpose_a", false}, {"transpose_b", false}, {"grad_a", false}, {"grad_b", false}};
        },
    .infer =
        [](const Signature& op) {
          return Type{op.input(0).dtype, infer_product(op, transposes(op), 2)};
        },
    .lower = [](Lowering& op) { return lower_product(op, transposes(op)); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {left_gradient(multiply_matrices, op.input(1), dy, transposes(op)),
              right_gradient(multiply_matrices, op.input(0), dy, transposes(op))};
    },
};

constexpr OpDef kBatchMatMul{
    .type = "BatchMatMulV2",
    .inputs = 2,
    .attrs =
        [] {
          return AttrDefs{{"adj_x", false}, {"adj_y", false}, {"grad_x", false}, {"grad_y", false}};
        },
    .infer =
        [](const Signature& op) {
          const Shape matrix = infer_product(op, adjoints(op), Shape::kMaxRank);
          return Type{op.input(0).dtype,
                      ops::matrices_shape(ops::broadcast_batches(op), matrix[0], matrix[1])};
        },
    .lower = [](Lowering& op) { return lower_product(op, adjoints(op)); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output a = op.input(0), b = op.input(1);
      const Output da = left_gradient(matmul, b, dy, adjoints(op));
      const bool a_broadcasts = ops::batch_shape(b.shape()) != Shape();
      return {a_broadcasts ? sum_to_shape_of(da, a) : da,
              batched_right_gradient(a, b, dy, adjoints(op))};
    },
};

Output multiply_matrices(const Input& a, const Input& b, MatMulOptions options) {
  return emit(kMatMul, {a, b},
              {{"transpose_a", options.transpose_a}, {"transpose_b", options.transpose_b}});
}

bool is_matrix(const Arg& x) {
  return x.output != nullptr && !Access::names_nothing(*x.output) &&
         Access::edge(*x.output).type().shape.dims().size() == 2;
}

bool may_be_batch(const Output& x) { return !x.shape().has_rank() || x.shape().rank() > 2; }

}  // namespace

OpDefs ops::products() { return {&kMatMul, &kBatchMatMul}; }

Output matmul(const Input& a, const Input& b, MatMulOptions options) {
  if (is_matrix(a) && is_matrix(b)) return multiply_matrices(a, b, options);
  const Graph graph = graph_of(kMatMul.type, {a, b});
  const Transaction transaction(graph);
  const Outputs factors = resolve(graph, kMatMul.type, {a, b});
  if (may_be_batch(factors[0]) || may_be_batch(factors[1])) {
    return emit(kBatchMatMul, {factors[0], factors[1]},
                {{"adj_x", options.transpose_a}, {"adj_y", options.transpose_b}});
  }
  return multiply_matrices(factors[0], factors[1], options);
}

}  // namespace ebb
