#include <numeric>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"

namespace ebb::cpu {

std::unique_ptr<Kernel> make_iota(const KernelSpec& spec) {
  const Ranges elements(spec.node.size(), sizeof(int64_t));
  return closure([elements, result = spec.result](const Frame& frame) {
    auto* out = frame.at<int64_t>(result);
    elements.run(frame,
                 [&](Range range) { std::iota(out + range.begin, out + range.end, range.begin); });
  });
}

}  // namespace ebb::cpu
