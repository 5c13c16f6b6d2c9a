// Every tiling is given a time by a rough model of the device, in cycles, and the least wins.
// Timing them instead would make results depend on the day.
#include "backends/cuda/generate/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cuda/generate/fused.h"

namespace ebb::cuda {
namespace {

// Every device from compute capability 8.0 on lets a block have this much.
constexpr int64_t kMostSharedBytes = 94 << 10;
constexpr int64_t kLongestSide = 256, kMostSlices = 256, kMostTeams = 64;

int64_t panel_bytes(const ProductShape& shape, const Tiling& tiling) {
  const auto of = [&](const ProductShape::Reading& reading, int64_t extent) {
    return extent * (tiling.step * shape.element_bytes + (reading.along_inner ? kWidestAccess : 0));
  };
  return of(shape.a, tiling.rows) + of(shape.b, tiling.columns);
}

double cycles_of(const ProductShape& shape, const Tiling& tiling, const Demands& group,
                 int processors) {
  const auto real = [](int64_t n) { return static_cast<double>(n); };
  const double own = real(tiling.own_rows * tiling.own_columns), bytes = real(shape.element_bytes);
  const double tile = real(tiling.rows * tiling.columns), inner = real(tiling.steps * tiling.step);
  const double blocks = real(shape.batch * ceil_div(shape.m, tiling.rows) *
                             ceil_div(shape.n, tiling.columns) * tiling.slices);
  const double epilogue = group.instructions / real(group.size) / 100;  // For each element.

  const double rate = (own >= 64 ? 95 : own >= 32 ? 82 : 60) * 4 / bytes;
  const double fetched = (real(std::min(tiling.rows, shape.m)) * (shape.a.packed ? 1 : 3) +
                          real(std::min(tiling.columns, shape.n)) * (shape.b.packed ? 1 : 3)) *
                         inner * bytes;
  const double arithmetic = tile * inner / rate, memory = fetched / 32;
  const double block = std::max(arithmetic, memory) + std::min(arithmetic, memory) / 4 +
                       4 * bytes * own + (tiling.fused ? tile * epilogue : 0);
  // What a block spends waiting can be filled only by the others on its multiprocessor.
  const double waiting = 1500 + 50 * real(tiling.steps) + 8 * real(tiling.teams());
  const double turns = std::ceil(blocks / processors), resident = own >= 64 ? 1.5 : 2.5;
  double cycles = turns * block + waiting * std::max(1.0, turns / resident);
  if (!tiling.fused) {
    cycles += 4000 + 60 * real(tiling.slices) +
              real(group.size) * (real(tiling.slices) * bytes / 12 + epilogue) / processors;
  }
  // Other kernels could use the multiprocessors that this one leaves free.
  return cycles + 0.3 * blocks * block / processors;
}

// Fills in the rest of `tiling`, if it can be run.
bool complete(Tiling& tiling, const ProductShape& shape, const Demands& group, int64_t slices) {
  const int64_t team = tiling.rows / tiling.own_rows * (tiling.columns / tiling.own_columns);
  if (team == 0 || team > kThreads || tiling.teams() > kMostTeams) return false;
  constexpr int64_t kStepBytes = 16 << 10;
  const int64_t shortest = std::max<int64_t>(4 * tiling.teams(), 8),
                slice = ceil_div(shape.k, slices);
  for (tiling.step = shortest; tiling.step < slice; tiling.step *= 2) {
    if (2 * tiling.step * (tiling.rows + tiling.columns) * shape.element_bytes > kStepBytes) break;
  }
  tiling.steps = ceil_div(slice, tiling.step);
  tiling.slices = ceil_div(shape.k, tiling.steps * tiling.step);
  tiling.ahead = std::min<int64_t>(tiling.steps, 3);
  tiling.fused = tiling.slices == 1 && (!group.whole_rows || tiling.columns >= shape.n);
  return tiling.shared_bytes(shape) <= kMostSharedBytes;
}

}  // namespace

int64_t Tiling::shared_bytes(const ProductShape& shape) const {
  return kRowReductionBytes + std::max(std::min(ahead + 1, steps) * panel_bytes(shape, *this),
                                       teams() * rows * (columns + 4) * shape.element_bytes);
}

Tiling choose_tiling(const ProductShape& shape, const Demands& group, int processors) {
  const bool light = shape.multiply_adds() * 2 + group.instructions <= Demands::kMostLight;
  Tiling best{};
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](Tiling tiling) {
    for (int64_t slices = 1; slices <= std::min(kMostSlices, ceil_div(shape.k, 32));
         slices += ceil_div(slices, 4)) {
      if (!complete(tiling, shape, group, slices)) return;
      constexpr double kLaunch = 3000;  // Which one block saves, by joining a chain.
      const bool chains =
          light && tiling.fused && tiling.rows >= shape.m && tiling.columns >= shape.n;
      const double cycles = cycles_of(shape, tiling, group, processors) - (chains ? kLaunch : 0);
      if (cycles >= least) continue;
      least = cycles;
      best = tiling;
    }
  };
  for (int64_t rows = 4; rows <= kLongestSide; rows *= 2) {
    for (int64_t columns = 4; columns <= kLongestSide; columns *= 2) {
      consider({rows, columns, 4, 4});
      if (shape.element_bytes > 4) continue;  // More would not fit in the registers.
      consider({rows, columns, 8, 4});
      consider({rows, columns, 8, 8});
    }
  }
  return best;
}

}  // namespace ebb::cuda
