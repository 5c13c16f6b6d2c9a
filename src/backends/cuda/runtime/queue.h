// The runs of one Session on one GPU, in the order in which they were started.
//
// They never overlap on the device, so all plans share one arena. Feeds and results cross in two
// slots that are used in turn, so the host can prepare a run while the last is still working.
#pragma once

#include <array>
#include <mutex>

#include "backends/cpu/thread_pool.h"
#include "backends/cuda/device/verdict.h"
#include "backends/cuda/generate/layout.h"
#include "backends/cuda/runtime/driver.h"
#include "tensor/sender.h"

namespace ebb::cuda {

class Queue final : public Sender {
 public:
  static constexpr int kSlots = 2;

  /// What a Queue runs.
  class Job {
   public:
    virtual ~Job() = default;
    virtual const Footprint& footprint() const = 0;
    /// `spaces` are the addresses of those before kFirstState, less kConstants.
    virtual ReadyGraph make_graph(std::vector<uint64_t> spaces,
                                  std::byte* const* buffers) const = 0;

   private:
    friend class Queue;
    struct Bound {
      ReadyGraph graph;
      std::vector<uint64_t> spaces;
    };
    mutable std::array<Bound, kSlots> graphs_;  // Under the Queue's lock.
  };

  explicit Queue(const Gpu& gpu);

  /// Copies the feeds from `buffers`, starts `job`, and promises its results to `buffers`. With
  /// `awaits_verdict`, it waits until it can give that.
  Verdict start(const Job& job, std::byte* const* buffers, bool awaits_verdict,
                cpu::ThreadPool& pool);

  /// As plan::Executable::reserve().
  bool reserve(const Job& job, std::byte* const* buffers);

  void deliver(std::byte* block) override;
  void cancel(std::byte* block) noexcept override;

  /// Writes to the device before any later run. Null `bytes` are zeros.
  void write(std::byte* to, const std::byte* bytes, int64_t count);
  /// Reads from the device once all earlier runs have finished.
  void read(const std::byte* from, std::byte* bytes, int64_t count);
  /// Waits for all runs, after which what they use may be released.
  void drain() noexcept;
  /// Keeps its promises and releases its memory, since a Tensor may keep it alive for long.
  void close() noexcept;

 private:
  struct Promise {
    std::byte* block;
    int64_t offset, bytes;
  };
  struct Slot {
    PinnedMemory pinned;
    DeviceMemory feeds;
    int64_t pinned_bytes = 0, feed_bytes = 0;
    Event uploaded, finished;
    bool in_flight = false;      // Its receipt has not been seen.
    bool marks_its_end = false;  // `finished` follows its last run.
    std::vector<Promise> promises;

    Receipt& receipt() const { return *reinterpret_cast<Receipt*>(pinned.get()); }
  };

  void await(Slot& slot);
  void keep_promises(Slot& slot);
  bool make_room(Slot& slot, const Footprint& footprint);
  void send_feeds(Slot& slot, const Footprint& footprint, std::byte* const* buffers,
                  cpu::ThreadPool& pool);
  CUgraphExec graph_for(const Job& job, int slot_number, std::byte* const* buffers);
  void synchronize();

  const Gpu& gpu_;
  std::mutex mutex_;
  Stream runs_, uploads_;
  DeviceMemory arena_;
  int64_t arena_bytes_ = 0;
  std::array<Slot, kSlots> slots_;
  int next_ = 0;
};

}  // namespace ebb::cuda
