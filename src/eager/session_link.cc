#include "eager/session_link.h"

#include <unordered_set>

#include "eager/values.h"
#include "session/caller.h"
#include "tensor/access.h"

namespace ebb::detail {
namespace {

// Its Inputs are a feed and a cell. It copies the first to the second, or the second to its result.
ir::Program copying_program(const Type& type, bool to_cell) {
  ir::Builder builder;
  const Value feed = builder.input(type.dtype, type.shape.to_vector());
  const Value cell = builder.input(type.dtype, type.shape.to_vector());
  ir::Program program = std::move(builder.program);
  program.feeds = 1;
  if (to_cell) {
    program.assignments.push_back({1, feed.id});
  } else {
    program.results.push_back(cell.id);
  }
  ir::prune(program);
  return program;
}

void run_copy(const plan::Executable& copy, const std::byte* feed, Cell& cell, std::byte* result) {
  const Block arena = allocate(copy.arena_bytes());
  const std::array buffers{static_cast<std::byte*>(nullptr), arena.get(),
                           const_cast<std::byte*>(feed), cell.memory.get(), result};
  copy.run(buffers.data());
}

}  // namespace

VariableMirror::Entry& VariableMirror::entry_for(Node& variable) {
  if (const auto found = entries_.find(&variable); found != entries_.end()) return found->second;
  std::erase_if(entries_, [](const auto& entry) { return entry.second.variable.expired(); });
  const plan::Backend& home = devices_.backend(devices_.place(variable));
  Entry entry{counted(variable).weak_from_this(),
              {},
              home.compile(copying_program(variable.outputs[0], /*to_cell=*/true)),
              home.compile(copying_program(variable.outputs[0], /*to_cell=*/false))};
  return entries_[&variable] = std::move(entry);
}

void VariableMirror::copy_to_cell(Node& variable) {
  const std::shared_ptr<eager::Version>& version = eager::eager_node(variable).version;
  if (!version) return;
  Entry& entry = entry_for(variable);
  if (entry.in_cell.lock() == version) return;
  Cell& cell = cells_.cell(variable, devices_.backend(devices_.place(variable)));
  run_copy(*entry.write, TensorAccess::data(version->tensor()), cell, nullptr);
  cell.initialized = true;
  entry.in_cell = version;
}

void VariableMirror::copy_from_cell(Node& variable) {
  if (!cells_.is_initialized(variable)) return;
  Entry& entry = entry_for(variable);
  const Type& type = variable.outputs[0];
  const std::shared_ptr<Sender> sender = entry.read->sender();
  Tensor value;
  run_copy(*entry.read, nullptr, cells_.cell(variable, devices_.backend(devices_.place(variable))),
           sender ? TensorAccess::promise(value, type.dtype, type.shape, sender)
                  : TensorAccess::recycle(value, type.dtype, type.shape));
  entry.in_cell = eager::eager_node(variable).version =
      std::make_shared<eager::Version>(std::move(value));
}

EagerRequest::EagerRequest(std::vector<Operation> named, size_t fetches, bool commit,
                           VariableMirror& mirror)
    : named_(std::move(named)), mirror_(mirror) {
  std::vector<Node*> pending;
  std::unordered_set<const void*> seen;  // Nodes, and Contexts, whose nodes share their controls.
  std::unordered_set<Node*> assigned;
  const auto visit = [&](Node* node) {
    if (seen.insert(node).second) pending.push_back(node);
  };
  for (size_t i = 0; i < fetches; ++i) visit(&Access::node(named_[i]));
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    has_state_ |= node.def->role == Role::kVariable || node.def->role == Role::kRandom;
    if (node.def->role == Role::kVariable) used_.push_back(&node);
    if (node.def->role == Role::kAssign && commit) assigned.insert(node.inputs[0].node);
    for (const Edge input : node.inputs) visit(input.node);
    if (!seen.insert(node.context.get()).second) continue;
    for (Node* control : node.context->controls) visit(control);
  }
  assigned_.assign(assigned.begin(), assigned.end());
}

std::span<Tensor> EagerRequest::run(Caller& caller, std::span<const Tensor> feeds) const {
  if (!has_state_) return caller.run(feeds);
  // Always before the Session's lock on its state, under which a run may need this one.
  const std::scoped_lock lock(Access::node(named_[0]).graph->mutex);
  for (Node* variable : used_) mirror_.copy_to_cell(*variable);
  const std::span<Tensor> results = caller.run(feeds);
  for (Node* variable : assigned_) mirror_.copy_from_cell(*variable);
  return results;
}

}  // namespace ebb::detail
