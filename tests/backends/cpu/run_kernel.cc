#include "backends/cpu/run_kernel.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/memory.h"

namespace ebb::test {
namespace {

constexpr int kGarbage = 0xFF;  // NaN as any float, -1 as a signed integer, and not a bool.

// Garbage between two margins, which must be unchanged at the end.
class Guarded {
 public:
  explicit Guarded(int64_t bytes, int64_t misalignment = 0)
      : begin_(kMargin + misalignment), end_(begin_ + bytes), block_(allocate(end_ + kMargin)) {
    std::memset(block_.get(), kGarbage, end_ + kMargin);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() {
    EXPECT_TRUE(untouched(0, begin_) && untouched(end_, end_ + kMargin)) << "written out of bounds";
  }

  std::byte* data() const { return block_.get() + begin_; }

 private:
  static constexpr int64_t kMargin = 2 * kAlignment;

  bool untouched(int64_t begin, int64_t end) const {
    return std::count(block_.get() + begin, block_.get() + end, std::byte{kGarbage}) == end - begin;
  }

  int64_t begin_, end_;
  Block block_;
};

// A node with the values of its operands, which can be run again and again.
class KernelCase {
 public:
  explicit KernelCase(ir::Value value) : shape_(value.dims()) {
    const ir::Program& program = value.builder->program;
    node_ = program[program.base(value.id)];
    const bool strided = node_.is<ir::MatMul>() || node_.is<ir::Copy>();
    for (const ir::Id id : node_.operands) {
      const ir::Node& operand = program[id];
      const ir::Strided window = strided ? program.window(id) : ir::Strided::dense(operand.dims);
      const cpu::Address address{static_cast<int32_t>(values_.size()),
                                 window.offset * size_of(operand.dtype)};
      operands_.push_back({operand.dtype, window.dims, window.strides, address});
      values_.push_back(reference_value({value.builder, strided ? program.base(id) : id}));
    }
  }

  Tensor run(const MakeKernel& make, const KernelOptions& options) const {
    std::vector<std::unique_ptr<Guarded>> memory;
    std::vector<std::byte*> buffers;
    const auto add_buffer = [&](int64_t bytes, DType dtype) {
      memory.push_back(std::make_unique<Guarded>(bytes, size_of(dtype)));
      return buffers.emplace_back(memory.back()->data());
    };
    for (const Tensor& value : values_) {
      const std::span<const std::byte> bytes = value.bytes();
      std::memcpy(add_buffer(std::ssize(bytes), value.dtype()), bytes.data(), bytes.size());
    }
    const auto result = static_cast<int32_t>(options.in_place ? 0 : buffers.size());
    add_buffer(node_.bytes(), node_.dtype);

    const std::unique_ptr<cpu::Kernel> kernel = make({node_, operands_, {result}, options.isa});
    const cpu::Scratch scratch = kernel->scratch();
    const int64_t stride = round_up(scratch.per_worker, kAlignment);
    const Guarded shared(scratch.shared), workers(stride * options.threads);
    cpu::ThreadPool pool(options.threads);
    kernel->run({buffers.data(), pool, shared.data(), workers.data(), stride});

    for (size_t i = options.in_place ? 1 : 0; i < values_.size(); ++i) {
      const std::span<const std::byte> bytes = values_[i].bytes();
      EXPECT_EQ(std::memcmp(buffers[i], bytes.data(), bytes.size()), 0) << "wrote operand " << i;
    }
    if (node_.is<ir::Check>()) return {};
    return TensorAccess::owned(TensorAccess::borrow(node_.dtype, shape_, buffers[result]));
  }

 private:
  Shape shape_;
  ir::Node node_;
  std::vector<cpu::Operand> operands_;
  std::vector<Tensor> values_;
};

}  // namespace

Tensor run_kernel(const MakeKernel& make, ir::Value value, const KernelOptions& options) {
  return KernelCase(value).run(make, options);
}

testing::AssertionResult matches_reference(const MakeKernel& make, ir::Value value,
                                           double tolerance, bool in_place) {
  const KernelCase kernel(value);
  const Tensor expected = reference_value(value);
  for (const cpu::Isa isa : cpu::supported_isas()) {
    const Tensor alone = kernel.run(make, {isa, 1, in_place});
    if (testing::AssertionResult close = close_to(alone, expected, tolerance); !close) {
      return close << " on " << name(isa);
    }
    if (!TensorAccess::identical(kernel.run(make, {isa, 3, in_place}), alone)) {
      return testing::AssertionFailure() << "1 and 3 threads differ on " << name(isa);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace ebb::test
