#include "session/placement.h"

#include "tensor/fail.h"

namespace ebb {

void check_placement(const Node& node) {
  static const DeviceName kCpu{"localhost", 0, 0, "CPU", 0};
  const auto check = [&](const Node& placed) {
    const DeviceName& device = placed.context->device;
    if (device.matches(kCpu)) return;
    fail(Error::Code::kUnavailable,
         "{}{} is placed on {}, but this Session has only {}. Set SessionOptions::soft_placement "
         "to run it there.",
         node.label(),
         &placed == &node ? "" : fmt::format(" is colocated with {}, which", placed.label()),
         device.str(), kCpu.str());
  };
  check(node);
  for (const Node* leader : node.context->colocated) check(*leader);
}

}  // namespace ebb
