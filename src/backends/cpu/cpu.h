// The CPU back end: fused, vectorised and threaded.
#pragma once

#include <memory>

#include "plan/backend.h"

namespace ebb::cpu {

/// With `threads` at 0, it uses the cores this process may. `evaluate` folds constants.
std::unique_ptr<plan::Backend> make_backend(int threads, plan::Evaluator evaluate);

}  // namespace ebb::cpu
