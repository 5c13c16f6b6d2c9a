// Loops, branches and calls, with their functions. Every history that is read becomes a list.
#include <functional>

#include "control/layout.h"
#include "graph_def/encoding.h"
#include "graph_def/export/writer.h"

namespace ebb::graph_def {
namespace {

using control::Construct;
using control::Layout;

// A function in the making, whose arguments are like `given`.
class FunctionWriter {
 public:
  FunctionWriter(const Writer& outer, const FunctionState& function, const Refs& given)
      : writer_(outer.graph(), written_, *def_.mutable_node_def(), outer.library(), &function) {
    for (const Ref& one : given) {
      auto& arg = *def_.mutable_signature()->add_input_arg();
      arg.set_name(fmt::format("arg{}", arguments_.size()));
      arg.set_type(one.type);
      written_.names.insert(arg.name());
      arguments_.push_back({arg.name(), 0, one.type});
    }
  }

  Writer& writer() { return writer_; }
  const Refs& arguments() const { return arguments_; }
  void bind(Edge parameter, const Ref& value) { written_.values[parameter] = value; }

  // It is named after its content, so that equal names mean equal functions in any graph.
  proto::AttrValue close(std::string_view role, const Refs& results) {
    proto::OpDef& signature = *def_.mutable_signature();
    signature.set_is_stateful(true);
    for (const Ref& result : results) {
      auto& arg = *signature.add_output_arg();
      arg.set_name(fmt::format("result{}", signature.output_arg_size() - 1));
      arg.set_type(result.type);
      (*def_.mutable_ret())[arg.name()] = writer_.text_of(writer_.add("Identity", {result}));
    }
    uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
    for (const char c : to_binary(def_)) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001B3;
    signature.set_name(fmt::format("ebb_{}_{:016x}", role, hash));
    proto::AttrValue attr;
    attr.mutable_func()->set_name(signature.name());
    *writer_.library().add_function() = std::move(def_);
    return attr;
  }

 private:
  proto::FunctionDef def_;
  Written written_;
  Writer writer_;
  Refs arguments_;
};

class ControlWriter {
 public:
  explicit ControlWriter(Writer& w) : w_(w), node_(w.node()), layout_(node_) {
    for (int i = 0; i < layout_.inputs; ++i) inputs_.push_back(w.input(i));
    for (const Layout::Part& part : layout_.parts) {
      for (int i = 0; i < std::ssize(part.function->values); ++i) {
        const int output = part.histories + i;
        if (!w.is_used({const_cast<Node*>(&node_), output})) continue;
        histories_.push_back({&part, part.function->values[i], output});
      }
    }
  }

  Refs run() { return layout_.loops() ? write_loop() : write_branches(); }

 private:
  struct History {
    const Layout::Part* part;
    Edge value;
    int output;
  };

  int variable_count() const { return static_cast<int>(layout_.variables.size()); }

  // `inputs` stand for the operation's own, and `iteration` says which elements to take.
  void write_function(FunctionWriter& f, const Layout::Part& part, const Refs& inputs,
                      const Ref& iteration) const {
    const FunctionState& function = *part.function;
    for (int i = 0; i < std::ssize(function.state); ++i)
      f.bind(function.state[i], inputs[layout_.state + i]);
    for (int i = 0; i < std::ssize(function.captures); ++i)
      f.bind(function.captures[i], inputs[part.captures + i]);
    for (int i = 0; i < std::ssize(function.elements); ++i) {
      const Edge element = function.elements[i];
      f.bind(element, list_item(f.writer(), inputs[part.elements + i], iteration, element.type()));
    }
    if (function.draw.node != nullptr) f.bind(function.draw, inputs[layout_.salt]);
    std::vector<Edge> wanted = function.results;
    for (const auto& use : function.variables) {
      f.bind(use.entry, inputs[layout_.variable_inputs + layout_.number_of(use.variable)]);
      wanted.push_back(use.exit);
    }
    for (const History& history : histories_) {
      if (history.part == &part) wanted.push_back(history.value);
    }
    f.writer().write(wanted, {});
  }

  // Its results, and then the value of each of the operation's variables.
  Refs results_of(FunctionWriter& f, const Layout::Part& part, const Refs& inputs) const {
    Refs results;
    for (const Edge result : part.function->results) results.push_back(f.writer().value(result));
    const size_t first = results.size();
    for (int i = 0; i < variable_count(); ++i)
      results.push_back(inputs[layout_.variable_inputs + i]);
    for (const auto& use : part.function->variables) {
      results[first + layout_.number_of(use.variable)] = f.writer().value(use.exit);
    }
    return results;
  }

  // Of the results and the variables, and then unknown ones up to `count`.
  proto::AttrValue output_shapes(size_t count) const {
    std::vector<Shape> shapes(count, Shape::unknown());
    for (int i = 0; i < layout_.results + variable_count(); ++i) {
      shapes[i] = node_.outputs[i].list ? Shape() : node_.outputs[i].shape;
    }
    for (size_t i = 0; i < histories_.size(); ++i)
      shapes[layout_.results + variable_count() + i] = Shape();
    if (layout_.loops()) shapes[layout_.results + variable_count() + histories_.size()] = Shape();
    return to_attr_value(shapes);
  }

  // The node's outputs are the results, the variables and the histories that are read.
  Refs placed(const Refs& outputs) const {
    const int kept = layout_.results + variable_count();
    Refs all(outputs.begin(), outputs.begin() + kept);
    all.resize(layout_.outputs);
    for (size_t i = 0; i < histories_.size(); ++i) all[histories_[i].output] = outputs[kept + i];
    return all;
  }

  Refs write_branches() {
    const bool calls = layout_.construct == Construct::kCall;
    const Refs given(inputs_.begin() + layout_.state, inputs_.end());
    AttrValues attrs;
    Refs results;
    for (const Layout::Part& part : layout_.parts) {
      FunctionWriter f(w_, *part.function, given);
      Refs inputs = f.arguments();
      inputs.insert(inputs.begin(), layout_.state, Ref());
      const Ref only = f.writer().constant(0);
      write_function(f, part, inputs, only);
      results = results_of(f, part, inputs);
      for (const History& history : histories_) {
        const Ref list = empty_list(f.writer(), history.value.type());
        results.push_back(history.part != &part ? list
                                                : with_list_item(f.writer(), list, only,
                                                                 f.writer().value(history.value)));
      }
      const char* name = calls ? "f" : attrs.empty() ? "then_branch" : "else_branch";
      attrs[name] = f.close(calls ? "call" : name, results);
    }
    auto& types = *attrs["Tout"].mutable_list();
    for (const Ref& result : results) types.add_type(result.type);
    if (!calls) attrs["output_shapes"] = output_shapes(results.size());
    return placed(w_.finish(calls ? "StatefulPartitionedCall" : "If", inputs_, attrs));
  }

  // The node carries the state, the variables, the histories, a counter, and the other inputs.
  Refs write_loop() {
    const int carried = layout_.results + variable_count();
    const auto first = inputs_.begin() + layout_.state;
    Refs given(first, first + carried);
    for (const History& history : histories_) given.push_back(empty_list(w_, history.value.type()));
    counter_ = static_cast<int>(given.size());
    given.push_back(w_.constant(0));
    given.insert(given.end(), first + carried, inputs_.end());
    if (layout_.construct == Construct::kFor) given.push_back(w_.cast(inputs_[0], proto::DT_INT32));

    const AttrValues attrs{{"cond", write_condition(given)},
                           {"body", write_body(given)},
                           {"output_shapes", output_shapes(given.size())}};
    const Refs outputs = w_.finish("While", given, attrs);
    Refs all = placed(outputs);
    if (layout_.count >= 0 && w_.is_used({const_cast<Node*>(&node_), layout_.count})) {
      all[layout_.count] = w_.cast(outputs[counter_], proto::DT_INT64);
    }
    return all;
  }

  Refs inputs_within_loop(const Refs& arguments) const {
    Refs inputs(layout_.state);
    inputs.insert(inputs.end(), arguments.begin(),
                  arguments.begin() + layout_.results + variable_count());
    inputs.insert(inputs.end(), arguments.begin() + counter_ + 1, arguments.end());
    return inputs;
  }

  proto::AttrValue write_condition(const Refs& given) const {
    const Layout::Part& part = layout_.parts[0];
    FunctionWriter f(w_, *part.function, given);
    const Ref done = f.arguments()[counter_];
    if (layout_.construct == Construct::kFor) {
      return f.close("cond", {f.writer().add("Less", {done, f.arguments().back()})});
    }
    for (const auto& use : part.function->variables) {
      if (use.exit != use.entry) inexpressible("its condition assigns {}.", use.variable->label());
    }
    write_function(f, part, inputs_within_loop(f.arguments()), done);
    return f.close("cond", {f.writer().value(part.function->results[0])});
  }

  proto::AttrValue write_body(const Refs& given) const {
    const Layout::Part& part = layout_.body();
    FunctionWriter f(w_, *part.function, given);
    Writer& w = f.writer();
    const Refs& arguments = f.arguments();
    const Ref next = w.add("AddV2", {arguments[counter_], w.constant(1)});
    const bool reverse =
        layout_.construct == Construct::kFor && std::get<bool>(*node_.find_attr("reverse"));
    const Ref iteration = reverse ? w.add("Sub", {arguments.back(), next}) : arguments[counter_];

    const Refs inputs = inputs_within_loop(arguments);
    write_function(f, part, inputs, iteration);
    Refs results = results_of(f, part, inputs);
    for (const History& history : histories_) {
      results.push_back(
          with_list_item(w, arguments[results.size()], iteration, w.value(history.value)));
    }
    results.push_back(next);
    results.insert(results.end(), arguments.begin() + counter_ + 1, arguments.end());
    return f.close("body", results);
  }

  Writer& w_;
  const Node& node_;
  Layout layout_;
  Refs inputs_;
  std::vector<History> histories_;
  int counter_ = 0;
};

}  // namespace

Refs write_control_op(Writer& w) { return ControlWriter(w).run(); }

}  // namespace ebb::graph_def
