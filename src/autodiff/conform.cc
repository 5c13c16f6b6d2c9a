#include "autodiff/conform.h"

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/lists.h"
#include "tensor/fail.h"

namespace ebb::autodiff {

void expect_in_graph(std::string_view function, std::string_view list, const Outputs& outputs,
                     const Graph& graph) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].same_as({})) {
      fail("{}: {}[{}] names nothing: it is a default-constructed Output.", function, list, i);
    }
    if (outputs[i].graph() != graph) {
      fail("{}: {}[{}], {}, is from another graph.", function, list, i, outputs[i]);
    }
  }
}

std::optional<std::string> mismatch(const Output& gradient, const Output& x) {
  if (gradient.same_as({})) return "names nothing: it is a default-constructed Output";
  if (gradient.graph() != x.graph()) return fmt::format("is {}, from another graph", gradient);
  if (gradient.dtype() != x.dtype() || !gradient.shape().compatible_with(x.shape())) {
    return fmt::format("is {}, but must have the dtype and shape of {}", gradient, x);
  }
  return std::nullopt;
}

Output with_checked_shape(const Output& gradient, const Output& x) {
  if (ops::is_list(x) || (gradient.shape().is_known() && x.shape().is_known())) return gradient;
  // AddN does not broadcast: it fails unless its terms have one shape.
  const Output checked = add_n({gradient, zeros_for(x)}).named("expect_same_shape");
  const std::optional<IndexedSlices> slices = as_indexed_slices(gradient);
  return slices ? to_dense({slices->values, slices->indices, shape(checked, DType::kInt64)})
                : checked;
}

Output with_static_shape(const Output& gradient, const Output& x) {
  if (ops::is_list(x) || !knows_more(x.shape(), gradient.shape())) return gradient;
  const std::optional<IndexedSlices> slices = as_indexed_slices(gradient);
  return slices ? to_dense({slices->values, slices->indices, shape_for(x)})
                : reshape(gradient, shape_for(x));
}

Outputs checked_against(std::string_view function, std::string_view list, const Outputs& given,
                        const Outputs& values) {
  if (given.size() != values.size()) {
    fail("{}: there must be {} {}, but there are {}.", function, values.size(), list, given.size());
  }
  Outputs checked;
  for (size_t i = 0; i < given.size(); ++i) {
    if (const std::optional<std::string> fault = mismatch(given[i], values[i])) {
      fail("{}: {}[{}] {}.", function, list, i, *fault);
    }
    const Scope scope = values[i].graph().name_scope(fmt::format("{}_{}", list, i));
    const bool used = is_floating(values[i].dtype());
    checked.push_back(used ? with_checked_shape(given[i], values[i]) : given[i]);
  }
  return checked;
}

Output shape_for(const Output& x) {
  return x.shape().is_known() ? constant(x.graph(), x.shape()) : shape(x, DType::kInt64);
}

Output zeros_for(const Output& x) {
  if (ops::is_list(x)) return ops::list_zeros(x);
  return x.shape().is_known() ? zeros(x.graph(), x.shape(), x.dtype()) : zeros_like(x);
}

Output ones_for(const Output& x) {
  if (ops::is_list(x)) fail("Cannot differentiate {}, which is not a tensor. stack() it.", x);
  return x.shape().is_known() ? ones(x.graph(), x.shape(), x.dtype()) : ones_like(x);
}

bool knows_more(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return a.has_rank();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != -1 && b[axis] == -1) return true;
  }
  return false;
}

}  // namespace ebb::autodiff
