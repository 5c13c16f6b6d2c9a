#include "tensor/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "tensor/control_groups.h"
#include "tensor/fail.h"

namespace ebb {

int64_t machine_memory() {
  static const int64_t kBytes = [] {
    const int64_t physical = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    return std::min(physical, memory_quota().value_or(physical));
  }();
  return kBytes;
}

Block allocate(int64_t bytes) {
  // Large blocks ask for huge pages: with 4 KiB ones, strided and random reads miss the TLB.
  constexpr int64_t kHugePage = int64_t{2} << 20;
  const int64_t alignment = bytes >= kHugePage ? kHugePage : kAlignment;
  if (bytes > machine_memory()) {
    fail(Error::Code::kResourceExhausted, "Cannot allocate {}; this machine or container has {}.",
         readable_bytes(bytes), readable_bytes(machine_memory()));
  }
  void* block = std::aligned_alloc(alignment, round_up(std::max<int64_t>(bytes, 1), alignment));
  if (block == nullptr) {
    fail(Error::Code::kResourceExhausted, "Cannot allocate {}: the process is out of memory.",
         readable_bytes(bytes));
  }
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return Block(static_cast<std::byte*>(block));
}

}  // namespace ebb
