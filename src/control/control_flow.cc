// cond(), while_loop(), scan() and recompute().
#include "ebb/control_flow.h"

#include <algorithm>

#include "autodiff/conform.h"
#include "control/builder.h"
#include "control/eager.h"
#include "ebb/custom_op.h"
#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "ops/lists.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

using control::Closure;
using control::Construct;
using control::FunctionBuilder;

// The functions of an operation that is still to be added.
class Functions {
 public:
  Functions(const Graph& graph, Construct construct, std::string name)
      : graph_(graph),
        construct_(construct),
        name_(std::move(name)),
        full_name_(control::name_to_come(graph, name_)) {}

  FunctionBuilder open(std::string_view scope, std::string_view role) const {
    return {graph_,
            {.scope = fmt::format("{}/{}/", full_name_, scope),
             .description = fmt::format("the {} of {} \"{}\"", role,
                                        control::op_def(construct_).type, full_name_),
             .repeats = construct_ == Construct::kWhile || construct_ == Construct::kFor}};
  }

  control::Added add(const Outputs& leading, const std::vector<Closure>& closures,
                     const Attrs& attrs = {}) const {
    return control::add_control(graph_, construct_, leading, closures, attrs, name_);
  }

 private:
  Graph graph_;
  Construct construct_;
  std::string name_, full_name_;
};

void expect_callable(std::string_view function, std::string_view argument, bool callable) {
  if (!callable) fail("{}: {} is an empty std::function.", function, argument);
}

}  // namespace

Outputs cond(const Output& predicate, const std::function<Outputs()>& if_true,
             const std::function<Outputs()>& if_false) {
  const Graph graph = graph_of("cond", {predicate});
  expect_callable("cond", "if_true", bool(if_true));
  expect_callable("cond", "if_false", bool(if_false));
  if (Access::state(graph).is_eager()) return control::eager::cond(predicate, if_true, if_false);
  const Transaction transaction(graph);
  const Functions functions(graph, Construct::kIf, "cond");
  // A builder is opened before the argument of its close() is computed.
  const Closure yes = functions.open("true", "true branch").close(if_true());
  const Closure no = functions.open("false", "false branch").close(if_false());
  return functions.add({predicate}, {yes, no}).results();
}

Outputs while_loop(const std::function<Output(const Outputs&)>& condition,
                   const std::function<Outputs(const Outputs&)>& body, const Outputs& initial) {
  const Graph graph = graph_of("while_loop", initial);
  autodiff::expect_in_graph("while_loop", "initial", initial, graph);
  expect_callable("while_loop", "condition", bool(condition));
  expect_callable("while_loop", "body", bool(body));
  if (Access::state(graph).is_eager()) return control::eager::while_loop(condition, body, initial);
  const Transaction transaction(graph);
  const Functions functions(graph, Construct::kWhile, "while");
  FunctionBuilder first = functions.open("condition", "condition");
  const Closure test =
      first.close({condition(first.add_states(initial))}, /*with_histories=*/false);
  FunctionBuilder second = functions.open("body", "body");
  const Closure step = second.close(body(second.add_states(initial)));
  return functions.add(initial, {test, step}).results();
}

Output scan(const std::function<Output(Output state, Output element)>& step, const Output& elements,
            const Output& initial) {
  const Graph graph = graph_of("scan", {elements, initial});
  autodiff::expect_in_graph("scan", "{elements, initial}", {elements, initial}, graph);
  expect_callable("scan", "step", bool(step));
  if (elements.shape() == Shape()) fail("scan: {} is a scalar, so it has no axis 0.", elements);
  if (ops::is_list(elements) || ops::is_list(initial)) {
    fail("scan: it takes tensors, not {} and {}. For an array, use while_loop().", elements,
         initial);
  }
  if (Access::state(graph).is_eager()) return control::eager::scan(step, elements, initial);
  const Transaction transaction(graph);
  const Output length = slice(autodiff::shape_for(elements), {0}, {1});
  const Output stacked_shape = concat({length, autodiff::shape_for(initial)}, 0);
  const Output slices = ops::list_split(elements);

  const Functions functions(graph, Construct::kFor, "scan");
  FunctionBuilder builder = functions.open("step", "step");
  const Output state = builder.add_state(initial, "state");
  const Type element{elements.dtype(), without_first_axis(elements.shape())};
  const Output next = step(state, builder.add_element(slices, element, "element"));
  const Edge kept = next.same_as({}) ? Edge() : builder.keep(next);
  const Closure closure = builder.close({next});
  const control::Added loop = functions.add({length[0], initial}, {closure});
  const Scope after = graph.control_dependencies(loop.assignments);
  return ops::list_join(loop.history(kept), stacked_shape);
}

Outputs recompute(const std::function<Outputs(const Outputs&)>& fn, const Outputs& inputs) {
  const Graph graph = graph_of("recompute", inputs);
  autodiff::expect_in_graph("recompute", "inputs", inputs, graph);
  expect_callable("recompute", "fn", bool(fn));
  if (Access::state(graph).is_eager()) return control::eager::call(fn, inputs);
  const Transaction transaction(graph);
  const auto& nodes = Access::state(graph).nodes;
  const int64_t first = std::ssize(nodes);
  const Functions functions(graph, Construct::kCall, "recompute");
  const Closure closure = functions.open("body", "body").close(fn(inputs));
  const bool repeatable = std::none_of(nodes.begin() + first, nodes.end(), [](const auto& node) {
    return node->def->custom != nullptr && node->def->custom->stateful;
  });
  return functions.add({}, {closure}, {{"recompute", repeatable}}).results();
}

}  // namespace ebb
