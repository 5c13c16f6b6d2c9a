// Running a Program node by node.
#include <algorithm>
#include <numeric>

#include "backends/reference/reference.h"
#include "plan/cancellation.h"
#include "plan/observer.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb::reference {
namespace {

// For each node, the last one that reads it: itself if none does, and program.size() if the caller
// does.
std::vector<ir::Id> last_uses(const ir::Program& program) {
  std::vector<ir::Id> last(program.nodes.size());
  std::iota(last.begin(), last.end(), 0);
  for (ir::Id id = 0; id < program.size(); ++id) {
    for (const ir::Id operand : program[id].operands) last[operand] = id;
  }
  for (const ir::Id id : program.results) last[id] = program.size();
  for (const ir::Assignment& assignment : program.assignments) {
    last[assignment.value] = program.size();
  }
  return last;
}

void copy_out(const Tensor& value, std::byte* buffer) {
  const std::span<const std::byte> bytes = value.bytes();
  std::copy(bytes.begin(), bytes.end(), buffer);
}

class Interpreter final : public plan::Executable, plan::Timed {
 public:
  explicit Interpreter(ir::Program program)
      : program_(std::move(program)), last_use_(last_uses(program_)) {}

  int64_t arena_bytes() const override { return 0; }

  int64_t working_bytes() const override {
    std::vector<int64_t> freed(program_.nodes.size() + 1);
    int64_t live = 0, peak = 0;
    for (ir::Id id = 0; id < program_.size(); ++id) {
      const ir::Node& node = program_[id];
      const int64_t bytes = node.is<ir::Input>() || node.is<ir::Constant>() ? 0 : node.bytes();
      freed[last_use_[id]] += bytes;
      peak = std::max(peak, live + bytes);
      live += bytes - freed[id];
    }
    return peak;
  }

  void run(std::byte* const* buffers) const override {
    std::byte* const* inputs = buffers + plan::kFirstInput;
    std::vector<Tensor> values = evaluate_all(inputs);
    // An assigned Input is copied first, since another assignment may overwrite it.
    for (const ir::Assignment& assignment : program_.assignments) {
      values[assignment.value] = TensorAccess::owned(values[assignment.value]);
    }
    std::byte* const* results = inputs + program_.inputs;
    for (const ir::Id id : program_.results) copy_out(values[id], *results++);
    for (const ir::Assignment& assignment : program_.assignments) {
      copy_out(values[assignment.value], inputs[assignment.input]);
    }
  }

  std::string explain(const std::function<std::string(int32_t)>& name) const override {
    std::string text;
    for (const ir::Node& node : program_.nodes) {
      if (node.is<ir::Input>() || node.is<ir::Constant>()) continue;
      text += node.name();
      if (!node.is<ir::Check>()) text += ' ' + type_name(node.dtype, node.dims);
      if (node.origin >= 0) text += "  " + name(node.origin);
      text += '\n';
    }
    return text;
  }

 private:
  plan::KernelSummary summary(int64_t kernel) const override {
    const ir::Node& node = program_.nodes[kernel];
    return {node.name() + ' ' + type_name(node.dtype, node.dims), {{node.origin, 1}}};
  }

  // Only the values that the caller reads are left.
  std::vector<Tensor> evaluate_all(std::byte* const* inputs) const {
    std::vector<Tensor> values(program_.nodes.size()), operands;
    for (ir::Id id = 0; id < program_.size(); ++id) {
      Cancellation::check();
      const ir::Node& node = program_[id];
      if (const auto* input = node.as<ir::Input>()) {
        values[id] = TensorAccess::borrow(node.dtype, node.dims, inputs[input->index]);
        continue;
      }
      for (const ir::Id operand : node.operands) operands.push_back(values[operand]);
      plan::Observer* observer = node.is<ir::Constant>() ? nullptr : plan::Observer::current();
      const auto start = observer != nullptr ? plan::Clock::now() : plan::Clock::time_point();
      values[id] = evaluate(node, operands);
      if (observer != nullptr) observer->add(*this, id, start);
      operands.clear();
      for (const ir::Id operand : node.operands) {
        if (last_use_[operand] == id) values[operand] = Tensor();
      }
    }
    return values;
  }

  ir::Program program_;
  std::vector<ir::Id> last_use_;
};

class ReferenceBackend final : public plan::Backend {
 public:
  std::unique_ptr<plan::Executable> compile(ir::Program program) const override {
    return std::make_unique<Interpreter>(std::move(program));
  }
};

}  // namespace

std::unique_ptr<plan::Backend> make_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace ebb::reference
