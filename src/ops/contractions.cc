// einsum() and tensordot(), in terms of the Einsum op.
#include <algorithm>
#include <array>
#include <limits>

#include "ebb/ops/linalg.h"
#include "ops/equation.h"
#include "ops/op.h"

namespace ebb {
namespace {

using ops::Equation;
using ops::kLetters;
using ops::Term;

Output add_einsum(const Equation& equation, const Outputs& operands) {
  return operands[0].graph().add("Einsum", operands, {{"equation", spelled(equation)}}).output(0);
}

// ---- Many operands, two at a time ---------------------------------------------------------------

constexpr size_t kMostOperands = 256;  // Ordering them takes cubic time.

// The size of a label's axis, or a guess where it is unknown, as it is for an ellipsis.
double likely_size(char label, const Equation& equation, const Outputs& operands) {
  constexpr double kGuess = 64;
  for (size_t i = 0; i < operands.size() && label != ops::kEllipsis; ++i) {
    const Term& term = equation.inputs[i];
    const Shape shape = operands[i].shape();
    const size_t at = term.find(label), rank = shape.dims().size();
    if (at == Term::npos || rank < ops::letters_of(term).size()) continue;
    const int64_t size =
        shape.dims()[at < term.find(ops::kEllipsis) ? at : rank + at - term.size()];
    if (size >= 0) return static_cast<double>(size);
  }
  return kGuess;
}

// What multiplying any two of an equation's inputs would leave.
class Pairs {
 public:
  Pairs(const Equation& equation, const Outputs& operands) {
    for (const char label : ops::kEllipsis + equation.output) labels_[label].users = 1;
    for (const Term& term : equation.inputs) {
      for (const char label : distinct_.emplace_back(ops::shared_labels(term, term))) {
        Label& known = labels_[label];
        ++known.users;
        if (known.size == 0) known.size = likely_size(label, equation, operands);
      }
    }
  }

  // The labels of inputs `i` and `j` that the output or another input needs.
  Term surviving_labels(size_t i, size_t j) const {
    Term surviving;
    for (const char label : distinct_[i]) {
      if (labels_[label].users > (ops::has_label(distinct_[j], label) ? 2 : 1)) surviving += label;
    }
    for (const char label : distinct_[j]) {
      if (labels_[label].users > 1 && !ops::has_label(distinct_[i], label)) surviving += label;
    }
    return surviving;
  }

  // The two inputs whose product is smallest.
  std::pair<size_t, size_t> cheapest() const {
    std::pair<size_t, size_t> best{0, 1};
    double least = std::numeric_limits<double>::infinity();
    for (size_t j = 1; j < distinct_.size(); ++j) {
      for (size_t i = 0; i < j; ++i) {
        double elements = 1;
        for (const char label : surviving_labels(i, j)) elements *= labels_[label].size;
        if (elements >= least) continue;
        least = elements;
        best = {i, j};
      }
    }
    return best;
  }

 private:
  struct Label {
    int users = 0;  // Inputs, and the output.
    double size = 0;
  };
  std::array<Label, 128> labels_;
  std::vector<Term> distinct_;  // The labels of each input, each once.
};

// ---- tensordot ----------------------------------------------------------------------------------

// `axes`, counted from the start if the rank of `x` is known.
Dims checked_tensordot_axes(const Output& x, Dims axes) {
  const Dims given = axes;
  const int rank = x.shape().has_rank() ? x.shape().rank() : Shape::kMaxRank;
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if (*axis < -rank || *axis >= rank) fail("tensordot: {} has no axis {}.", x, *axis);
    if (*axis < 0 && x.shape().has_rank()) *axis += rank;
    if (std::find(axes.begin(), axis, *axis) != axis) {
      fail("tensordot: axis {} of {} appears twice in {}.", *axis, x, listed(given));
    }
  }
  return axes;
}

// With a letter for every axis.
Output ranked_tensordot(const Output& a, const Output& b, const Dims& a_axes, const Dims& b_axes) {
  const size_t a_rank = a.shape().rank(), b_rank = b.shape().rank();
  const Term left(kLetters.substr(0, a_rank));
  Term right(kLetters.substr(a_rank, b_rank));
  for (size_t i = 0; i < a_axes.size(); ++i) {
    const int64_t a_size = a.shape().to_vector()[a_axes[i]];
    const int64_t b_size = b.shape().to_vector()[b_axes[i]];
    if (a_size != b_size && a_size >= 0 && b_size >= 0) {
      fail("tensordot: axis {} of {} has size {}, but axis {} of {} has size {}.", a_axes[i], a,
           a_size, b_axes[i], b, b_size);
    }
    right[b_axes[i]] = left[a_axes[i]];
  }
  Term output = left + right;
  std::erase_if(output, [&](char label) {
    return ops::has_label(left, label) && ops::has_label(right, label);
  });
  return add_einsum({{left, right}, output}, {a, b});
}

// `x` with `axes` moved to the end. Transpose rejects any that turn out to be out of range or
// the same.
Output with_axes_last(const Output& x, const Dims& axes) {
  if (axes.empty()) return x;
  const Graph graph = x.graph();
  const Output count = cast(rank(x), DType::kInt64), given = constant(graph, axes);
  const Output moved = where(logical_and(given < 0, given >= -count), given + count, given);
  const Output all = expand_dims(range(graph, 0, count), 1);
  const Output stays = reduce_all(not_equal(all, moved), 1);
  // Ties go to the lower index, so this lists the axes that stay, in order.
  const Output others = top_k(cast(stays, DType::kInt32), rank(x) - axes.size()).indices;
  return transpose(x, concat({cast(others, DType::kInt64), moved}, 0));
}

// An equation has only one ellipsis, which a's other axes take. Those of b are flattened.
Output unranked_tensordot(const Output& a, const Output& b, const Dims& a_axes,
                          const Dims& b_axes) {
  const auto summed = static_cast<int64_t>(a_axes.size());
  if (a_axes.size() >= kLetters.size()) {
    fail(Error::Code::kUnimplemented, "tensordot: cannot sum over {} axes; the most is {}.", summed,
         kLetters.size() - 1);
  }
  const Output left = with_axes_last(a, a_axes), right = with_axes_last(b, b_axes);
  const auto split_shape = [&](const Output& x) {
    return split_sizes(shape(x, DType::kInt64), {-1, summed}, 0);
  };
  const Outputs b_sizes = split_shape(right);
  const Output rows = reduce_prod(b_sizes[0], 0, {.keep_dims = true});
  const Term inner(kLetters.substr(1, a_axes.size()));
  const Output product = add_einsum({{"." + inner, "a" + inner}, ".a"},
                                    {left, reshape(right, concat({rows, b_sizes[1]}, 0))});
  return reshape(product, concat({split_shape(left)[0], b_sizes[0]}, 0));
}

}  // namespace

Output einsum(const std::string& equation, const Outputs& operands) {
  const Transaction transaction(graph_of("Einsum", operands));
  if (operands.size() > kMostOperands) {
    fail("Einsum: it takes at most {} operands, not {}.", kMostOperands, operands.size());
  }
  Equation rest = ops::parse_equation(equation, operands.size(), "Einsum: ");
  // The op would make a diagonal, but NumPy's notation does not allow it: it is likelier a slip.
  if (ops::shared_labels(rest.output, rest.output) != rest.output) {
    fail(R"(Einsum: the equation "{}" repeats a label in its output.)", equation);
  }
  Outputs factors = operands;
  while (factors.size() > 2) {
    const Pairs pairs(rest, factors);
    const auto [i, j] = pairs.cheapest();
    const Equation pair{{rest.inputs[i], rest.inputs[j]}, pairs.surviving_labels(i, j)};
    factors[i] = add_einsum(pair, {factors[i], factors[j]});
    rest.inputs[i] = pair.output;
    factors.erase(factors.begin() + static_cast<ptrdiff_t>(j));
    rest.inputs.erase(rest.inputs.begin() + static_cast<ptrdiff_t>(j));
  }
  return add_einsum(rest, factors);
}

Output tensordot(const Output& a, const Output& b, const std::vector<int64_t>& a_axes,
                 const std::vector<int64_t>& b_axes) {
  if (a_axes.size() != b_axes.size()) {
    fail("tensordot: the axes {} of {} and {} of {} must be as many.", listed(a_axes), a,
         listed(b_axes), b);
  }
  const Transaction transaction(a);
  const Dims left = checked_tensordot_axes(a, a_axes), right = checked_tensordot_axes(b, b_axes);
  const bool ranked = a.shape().has_rank() && b.shape().has_rank() &&
                      a.shape().rank() + b.shape().rank() <= std::ssize(kLetters);
  return ranked ? ranked_tensordot(a, b, left, right) : unranked_tensordot(a, b, left, right);
}

}  // namespace ebb
