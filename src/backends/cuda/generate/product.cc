#include "backends/cuda/generate/product.h"

#include <array>

namespace ebb::cuda {
namespace {

std::string panel_type(std::string_view type, int64_t element_bytes,
                       const ProductShape::Reading& reading, int64_t extent, int64_t step,
                       int64_t own) {
  return fmt::format("Panel<{}, {}, {}, {}, {}, {}>", type, extent, step, own, reading.along_inner,
                     reading.packed ? kWidestAccess / element_bytes : 1);
}

std::optional<Pointer> place_of(Generator& out, ir::Id id) {
  return out.layout.is_stored(id) ? std::optional(out.layout.pointer(id)) : std::nullopt;
}

// Leaves the block's tile in shared memory, at `tile`.
void multiply_tile(Generator& out, StepWriter& step, const Product& product, const Tiling& tiling) {
  const ProductShape& shape = product.shape;
  const std::string_view type = type_of(out.program[product.id].dtype);
  const int64_t slice = tiling.steps * tiling.step;
  const auto bounded = [&](const Product::Operand& operand, int64_t extent, int64_t tile) {
    return fmt::format("[&](Index i, Index k, Index& offset) -> bool {{ return {}{}{}; }}",
                       extent % tile == 0 ? "" : fmt::format("(i < {}) & ", extent),
                       shape.k % slice == 0 ? "" : fmt::format("(k < {}) & ", shape.k),
                       operand.locate);
  };
  step.include("product.cuh");
  step.describe(fmt::format("{} in tiles of {}x{} ({}x{} a thread), {} steps of {}{}",
                            listed(std::array{shape.batch, shape.m, shape.n, shape.k}), tiling.rows,
                            tiling.columns, tiling.own_rows, tiling.own_columns, tiling.steps,
                            tiling.step,
                            tiling.fused ? "" : fmt::format(", {} slices", tiling.slices)));
  step.count_to(shape.k);
  step.line(
      "using P = Tile<{}, {},", type,
      panel_type(type, shape.element_bytes, shape.a, tiling.rows, tiling.step, tiling.own_rows));
  step.line("    {}, {}, {}>;",
            panel_type(type, shape.element_bytes, shape.b, tiling.columns, tiling.step,
                       tiling.own_columns),
            tiling.steps, tiling.ahead);
  step.line("const Index batch = matrix % {0}, first_k = matrix / {0} * {1};", shape.batch, slice);
  const std::string a = step.input(product.a.id), b = step.input(product.b.id);
  step.line(
      "const auto* tile = P::multiply<Index>({}, {}, first_row - matrix * {}, first_column, "
      "first_k,",
      a, b, shape.m);
  step.line("    {},", bounded(product.a, shape.m, tiling.rows));
  step.line("    {});", bounded(product.b, shape.n, tiling.columns));
}

}  // namespace

void add_tiled(Generator& out, StepWriter step, const plan::Group& group, const Product& product) {
  const ProductShape& shape = product.shape;
  Demands demands = demands_of(out.program, group, out.layout);
  const Tiling tiling = choose_tiling(shape, demands, out.device.processors);
  ProductSource source{product.id,
                       "s.load_sum<P::kTeams>(tile, P::kSize, [&](Index row, Index column) {\n"
                       "    return (row - first_row) * P::kPitch + column - first_column; })"};
  if (tiling.fused) {
    source.place = place_of(out, product.id);
    source.window = product.window;
  } else {
    demands = {.size = tiling.slices * group.size};
    source.place = out.layout.scratch(demands.size * shape.element_bytes);
  }

  const Shares shares = tile_shares(demands, shape.m, shape.n, tiling.rows, tiling.columns);
  locate_tile(step, shares);
  multiply_tile(out, step, product, tiling);
  const Grid grid{.shared_bytes = tiling.shared_bytes(shape),
                  .light = shape.multiply_adds() * 2 + demands.instructions <= Demands::kMostLight,
                  .least_resident = shares.blocks() > out.device.processors ? 2 : 1};
  finish_with_group(out, std::move(step),
                    tiling.fused ? std::span(group.nodes) : std::span(&product.id, 1), shares,
                    source, grid);
  if (!tiling.fused)
    add_epilogue(out, group, product.id, *source.place, tiling.slices, product.window);
}

void add_epilogue(Generator& out, const plan::Group& group, ir::Id product, const Pointer& sums,
                  int64_t terms, const std::optional<ir::Strided>& window) {
  std::optional<Pointer> place = place_of(out, product);
  if (place && place->address == sums.address) place.reset();
  if (!place && group.nodes.size() == 1) return;
  Demands demands = demands_of(out.program, group, out.layout);
  demands.instructions += 4.0 * static_cast<double>(terms * group.size);
  demands.streams += static_cast<int>(std::min<int64_t>(terms, 8));
  add_fused(out, group, demands, [&](StepWriter& step, const Shares& shares) {
    const std::string value = fmt::format(
        "s.load_sum<{}>({}, {}, [](Index row, Index column) {{ return row * {} + column; }})",
        terms, step.input(sums, type_of(out.program[product].dtype)), group.size, shares.columns);
    return ProductSource{product, value, place, window};
  });
}

Pointer place_for_library(Generator& out, ir::Id value) {
  const std::optional<Pointer> place = place_of(out, value);
  return place && !out.is_guarded(*place) ? *place : out.layout.scratch(out.program[value].bytes());
}

}  // namespace ebb::cuda
