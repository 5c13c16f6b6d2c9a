#include "plan/backend.h"

#include <algorithm>
#include <cstring>

#include "tensor/memory.h"

namespace ebb::plan {

std::shared_ptr<std::byte> Backend::allocate_state(int64_t bytes, bool zeroed) const {
  Block block = allocate(bytes);
  if (zeroed) std::memset(block.get(), 0, bytes);
  return {block.release(), FreeBlock()};
}

void Backend::read_state(const std::byte* state, std::span<std::byte> to) const {
  std::copy_n(state, to.size(), to.begin());
}

void Backend::write_state(std::byte* state, std::span<const std::byte> from) const {
  std::copy(from.begin(), from.end(), state);
}

}  // namespace ebb::plan
