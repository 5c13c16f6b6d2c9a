#include "autodiff/rules.h"

#include "autodiff/conform.h"
#include "autodiff/custom_gradient.h"
#include "ebb/ops/array.h"
#include "tensor/fail.h"

namespace ebb::autodiff {
namespace {

std::string_view rule_name(const Node& node) {
  const auto& overrides = node.context->gradient_overrides;
  const auto found = overrides.find(node.def->type);
  return found == overrides.end() ? node.def->type : found->second;
}

Gradients apply_registered_rule(Node& node, Gradients dys, std::span<const int32_t> paths) {
  if (const auto rule = node.def->gradient.selective; rule != nullptr && has_builtin_rule(node)) {
    std::vector<bool> wanted;
    for (const int32_t path : paths) wanted.push_back(path >= 0);
    return rule(Access::operation(node), dys, wanted);
  }
  const GradientFunction function = find_gradient(rule_name(node));
  // Ebb's own rules see which outputs are unused, and skip their terms. Users are promised zeros.
  for (int i = 0; !has_builtin_rule(node) && i < std::ssize(dys); ++i) {
    if (!dys[i] && is_floating(node.outputs[i].dtype)) {
      const Output y = Access::output({&node, i});
      dys[i] = node.outputs[i].list ? zeros_for(y) : zeros_like(y);
    }
  }
  return function(Access::operation(node), dys);
}

}  // namespace

bool has_builtin_rule(const Node& node) {
  return node.def->gradient.exists() && rule_name(node) == node.def->type &&
         !has_custom_gradient(node);
}

bool may_pass_gradient(const Node& node, int input) {
  if (has_custom_gradient(node)) return custom_gradient_reaches(node, input);
  return node.def->gradient.several != no_gradient || !has_builtin_rule(node);
}

Gradients apply_rule(Node& node, Gradients dys, std::span<const int32_t> paths) {
  try {
    Gradients dxs = has_custom_gradient(node) ? apply_custom_gradient(node, dys)
                                              : apply_registered_rule(node, std::move(dys), paths);
    if (dxs.size() != node.inputs.size()) {
      fail("Its gradient function must give one entry for each of its {} inputs, but gave {}.",
           node.inputs.size(), dxs.size());
    }
    return dxs;
  } catch (const Error& error) {
    fail(error.code(), "Cannot differentiate {}. {}", node.label(), error.what());
  }
}

}  // namespace ebb::autodiff
