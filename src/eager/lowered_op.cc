#include "eager/lowered_op.h"

#include <algorithm>
#include <limits>

#include "ir/random.h"
#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"

namespace ebb::eager {
namespace {

// Thrown out of a lowering rule that needs a size which has not been measured yet.
struct Unmeasured {
  Value size;
};

class OperandSignature final : public Signature {
 public:
  OperandSignature(const Operands& operands, LoweredOp& lowered)
      : Signature(operands.node(), types(operands)), operands_(operands), lowered_(lowered) {}

  const SomeInts& passed_ints(int /*i*/) const override { return none_; }
  const SomeInts& settled_ints(int /*i*/) const override { return none_; }

 private:
  static std::vector<InputType> types(const Operands& operands) {
    std::vector<InputType> all;
    for (const Edge x : operands.node().inputs) {
      all.push_back({x.type().dtype, operands.shape(all.size()), x.node, x.index});
    }
    return all;
  }

  // What is not required stays unknown, so that x[i] has one Kernel for every i.
  std::optional<Tensor> value(int i, bool required) const override {
    std::vector<int>& asked = required ? lowered_.deciders : lowered_.offsets;
    if (std::find(asked.begin(), asked.end(), i) == asked.end()) asked.push_back(i);
    return required ? std::optional(operands_.tensor(i)) : std::nullopt;
  }

  const Operands& operands_;
  LoweredOp& lowered_;
  SomeInts none_;
};

class OpLowering final : public Lowering {
 public:
  OpLowering(const Operands& operands, std::span<const int64_t> sizes,
             const SessionOptions& options)
      : node_(operands.node()), sizes_(sizes), options_(options), signature_(operands, result_) {
    builder_.origin = 0;
    for (size_t i = 0; i < operands.size(); ++i) {
      inputs_.push_back(builder_.input(lowered(operands.dtype(i)), operands.shape(i).to_vector()));
    }
    draw_ = builder_.input(DType::kInt64, {});
  }

  LoweredOp run() && {
    outputs_ = infer(node_, signature_);
    try {
      give(node_.def->lower(*this));
    } catch (const Unmeasured& unmeasured) {
      result_.measures = true;
      add_result(unmeasured.size, DType::kInt64);
    } catch (const Error& error) {
      if (std::string_view(error.what()).starts_with(node_.label())) throw;
      fail(error.code(), "{}: {}", node_.label(), error.what());
    }
    result_.program = std::move(builder_.program);
    result_.program.feeds = result_.program.inputs;
    ir::prune(result_.program);
    return std::move(result_);
  }

  ir::Builder& builder() override { return builder_; }
  const Signature& signature() const override { return signature_; }
  const std::vector<Value>& inputs() const override { return inputs_; }
  const Type& output(int i) const override { return outputs_[i]; }
  Value variable() override { return input(0); }

  int64_t measure(Value count) override {
    if (measured_ == sizes_.size()) throw Unmeasured{count};
    return sizes_[measured_++];
  }

  Value constant(const Tensor& value) override {
    return builder_.constant(value.dtype() == DType::kString ? result_.strings.encode(value)
                                                             : value);
  }

  Value uniform(DType dtype, const Dims& dims) override {
    const uint64_t key = ir::draw_key(ir::mix(options_.seed + ir::kGoldenRatio), streams_++);
    return random(key, draw_, dtype, dims);
  }

 private:
  void give(const Values& values) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Value x = values.at(i);
      if (outputs_[i].dtype < DType::kFloat32 || outputs_[i].dtype > DType::kFloat16) {
        signature_.fail("a tensor cannot hold {}.", outputs_[i].dtype);
      }
      add_result(x, outputs_[i].dtype);
      if (!options_.check_numerics || !is_floating(x.dtype())) continue;
      check(abs(x) < std::numeric_limits<double>::infinity(), x,
            fmt::format("it gave {{value}}{}, which check_numerics forbids.",
                        x.rank() == 0 ? "" : " at {index}"));
    }
  }

  void add_result(Value value, DType dtype) {
    builder_.program.results.push_back(value.id);
    result_.types.push_back({dtype, value.dims()});
  }

  const Node& node_;
  std::span<const int64_t> sizes_;
  const SessionOptions& options_;
  LoweredOp result_;
  OperandSignature signature_;
  ir::Builder builder_;
  std::vector<Value> inputs_;
  Value draw_;
  Types outputs_;
  size_t measured_ = 0, streams_ = 0;
};

}  // namespace

LoweredOp lower_op(const Operands& operands, std::span<const int64_t> sizes,
                   const SessionOptions& options) {
  const DefaultFloatMode float_mode;
  return OpLowering(operands, sizes, options).run();
}

}  // namespace ebb::eager
