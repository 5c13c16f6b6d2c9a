#include "backends/cuda/backend.h"

#include <bit>

#include "backends/cuda/feed_checks.h"
#include "backends/cuda/generate/generator.h"
#include "backends/cuda/runtime/compiler.h"
#include "backends/cuda/runtime/graph.h"
#include "backends/cuda/runtime/queue.h"
#include "backends/cuda/runtime/vendor.h"
#include "ir/failures.h"
#include "plan/observer.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb::cuda {
namespace {

// A GPU has memory to spare and needs large kernels, so it keeps far larger products whole.
plan::Target target_for(const Gpu& gpu) {
  return {.blocks = {.least_bytes = int64_t{512} << 20, .block_bytes = int64_t{128} << 20},
          .unshared_bytes = static_cast<int64_t>(gpu.memory / 512)};
}

// What the plans of one back end share.
struct Resources {
  Resources(const Options& options, const Gpu& its_gpu)
      : gpu(its_gpu),
        tf32(options.tf32),
        pool(options.threads),
        libraries(gpu, tf32),
        queue(std::make_shared<Queue>(gpu)) {}
  Resources(const Resources&) = delete;
  Resources& operator=(const Resources&) = delete;
  ~Resources() { queue->close(); }

  const Gpu& gpu;
  bool tf32;
  cpu::ThreadPool pool;
  VendorLibraries libraries;
  std::shared_ptr<Queue> queue;
};

class CudaExecutable final : public plan::Executable, Queue::Job, plan::Timed {
 public:
  CudaExecutable(plan::Schedule schedule, int feeds, std::unique_ptr<plan::Executable> feed_checks,
                 Resources& shared)
      : schedule_(std::move(schedule)),
        feeds_(feeds),
        feed_checks_(std::move(feed_checks)),
        shared_(shared) {
    Generated generated =
        generate(schedule_, feeds, {shared.gpu.processors, shared.libraries, shared.tf32});
    Launches launches = make_launches(generated.steps);
    footprint_ = std::move(generated.footprint);
    can_fail_ = generated.can_fail;
    kernels_ = load_kernels(shared.gpu, launches.sources, shared.pool);
    launches_ = std::move(launches.launches);
    if (footprint_.constants.empty()) return;
    constants_ = allocate_on(shared.gpu, footprint_.constant_bytes);
    for (const auto& [offset, value] : footprint_.constants) {
      shared.queue->write(constants_.get() + offset, value.bytes().data(),
                          std::ssize(value.bytes()));
    }
  }
  ~CudaExecutable() override { shared_.queue->drain(); }

  int64_t arena_bytes() const override { return feed_checks_ ? feed_checks_->arena_bytes() : 0; }
  int64_t working_bytes() const override { return footprint_.arena_bytes; }
  int64_t constant_bytes() const override { return footprint_.constant_bytes; }
  std::shared_ptr<Sender> sender() const override { return shared_.queue; }

  bool reserve(std::byte* const* buffers) const override {
    return shared_.queue->reserve(*this, buffers);
  }

  void run(std::byte* const* buffers) const override {
    if (feed_checks_) feed_checks_->run(buffers);
    plan::Observer* observer = plan::Observer::current();
    if (observer != nullptr) shared_.queue->drain();  // Earlier runs are not this one's time.
    const auto start = observer != nullptr ? plan::Clock::now() : plan::Clock::time_point();
    const Verdict verdict = shared_.queue->start(*this, buffers, can_fail_, shared_.pool);
    if (observer != nullptr) {
      shared_.queue->drain();
      observer->add(*this, 0, start);
    }
    if (verdict.failed != 0) report(verdict);
  }

  std::string explain(const std::function<std::string(int32_t)>& name) const override {
    const auto total = [](const std::vector<Transfer>& transfers) {
      int64_t bytes = 0;
      for (const Transfer& transfer : transfers) bytes += transfer.bytes;
      return readable_bytes(bytes);
    };
    std::string text =
        feed_checks_ ? "First the host checks the feeds:\n" + feed_checks_->explain(name) : "";
    text += plan::explain(schedule_, name) + "These become one graph of launches:\n";
    for (size_t i = 0; i < launches_.size(); ++i) {
      const std::vector<int64_t> after(launches_[i].after.begin(), launches_[i].after.end());
      text += fmt::format("{:4}  {}{}\n", i, launches_[i].summary,
                          after.empty() ? "" : ", after " + listed(after));
    }
    return text +
           fmt::format(
               "{} launches on GPU {}, {}. Arena: {}. Copies: {} from the host and {} to it.\n",
               launches_.size(), shared_.gpu.number, shared_.gpu.name,
               readable_bytes(footprint_.arena_bytes), total(footprint_.feeds),
               total(footprint_.results));
  }

 private:
  const Footprint& footprint() const override { return footprint_; }
  plan::KernelSummary summary(int64_t /*kernel*/) const override { return {"GPU"}; }

  ReadyGraph make_graph(std::vector<uint64_t> spaces, std::byte* const* buffers) const override {
    spaces[kConstants] = address_of(constants_.get());
    for (int input = feeds_; input < schedule_.program.inputs; ++input) {
      spaces.push_back(address_of(buffers[plan::kFirstInput + input]));
    }
    return cuda::make_graph(shared_.gpu, launches_, kernels_, spaces);
  }

  [[noreturn]] void report(const Verdict& verdict) const {
    const ir::Node& node = schedule_.program[static_cast<ir::Id>(verdict.failed - 1)];
    if (node.is<ir::Factorize>())
      ir::fail_pivot(node, verdict.index, std::bit_cast<ir::BadPivot>(verdict.value));
    const ir::Node& values = schedule_.program[node.operands[1]];
    const Tensor element = TensorAccess::borrow(values.dtype, {}, verdict.value);
    ir::fail_check(*node.as<ir::Check>(), node.origin, element, verdict.index, values.dims);
  }

  const plan::Schedule schedule_;
  int feeds_;
  std::unique_ptr<plan::Executable> feed_checks_;
  Resources& shared_;
  Footprint footprint_;
  bool can_fail_ = false;
  std::vector<Kernel> kernels_;
  std::vector<Launch> launches_;
  DeviceMemory constants_;
};

class CudaBackend final : public plan::Backend {
 public:
  CudaBackend(const Options& options, const plan::Backend& host, plan::Evaluator evaluate)
      : host_(host), evaluate_(evaluate), shared_(options, Gpu::get(options.gpu)) {
    compiler_identity(shared_.gpu.architecture);  // A missing compiler is best reported now.
  }

  std::unique_ptr<plan::Executable> compile(ir::Program program) const override {
    const int feeds = program.feeds;
    std::optional<ir::Program> checks = take_feed_checks(program);
    return std::make_unique<CudaExecutable>(
        plan::make_schedule(std::move(program), evaluate_, target_for(shared_.gpu)), feeds,
        checks ? host_.compile(std::move(*checks)) : nullptr, shared_);
  }

  std::shared_ptr<std::byte> allocate_state(int64_t bytes, bool zeroed) const override {
    DeviceMemory memory = allocate_on(shared_.gpu, bytes);
    if (zeroed) shared_.queue->write(memory.get(), nullptr, bytes);
    return memory;
  }

  void read_state(const std::byte* state, std::span<std::byte> to) const override {
    if (!to.empty()) shared_.queue->read(state, to.data(), std::ssize(to));
  }

  void write_state(std::byte* state, std::span<const std::byte> from) const override {
    if (!from.empty()) shared_.queue->write(state, from.data(), std::ssize(from));
  }

 private:
  const plan::Backend& host_;
  plan::Evaluator evaluate_;
  mutable Resources shared_;
};

}  // namespace

std::unique_ptr<plan::Backend> make_backend(const Options& options, const plan::Backend& host,
                                            plan::Evaluator evaluate) {
  return std::make_unique<CudaBackend>(options, host, evaluate);
}

}  // namespace ebb::cuda
