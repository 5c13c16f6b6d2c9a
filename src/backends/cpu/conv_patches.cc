#include "backends/cpu/conv_patches.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace ebb::cpu {
namespace {

/// Evenly spaced positions along one axis that share their taps.
struct AxisRun {
  int64_t position, positions;
  int64_t tap, taps;
  int64_t read;  ///< What the first tap of the first position reads.
};

/// How positions and taps advance within the runs of an axis, and the reads with each.
struct AxisRuns {
  int64_t position_step, read_per_position;
  int64_t tap_step, read_per_tap;
  std::vector<AxisRun> runs;
};

AxisRuns cut_axis(const PatchGeometry& geometry, int axis) {
  const ir::Window& window = geometry.window;
  const int64_t stride = window.stride[axis], dilation = window.dilation[axis];
  const int64_t padding = window.padding[axis];
  const int64_t read_size = geometry.read[axis + 1], written_size = geometry.written[axis + 1];
  const int64_t common = std::gcd(stride, dilation);
  AxisRuns cut = geometry.backward ? AxisRuns{stride, 1, stride / common, -dilation / common}
                                   : AxisRuns{1, stride, 1, dilation};

  const auto run_at = [&](int64_t position) {
    AxisRun run{.position = position, .positions = 1};
    for (int64_t tap = window.size[axis]; tap-- > 0;) {
      const int64_t reach = tap * dilation - padding;
      if (geometry.backward && (position - reach) % stride != 0) continue;
      const int64_t read =
          geometry.backward ? (position - reach) / stride : position * stride + reach;
      if (read >= 0 && read < read_size) run = {position, 1, tap, run.taps + 1, read};
    }
    return run;
  };
  for (int64_t phase = 0; phase < std::min(cut.position_step, written_size); ++phase) {
    cut.runs.push_back(run_at(phase));
    for (int64_t at = phase + cut.position_step; at < written_size; at += cut.position_step) {
      const AxisRun next = run_at(at);
      if (AxisRun& last = cut.runs.back(); next.tap == last.tap && next.taps == last.taps) {
        ++last.positions;
      } else {
        cut.runs.push_back(next);
      }
    }
  }
  // A step that no run takes may be of any size, and must not overflow an offset.
  if (cut.position_step >= written_size) cut.position_step = 0;
  if (cut.read_per_position >= read_size) cut.read_per_position = 0;
  if (cut.tap_step >= window.size[axis]) cut.tap_step = 0;
  if (std::abs(cut.read_per_tap) >= read_size) cut.read_per_tap = 0;
  return cut;
}

}  // namespace

std::span<const Offsets> Lattice::list(int64_t begin, std::span<Offsets> table) const {
  const auto [outer, middle, inner] = loops;
  const int64_t count = std::min(std::ssize(table), size() - begin);
  if (count == 0) return {};
  int64_t k = begin % inner.count, j = begin / inner.count % middle.count;
  int64_t i = begin / inner.count / middle.count;
  for (Offsets *to = table.data(), *end = to + count; to < end; k = 0) {
    Offsets at{
        first.a + i * outer.stride.a + j * middle.stride.a + k * inner.stride.a,
        first.other + i * outer.stride.other + j * middle.stride.other + k * inner.stride.other};
    for (int64_t left = std::min(inner.count - k, end - to); left > 0; --left) {
      *to++ = at;
      at = {at.a + inner.stride.a, at.other + inner.stride.other};
    }
    if (++j == middle.count) {
      j = 0;
      ++i;
    }
  }
  return table.first(count);
}

std::vector<Patch> cut_into_patches(const PatchGeometry& geometry, int64_t images) {
  const ir::Dims read = ir::dense_strides(geometry.read);
  const ir::Dims written = ir::dense_strides(geometry.written);
  const ir::Dims filter = ir::dense_strides(
      {geometry.window.size[0], geometry.window.size[1], geometry.channels, geometry.filter_row});
  const AxisRuns axes[] = {cut_axis(geometry, 0), cut_axis(geometry, 1)};

  const auto narrow = [&](Patch& patch, int axis, const AxisRun& run) {
    const AxisRuns& cut = axes[axis];
    const int64_t read_stride = read[axis + 1], written_stride = written[axis + 1];
    patch.positions.first.a += run.read * read_stride;
    patch.positions.first.other += run.position * written_stride;
    patch.positions.loops[axis + 1] = {
        run.positions, {cut.read_per_position * read_stride, cut.position_step * written_stride}};
    patch.taps.first.other += run.tap * filter[axis];
    patch.taps.loops[axis] = {run.taps,
                              {cut.read_per_tap * read_stride, cut.tap_step * filter[axis]}};
  };
  Patch whole{};
  whole.taps.loops[2] = {geometry.channels, {1, filter[2]}};

  std::vector<Patch> patches;
  for (int64_t image = 0; image < geometry.read[0]; image += images) {
    whole.positions.first = {image * read[0], image * written[0]};
    whole.positions.loops[0] = {std::min(images, geometry.read[0] - image), {read[0], written[0]}};
    for (const AxisRun& rows : axes[0].runs) {
      for (const AxisRun& columns : axes[1].runs) {
        Patch& patch = patches.emplace_back(whole);
        narrow(patch, 0, rows);
        narrow(patch, 1, columns);
      }
    }
  }
  return patches;
}

}  // namespace ebb::cpu
