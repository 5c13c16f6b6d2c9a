// What the cache of requests and plans keeps.
#include "session/lru_cache.h"

#include <gtest/gtest.h>

namespace ebb::test {
namespace {

// Inserts `count` entries of `bytes` each, and tells how many of them are left.
int survivors(LruCache<int>& cache, int count, int64_t bytes) {
  for (int i = 0; i < count; ++i) cache.insert(i, std::make_shared<const int>(i), bytes);
  int left = 0;
  for (int i = 0; i < count; ++i) left += cache.find(i, [](int) { return true; }) ? 1 : 0;
  return left;
}

TEST(LruCache, WidensItsCountButNotItsBytes) {
  LruCache<int> plain, wide, heavy;
  wide.widen(500);
  heavy.widen(500);
  EXPECT_EQ(survivors(plain, 1000, 1), 256);
  EXPECT_EQ(survivors(wide, 1000, 1), 500);
  EXPECT_EQ(survivors(heavy, 1000, int64_t{1} << 20), 128);
}

}  // namespace
}  // namespace ebb::test
