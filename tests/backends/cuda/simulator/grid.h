// Running a kernel that was compiled for the host over its launch grid.
#pragma once

#include <cstdint>

namespace ebb::simulator {

using KernelFunction = void (*)(const void* arguments);

/// One launch at a time. Aborts if the threads of a block disagree on their barriers.
void run_grid(KernelFunction kernel, const void* arguments, int64_t blocks, int64_t shared_bytes);

/// Ends the process, for a mistake that a real GPU might not notice.
[[noreturn]] void give_up(const char* reason);

}  // namespace ebb::simulator
