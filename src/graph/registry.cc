// The registries of ops and of gradients.
#include "graph/registry.h"

#include <deque>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "ebb/custom_op.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

// Calls a built-in rule, and completes what it gives to one gradient of the right shape per input.
Gradients builtin_gradient(const OpDef& def, const Operation& op, const Gradients& dys) {
  const Node& node = Access::node(op);
  if (dys.size() != node.outputs.size()) {
    fail("The gradient of {} needs one incoming gradient for each of its {} outputs, not {}.",
         node.label(), node.outputs.size(), dys.size());
  }
  const Transaction transaction(op.graph());
  Gradients dxs;
  if (def.gradient.selective != nullptr) {
    dxs = def.gradient.selective(op, dys, std::vector<bool>(node.inputs.size(), true));
  } else if (def.gradient.several != nullptr) {
    dxs = def.gradient.several(op, dys);
  } else if (dys.at(0)) {
    dxs = def.gradient.single(op, *dys[0]);
  }
  dxs.resize(node.inputs.size());
  for (int i = 0; def.role == Role::kBroadcasting && i < static_cast<int>(dxs.size()); ++i) {
    std::optional<Output>& dx = dxs[i];
    if (dx && !is_unbroadcast(op, i)) dx = sum_to_shape_of(*dx, op.input(i));
  }
  return dxs;
}

struct UserOp {
  CustomOp custom;
  OpDef def;
};

struct Registry {
  Registry() {
    for (const OpDef* def : builtin_ops()) {
      ops.emplace(def->type, def);
      if (!def->gradient.exists()) continue;
      gradients.emplace(def->type, [def](const Operation& op, const Gradients& dys) {
        return builtin_gradient(*def, op, dys);
      });
    }
  }

  std::shared_mutex mutex;
  std::map<std::string_view, const OpDef*> ops;
  std::map<std::string, GradientFunction, std::less<>> gradients;
  std::deque<UserOp> user_ops;
};

Registry& registry() {
  // Never destroyed: graphs in static storage may outlive any static of ours.
  static auto* const kRegistry = new Registry();
  return *kRegistry;
}

}  // namespace

Gradients no_gradient(const Operation& /*op*/, const Gradients& /*dys*/) { return {}; }

bool is_unbroadcast(const Operation& op, int i) {
  const std::vector<Edge>& inputs = Access::node(op).inputs;
  const Shape& own = inputs[i].type().shape;
  for (const Edge input : inputs) {
    const Shape& other = input.type().shape;
    if (input == inputs[i] || other == Shape()) continue;
    if (!own.has_rank() || !other.has_rank() || other.rank() > own.rank()) return false;
    for (int back = 1; back <= other.rank(); ++back) {
      if (other[-back] != 1 && (own[-back] == -1 || own[-back] == 1)) return false;
    }
  }
  return true;
}

const OpDef& find_op(std::string_view type) {
  const std::shared_lock lock(registry().mutex);
  const auto found = registry().ops.find(type);
  if (found == registry().ops.end()) {
    fail(Error::Code::kNotFound,
         "There is no op of type \"{}\". registered_ops() lists those there are.", type);
  }
  return *found->second;
}

void register_op(CustomOp op) {
  detail::check_name(op.type);
  if (!op.infer || !op.compute) fail("The op \"{}\" needs both infer and compute.", op.type);
  const std::scoped_lock lock(registry().mutex);
  if (registry().ops.contains(op.type))
    fail("An op of type \"{}\" is already registered.", op.type);
  UserOp& user = registry().user_ops.emplace_back(UserOp{std::move(op), {}});
  user.def = {.type = user.custom.type,
              .inputs = at_least(0),
              .role = Role::kCustom,
              .custom = &user.custom};
  registry().ops.emplace(user.def.type, &user.def);
}

std::vector<std::string> registered_ops() {
  const std::shared_lock lock(registry().mutex);
  std::vector<std::string> types;
  for (const auto& entry : registry().ops) types.emplace_back(entry.first);
  return types;
}

void register_gradient(const std::string& name, GradientFunction function) {
  if (!function) fail("The gradient function for \"{}\" is empty.", name);
  const std::scoped_lock lock(registry().mutex);
  if (registry().gradients.contains(name)) {
    fail(
        "A gradient is already registered as \"{}\". To replace it, register yours under another "
        "name and use Graph::override_gradient().",
        name);
  }
  registry().gradients[name] = std::move(function);
}

void register_no_gradient(const std::string& type) {
  register_gradient(type, [](const Operation& op, const Gradients& /*dys*/) {
    return Gradients(op.inputs().size());
  });
}

GradientFunction find_gradient(std::string_view name) {
  const std::shared_lock lock(registry().mutex);
  const auto found = registry().gradients.find(name);
  if (found == registry().gradients.end()) {
    fail(Error::Code::kNotFound,
         "No gradient is registered as \"{}\". Use register_gradient(), or register_no_gradient() "
         "if it has none by nature.",
         name);
  }
  return found->second;
}

}  // namespace ebb
