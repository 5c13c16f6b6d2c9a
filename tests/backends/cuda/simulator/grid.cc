// Each thread of a block is a fiber that runs from one barrier to the next. To bring out races,
// threads and blocks take their turns forward and backward by turns, and shared memory starts as
// NaN.
#undef _FORTIFY_SOURCE  // It forbids a jump to another stack.
#include "grid.h"

#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "guarded.h"
#include "thread.h"

SimulatedThread ebb_simulated_thread;

namespace ebb::simulator {
namespace {

constexpr int kThreads = 256;

struct Copy {
  void* to;
  const void* from;
  int bytes, batch;
};

struct Fiber {
  std::jmp_buf state;
  std::vector<char> stack;
  bool finished = false;
  std::vector<Copy> copies;
  int batches = 0, exchanges = 0;
  std::array<unsigned long long, 2> offered{};
};

std::array<Fiber, kThreads> fibers;
std::jmp_buf scheduler;
KernelFunction current_kernel;
const void* current_arguments;

Fiber& own() { return fibers[ebb_simulated_thread.index]; }

[[gnu::noinline]] void yield() {
  if (_setjmp(own().state) == 0) _longjmp(scheduler, 1);
}

[[gnu::noinline]] void resume(int thread) {
  ebb_simulated_thread.index = thread;
  if (_setjmp(scheduler) == 0) _longjmp(own().state, 1);
}

void live() {
  for (;;) {
    yield();
    current_kernel(current_arguments);
    own().finished = true;
  }
}

// Only this first switch needs the slower ucontext.
[[gnu::noinline]] void create(int thread) {
  constexpr size_t kStackBytes = 256 << 10;
  ebb_simulated_thread.index = thread;
  own().stack.resize(kStackBytes);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {own().stack.data(), 0, kStackBytes};
  makecontext(&context, live, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

void run_block(bool backward) {
  for (Fiber& fiber : fibers) {
    fiber.finished = false;
    fiber.exchanges = 0;
  }
  for (int finished = 0; finished == 0; backward = !backward) {
    for (int turn = 0; turn < kThreads; ++turn) {
      resume(backward ? kThreads - 1 - turn : turn);
      finished += own().finished ? 1 : 0;
    }
    if (finished % kThreads != 0) give_up("only some threads of a block reached a barrier.");
  }
  for (const Fiber& fiber : fibers) {
    if (!fiber.copies.empty()) give_up("a copy was never awaited.");
  }
}

}  // namespace

void give_up(const char* reason) {
  std::fprintf(stderr, "The simulated GPU stops: %s\n", reason);
  std::abort();
}

void run_grid(KernelFunction kernel, const void* arguments, int64_t blocks, int64_t shared_bytes) {
  static int64_t launches = 0;
  if (launches++ == 0) {
    for (int thread = 0; thread < kThreads; ++thread) create(thread);
  }
  current_kernel = kernel;
  current_arguments = arguments;
  ebb_simulated_thread.shared = static_cast<char*>(allocate_guarded(shared_bytes, 16));
  for (int64_t turn = 0; turn < blocks; ++turn) {
    ebb_simulated_thread.block = static_cast<int>(launches % 2 == 0 ? turn : blocks - 1 - turn);
    std::memset(ebb_simulated_thread.shared, kPoison, shared_bytes);
    run_block((launches / 2 + turn) % 2 == 0);
  }
  free_guarded(ebb_simulated_thread.shared);
}

}  // namespace ebb::simulator

using ebb::simulator::own;

void ebb_simulated_barrier() { ebb::simulator::yield(); }

unsigned long long ebb_simulated_exchange(unsigned long long value, int mask) {
  const int slot = own().exchanges++ % 2;
  own().offered[slot] = value;
  ebb::simulator::yield();
  return ebb::simulator::fibers[ebb_simulated_thread.index ^ mask].offered[slot];
}

void ebb_simulated_copy(void* to, const void* from, int bytes) {
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % bytes != 0) {
    ebb::simulator::give_up("a copy is misaligned.");
  }
  std::memset(to, ebb::simulator::kPoison, bytes);
  own().copies.push_back({to, from, bytes, own().batches});
}

void ebb_simulated_commit() { ++own().batches; }

void ebb_simulated_await(int open) {
  std::erase_if(own().copies, [&](const ebb::simulator::Copy& copy) {
    if (copy.batch >= own().batches - open) return false;
    if (copy.from != nullptr) {
      std::memcpy(copy.to, copy.from, copy.bytes);
    } else {
      std::memset(copy.to, 0, copy.bytes);
    }
    return true;
  });
}
