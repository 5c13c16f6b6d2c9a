// What the tasks of a Runner share.
#pragma once

#include <optional>
#include <unordered_set>

#include "session/session_state.h"
#include "session/staged/heap.h"

namespace ebb::staged {

class Workspace {
 public:
  explicit Workspace(detail::SessionState& its_session) : session(its_session) {}

  const Kind* kind(DType dtype, const Shape& shape);
  size_t kinds() const { return kinds_.size(); }

  /// Stages take turns in one arena, which the run holds until release_arena().
  std::byte* arena(int64_t bytes) {
    if (!arena_ || bytes > arena_bytes_) borrow_arena(bytes);
    return arena_->memory();
  }
  void release_arena() { arena_.reset(); }

  detail::SessionState& session;
  size_t stages = 0;  ///< How many have been made.

  // During a run:
  Heap* heap = nullptr;
  std::span<const Tensor> feeds;
  std::vector<Tensor>* results = nullptr;

 private:
  struct ByType {
    size_t operator()(const Kind& kind) const;
    bool operator()(const Kind& a, const Kind& b) const {
      return a.dtype == b.dtype && a.shape == b.shape;
    }
  };
  void borrow_arena(int64_t bytes);

  std::unordered_set<Kind, ByType, ByType> kinds_;
  std::optional<ArenaPool::Loan> arena_;
  int64_t arena_bytes_ = 0;
};

}  // namespace ebb::staged
