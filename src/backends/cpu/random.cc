#include "ir/random.h"

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/loops.h"
#include "tensor/elements.h"

namespace ebb::cpu {

std::unique_ptr<Kernel> make_random(const KernelSpec& spec) {
  constexpr int64_t kDrawCost = 16;
  const Ranges elements(spec.node.size(), kDrawCost);
  const RandomLoop loop = find_random_loop(spec.isa, spec.node.dtype);
  const uint64_t key = spec.node.as<ir::Random>()->key;
  const int64_t bytes = size_of(spec.node.dtype);
  const Address draw = spec.operands[0].address, result = spec.result;
  return closure([=](const Frame& frame) {
    const uint64_t own_key = ir::draw_key(key, *frame.at<const int64_t>(draw));
    elements.run(frame, [&](Range range) {
      loop(frame.at(result) + range.begin * bytes, own_key, range.begin, range.end - range.begin);
    });
  });
}

}  // namespace ebb::cpu
