// Lists of Datums. A list is a value, but one that nothing shares is changed in place. An absent
// Datum is a list of any length, all of whose elements are absent.
#pragma once

#include <span>

#include "session/staged/heap.h"

namespace ebb::staged {

Datum make_list(Heap& heap, int64_t length);

inline int64_t length_of(const Datum& list) { return list.is_absent() ? -1 : list.chunk()->length; }

/// The elements from number first_stored(). All the others are absent, and some of these may be.
inline std::span<Datum> stored(const Datum& list) {
  if (list.is_absent()) return {};
  return {reinterpret_cast<Datum*>(list.data()), static_cast<size_t>(list.chunk()->count)};
}
inline int64_t first_stored(const Datum& list) {
  return list.is_absent() ? 0 : list.chunk()->first;
}

/// Null if it is absent.
inline Datum* find_element(const Datum& list, int64_t index) {
  const std::span<Datum> elements = stored(list);
  const auto at = static_cast<size_t>(index - first_stored(list));
  return at < elements.size() && !elements[at].is_absent() ? &elements[at] : nullptr;
}

/// Makes `list` one of its own that has room for element `index`, and returns that to be written.
/// It takes constant time, amortised over a loop in either direction.
Datum& element_to_write(Heap& heap, Datum& list, int64_t index);

}  // namespace ebb::staged
