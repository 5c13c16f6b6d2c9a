#include <cstring>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "tensor/access.h"

namespace ebb::cpu {

std::unique_ptr<Kernel> make_check(const KernelSpec& spec) {
  return closure([check = *spec.node.as<ir::Check>(), origin = spec.node.origin,
                  conditions = spec.operands[0].address, count = ir::product(spec.operands[0].dims),
                  x = spec.operands[1]](const Frame& frame) {
    const std::byte* ok = frame.at(conditions);
    if (const void* bad = std::memchr(ok, 0, count)) {
      ir::fail_check(check, origin, TensorAccess::borrow(x.dtype, x.dims, frame.at(x.address)),
                     static_cast<const std::byte*>(bad) - ok);
    }
  });
}

}  // namespace ebb::cpu
