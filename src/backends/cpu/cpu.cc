#include "backends/cpu/cpu.h"

#include "backends/reference/reference.h"

namespace ebb::cpu {

// Temporary, until the planner lands.
std::unique_ptr<plan::Backend> make_backend(int, plan::Evaluator) {
  return reference::make_backend();
}

}  // namespace ebb::cpu
