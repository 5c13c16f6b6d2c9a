// The two small languages in attributes: device names and einsum equations.
#include "ebb/ebb.h"
#include "fuzz/runs.h"
#include "fuzz/target.h"
#include "graph/device.h"

namespace ebb::fuzz {
namespace {

void consume_device(std::string_view text) {
  const DeviceName name = DeviceName::parse(text);
  const DeviceName again = must_succeed([&] { return DeviceName::parse(name.str()); });
  require(name.matches(again) && again.matches(name), "a name changed when it was written");
}

Inputs device_seeds() {
  return {"/job:worker/replica:0/task:1/device:GPU:0", "/gpu:0", "CPU:*", "/job:a_1/task:*"};
}

// An operand that fits its term: labels have sizes from 1 to 3, and an ellipsis stands for one
// axis.
Output operand_for(const Graph& graph, std::string_view term) {
  std::vector<int64_t> dims;
  for (const char label : term) {
    if (label >= 'A') dims.push_back(label % 3 + 1);
  }
  if (const size_t dots = term.find("..."); dots <= dims.size())
    dims.insert(dims.begin() + dots, 2);
  if (Shape(dims).elements() > 1000) return placeholder(graph, DType::kFloat64, dims);
  return ones(graph, dims, DType::kFloat64);
}

void consume_einsum(std::string_view equation) {
  const Graph graph;
  Outputs operands;
  std::string_view terms = equation.substr(0, equation.find('-'));
  for (size_t comma = 0; comma != std::string_view::npos; terms.remove_prefix(comma + 1)) {
    comma = terms.find(',');
    operands.push_back(operand_for(graph, terms.substr(0, comma)));
  }
  const Output y = einsum(std::string(equation), operands);
  check_runs(graph, {y, must_succeed([&] { return gradient(y, operands[0]); })}, {});
}

Inputs einsum_seeds() {
  return {"ij,jk->ik", "...ij,...jk->...ik", "ii", "ab, bc, cA", "i...i->...", ",a->a"};
}

}  // namespace

const Target kDevice{"device", consume_device, device_seeds};
const Target kEinsum{"einsum", consume_einsum, einsum_seeds};

}  // namespace ebb::fuzz
