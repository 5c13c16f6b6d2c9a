#include "session/staged/list.h"

#include <algorithm>
#include <memory>

#include "tensor/fail.h"

namespace ebb::staged {
namespace {

constexpr auto kElementBytes = int64_t{sizeof(Datum)};

Datum allocate_list(Heap& heap, int64_t length, int64_t first, int64_t room) {
  Datum list = heap.allocate(room * kElementBytes, nullptr, Chunk::Holds::kList);
  Chunk& head = *list.chunk();
  head.length = length;
  head.first = first;
  head.count = 0;
  return list;
}

void extend(const Datum& list, int64_t count) {
  Chunk& head = *list.chunk();
  if (count <= head.count) return;
  std::uninitialized_default_construct_n(stored(list).data() + head.count, count - head.count);
  head.count = count;
}

// The same elements in a new chunk, which stores element `index` too.
Datum relocated(Heap& heap, const Datum& list, int64_t index) {
  const std::span<Datum> old = stored(list);
  const int64_t old_first = old.empty() ? index : first_stored(list), count = std::ssize(old);
  const int64_t first = index < old_first ? std::max<int64_t>(0, index - count) : old_first;
  const int64_t end = std::max(old_first + count, index + 1);
  if (end - first > machine_memory() / kElementBytes) {
    fail(Error::Code::kResourceExhausted, "A list of {} elements does not fit in memory.", end);
  }
  const int64_t spare = index >= old_first + count ? count : 0;
  Datum larger = allocate_list(heap, length_of(list), first, end - first + spare);
  extend(larger, end - first);
  const auto to = stored(larger).begin() + (old_first - first);
  if (list.is_writable()) {
    std::ranges::move(old, to);
  } else {
    std::ranges::copy(old, to);
  }
  return larger;
}

}  // namespace

Datum make_list(Heap& heap, int64_t length) { return allocate_list(heap, length, 0, 0); }

Datum& element_to_write(Heap& heap, Datum& list, int64_t index) {
  const int64_t at = index - first_stored(list);
  if (list.is_writable() && at >= 0 &&
      at < Heap::capacity(list.chunk()->size_class) / kElementBytes) {
    extend(list, at + 1);
  } else {
    list = relocated(heap, list, index);
  }
  return stored(list)[index - first_stored(list)];
}

}  // namespace ebb::staged
