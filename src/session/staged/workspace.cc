#include "session/staged/workspace.h"

#include "ir/random.h"
#include "tensor/elements.h"

namespace ebb::staged {

size_t Workspace::ByType::operator()(const Kind& kind) const {
  auto hash = static_cast<uint64_t>(kind.dtype);
  for (const int64_t size : kind.shape.dims()) hash = ir::mix(hash + size);
  return hash;
}

const Kind* Workspace::kind(DType dtype, const Shape& shape) {
  const Kind wanted{dtype, shape, shape.elements() * size_of(dtype)};
  const auto found = kinds_.find(wanted);
  return found != kinds_.end() ? &*found : &*kinds_.insert(wanted).first;
}

void Workspace::borrow_arena(int64_t bytes) {
  arena_.reset();
  arena_.emplace(session.arenas(), std::max(arena_bytes_, bytes));
  arena_bytes_ = std::max(arena_bytes_, bytes);
}

}  // namespace ebb::staged
