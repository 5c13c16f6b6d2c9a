#include "backends/cpu/cpu.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/batch_runner.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/machine.h"
#include "backends/cpu/tile_compiler.h"
#include "plan/cancellation.h"
#include "plan/observer.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

KernelSpec spec_of(const plan::Schedule& schedule, ir::Id id, Isa isa) {
  const ir::Program& program = schedule.program;
  KernelSpec spec{program[id], {}, schedule.places[id] ? address_of(schedule, id) : Address(), isa};
  for (const ir::Id operand : spec.node.operands) {
    const ir::Strided window = program.window(operand);
    // A View has stride 0 along an axis of size 1, which would look like a broadcast.
    spec.operands.push_back({program[operand].dtype, window.dims,
                             window.is_dense() ? ir::dense_strides(window.dims) : window.strides,
                             address_of(schedule, operand)});
  }
  return spec;
}

std::unique_ptr<Kernel> make_unfused(const KernelSpec& spec) {
  const ir::Node& node = spec.node;
  if (node.is<ir::Check>()) return make_check(spec);
  if (node.is<ir::Conv>()) return make_conv(spec);
  if (node.is<ir::Copy>()) return make_copy(spec);
  if (node.is<ir::Factorize>()) return make_factorize(spec);
  if (node.is<ir::Gather>()) return make_gather(spec);
  if (node.is<ir::Iota>()) return make_iota(spec);
  if (node.is<ir::Pool>()) return make_pool(spec);
  if (node.is<ir::Random>()) return make_random(spec);
  if (node.is<ir::Reduce>()) return make_reduce(spec);
  if (node.is<ir::Scan>()) return make_scan(spec);
  if (node.is<ir::Scatter>()) return make_scatter(spec);
  if (node.is<ir::Sort>()) return make_sort(spec);
  fail(Error::Code::kUnimplemented, "The CPU back end has no kernel for {}.", node.name());
}

std::unique_ptr<Kernel> make_kernel(const plan::Schedule& schedule, const plan::Group& group,
                                    Isa isa) {
  if (group.product >= 0) {
    std::unique_ptr<Epilogue> epilogue;
    if (group.nodes.size() > 1)
      epilogue = std::make_unique<TileProgram>(compile_tiles(schedule, group, isa));
    return make_matmul(spec_of(schedule, group.product, isa), std::move(epilogue),
                       schedule.places[group.product].has_value());
  }
  if (plan::fusion_of(schedule.program[group.nodes[0]]) == plan::Fusion::kNone) {
    return make_unfused(spec_of(schedule, group.nodes[0], isa));
  }
  return make_fused(compile_tiles(schedule, group, isa));
}

// How many kernels come before the first that writes over an Input.
int64_t kernels_before_writing(const plan::Schedule& schedule) {
  const auto writes_input = [&](ir::Id id) {
    const std::optional<plan::Place>& place = schedule.places[id];
    return place && place->buffer >= plan::kFirstInput &&
           place->buffer < plan::kFirstInput + schedule.program.inputs;
  };
  const auto first = std::ranges::find_if(schedule.kernels, [&](const plan::Group& group) {
    return std::ranges::any_of(group.nodes, writes_input);
  });
  return first - schedule.kernels.begin();
}

// The arena holds the values, then the kernels' shared scratch, then each worker's.
class CpuExecutable final : public plan::Executable, plan::Timed {
 public:
  CpuExecutable(plan::Schedule schedule, Isa isa, ThreadPool& pool)
      : schedule_(std::move(schedule)),
        isa_(isa),
        pool_(pool),
        cancellable_(kernels_before_writing(schedule_)) {
    kernels_.reserve(schedule_.kernels.size());
    // In a smaller arena, a kernel's operands are probably near when it starts.
    const bool starts_cold = schedule_.arena_bytes > 4 * caches().level2;
    Kernel* last_product = nullptr;
    for (const plan::Group& group : schedule_.kernels) {
      const Scratch needed = kernels_.emplace_back(make_kernel(schedule_, group, isa))->scratch();
      scratch_.shared = std::max(scratch_.shared, round_up(needed.shared, kAlignment));
      scratch_.per_worker = std::max(scratch_.per_worker, round_up(needed.per_worker, kAlignment));
      if (last_product != nullptr) last_product->fetch_for(*kernels_.back());
      if (group.product >= 0 && starts_cold) last_product = kernels_.back().get();
    }
  }

  int64_t arena_bytes() const override {
    return schedule_.arena_bytes + scratch_.shared + pool_.threads() * scratch_.per_worker;
  }
  int64_t working_bytes() const override { return arena_bytes(); }

  // Larger ones can only be the graph's own.
  int64_t constant_bytes() const override {
    int64_t bytes = 0;
    for (const ir::Node& node : schedule_.program.nodes) {
      if (node.is<ir::Constant>() && node.size() <= plan::kMostFoldedElements)
        bytes += node.bytes();
    }
    return bytes;
  }

  void run(std::byte* const* buffers) const override {
    const DefaultFloatMode float_mode;
    std::byte* shared = buffers[plan::kArena] + schedule_.arena_bytes;
    const Frame frame{buffers, pool_, shared, shared + scratch_.shared, scratch_.per_worker};
    if (plan::Observer::current() != nullptr) [[unlikely]] {
      run_timed(frame);
    } else {
      for_each_kernel([&](auto kernel) { (*kernel)->run(frame); });
    }
    for (const ir::Assignment& commit : schedule_.commits) {
      std::memcpy(buffers[plan::kFirstInput + commit.input],
                  frame.at(address_of(schedule_, commit.value)),
                  schedule_.program[commit.value].bytes());
    }
  }

  std::string explain(const std::function<std::string(int32_t)>& op_name) const override {
    return plan::explain(schedule_, op_name) +
           fmt::format("{} kernels, {}, {} threads. Arena: {} of values and {} of scratch.\n",
                       kernels_.size(), name(isa_), pool_.threads(),
                       readable_bytes(schedule_.arena_bytes),
                       readable_bytes(arena_bytes() - schedule_.arena_bytes));
  }

 private:
  template <class Run>
  void for_each_kernel(const Run& run_one) const {
    auto kernel = kernels_.begin();
    if (const Cancellation* run = cancellable_ > 0 ? Cancellation::current() : nullptr) {
      for (; kernel != kernels_.begin() + cancellable_; ++kernel) {
        run_one(kernel);
        if (run->requested()) Cancellation::throw_cancelled();
      }
    }
    for (; kernel != kernels_.end(); ++kernel) run_one(kernel);
  }

  [[gnu::noinline]] void run_timed(const Frame& frame) const {
    for_each_kernel([&](auto kernel) {
      const plan::Clock::time_point start = plan::Clock::now();
      (*kernel)->run(frame);
      plan::Observer::current()->add(*this, kernel - kernels_.begin(), start);
    });
  }

  plan::KernelSummary summary(int64_t kernel) const override {
    return plan::summarize(schedule_, kernel);
  }

  const plan::Schedule schedule_;  // The kernels point into its constants.
  Isa isa_;
  ThreadPool& pool_;
  int64_t cancellable_;  // How many kernels a run can stop after.
  std::vector<std::unique_ptr<Kernel>> kernels_;
  Scratch scratch_;
};

class CpuBackend final : public plan::Backend {
 public:
  CpuBackend(int threads, plan::Evaluator evaluate)
      : evaluate_(evaluate), pool_(threads > 0 ? threads : available_cores()) {}

  std::unique_ptr<plan::Executable> compile(ir::Program program) const override {
    plan::Schedule whole = schedule(std::move(program));
    // Some of a block's values may wait in the next cache, but smaller blocks make short products.
    const plan::BatchLimits limits{.block_bytes =
                                       std::max(caches().level2 * 5 / 4, int64_t{1} << 20)};
    std::optional<plan::BatchLoop> loop = plan::make_batch_loop(whole, limits);
    if (!loop) return std::make_unique<CpuExecutable>(std::move(whole), isa_, pool_);
    return make_batch_runner(std::move(*loop), pool_, [&](ir::Program part, ThreadPool& pool) {
      return std::make_unique<CpuExecutable>(schedule(std::move(part)), isa_, pool);
    });
  }

 private:
  plan::Schedule schedule(ir::Program program) const {
    return plan::make_schedule(std::move(program), evaluate_,
                               {.most_expanded_elements = 768, .concat_in_place = true});
  }

  Isa isa_ = chosen_isa();
  plan::Evaluator evaluate_;
  mutable ThreadPool pool_;
};

}  // namespace

std::unique_ptr<plan::Backend> make_backend(int threads, plan::Evaluator evaluate) {
  return std::make_unique<CpuBackend>(threads, evaluate);
}

}  // namespace ebb::cpu
