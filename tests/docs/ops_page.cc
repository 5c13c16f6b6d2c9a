// Writes docs/ops.md from the op registry, or checks that it is current.
//
//     ops_page write|check FILE
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <iostream>
#include <sstream>

#include "graph/attributes.h"
#include "graph/registry.h"

namespace ebb {
namespace {

constexpr std::string_view kUpdateCommand = "cmake --build build --target update_ops_page";

constexpr std::string_view kIntroduction = R"(# Ops

Ebb has {} built-in op types, {} of them differentiable. They have TensorFlow's names, input order, attributes and defaults, except for [control flow](control_flow.md) and lists, which only the functions of `control_flow.h` are meant to add. Most code reaches the others through the functions of `include/ebb/ops/`, whose comments give their contracts; `Graph::add` takes any of them by type:

<!-- given: ebb::Graph graph; ebb::Output x, axes; -->
```cpp
ebb::Output total = graph.add("Sum", {{x, axes}}, {{{{"keep_dims", true}}}}).output(0);
```

An attribute shown with a kind in place of a default is required. Attributes that follow from the inputs, such as `T` and `N`, may be left out. A differentiable op is so to any order; through the others no gradient flows, by their nature.

This page is generated from the op registry by `{}`.

| Type | Inputs | Attributes | Differentiable |
|---|---|---|---|
)";

template <class T>
std::string spelled(const T& value) {
  if constexpr (std::same_as<T, std::string>) {
    return '"' + value + '"';
  } else if constexpr (std::same_as<T, Function>) {
    return "a function";
  } else {
    return fmt::format("{}", value);
  }
}

template <class T>
std::string spelled(const std::vector<T>& values) {
  std::string list;
  for (const T& value : values) list += (list.empty() ? "" : ",") + spelled(value);
  return '[' + list + ']';
}

std::string attributes_cell(const OpDef& def) {
  std::string cell;
  for (const AttrDef& attr : def.attrs ? def.attrs() : AttrDefs()) {
    const std::string value = std::visit([](const auto& one) { return spelled(one); }, attr.value);
    cell += cell.empty() ? "" : ", ";
    cell += attr.required ? fmt::format("`{}` ({})", attr.name, kind_of(attr.value))
                          : fmt::format("`{}={}`", attr.name, value);
  }
  return cell;
}

std::string inputs_cell(Arity inputs) {
  if (inputs.least == inputs.most) return std::to_string(inputs.least);
  if (inputs.most == INT_MAX) return fmt::format("{} or more", inputs.least);
  return fmt::format("{} to {}", inputs.least, inputs.most);
}

bool is_differentiable(const OpDef* def) {
  const GradientRule& rule = def->gradient;
  return rule.exists() && rule.several != no_gradient;
}

std::string ops_page() {
  OpDefs defs = builtin_ops();
  std::ranges::sort(defs, {}, &OpDef::type);
  std::string page = fmt::format(kIntroduction, defs.size(),
                                 std::ranges::count_if(defs, is_differentiable), kUpdateCommand);
  for (const OpDef* def : defs) {
    page += fmt::format("| `{}` | {} | {} | {} |\n", def->type, inputs_cell(def->inputs),
                        attributes_cell(*def), is_differentiable(def) ? "yes" : "no");
  }
  return page;
}

bool write_page(const std::string& path) {
  if (std::ofstream(path) << ops_page() << std::flush) return true;
  std::cerr << "cannot write " << path << '\n';
  return false;
}

bool check_page(const std::string& path) {
  std::ostringstream stored;
  stored << std::ifstream(path).rdbuf();
  if (stored.str() == ops_page()) return true;
  std::cerr << path << " differs from the op registry. Regenerate it: " << kUpdateCommand << '\n';
  return false;
}

}  // namespace
}  // namespace ebb

int main(int argc, char** argv) {
  const std::string_view action = argc == 3 ? argv[1] : "";
  if (action == "write") return ebb::write_page(argv[2]) ? 0 : 1;
  if (action == "check") return ebb::check_page(argv[2]) ? 0 : 1;
  std::cerr << "usage: ops_page write|check FILE\n";
  return 2;
}
