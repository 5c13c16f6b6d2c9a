// Choosing a node's rule, and the rules that are too short for a file of their own.
#include <algorithm>
#include <numeric>

#include "backends/reference/reference.h"
#include "backends/reference/rules.h"
#include "ir/random.h"
#include "tensor/float_mode.h"

namespace ebb::reference {
namespace {

Tensor value_of(const ir::Input& input, const ir::Node& /*node*/, Operands /*operands*/) {
  fail("Input {} has no value outside a run.", input.index);
}

Tensor value_of(const ir::Constant& constant, const ir::Node& /*node*/, Operands /*operands*/) {
  return TensorAccess::owned(constant.value);
}

Tensor value_of(const ir::Iota& /*iota*/, const ir::Node& node, Operands /*operands*/) {
  Tensor result = uninitialized(node);
  const std::span<int64_t> out = result.mutable_values<int64_t>();
  std::iota(out.begin(), out.end(), int64_t{0});
  return result;
}

Tensor value_of(const ir::Random& random, const ir::Node& node, Operands operands) {
  const uint64_t key = ir::draw_key(random.key, operands[0].item<int64_t>());
  Tensor result = uninitialized(node);
  with_floating_type(node.dtype, [&]<class T>(T) {
    T* out = write<T>(result);
    for (int64_t i = 0; i < result.size(); ++i) out[i] = ir::uniform<T>(key, i);
  });
  return result;
}

Tensor value_of(const ir::Check& check, const ir::Node& node, Operands operands) {
  const std::span<const bool> ok = operands[0].values<bool>();
  const auto bad = std::find(ok.begin(), ok.end(), false);
  if (bad != ok.end()) ir::fail_check(check, node.origin, operands[1], bad - ok.begin());
  return {};
}

}  // namespace

Tensor evaluate(const ir::Node& node, std::span<const Tensor> operands) {
  const DefaultFloatMode float_mode;
  return std::visit([&](const auto& primitive) { return value_of(primitive, node, operands); },
                    node.primitive);
}

}  // namespace ebb::reference
