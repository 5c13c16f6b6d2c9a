#include "eager/kernel.h"

#include <algorithm>
#include <array>

#include "graph/checks.h"
#include "plan/planner.h"
#include "profile/spans.h"
#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"

namespace ebb::eager {
namespace {

// Empty unless each result is all of some operand, perhaps reshaped, and nothing is checked.
std::vector<int> operands_passed_on(const ir::Program& program) {
  if (std::any_of(program.nodes.begin(), program.nodes.end(), std::mem_fn(&ir::Node::can_fail))) {
    return {};
  }
  std::vector<int> passed;
  for (const ir::Id id : program.results) {
    const auto* input = program[program.base(id)].as<ir::Input>();
    if (input == nullptr || !program.is_whole(id)) return {};
    passed.push_back(input->index);
  }
  return passed;
}

void expect_room(const Node& node, double bytes, const SessionOptions& options) {
  const int64_t limit = options.memory_limit > 0 ? options.memory_limit : machine_memory();
  if (bytes <= static_cast<double>(limit)) return;
  refuse(node, Error::Code::kResourceExhausted,
         fmt::format("it needs at least {}, but {} is {}.",
                     readable_bytes(static_cast<int64_t>(std::min(bytes, 0x1p62))),
                     options.memory_limit > 0 ? "SessionOptions::memory_limit"
                                              : "the memory of this machine or container",
                     readable_bytes(limit)));
}

}  // namespace

std::byte* Workspace::arena_of(int64_t bytes) {
  if (arena_bytes_ < bytes) {
    arena_bytes_ = 0;
    arena_.reset();
    arena_ = allocate(bytes);
    arena_bytes_ = bytes;
  }
  return arena_.get();
}

Kernel::Kernel(const Operands& operands, LoweredOp lowered, int device, Workspace& workspace)
    : lowered_(std::move(lowered)),
      backend_(workspace.devices.backend(device)),
      workspace_(workspace),
      builds_on_(lowered_.deciders),
      passed_(operands_passed_on(lowered_.program)) {
  builds_on_.insert(builds_on_.end(), lowered_.offsets.begin(), lowered_.offsets.end());
  const int draw = lowered_.program.inputs - 1;
  for (const ir::Node& node : lowered_.program.nodes) {
    const auto* input = node.as<ir::Input>();
    if (input != nullptr && input->index != draw) reads_.push_back(input->index);
  }
  for (const int i : reads_) has_strings_ |= operands.dtype(i) == DType::kString;
  for (const Type& type : types()) {
    has_strings_ |= type.dtype == DType::kString;
    sizes_.push_back(type.shape.elements());
  }
}

int64_t Kernel::estimated_bytes() const {
  // For a primitive and its kernel, and at most for the constant that it may be folded into.
  constexpr int64_t kBytesPerNode = 1000;
  int64_t bytes = kBytesPerNode;
  for (const ir::Node& node : lowered_.program.nodes) {
    const bool kept = node.is<ir::Constant>() || node.size() <= plan::kMostFoldedElements;
    bytes += kBytesPerNode + (kept && !node.is<ir::Input>() ? node.bytes() : 0);
  }
  return bytes;
}

Kernel::Compiled Kernel::compile(const Node& node, bool with_results) const {
  const DefaultFloatMode float_mode;
  ir::Program program = lowered_.program;
  if (!with_results) {
    program.results.clear();
    ir::prune(program);
  }
  double results = 0, all_values = 0;  // These can exceed int64.
  for (const ir::Id id : program.results) results += static_cast<double>(program[id].bytes());
  for (const ir::Node& one : program.nodes) all_values += static_cast<double>(one.bytes());
  // Refusing the absurd first keeps a back end's offsets far from overflow.
  expect_room(node, all_values > 0x1p60 ? all_values : results, workspace_.options);

  Compiled compiled{backend_.compile(std::move(program))};
  expect_room(node, results + static_cast<double>(compiled.executable->working_bytes()),
              workspace_.options);
  compiled.sender = compiled.executable->sender();
  compiled.arena_bytes = compiled.executable->arena_bytes();
  return compiled;
}

void Kernel::run(const Operands& operands, Results& results) {
  results.resize(types().size());
  for (size_t i = 0; i < passed_.size(); ++i) {
    const Tensor& operand = operands.tensor(passed_[i]);
    results[i] = operand.shape() == types()[i].shape ? operand : operand.reshape(types()[i].shape);
  }
  if (!passed_.empty() || lowered_.program.nodes.empty()) return;
  if (has_strings_) return run_with_strings(operands, results);
  launch(whole_, operands, &results);
}

void Kernel::check(const Operands& operands) { launch(checks_, operands, nullptr); }

void Kernel::run_with_strings(const Operands& operands, Results& results) {
  StringTable table = lowered_.strings;
  std::vector<Tensor> coded(operands.size());
  for (const int i : reads_) {
    const Tensor& operand = operands.tensor(i);
    coded[i] = operand.dtype() == DType::kString ? table.encode(operand) : operand;
  }
  launch(whole_, Operands(operands.node(), coded), &results);
  for (size_t i = 0; i < types().size(); ++i) {
    if (types()[i].dtype == DType::kString) results[i] = table.decode(results[i]);
  }
}

void Kernel::launch(Compiled& compiled, const Operands& operands, Results* results) {
  try {
    if (!compiled.executable) compiled = compile(operands.node(), results != nullptr);
    // On the stack if they fit. They cannot be shared, since an operand may be pending.
    const size_t first_result = plan::kFirstInput + operands.size() + 1, count = types().size();
    std::array<std::byte*, 8> few{};
    std::vector<std::byte*> many(first_result + count > few.size() ? first_result + count : 0);
    std::byte** buffers = many.empty() ? few.data() : many.data();
    for (const int i : reads_) {
      buffers[plan::kFirstInput + i] =
          const_cast<std::byte*>(TensorAccess::data(operands.tensor(i)));
    }
    buffers[plan::kArena] = workspace_.arena_of(compiled.arena_bytes);
    buffers[first_result - 1] = reinterpret_cast<std::byte*>(&workspace_.draws);
    for (size_t i = 0; results != nullptr && i < count; ++i) {
      const Type& type = types()[i];
      const DType dtype = lowered(type.dtype);
      Tensor& result = (*results)[i];
      buffers[first_result + i] =
          compiled.sender ? TensorAccess::promise(result, dtype, type.shape, compiled.sender)
                          : TensorAccess::renew(result, dtype, type.shape, sizes_[i]);
    }
    const profiling::Span span(operands.node());
    compiled.executable->run(buffers);
  } catch (const ir::Failure& failure) {
    refuse(operands.node(), Error::Code::kInvalidArgument, failure.message);
  }
}

}  // namespace ebb::eager
