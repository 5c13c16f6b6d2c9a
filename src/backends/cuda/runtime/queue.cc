#include "backends/cuda/runtime/queue.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb::cuda {
namespace {

// Copies the part of the feeds that lies between two offsets of the pinned memory.
void copy_feeds(const Footprint& footprint, std::byte* const* buffers, std::byte* pinned,
                int64_t begin, int64_t end) {
  for (const Transfer& feed : footprint.feeds) {
    const int64_t from = std::max(begin, feed.offset), to = std::min(end, feed.offset + feed.bytes);
    if (from < to)
      std::memcpy(pinned + from, buffers[feed.buffer] + (from - feed.offset), to - from);
  }
}

}  // namespace

Queue::Queue(const Gpu& gpu) : gpu_(gpu), runs_(make_stream(gpu)), uploads_(make_stream(gpu)) {
  for (Slot& slot : slots_) {
    slot.uploaded = make_event(gpu);
    slot.finished = make_event(gpu);
  }
}

Verdict Queue::start(const Job& job, std::byte* const* buffers, bool awaits_verdict,
                     cpu::ThreadPool& pool) {
  const std::scoped_lock lock(mutex_);
  const OnGpu scope(gpu_);
  const Footprint& footprint = job.footprint();
  Slot& slot = slots_[next_];
  keep_promises(slot);
  make_room(slot, footprint);
  slot.promises.reserve(footprint.results.size());  // Nothing may throw once the run has started.
  CUgraphExec graph = graph_for(job, next_, buffers);
  send_feeds(slot, footprint, buffers, pool);
  slot.receipt() = {};
  expect(driver().cuGraphLaunch(graph, runs_.get()), "start a run");
  slot.in_flight = true;
  slot.marks_its_end = footprint.uploads_feeds() &&
                       driver().cuEventRecord(slot.finished.get(), runs_.get()) == CUDA_SUCCESS;
  next_ = (next_ + 1) % kSlots;
  if (awaits_verdict) {
    await(slot);
    if (slot.receipt().verdict.failed != 0) return slot.receipt().verdict;
  }
  for (const Transfer& result : footprint.results) {
    slot.promises.push_back({buffers[result.buffer], result.offset, result.bytes});
  }
  return {};
}

bool Queue::reserve(const Job& job, std::byte* const* buffers) {
  const std::scoped_lock lock(mutex_);
  const OnGpu scope(gpu_);
  bool moved = false;
  for (int slot = 0; slot < kSlots; ++slot) {
    moved |= make_room(slots_[slot], job.footprint());
    graph_for(job, slot, buffers);
  }
  return moved;
}

// The receipt comes as soon as the results do, so this reads it rather than wait for the stream.
void Queue::await(Slot& slot) {
  if (!slot.in_flight) return;
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kSpinning{20};
  const std::atomic_ref arrived(slot.receipt().arrived);
  const Clock::time_point start = Clock::now();
  while (arrived.load(std::memory_order_acquire) == 0) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kSpinning) continue;
    const OnGpu scope(gpu_);
    const CUresult state = driver().cuStreamQuery(runs_.get());
    if (state != CUDA_ERROR_NOT_READY && arrived == 0) {
      expect(state, "finish a run");
      fail(Error::Code::kUnavailable, "The GPU finished a run without sending its results.");
    }
    std::this_thread::sleep_for(waited / 200);
  }
  slot.in_flight = false;
}

void Queue::keep_promises(Slot& slot) {
  await(slot);
  for (const Promise& promise : slot.promises) {
    std::memcpy(promise.block, slot.pinned.get() + promise.offset, promise.bytes);
  }
  slot.promises.clear();
}

void Queue::deliver(std::byte* block) {
  const std::scoped_lock lock(mutex_);
  for (Slot& slot : slots_) {
    const auto found = std::find_if(slot.promises.begin(), slot.promises.end(),
                                    [&](const Promise& promise) { return promise.block == block; });
    if (found == slot.promises.end()) continue;
    if (!runs_)
      fail(Error::Code::kUnavailable, "The GPU failed before it had computed this Tensor.");
    await(slot);
    std::memcpy(block, slot.pinned.get() + found->offset, found->bytes);
    slot.promises.erase(found);
  }
}

void Queue::cancel(std::byte* block) noexcept {
  const std::scoped_lock lock(mutex_);
  for (Slot& slot : slots_) {
    std::erase_if(slot.promises, [&](const Promise& promise) { return promise.block == block; });
  }
}

bool Queue::make_room(Slot& slot, const Footprint& footprint) {
  bool moved = false;
  const auto grow = [&](auto& memory, int64_t& bytes, int64_t needed, auto allocate_there) {
    if (needed <= bytes) return;
    keep_promises(slot);
    synchronize();
    moved = true;
    memory.reset();
    bytes = 0;
    memory = allocate_there(gpu_, needed);
    bytes = needed;
  };
  grow(arena_, arena_bytes_, footprint.arena_bytes, allocate_on);
  grow(slot.feeds, slot.feed_bytes, footprint.feeds_end, allocate_on);
  grow(slot.pinned, slot.pinned_bytes, footprint.pinned_bytes, allocate_pinned);
  return moved;
}

CUgraphExec Queue::graph_for(const Job& job, int slot_number, std::byte* const* buffers) {
  const Slot& slot = slots_[slot_number];
  std::array<uint64_t, kFirstState> spaces{};
  spaces[kArena] = address_of(arena_.get());
  spaces[kFeeds] = address_of(slot.feeds.get());
  spaces[kPinned] = address_of(slot.pinned.get());
  Job::Bound& bound = job.graphs_[slot_number];
  if (!std::equal(spaces.begin(), spaces.end(), bound.spaces.begin(), bound.spaces.end())) {
    bound.graph = job.make_graph({spaces.begin(), spaces.end()}, buffers);
    bound.spaces.assign(spaces.begin(), spaces.end());
  }
  return bound.graph.get();
}

void Queue::send_feeds(Slot& slot, const Footprint& footprint, std::byte* const* buffers,
                       cpu::ThreadPool& pool) {
  std::byte* pinned = slot.pinned.get();
  if (!footprint.uploads_feeds())
    return copy_feeds(footprint, buffers, pinned, 0, footprint.feeds_end);

  const Driver& cuda = driver();
  const std::string_view action = "take the feeds";
  if (!slot.marks_its_end) expect(cuda.cuEventRecord(slot.finished.get(), runs_.get()), action);
  expect(cuda.cuStreamWaitEvent(uploads_.get(), slot.finished.get(), 0), action);
  // Each piece crosses while the next is being copied. The receipt, which is about to be cleared,
  // lies before the first.
  constexpr int64_t kPiece = 1 << 20, kTask = 64 << 10;
  for (int64_t begin = footprint.feeds[0].offset; begin < footprint.feeds_end; begin += kPiece) {
    const int64_t bytes = std::min(kPiece, footprint.feeds_end - begin);
    pool.run(ceil_div(bytes, kTask), [&](int64_t task, int /*worker*/) {
      copy_feeds(footprint, buffers, pinned, begin + task * kTask, begin + (task + 1) * kTask);
    });
    expect(cuda.cuMemcpyHtoDAsync(address_of(slot.feeds.get() + begin), pinned + begin, bytes,
                                  uploads_.get()),
           action);
  }
  expect(cuda.cuEventRecord(slot.uploaded.get(), uploads_.get()), action);
  expect(cuda.cuStreamWaitEvent(runs_.get(), slot.uploaded.get(), 0), action);
}

// The driver has read pageable memory by the time it returns.
void Queue::write(std::byte* to, const std::byte* bytes, int64_t count) {
  const std::scoped_lock lock(mutex_);
  const OnGpu scope(gpu_);
  expect(bytes == nullptr ? driver().cuMemsetD8Async(address_of(to), 0, count, runs_.get())
                          : driver().cuMemcpyHtoDAsync(address_of(to), bytes, count, runs_.get()),
         "write to its memory");
}

void Queue::read(const std::byte* from, std::byte* bytes, int64_t count) {
  const std::scoped_lock lock(mutex_);
  const OnGpu scope(gpu_);
  expect(driver().cuMemcpyDtoHAsync(bytes, address_of(from), count, runs_.get()),
         "read its memory");
  synchronize();
}

void Queue::synchronize() { expect(driver().cuStreamSynchronize(runs_.get()), "finish a run"); }

void Queue::drain() noexcept {
  const OnGpu scope(gpu_);
  driver().cuStreamSynchronize(runs_.get());  // A failure is for the next run or reader to report.
}

void Queue::close() noexcept {
  const std::scoped_lock lock(mutex_);
  drain();
  for (Slot& slot : slots_) {
    if (slot.pinned && slot.receipt().arrived != 0) keep_promises(slot);
    slot = {.promises = std::move(slot.promises)};
  }
  arena_.reset();
  runs_.reset();
  uploads_.reset();
}

}  // namespace ebb::cuda
