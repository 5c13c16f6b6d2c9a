// The simulated GPU's streams. One thread does their work, late, and by turns in either order, so
// that a host which does not wait, or a stream which does not, sees stale memory.
#pragma once

#include <cuda.h>

#include <functional>

namespace ebb::simulator {

using Work = std::function<void()>;

/// Runs `work` after what the stream already has, or records it if the stream is being captured.
void enqueue(CUstream stream, Work work);

void begin_capture(CUstream stream);
Work end_capture(CUstream stream);

/// Of every stream. A real driver waits likewise before it frees memory.
void finish_all_work();

}  // namespace ebb::simulator
