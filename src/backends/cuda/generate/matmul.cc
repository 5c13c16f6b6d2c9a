// MatMul. A shallow one is part of its group's code and a large one goes to cuBLASLt. Those between
// are tiled, since a kernel that goes on with the group saves a launch and a trip through memory.
#include <algorithm>
#include <cstdlib>

#include "backends/cuda/generate/product.h"

namespace ebb::cuda {
namespace {

// The left operand as [batch, m, k], or the right as [batch, n, k].
struct Matrices {
  ir::Id id;
  Pointer pointer;
  ir::Strided batch;
  int64_t extent, stride, inner, inner_stride;

  bool along_inner() const {
    return extent == 1 || (inner > 1 && stride != 1 && std::abs(inner_stride) <= std::abs(stride));
  }

  ProductShape::Reading reading(int64_t element_bytes) const {
    ir::Strided window = batch;
    window.dims.insert(window.dims.end(),
                       {along_inner() ? extent : inner, along_inner() ? inner : extent});
    window.strides.insert(window.strides.end(), {along_inner() ? stride : inner_stride,
                                                 along_inner() ? inner_stride : stride});
    const int64_t count = kWidestAccess / element_bytes;
    return {along_inner(),
            window.dims.back() % count == 0 && is_packed(window, pointer, element_bytes, count)};
  }

  std::string offset(std::string_view matrix, std::string_view i) const {
    return fmt::format("{} + {} * {} + k * {}", offset_of(batch, matrix), i, stride, inner_stride);
  }
};

Matrices matrices_of(Generator& out, ir::Id id, bool right) {
  const ir::Strided window = out.program.window(id);
  const size_t rank = window.dims.size(), outer = rank - (right ? 1 : 2),
               inner = rank - (right ? 2 : 1);
  const ir::Strided batch{{window.dims.begin(), window.dims.end() - 2},
                          {window.strides.begin(), window.strides.end() - 2}};
  return {id,
          out.layout.pointer(id),
          batch,
          window.dims[outer],
          window.strides[outer],
          window.dims[inner],
          window.strides[inner]};
}

std::optional<LibraryProduct::Operand> for_library(const Matrices& x, bool right) {
  const ir::Strided batch = x.batch.coalesced();
  const int64_t batch_stride = batch.dims.empty() ? 0 : batch.strides[0];
  const bool along = x.along_inner();
  const int64_t pitch = along ? x.stride : x.inner_stride;
  if (batch.dims.size() > 1 || batch_stride < 0 || (along ? x.inner_stride : x.stride) != 1 ||
      pitch < (along ? x.inner : x.extent)) {
    return std::nullopt;
  }
  const int64_t offset = x.pointer.address.offset | kAlignment;
  return LibraryProduct::Operand{along == right, pitch, batch_stride, offset & -offset};
}

// The other operand, if all that the group does is to add one row to each of the product's.
std::optional<ir::Id> bias_of(const Generator& out, const plan::Group& group) {
  if (group.nodes.size() != 2 || out.layout.is_stored(group.product)) return std::nullopt;
  const ir::Node& sum = out.program[group.nodes[1]];
  if (!sum.is(ir::Opcode::kAdd)) return std::nullopt;
  const ir::Id other = sum.operands[out.program.base(sum.operands[0]) == group.product ? 1 : 0];
  const ir::Strided window = out.program.window(other).coalesced();
  const bool is_row = window.strides == ir::Dims{0, 1} && window.offset == 0 &&
                      window.dims[1] == out.program[group.product].dims.back();
  return is_row ? std::optional(other) : std::nullopt;
}

bool add_library_product(Generator& out, const plan::Group& group, const ProductShape& shape,
                         const Matrices& a, const Matrices& b) {
  const auto left = for_library(a, false), right = for_library(b, true);
  if (!left || !right) return false;
  const std::optional<ir::Id> bias = bias_of(out, group);
  const DType dtype = out.program[group.product].dtype;
  auto call = out.device.libraries.prepare(LibraryProduct{
      dtype, shape.batch, shape.m, shape.n, shape.k, *left, *right, bias.has_value()});
  if (!call) return false;

  const ir::Id value = bias ? group.nodes[1] : group.product;
  const Pointer result = place_for_library(out, value);
  StepWriter step(out, "cublaslt");
  step.add_input(a.pointer);
  step.add_input(b.pointer);
  step.add_output(result);
  step.add_output(out.layout.scratch(call->workspace_bytes()));
  if (bias) step.add_input(out.layout.pointer(*bias));
  std::move(step).finish(std::move(call));
  add_epilogue(out, bias ? plan::Group{{value}, group.size} : group, value, result, 1);
  return true;
}

bool is_worth_library(const Generator& out, const ProductShape& shape) {
  // Tensor cores, which only the library uses, take float64 too.
  const bool tensor_cores = out.device.tf32 || shape.element_bytes == sizeof(double);
  return shape.multiply_adds() >= (tensor_cores ? 0x1p26 : 0x1p31) &&
         std::min({shape.m, shape.n, shape.k}) >= (tensor_cores ? 32 : 256);
}

bool is_shallow(const ProductShape& shape) {
  return shape.k <= 4 || (shape.k <= 16 && shape.multiply_adds() <= 0x1p22);
}

void add_shallow(Generator& out, const plan::Group& group, const ProductShape& shape,
                 const Matrices& a, const Matrices& b) {
  Demands demands = demands_of(out.program, group, out.layout);
  demands.columns = shape.n;
  demands.streams += static_cast<int>(shape.k);
  demands.instructions += 3 * shape.multiply_adds();
  add_fused(out, group, demands, [&](StepWriter& step, const Shares& /*shares*/) {
    const std::string matrix = fmt::format("(row / {})", shape.m);
    const std::string row = shape.batch > 1 ? fmt::format("row % {}", shape.m) : "row";
    const std::string left = step.input(a.id), right = step.input(b.id);
    ProductSource source{
        group.product,
        fmt::format("s.multiply<{}, {}>(\n"
                    "      [&](Index row, Index k) {{ return {}[{}]; }},\n"
                    "      [&](Index row, Index k, Index column) {{ return {}[{}]; }})",
                    type_of(out.program[group.product].dtype), shape.k, left, a.offset(matrix, row),
                    right, b.offset(matrix, "column"))};
    if (out.layout.is_stored(group.product)) source.place = out.layout.pointer(group.product);
    return source;
  });
}

}  // namespace

void add_matmul(Generator& out, const plan::Group& group) {
  const ir::Node& node = out.program[group.product];
  const Matrices a = matrices_of(out, node.operands[0], false);
  const Matrices b = matrices_of(out, node.operands[1], true);
  const int64_t bytes = size_of(node.dtype);
  const ProductShape shape{ir::product(a.batch.dims), a.extent,        b.extent, a.inner, bytes,
                           a.reading(bytes),          b.reading(bytes)};
  if (is_shallow(shape)) return add_shallow(out, group, shape, a, b);
  if (is_worth_library(out, shape) && add_library_product(out, group, shape, a, b)) return;
  const auto operand = [](const Matrices& x) {
    return Product::Operand{x.id, fmt::format("(offset = {}, true)", x.offset("batch", "i"))};
  };
  add_tiled(out, StepWriter(out, "matmul"), group, {group.product, shape, operand(a), operand(b)});
}

}  // namespace ebb::cuda
