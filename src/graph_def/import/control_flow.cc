// Branches and loops.
#include "control/builder.h"
#include "graph_def/import/calls.h"
#include "graph_def/marks.h"
#include "graph_def/order.h"
#include "ops/lists.h"

namespace ebb::graph_def {
namespace {

using control::Closure;
using control::Construct;
using control::FunctionBuilder;

// The results of a branch's or a loop's function, which wait for its effects.
Outputs results_after_effects(const Conversion& c, const proto::NameAttrList& call,
                              const Outputs& given) {
  Inlined inlined = inline_function(c, call, given);
  if (inlined.effects.empty()) return std::move(inlined.results);
  const Scope after = c.graph().control_dependencies(inlined.effects);
  for (Output& result : inlined.results) result = identity(result);
  return std::move(inlined.results);
}

FunctionBuilder open_function(const Conversion& c, std::string_view role, bool repeats) {
  const std::string prefix = Access::context(c.graph()).name_prefix;
  return {c.graph(),
          {.scope = fmt::format("{}{}/", prefix, role),
           .description = fmt::format("the {} of {} \"{}\"", role, c.node().op(), c.node().name()),
           .repeats = repeats}};
}

Outputs add_construct(Conversion& c, Construct construct, const Outputs& leading,
                      const std::vector<Closure>& closures) {
  const std::string name(control::op_def(construct).type);
  Attrs attrs;
  if (construct == Construct::kWhile) attrs[control::kResizesAttr] = true;
  const control::Added added =
      control::add_control(c.graph(), construct, leading, closures, attrs, name);
  for (const Operation& assignment : added.assignments) c.add_effect(assignment);
  Outputs results = added.op.outputs();
  results.resize(control::Layout(Access::node(added.op)).results);
  return results;
}

// A scalar is true unless it is zero or empty, and any other tensor unless it has no elements.
Output as_predicate(const Output& x) {
  if (x.shape().has_rank() && x.shape().rank() > 0) return size(x) > 0;
  return x.dtype() == DType::kBool ? x : not_equal(x, zeros_like(x));
}

Shape declared_result_shape(const Conversion& c, size_t i, const Shape& otherwise) {
  const auto& shapes = c.raw_attr("output_shapes").list();
  const auto at = static_cast<int>(i);
  return at < shapes.shape_size() ? to_shape(shapes.shape(at)) : otherwise;
}

Output like_list(const Output& list, const Output& model) {
  const Type& type = Access::edge(model).type();
  return as_list(list, type.dtype, without_first_axis(type.shape));
}

// ---- Branches -----------------------------------------------------------------------------------

// Ebb's branches must agree in their types, so each forgets what the node does not promise.
Outputs loosened(const Conversion& c, Outputs results, const Outputs& other) {
  for (size_t i = 0; i < results.size(); ++i) {
    Output& result = results[i];
    if (type_of(Access::edge(result)) == proto::DT_RESOURCE) {
      unsupported("Ebb's branches cannot give a resource.");
    }
    if (ops::is_list(result)) {
      const Output& model = i < other.size() && ops::is_list(other[i]) ? other[i] : result;
      result = as_list(result, Access::edge(model).type().dtype);
    } else if (const Shape declared = declared_result_shape(c, i, Shape::unknown());
               declared != result.shape()) {
      result = placeholder_with_default(result, declared);
    }
  }
  return results;
}

using Branch = std::function<Outputs()>;

Outputs add_branches(Conversion& c, const Output& predicate, const Branch& yes, const Branch& no) {
  FunctionBuilder first = open_function(c, "then", false);
  const Outputs given = loosened(c, yes(), {});
  const Closure then_closure = first.close(given);
  FunctionBuilder second = open_function(c, "else", false);
  const Closure else_closure = second.close(loosened(c, no(), given));
  return add_construct(c, Construct::kIf, {predicate}, {then_closure, else_closure});
}

// TensorFlow's "the variable if it has a value, or else its initial value" is a read of Ebb's.
std::optional<Output> as_initial_read(const Conversion& c) {
  Operation test = c.input(0).op();
  if (test.type() == "Squeeze") test = test.input(0).op();
  const bool asks = test.type() == "VarIsInitializedOp" || test.type() == "IsVariableInitialized";
  if (!asks || test.inputs().size() != 1) return std::nullopt;
  const std::optional<Handle> handle = find_handle(Access::edge(test.input(0)));
  const Outputs results =
      inline_function(c, c.raw_attr("then_branch").func(), c.inputs_from(1)).results;
  if (!handle || results.size() != 1) return std::nullopt;
  Output read = results[0];
  while (read.op().type() == "Identity" || read.op().type() == "ReadVariableOp") {
    read = read.op().input(0);
  }
  if (!read.same_as(handle->variable)) return std::nullopt;
  return c.add("ReadVariableOp", {handle->variable}, {{"initial", true}});
}

Outputs convert_if(Conversion& c) {
  if (const std::optional<Output> read = as_initial_read(c)) return {*read};
  const auto branch = [&](const char* name) -> Branch {
    return
        [&c, name] { return results_after_effects(c, c.raw_attr(name).func(), c.inputs_from(1)); };
  };
  return add_branches(c, as_predicate(c.input(0)), branch("then_branch"), branch("else_branch"));
}

// An index out of range takes the last branch.
Outputs cases_from(Conversion& c, int first, int end) {
  const auto& branches = c.raw_attr("branches").list();
  if (end - first == 1) return results_after_effects(c, branches.func(first), c.inputs_from(1));
  const int middle = (first + end) / 2;
  const Output early = logical_and(c.input(0) >= 0, c.input(0) < middle);
  const auto half = [&](int from, int to) -> Branch {
    return [&c, from, to] {
      Conversion inner(c.state(), c.node(), c.inputs());  // Its assignments are the function's.
      return cases_from(inner, from, to);
    };
  };
  return add_branches(c, early, half(first, middle), half(middle, end));
}

Outputs convert_case(Conversion& c) {
  const int count = c.raw_attr("branches").list().func_size();
  if (count == 0) fail("it has no branches.");
  return cases_from(c, 0, count);
}

// ---- Loops --------------------------------------------------------------------------------------

// Whether result `i` of a loop's body is its argument `i`.
bool is_passed_through(const proto::FunctionDef& body, int i,
                       const std::map<std::string_view, const proto::NodeDef*>& identities) {
  const proto::OpDef& signature = body.signature();
  const auto result = body.ret().find(signature.output_arg(i).name());
  if (result == body.ret().end()) return false;
  InputName source(result->second);
  for (size_t steps = 0; steps < identities.size() && !source.arg.empty(); ++steps) {
    const auto found = identities.find(source.node);
    if (found == identities.end()) break;
    source = InputName(found->second->input(0));
  }
  return source.arg.empty() && source.node == signature.input_arg(i).name();
}

// TensorFlow's loops carry all that they read. Here only what changes is state, so constants stay
// constants and variables stay variables.
class LoopImport {
 public:
  explicit LoopImport(Conversion& c) : c_(c) {
    const proto::FunctionDef& body = function_called(c, c.raw_attr("body").func());
    const int count = static_cast<int>(c.inputs().size());
    if (body.signature().input_arg_size() != count || body.signature().output_arg_size() != count) {
      fail("its body must take and give {} values.", count);
    }
    std::map<std::string_view, const proto::NodeDef*> identities;
    for (const proto::NodeDef& node : body.node_def()) {
      if (node.op() == "Identity" && node.input_size() > 0) identities[node.name()] = &node;
    }
    for (int i = 0; i < count; ++i) {
      const Output& x = c.input(i);
      if (type_of(Access::edge(x)) == proto::DT_RESOURCE ||
          is_passed_through(body, i, identities)) {
        continue;
      }
      carried_.push_back(i);
    }
  }

  Outputs run() {
    const Outputs initial = state_from(c_.inputs(), {});
    FunctionBuilder first = open_function(c_, "condition", true);
    const Outputs verdict = results_after_effects(c_, c_.raw_attr("cond").func(),
                                                  values_from(first.add_states(initial)));
    if (verdict.size() != 1) fail("its condition must give one result, not {}.", verdict.size());
    const Closure condition = first.close({as_predicate(verdict[0])}, /*with_histories=*/false);

    FunctionBuilder second = open_function(c_, "body", true);
    const Outputs given = values_from(second.add_states(initial));
    const Closure body = second.close(
        state_from(results_after_effects(c_, c_.raw_attr("body").func(), given), initial));
    return values_from(add_construct(c_, Construct::kWhile, initial, {condition, body}));
  }

 private:
  // The first one knows no more of its shapes than the node promises of all.
  Outputs state_from(const Outputs& values, const Outputs& initial) const {
    Outputs state;
    for (const int i : carried_) {
      Output value = values[i];
      const Output model = initial.empty() ? value : initial[state.size()];
      if (ops::is_list(value)) {
        value = ops::is_list(model) ? like_list(value, model) : value;
      } else if (const Shape declared = declared_result_shape(c_, i, value.shape());
                 initial.empty() && declared != value.shape()) {
        value = placeholder_with_default(value, declared);
      }
      state.push_back(value);
    }
    if (state.empty()) state.push_back(constant(c_.graph(), 0));  // A loop needs some.
    return state;
  }

  Outputs values_from(const Outputs& state) const {
    Outputs values = c_.inputs();
    for (size_t i = 0; i < carried_.size(); ++i) values[carried_[i]] = state[i];
    return values;
  }

  Conversion& c_;
  std::vector<int> carried_;
};

Outputs convert_while(Conversion& c) { return LoopImport(c).run(); }

}  // namespace

Converters converters::control_flow() {
  return {
      {"If", convert_if},       {"StatelessIf", convert_if},
      {"Case", convert_case},   {"StatelessCase", convert_case},
      {"While", convert_while}, {"StatelessWhile", convert_while},
  };
}

}  // namespace ebb::graph_def
