#include "plan/backend.h"

#include <cstring>

#include "tensor/memory.h"

namespace ebb::plan {

std::shared_ptr<std::byte> Backend::allocate_state(int64_t bytes, bool zeroed) const {
  Block block = allocate(bytes);
  if (zeroed) std::memset(block.get(), 0, bytes);
  return {block.release(), FreeBlock()};
}

}  // namespace ebb::plan
