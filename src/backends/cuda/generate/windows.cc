// Conv, as cuDNN's or as a product whose operand is the image's patches, and Pool.
#include <algorithm>
#include <array>

#include "backends/cuda/generate/product.h"

namespace ebb::cuda {
namespace {

using ConvMode = ir::Conv::Mode;

// Declares `Down` and `Across`.
void declare_sweeps(StepWriter& step, const ir::Window& window, const ir::Dims& x,
                    const ir::Dims& y) {
  step.include("windows.cuh");
  for (const int axis : {0, 1}) {
    step.line("using {} = Sweep<Index, {}, {}, {}, {}, {}, {}>;", axis == 0 ? "Down" : "Across",
              x[axis + 1], y[axis + 1], window.size[axis], window.stride[axis],
              window.dilation[axis], window.padding[axis]);
    step.count_to(y[axis + 1] * window.stride[axis] + window.size[axis] * window.dilation[axis]);
  }
}

// The filter [kh, kw, c, o] in the order [o, kh, kw, c].
ir::Strided by_output(const ir::Dims& filter) {
  return {{filter[3], ir::product(filter) / filter[3]}, {1, filter[3]}};
}

bool add_library_convolution(Generator& out, const plan::Group& group, ir::Id id,
                             const LibraryConvolution& convolution) {
  auto call = out.device.libraries.prepare(convolution);
  if (!call) return false;
  const ir::Node& node = out.program[id];
  const bool gives_filter = convolution.conv.mode == ConvMode::kFilter;
  const ir::Node& filter = gives_filter ? node : out.program[node.operands[1]];
  const Pointer reordered = out.layout.scratch(filter.bytes());
  const ir::Strided dense = ir::Strided::dense({filter.size()});
  const Pointer second = out.layout.pointer(node.operands[1]);
  if (!gives_filter) {
    add_moves(out, "reorder",
              {{second, by_output(filter.dims), reordered, dense, size_of(node.dtype)}});
  }
  const Pointer result = gives_filter ? reordered : place_for_library(out, id);
  StepWriter step(out, "cudnn");
  step.add_input(out.layout.pointer(node.operands[0]));
  step.add_input(gives_filter ? second : reordered);
  step.add_output(result);
  step.add_output(out.layout.scratch(call->workspace_bytes()));
  std::move(step).finish(std::move(call));
  add_epilogue(out, group, id, result, 1,
               gives_filter ? std::optional(by_output(filter.dims)) : std::nullopt);
  return true;
}

// One product for each group. Only channels are neighbours in memory.
Product product_of(Generator& out, ir::Id id, const LibraryConvolution& convolution) {
  const ir::Node& node = out.program[id];
  const auto& [conv, dtype, x, y] = convolution;
  const int64_t groups = conv.groups, inputs = x[3] / groups, outputs = y[3] / groups;
  const int64_t taps = conv.window.size[0] * conv.window.size[1], bytes = size_of(dtype);
  const auto reading = [&](size_t operand, bool along_inner, int64_t channels) {
    const Pointer pointer = out.layout.pointer(node.operands[operand]);
    return ProductShape::Reading{along_inner, is_packed(ir::Strided::dense({channels}), pointer,
                                                        bytes, kWidestAccess / bytes)};
  };
  Product product{.id = id, .a = {node.operands[0]}, .b = {node.operands[1]}};
  product.b.locate = fmt::format("(offset = k * {} + batch * {} + i, true)", y[3], outputs);
  switch (conv.mode) {
    case ConvMode::kForward:
      product.shape = {groups,
                       y[0] * y[1] * y[2],
                       outputs,
                       taps * inputs,
                       bytes,
                       reading(0, true, inputs),
                       reading(1, false, outputs)};
      product.a.locate = "C::patch(batch, i, k, offset)";
      break;
    case ConvMode::kInput:
      product.shape = {groups,
                       x[0] * x[1] * x[2],
                       inputs,
                       taps * outputs,
                       bytes,
                       reading(0, true, outputs),
                       reading(1, true, outputs)};
      product.a.locate = "C::reader(batch, i, k, offset)";
      product.b.locate = "C::weight(batch, i, k, offset)";
      break;
    case ConvMode::kFilter:
      product.shape = {groups,
                       taps * inputs,
                       outputs,
                       y[0] * y[1] * y[2],
                       bytes,
                       reading(0, false, inputs),
                       reading(1, false, outputs)};
      product.a.locate = "C::patch(batch, k, i, offset)";
      break;
  }
  const ProductShape& shape = product.shape;
  if (groups > 1) product.window = {{groups, shape.m, shape.n}, {shape.n, groups * shape.n, 1}};
  return product;
}

bool is_worth_cudnn(const Generator& out, const ProductShape& shape) {
  const bool tensor_cores = out.device.tf32 && shape.element_bytes == sizeof(float);
  // Narrow groups would leave most of each tile empty.
  return shape.multiply_adds() >= (shape.batch > 1 ? 0x1p22 : tensor_cores ? 0x1p27 : 0x1p33);
}

}  // namespace

void add_convolution(Generator& out, const plan::Group& group, ir::Id id) {
  const ir::Node& node = out.program[id];
  const ir::Conv& conv = *node.as<ir::Conv>();
  const ir::Dims &first = out.program[node.operands[0]].dims,
                 &second = out.program[node.operands[1]].dims;
  const LibraryConvolution convolution{conv, node.dtype,
                                       conv.mode == ConvMode::kInput ? node.dims : first,
                                       conv.mode == ConvMode::kForward ? node.dims
                                       : conv.mode == ConvMode::kInput ? first
                                                                       : second};
  const Product product = product_of(out, id, convolution);
  const bool aligned = std::all_of(node.operands.begin(), node.operands.end(), [&](ir::Id operand) {
    return out.layout.pointer(operand).address.offset % kWidestAccess == 0;
  });
  if (aligned && is_worth_cudnn(out, product.shape) &&
      add_library_convolution(out, group, id, convolution)) {
    return;
  }
  StepWriter step(out, "conv");
  declare_sweeps(step, conv.window, convolution.x, convolution.y);
  step.line("using C = Convolution<Index, Down, Across, {}, {}, {}>;", convolution.x[3],
            convolution.y[3], conv.groups);
  add_tiled(out, std::move(step), group, product);
}

void add_pool(Generator& out, ir::Id id) {
  using Mode = ir::Pool::Mode;
  constexpr std::array kFunctions{"max_pick", "max_spread", "sum", "sum_spread"};
  const ir::Node& node = out.program[id];
  const auto& [mode, window] = *node.as<ir::Pool>();
  const bool spreads = mode == Mode::kMaxSpread || mode == Mode::kSumSpread;
  const ir::Dims& other = out.program[node.operands.back()].dims;
  const int64_t channels = node.dims.back();
  int64_t vector = kRunLength;
  for (const ir::Id operand : node.operands) {
    const Pointer pointer = out.layout.pointer(operand);
    if (!is_packed(ir::Strided::dense({channels}), pointer, size_of(node.dtype), vector))
      vector = 1;
  }

  StepWriter step(out, "pool");
  declare_sweeps(step, window, spreads ? node.dims : other, spreads ? other : node.dims);
  const std::string type = fmt::format("Pack<{}, {}>", type_of(node.dtype), vector);
  std::string operands, name;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    if (i == 0 || node.operands[i] != node.operands[0]) {
      name = step.input(out.layout.pointer(node.operands[i]), type);
    }
    operands += ", " + name;
  }
  Grid grid = step.for_each_item(node.size() / vector);
  step.line("{}[item] = Pooling<{}, Index, Down, Across, {}, {}>::{}(item{});",
            step.output(out.layout.pointer(id), type), type_of(node.dtype), channels / vector,
            vector, kFunctions[static_cast<size_t>(mode)], operands);
  grid.light = grid.blocks == 1;
  std::move(step).finish(grid);
}

}  // namespace ebb::cuda
