#include "backends/cuda/generate/writer.h"

#include <algorithm>

namespace ebb::cuda {

std::string_view type_of(DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::kFloat32: return "float";
    case DType::kFloat64: return "double";
    case DType::kInt32: return "int32_t";
    case DType::kInt64: return "int64_t";
    case DType::kUInt8: return "uint8_t";
    case DType::kBool: return "bool";
    case DType::kBFloat16: return "BFloat16";
    case DType::kFloat16: return "Float16";
    default: fail("{} is not a numeric dtype.", dtype);
  }
  // clang-format on
}

std::string_view wide_type_of(DType dtype) {
  return is_floating(dtype) ? "double" : type_of(dtype);
}

std::string offset_of(const ir::Strided& window, std::string_view index) {
  const ir::Strided simple = window.coalesced();
  std::string sum;
  int64_t inner = ir::product(simple.dims);
  for (size_t axis = 0; axis < simple.dims.size(); ++axis) {
    inner /= simple.dims[axis];
    if (simple.strides[axis] == 0) continue;
    sum += fmt::format("{}{}", sum.empty() ? "" : " + ", index);
    if (inner != 1) sum += fmt::format(" / {}", inner);
    if (axis != 0) sum += fmt::format(" % {}", simple.dims[axis]);
    if (simple.strides[axis] != 1) sum += fmt::format(" * {}", simple.strides[axis]);
  }
  return sum.empty() ? "0" : sum;
}

bool is_packed(const ir::Strided& window, const Pointer& pointer, int64_t element_bytes,
               int64_t count) {
  if (count == 1) return true;
  const ir::Strided simple = window.coalesced();
  if (simple.dims.empty() || simple.strides.back() != 1 || simple.dims.back() % count != 0) {
    return false;
  }
  return pointer.address.offset % std::min(element_bytes * count, kWidestAccess) == 0 &&
         std::all_of(simple.strides.begin(), simple.strides.end() - 1,
                     [&](int64_t stride) { return stride % count == 0; });
}

StepWriter::StepWriter(Generator& generator, std::string_view name)
    : generator_(generator), step_{.name = std::string(name)} {}

int StepWriter::add_argument(const Address& address) {
  step_.arguments.push_back(address);
  return static_cast<int>(step_.arguments.size()) - 1;
}

int StepWriter::add_input(const Pointer& pointer) {
  step_.reads.push_back(pointer.region);
  count_to(pointer.region.bytes);
  return add_argument(pointer.address);
}

int StepWriter::add_output(const Pointer& pointer) {
  step_.writes.push_back(pointer.region);
  count_to(pointer.region.bytes);
  guarded_ |= generator_.is_guarded(pointer);
  return add_argument(pointer.address);
}

std::string StepWriter::input(const Pointer& pointer, std::string_view type) {
  const int number = add_input(pointer);
  declarations_ += fmt::format("  const auto* x{0} = global<{1}>(p[{0}]);\n", number, type);
  return fmt::format("x{}", number);
}

std::string StepWriter::output(const Pointer& pointer, std::string_view type) {
  const int number = add_output(pointer);
  declarations_ += fmt::format("  auto* y{0} = global<{1}>(p[{0}]);\n", number, type);
  return fmt::format("y{}", number);
}

std::string StepWriter::immediate(uint64_t bits, std::string_view type) {
  const int number = add_argument({kImmediate, static_cast<int64_t>(bits)});
  declarations_ += fmt::format("  const auto c{0} = from_bits<{1}>(p[{0}]);\n", number, type);
  return fmt::format("c{}", number);
}

std::string StepWriter::input(ir::Id id) {
  return input(generator_.layout.pointer(id), type_of(generator_.program[id].dtype));
}

std::string StepWriter::output(ir::Id id) {
  return output(generator_.layout.pointer(id), type_of(generator_.program[id].dtype));
}

bool StepWriter::reads(const Pointer& pointer) const {
  return std::any_of(step_.reads.begin(), step_.reads.end(),
                     [&](const Region& read) { return read.overlaps(pointer.region); });
}

Grid StepWriter::for_each_item(int64_t count) {
  constexpr int64_t kMostLightBlocks = 4;
  count_to(count);
  line("const Index item = block * kThreads + thread_index();");
  line("if (item >= {}) return;", count);
  const int64_t blocks = ceil_div(count, kThreads);
  return {.blocks = blocks, .light = blocks <= kMostLightBlocks};
}

void StepWriter::finish(const Grid& grid) && {
  constexpr int64_t kMostNarrow = int64_t{1} << 30;  // Leaves room to run past an edge.
  if (guarded_) {
    const std::string failed = input(generator_.layout.verdict(), "int64_t");
    declarations_ += fmt::format("  if (*{} != 0) return;\n", failed);
  }
  step_.body = fmt::format("  using Index = {};\n  const Index block = number;\n{}{}",
                           most_ > kMostNarrow ? "int64_t" : "int32_t", declarations_, lines_);
  step_.grid = grid;
  generator_.steps.push_back(std::move(step_));
}

void StepWriter::finish(std::shared_ptr<const LibraryCall> call) && {
  step_.call = std::move(call);
  generator_.steps.push_back(std::move(step_));
}

}  // namespace ebb::cuda
