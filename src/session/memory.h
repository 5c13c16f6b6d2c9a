// The memory that a Session keeps between runs: its state, and its arenas.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "graph/node.h"
#include "plan/backend.h"
#include "tensor/memory.h"

namespace ebb {

/// A variable's value, or the number of successful runs that a random op has had. Its address never
/// changes.
struct Cell {
  const Node* node = nullptr;
  std::weak_ptr<const Node> counted;  ///< An eager node, whose address this keeps from reuse.
  std::shared_ptr<std::byte> memory;
  std::atomic<bool> initialized = false;
};

class CellStore {
 public:
  /// Allocates it on first use. A random op's count starts initialized, at 0.
  Cell& cell(const Node& node, const plan::Backend& home);
  bool is_initialized(const Node& node);  ///< False for a random op that no plan has had.
  /// Records that a variable of another rank has a value. It gets no memory here.
  void initialized_elsewhere(const Node& variable);

 private:
  std::mutex mutex_;
  std::unordered_map<const Node*, Cell> cells_;
  size_t next_sweep_ = 0;  // At so many cells, those of forgotten nodes go.
};

/// Working memory for runs, shared by all plans: one arena for each run in progress.
class ArenaPool {
  struct Arena {
    Block memory;
    int64_t bytes = 0;
  };

 public:
  class Loan {
   public:
    Loan(ArenaPool& pool, int64_t bytes);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();
    std::byte* memory() const { return arena_.memory.get(); }

   private:
    ArenaPool& pool_;
    Arena arena_;
  };

 private:
  std::mutex mutex_;
  std::vector<Arena> idle_;
  size_t made_ = 0;
};

}  // namespace ebb
