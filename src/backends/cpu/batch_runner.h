// Running a plan::BatchLoop.
#pragma once

#include <functional>
#include <memory>

#include "backends/cpu/thread_pool.h"
#include "plan/batch_loop.h"

namespace ebb::cpu {

/// Makes one of the loop's programs ready to run on the given threads.
using Compiler = std::function<std::unique_ptr<plan::Executable>(ir::Program, ThreadPool&)>;

std::unique_ptr<plan::Executable> make_batch_runner(plan::BatchLoop loop, ThreadPool& pool,
                                                    const Compiler& compile);

}  // namespace ebb::cpu
