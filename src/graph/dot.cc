// A graph in Graphviz's language. Names appear only in labels, and numbers identify everything.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "graph/function.h"
#include "tensor/elements.h"
#include "tensor/printable.h"

namespace ebb {
namespace {

// One line of a label, without its quotes.
std::string dot_text(std::string_view text) {
  constexpr int kLongest = 100;  // Characters. Graphviz refuses very long strings.
  std::string escaped;
  int characters = 0;
  for (const char c : printable(text)) {
    if ((c & 0xC0) != 0x80 && ++characters > kLongest) return escaped + "...";
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
    if (c == '&') escaped += "amp;";  // Graphviz reads HTML's entities.
  }
  return escaped;
}

// The functions that `node` runs.
std::vector<const FunctionState*> functions_run_by(const Node& node) {
  std::vector<const FunctionState*> functions;
  if (node.role() != Role::kControl) return functions;
  for (const auto& [name, attr] : node.attrs) {
    const auto* function = std::get_if<Function>(&attr);
    const FunctionState* state = function != nullptr ? Access::state(*function) : nullptr;
    // Any op may be given more attributes, whose names start with "_".
    if (state != nullptr && !name.starts_with('_')) functions.push_back(state);
  }
  return functions;
}

class DotWriter {
 public:
  std::string write(const std::vector<Operation>& ops) {
    for (const Operation& op : ops) place(op);
    for (const auto& [function, cluster] : function_clusters_) clusters_[cluster].shaded = true;
    text_ =
        "digraph {\n"
        "graph [fontname=Helvetica fontsize=11 labeljust=l color=gray60 style=rounded]\n"
        "node [fontname=Helvetica fontsize=10 shape=box style=filled fillcolor=white]\n"
        "edge [fontname=Helvetica fontsize=9 arrowsize=0.6]\n";
    write_clusters();
    for (const Operation& op : ops) write_edges(Access::node(op));
    return std::move(text_) + "}\n";
  }

 private:
  struct Cluster {
    std::string name;
    size_t parent = 0, depth = 0;
    std::map<std::string, size_t, std::less<>> children;
    std::vector<std::pair<Operation, std::string>> ops;  // With their names within it.
    bool shaded = false;
  };

  void place(const Operation& op) {
    const Node& node = Access::node(op);
    const std::string name = name_of(node);
    std::string_view rest = name;
    size_t at = 0;
    for (size_t slash = 0; (slash = rest.find('/')) < rest.size() - 1;) {
      at = child(at, rest.substr(0, slash));
      rest.remove_prefix(slash + 1);
    }
    clusters_[at].ops.emplace_back(op, rest);
    if (node.function() == nullptr) return;
    size_t& common = function_clusters_.try_emplace(node.function(), at).first->second;
    while (common != at) {
      size_t& deeper = clusters_[common].depth > clusters_[at].depth ? common : at;
      deeper = clusters_[deeper].parent;
    }
  }

  size_t child(size_t parent, std::string_view name) {
    const auto [entry, is_new] = clusters_[parent].children.emplace(name, clusters_.size());
    const size_t number = entry->second;
    if (is_new) clusters_.push_back({std::string(name), parent, clusters_[parent].depth + 1});
    return number;
  }

  void write_clusters() {
    constexpr size_t kClose = SIZE_MAX;
    for (std::vector<size_t> pending{0}; !pending.empty();) {
      const size_t number = pending.back();
      pending.pop_back();
      if (number == kClose) {
        text_ += "}\n";
        continue;
      }
      const Cluster& cluster = clusters_[number];
      if (number > 0) {
        line("subgraph cluster_{} {{ label=\"{}\"{}", number, dot_text(cluster.name),
             cluster.shaded ? " bgcolor=\"#eef3fb\"" : "");
        pending.push_back(kClose);
      }
      for (const auto& [op, name] : cluster.ops) write_node(op, name);
      for (const auto& [name, inner] : cluster.children) pending.push_back(inner);
    }
  }

  void write_node(const Operation& op, std::string_view name) {
    const Node& node = Access::node(op);
    std::string label = dot_text(name);
    const auto add = [&](std::string_view text) { label += "\\n" + dot_text(text); };
    // "MatMul_2" need not say that it is a MatMul.
    const size_t stem = name.find_last_not_of("_0123456789") + 1;
    if (name != node.def->type && name.substr(0, stem) != node.def->type) add(node.def->type);
    if (node.role() == Role::kConstant && node.outputs[0].shape.rank() == 0) {
      add(to_string(std::get<Tensor>(*node.find_attr("value"))));
    } else if (node.outputs.size() == 1 && node.role() != Role::kControl) {
      add(type_name(node.outputs[0]));
    }
    const std::string device = op.device();
    if (!device.empty()) add(device);
    line("n{} [label=\"{}\"{}]", node.id, label, look_of(node.def->role));
  }

  static std::string_view look_of(Role role) {
    switch (role) {
      case Role::kPlaceholder:
      case Role::kArgument:
        return " shape=ellipse fillcolor=\"#dcf0dc\"";
      case Role::kVariable:
      case Role::kAssign:
        return " fillcolor=\"#fdebc8\"";
      case Role::kConstant:
        return " color=gray70 fontcolor=gray30";
      case Role::kControl:
        return " peripheries=2 fillcolor=\"#d3e0f5\"";
      default:
        return "";
    }
  }

  void write_edges(const Node& node) {
    for (const Edge input : node.inputs) write_edge(input, node, "");
    for (const Node* control : node.context->controls) {
      line("n{} -> n{} [style=dashed]", control->id, node.id);
    }
    for (const FunctionState* function : functions_run_by(node)) {
      for (const Edge result : function->results) write_edge(result, node, "style=dotted");
      std::vector<Edge> parameters = function->state;
      parameters.insert(parameters.end(), function->elements.begin(), function->elements.end());
      if (function->draw.node != nullptr) parameters.push_back(function->draw);
      for (const FunctionState::VariableUse& use : function->variables) {
        parameters.push_back(use.entry);
        if (use.exit != use.entry) write_edge(use.exit, node, "style=dotted");
      }
      for (const Edge parameter : parameters) {
        // A gradient's parameters are mostly values of the function that it differentiates.
        if (parameter.node->function() != function) continue;
        line("n{} -> n{} [style=dotted constraint=false]", node.id, parameter.node->id);
      }
    }
  }

  void write_edge(Edge from, const Node& to, std::string look) {
    if (from.node->outputs.size() > 1) {
      look += fmt::format("{}label=\" {}\"", look.empty() ? "" : " ", from.index);
    }
    line("n{} -> n{}{}", from.node->id, to.id, look.empty() ? "" : " [" + look + ']');
  }

  template <class... Args>
  void line(fmt::format_string<const Args&...> format, const Args&... args) {
    fmt::format_to(std::back_inserter(text_), format, args...);
    text_ += '\n';
  }

  std::vector<Cluster> clusters_{1};  // The first is the whole graph.
  // The innermost that holds all of a function's nodes.
  std::unordered_map<const FunctionState*, size_t> function_clusters_;
  std::string text_;
};

}  // namespace

std::string Graph::to_dot() const {
  const std::scoped_lock lock(state_->mutex);
  return DotWriter().write(operations());
}

}  // namespace ebb
