#include "allocation/counter.h"

#include <cerrno>
#include <cstddef>

std::atomic<int64_t> allocations;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define EBB_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define EBB_SANITIZED
#endif
#endif

extern "C" {
#ifdef EBB_SANITIZED
// A sanitizer has a heap of its own, and calls this.
void __sanitizer_malloc_hook(const volatile void* /*block*/, size_t /*size*/) { ++allocations; }
#else
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t n) noexcept { return ++allocations, __libc_malloc(n); }
void* calloc(size_t n, size_t size) noexcept { return ++allocations, __libc_calloc(n, size); }
void* realloc(void* block, size_t n) noexcept { return ++allocations, __libc_realloc(block, n); }
void* memalign(size_t align, size_t n) noexcept { return ++allocations, __libc_memalign(align, n); }
void* aligned_alloc(size_t align, size_t n) noexcept { return memalign(align, n); }
int posix_memalign(void** block, size_t align, size_t n) noexcept {
  *block = memalign(align, n);
  return *block != nullptr ? 0 : ENOMEM;
}
#endif
}
