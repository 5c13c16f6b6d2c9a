#include "guarded.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <span>

namespace ebb::simulator {
namespace {

std::mutex mappings_mutex;
auto& mappings = *new std::map<void*, std::span<char>>;

}  // namespace

void* allocate_guarded(size_t bytes, size_t alignment) {
  if (bytes > size_t{4} << 30) return nullptr;
  const size_t page = getpagesize(), used = (bytes + alignment - 1) / alignment * alignment;
  const size_t open = (used + page - 1) / page * page;
  void* mapped = mmap(nullptr, open + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  mprotect(mapped, open, PROT_READ | PROT_WRITE);
  std::memset(mapped, kPoison, open);
  char* start = static_cast<char*>(mapped);
  const std::scoped_lock lock(mappings_mutex);
  mappings[start + open - used] = {start, open + page};
  return start + open - used;
}

bool is_guarded(const void* address) {
  const std::scoped_lock lock(mappings_mutex);
  const auto next = mappings.upper_bound(const_cast<void*>(address));
  return next != mappings.begin() && address < &std::prev(next)->second.back();
}

void free_guarded(void* memory) {
  const std::scoped_lock lock(mappings_mutex);
  const std::span<char> mapped = mappings.extract(memory).mapped();
  munmap(mapped.data(), mapped.size());
}

}  // namespace ebb::simulator
