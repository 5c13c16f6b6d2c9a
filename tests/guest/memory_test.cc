// Memory that stays flat, and memory that runs out.
#include <cstdlib>
#include <functional>
#include <new>
#include <optional>

#include "guest/host.h"
#include "heap_bytes.h"

#ifndef EBB_THREAD_SANITIZER  // Clang's has an operator new that cannot be replaced.
namespace {
thread_local int64_t allocations_until_failure = 0;  // None fails once this is 0.
}

void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  if (allocations_until_failure > 0 && --allocations_until_failure == 0) return nullptr;
  return std::malloc(bytes > 0 ? bytes : 1);
}
void* operator new(size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  throw std::bad_alloc();
}
// Inlined, they would look to the compiler like free() of what new gave.
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t) noexcept { std::free(block); }
#endif

namespace ebb::test {
namespace {

#ifndef EBB_THREAD_SANITIZER
// Fails allocation number `number` of `work`, which may throw only an Error that says so.
// Returns whether it made that many.
bool with_failed_allocation(int64_t number, const std::function<void()>& work) {
  allocations_until_failure = number;
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), kExhausted) << number << ": " << error.what();
  }
  return std::exchange(allocations_until_failure, 0) == 0;
}

TEST(OutOfMemory, InATensorIsAnError) {
  const Tensor words({2}, {std::string(100, 'a'), std::string(100, 'b')});
  const std::function<void()> work = [&] {
    Tensor::zeros(kF32, {100}).cast(DType::kInt64);
    Tensor copy = words;
    copy.mutable_values<std::string>();
  };
  int64_t number = 1;
  while (with_failed_allocation(number, work)) ++number;
  EXPECT_GT(number, 5);
}

TEST(OutOfMemory, AnywhereInASessionIsAnErrorThatChangesNothing) {
  const Graph g;
  const Output x = placeholder(g, kF32, {});
  const Variable total = variable(g, "total", 1.0F);
  const Outputs inputs{x};
  const std::vector<Fetch> fetches{total.assign_add(slope_through_lists(x))};
  const Feeds feeds{{x, 2.0F}};

  int64_t number = 1;
  for (bool failed = true; failed && !HasFailure(); number += 1 + number / 256) {
    std::optional<Session> session;
    std::optional<Callable> step;
    int steps = 0;
    // Given another try, it goes on from where it failed.
    const std::function<void()> work = [&] {
      if (!session) session.emplace(g, SessionOptions{.threads = 1});
      session->initialize();
      if (!step) step = session->prepare(inputs, fetches);
      for (; steps < 1; ++steps) (*step)(2.0F);
      for (; steps < 2; ++steps) session->run(fetches, feeds);
    };
    failed = with_failed_allocation(number, work);
    work();
    EXPECT_EQ(session->run(total).item<float>(), 33) << number;
  }
  EXPECT_GT(number, 1000);
}

TEST(OutOfMemory, WhileAddingOperationsLeavesTheGraphUsable) {
  for (const bool eager : {false, true}) {
    bool failed = true;
    for (int64_t number = 1; failed; ++number) {
      const Graph g = eager ? Graph::eager({.threads = 1}) : Graph();
      const Output x = constant(g, 3.0F);
      try {
        failed = with_failed_allocation(number, [&] { gradient(x * x, x); });
      } catch (const std::bad_alloc&) {
        failed = true;
      }
      ASSERT_EQ(Session(g, {.threads = 1}).run(gradient(x * x, x)).item<float>(), 6) << number;
    }
  }
}
#endif

// tests/bench/memory.cc does the same at length.
TEST(Memory, IsFlatOnceThePlanCacheIsFull) {
  if (heap_bytes() == 0) GTEST_SKIP() << "A sanitizer has a heap of its own.";
  const Graph g;
  const Output x = placeholder(g, kF32, {-1, 4});
  const Operation train = Sgd().minimize(reduce_mean(square(Dense(g, "layer", 4, 4)(x))));
  Session session(g, {.threads = 1});
  session.initialize();
  const Tensor data = Tensor::zeros(kF32, {2000, 4});
  const auto train_on_sizes = [&](int64_t most, int64_t least) {
    for (int64_t size = most; size > least; --size) session.run(train, {{x, data.rows(0, size)}});
  };

  train_on_sizes(2000, 1700);
  const int64_t full = heap_bytes();
  train_on_sizes(1700, 1100);
  EXPECT_LT(heap_bytes() - full, 16 << 10);

  const int64_t steady = heap_bytes();
  for (int step = 0; step < 10'000; ++step) train_on_sizes(1101, 1100);
  EXPECT_LT(heap_bytes() - steady, 4 << 10);
}

}  // namespace
}  // namespace ebb::test
