#include "backends/cpu/batch_runner.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/sliced_sum.h"
#include "plan/cancellation.h"
#include "plan/observer.h"
#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

using Binding = plan::BatchLoop::Binding;

int64_t table_bytes(size_t entries) {
  return round_up(static_cast<int64_t>((plan::kFirstInput + entries) * sizeof(void*)), kAlignment);
}

// Threads that have slices of their own share no data and never wait for each other. That is worth
// leaving a few idle, and most of them if a block's kernels are too small to share.
bool shares_slices(const plan::BatchLoop& loop, int threads) {
  const int64_t busy_percent = 100 * loop.slices / round_up(loop.slices, threads);
  return loop.slices > 1 && busy_percent >= (loop.in_cache ? 25 : 85);
}

// The arena holds a table of addresses, the buffers, and then room for whichever program is
// running: in the loop, a table and an arena for each worker.
class BatchRunner final : public plan::Executable {
 public:
  BatchRunner(plan::BatchLoop loop, ThreadPool& pool, const Compiler& compile)
      : pool_(pool),
        items_(loop.items),
        block_items_(loop.block_items),
        blocks_(loop.blocks()),
        slices_(loop.slices),
        inputs_(loop.before.inputs),
        results_(loop.after.results.size()),
        by_slices_(shares_slices(loop, pool.threads())),
        room_at_(table_bytes(loop.after.inputs + results_)),
        before_(compile(std::move(loop.before), pool)),
        after_(compile(std::move(loop.after), pool)) {
    for (const int64_t bytes : loop.buffer_bytes) {
      buffers_at_.push_back(std::exchange(room_at_, room_at_ + round_up(bytes, kAlignment)));
    }
    add_body(std::move(loop.body), compile);
    if (loop.last_body) add_body(std::move(*loop.last_body), compile);
  }

  int64_t arena_bytes() const override {
    return room_at_ + std::max({before_->arena_bytes(), after_->arena_bytes(),
                                (by_slices_ ? pool_.threads() : 1) * worker_bytes_});
  }
  int64_t working_bytes() const override { return arena_bytes(); }

  int64_t constant_bytes() const override {
    int64_t bytes = before_->constant_bytes() + after_->constant_bytes();
    for (const Body& body : bodies_) bytes += body.executable->constant_bytes();
    return bytes;
  }

  void run(std::byte* const* buffers) const override {
    std::byte* arena = buffers[plan::kArena];
    auto** table = reinterpret_cast<std::byte**>(arena);
    std::byte** next = std::copy_n(buffers, plan::kFirstInput + inputs_, table);
    for (const int64_t at : buffers_at_) *next++ = arena + at;
    std::copy_n(buffers + plan::kFirstInput + inputs_, results_, next);
    table[plan::kArena] = arena + room_at_;

    before_->run(table);
    run_slices(table + plan::kFirstInput, arena + room_at_);
    Cancellation::check();
    after_->run(table);
  }

  std::string explain(const std::function<std::string(int32_t)>& name) const override {
    std::string text = "Before the loop over the batch:\n" + before_->explain(name);
    text +=
        fmt::format("For each of {} blocks of {} items:\n", items_ / block_items_, block_items_);
    text += bodies_[0].executable->explain(name);
    if (bodies_.size() > 1) {
      text += fmt::format("Likewise for the last {} items.\n", items_ % block_items_);
    }
    return text + "After the loop:\n" + after_->explain(name) +
           fmt::format("In all, {} threads. Arena: {}.\n", pool_.threads(),
                       readable_bytes(arena_bytes()));
  }

 private:
  struct Body {
    std::unique_ptr<plan::Executable> executable;
    std::vector<Binding> bindings;
  };

  void add_body(plan::BatchLoop::Body body, const Compiler& compile) {
    const Body& added = bodies_.emplace_back(Body{
        compile(std::move(body.program), by_slices_ ? alone_ : pool_), std::move(body.bindings)});
    const int64_t bytes = table_bytes(added.bindings.size()) + added.executable->arena_bytes();
    worker_bytes_ = std::max(worker_bytes_, round_up(bytes, kAlignment));
  }

  void run_slices(std::byte* const* sources, std::byte* room) const {
    const Cancellation* run = Cancellation::current();
    plan::Crew crew(pool_.threads());
    run_tasks(pool_, by_slices_, slices_, [&](int64_t slice, int worker) {
      const plan::Crew::Shift shift(crew, worker);
      run_slice(slice, sources, room + worker * worker_bytes_, run);
    });
  }

  void run_slice(int64_t slice, std::byte* const* sources, std::byte* room,
                 const Cancellation* run) const {
    const Cancellation ignored;  // A task must not throw.
    auto** table = reinterpret_cast<std::byte**>(room);
    const int64_t begin = blocks_ * slice / slices_, end = blocks_ * (slice + 1) / slices_;
    for (int64_t block = begin; block < end; ++block) {
      if (run != nullptr && run->requested()) return;
      const Body& body = block + 1 < blocks_ ? bodies_.front() : bodies_.back();
      table[plan::kAbsolute] = nullptr;
      table[plan::kArena] = room + table_bytes(body.bindings.size());
      std::byte** next = table + plan::kFirstInput;
      for (const Binding& binding : body.bindings) {
        std::byte* address = sources[binding.source] + binding.offset +
                             block * block_items_ * binding.per_item + slice * binding.per_slice;
        if (block == begin) std::memset(address, 0, binding.per_slice);
        *next++ = address;
      }
      body.executable->run(table);
    }
  }

  ThreadPool& pool_;
  ThreadPool alone_{1};
  int64_t items_, block_items_, blocks_, slices_;
  int inputs_;
  size_t results_;
  bool by_slices_;
  int64_t room_at_, worker_bytes_ = 0;
  std::vector<int64_t> buffers_at_;
  std::unique_ptr<plan::Executable> before_, after_;
  std::vector<Body> bodies_;
};

}  // namespace

std::unique_ptr<plan::Executable> make_batch_runner(plan::BatchLoop loop, ThreadPool& pool,
                                                    const Compiler& compile) {
  return std::make_unique<BatchRunner>(std::move(loop), pool, compile);
}

}  // namespace ebb::cpu
