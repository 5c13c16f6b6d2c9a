#include "session/memory.h"

#include "graph/roster.h"
#include "tensor/elements.h"

namespace ebb {

Cell& CellStore::cell(const Node& node, const plan::Backend& home) {
  const std::scoped_lock lock(mutex_);
  Cell& cell = cells_[&node];
  if (cell.memory) return cell;
  cell.node = &node;
  if (node.graph->is_eager()) {
    cell.counted = detail::counted(node).weak_from_this();
    if (cells_.size() >= next_sweep_) {
      std::erase_if(cells_, [](const auto& one) { return one.second.counted.expired(); });
      next_sweep_ = cells_.size() * 5 / 4 + 1;
    }
  }
  if (node.role() == Role::kVariable) {
    const Type& type = node.outputs[0];
    cell.memory =
        home.allocate_state(type.shape.elements() * size_of(type.dtype), /*zeroed=*/false);
  } else {
    cell.memory = home.allocate_state(sizeof(int64_t), /*zeroed=*/true);
    cell.initialized = true;
  }
  return cell;
}

bool CellStore::is_initialized(const Node& node) {
  const std::scoped_lock lock(mutex_);
  const auto found = cells_.find(&node);
  return found != cells_.end() && found->second.initialized;
}

void CellStore::initialized_elsewhere(const Node& variable) {
  const std::scoped_lock lock(mutex_);
  cells_[&variable].initialized = true;
}

ArenaPool::Loan::Loan(ArenaPool& pool, int64_t bytes) : pool_(pool) {
  if (bytes == 0) return;
  const std::scoped_lock lock(pool.mutex_);
  if (pool.idle_.empty()) {
    pool.idle_.reserve(++pool.made_);  // So that returning a loan cannot throw.
    pool.idle_.emplace_back();
  }
  Arena& arena = pool.idle_.back();
  if (arena.bytes < bytes) {
    arena = {};
    arena = {allocate(bytes), bytes};
  }
  arena_ = std::move(arena);
  pool.idle_.pop_back();
}

ArenaPool::Loan::~Loan() {
  if (!arena_.memory) return;
  const std::scoped_lock lock(pool_.mutex_);
  pool_.idle_.push_back(std::move(arena_));
}

}  // namespace ebb
