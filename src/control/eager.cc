#include "control/eager.h"

#include <map>

#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "ops/lists.h"
#include "tensor/fail.h"

namespace ebb::control::eager {
namespace {

constexpr std::string_view kLength = "_length";

bool holds(std::string_view function, std::string_view what, const Output& verdict) {
  if (verdict.dtype() != DType::kBool || !verdict.shape().compatible_with({})) {
    fail("{}: {} must be a bool scalar, not {}.", function, what, verdict);
  }
  return verdict.value().item<bool>();
}

// The graph knows less of a value that a Session may replace.
Shape shape_now(const Output& x) {
  return x.shape().is_known() || ops::is_list(x) || !has_value(x) ? x.shape() : x.value().shape();
}

std::string described(const Output& x) {
  Type type = Access::edge(x).type();
  type.shape = shape_now(x);
  return quoted_name(Access::edge(x)) + ' ' + type_name(type);
}

void expect_kept(std::string_view function, int64_t iteration, size_t number, const Output& before,
                 const Output& after) {
  if (after.same_as({})) {
    fail("{}: result {} of its body names nothing: it is a default-constructed Output.", function,
         number);
  }
  if (Access::edge(before).type().dtype == Access::edge(after).type().dtype &&
      before.dtype() == after.dtype() && shape_now(before).compatible_with(shape_now(after))) {
    return;
  }
  fail(
      "{}, iteration {}: its body turns value {} of the state, {}, into {}. It must keep its dtype "
      "and shape.",
      function, iteration, number, described(before), described(after));
}

// A variable would otherwise stand for whatever value it has later.
Outputs as_of_now(Outputs values) {
  for (Output& value : values) {
    if (Access::edge(value).node->role() == Role::kVariable) value = identity(value);
  }
  return values;
}

int64_t integer_of(const Output& scalar, std::string_view what) {
  if ((scalar.dtype() != DType::kInt32 && scalar.dtype() != DType::kInt64) ||
      scalar.shape() != Shape()) {
    fail("TensorArray: the {} {} must be an int32 or int64 scalar.", what, scalar);
  }
  return scalar.value().cast(DType::kInt64).item<int64_t>();
}

// Calls `visit(index, write)` from the newest write back, until it gives true. Returns the length.
template <class Visit>
int64_t walk_writes(const Output& flow, const Visit& visit) {
  Node* node = Access::edge(flow).node;
  for (; node->def->type != "TensorListReserve"; node = node->inputs[0].node) {
    if (node->def->passes_lists) continue;
    if (node->def->type != "TensorListSetItem")
      fail("TensorArray: {} is not an array's flow.", flow);
    if (visit(integer_of(Access::output(node->inputs[1]), "index"), node->inputs[2])) return -1;
  }
  return integer_of(Access::output(node->inputs[0]), "size");
}

int64_t length_of(const Output& flow) {
  if (flow.shape().has_rank() && flow.shape()[0] >= 0) return flow.shape()[0];
  for (Node* node = Access::edge(flow).node;; node = node->inputs[0].node) {
    if (const Attr* known = node->find_attr(kLength)) return std::get<int64_t>(*known);
    if (node->def->type == "TensorListReserve" || node->inputs.empty()) {
      return walk_writes(Access::output({node, 0}), [](int64_t, Edge) { return false; });
    }
  }
}

int64_t index_into(const Output& flow, const Output& index) {
  const int64_t value = integer_of(index, "index"), length = length_of(flow);
  if (value >= 0 && value < length) return value;
  fail("TensorArray: index {} is out of range for {}, which has {} elements.", value, flow, length);
}

[[noreturn]] void fail_unwritten(const Output& flow, int64_t index) {
  fail("TensorArray: element {} of {} was never written.", index, flow);
}

}  // namespace

Outputs cond(const Output& predicate, const std::function<Outputs()>& if_true,
             const std::function<Outputs()>& if_false) {
  return as_of_now(holds("cond", "the predicate", predicate) ? if_true() : if_false());
}

Outputs while_loop(const std::function<Output(const Outputs&)>& condition,
                   const std::function<Outputs(const Outputs&)>& body, Outputs state) {
  state = as_of_now(std::move(state));
  for (int64_t done = 0; holds("while_loop", "its condition", condition(state)); ++done) {
    Outputs next = body(state);
    if (next.size() != state.size()) {
      fail(
          "while_loop: its body must give one result for each of the {} values of the state, but "
          "gives {}.",
          state.size(), next.size());
    }
    for (size_t i = 0; i < next.size(); ++i) expect_kept("while_loop", done, i, state[i], next[i]);
    state = as_of_now(std::move(next));
  }
  return state;
}

Output scan(const std::function<Output(Output, Output)>& step, const Output& elements,
            Output state) {
  Outputs states;
  state = as_of_now({state})[0];
  const bool counted = elements.shape().has_rank() && elements.shape()[0] >= 0;
  for (const Output& element :
       unstack(counted ? elements : reshape(elements, elements.value().shape()))) {
    const Output next = step(state, element);
    expect_kept("scan", std::ssize(states), 0, state, next);
    state = states.emplace_back(as_of_now({next})[0]);
  }
  return states.empty() ? gather(expand_dims(state, 0), Dims()) : ebb::stack(states);
}

Outputs call(const std::function<Outputs(const Outputs&)>& fn, const Outputs& inputs) {
  return as_of_now(fn(inputs));
}

Output write(const Output& flow, const Output& index, const Output& value) {
  index_into(flow, index);
  const Attrs attrs{{std::string(kLength), length_of(flow)}};
  return flow.graph().add("TensorListSetItem", {flow, index, value}, attrs).output(0);
}

Output read(const Output& flow, const Output& index) {
  const int64_t wanted = index_into(flow, index);
  std::optional<Output> found;
  walk_writes(flow, [&](int64_t at, Edge value) {
    if (at == wanted) found = Access::output(value);
    return found.has_value();
  });
  if (!found) fail_unwritten(flow, wanted);
  return identity(*found);
}

Output stack(const Output& flow) {
  std::map<int64_t, Edge> newest;
  const int64_t length = walk_writes(flow, [&](int64_t at, Edge value) {
    newest.try_emplace(at, value);
    return false;
  });
  Outputs elements;
  for (int64_t i = 0; i < length; ++i) {
    if (!newest.contains(i)) fail_unwritten(flow, i);
    elements.push_back(Access::output(newest[i]));
  }
  if (length > 0) return ebb::stack(elements);
  if (!flow.shape().is_known()) {
    fail(
        "TensorArray: {} is empty, and the shape of its elements is unknown. Give it an "
        "element_shape.",
        flow);
  }
  return zeros(flow.graph(), flow.shape(), Access::edge(flow).type().dtype);
}

}  // namespace ebb::control::eager
