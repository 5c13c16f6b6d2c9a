// A sum of products is one product over a longer inner axis: a1 b1 + a2 b2 = [a1 a2] [b1; b2].
// It is what the gradient of a weight that is used at many time steps looks like. When the inner
// axes are short, joining the operands moves far less memory than adding up the results would.
#include <algorithm>

#include "ir/builder.h"
#include "plan/passes.h"

namespace ebb::plan {
namespace {

using ir::Value;

struct Terms {
  std::vector<ir::Id> products, others;
};

class ProductJoiner {
 public:
  explicit ProductJoiner(ir::Program& program) : program_(program), uses_(count_uses(program)) {}

  void run() {
    const std::vector<std::pair<ir::Id, Terms>> sums = find_sums();
    if (sums.empty()) return;
    moved_.resize(program_.nodes.size());
    auto sum = sums.rbegin();
    for (ir::Id id = 0; id < program_.size(); ++id) {
      ir::Node& node = program_.nodes[id];
      for (ir::Id& operand : node.operands) operand = moved_[operand];
      builder_.origin = node.origin;
      const bool joins = sum != sums.rend() && sum->first == id;
      moved_[id] = joins ? join(sum++->second).id : builder_.append(std::move(node)).id;
    }
    program_.replace_nodes(std::move(builder_.program.nodes), moved_);
    ir::prune(program_);
  }

 private:
  bool is_shallow_product(ir::Id id) const {
    const ir::Node& node = program_[id];
    if (!node.is<ir::MatMul>() || node.dims.size() != 2 || uses_[id] != 1) return false;
    return program_[node.operands[0]].size() + program_[node.operands[1]].size() < node.size();
  }

  // From the last to the first.
  std::vector<std::pair<ir::Id, Terms>> find_sums() const {
    std::vector<std::pair<ir::Id, Terms>> sums;
    std::vector<bool> inner(program_.nodes.size());
    for (ir::Id root = program_.size(); root-- > 0;) {
      if (inner[root] || !program_[root].is(ir::Opcode::kAdd) || program_[root].dims.size() != 2)
        continue;
      Terms terms;
      for (std::vector<ir::Id> pending = program_[root].operands; !pending.empty();) {
        const ir::Id id = pending.back();
        pending.pop_back();
        if (program_[id].is(ir::Opcode::kAdd) && uses_[id] == 1) {
          inner[id] = true;
          pending.insert(pending.end(), program_[id].operands.begin(), program_[id].operands.end());
        } else {
          (is_shallow_product(id) ? terms.products : terms.others).push_back(id);
        }
      }
      if (terms.products.size() < 2) continue;
      std::sort(terms.products.begin(), terms.products.end());
      sums.emplace_back(root, std::move(terms));
    }
    return sums;
  }

  // Joins matrices along `axis`, in the order in which the first lies in memory.
  Value join_matrices(std::vector<Value> parts, int axis) {
    if (builder_.program.window(parts[0].id).strides[0] != 1) return concat(parts, axis);
    for (Value& part : parts) part = transpose_matrices(part);
    return transpose_matrices(concat(parts, 1 - axis));
  }

  Value join(const Terms& terms) {
    std::vector<Value> left, right;
    for (const ir::Id id : terms.products) {
      const ir::Node& product = builder_.program[moved_[id]];
      left.push_back({&builder_, product.operands[0]});
      right.push_back({&builder_, product.operands[1]});
    }
    const Value a = join_matrices(left, 1);
    Value total = matmul(a, join_matrices(right, 0));
    for (const ir::Id id : terms.others) total = total + Value{&builder_, moved_[id]};
    return total;
  }

  ir::Program& program_;
  std::vector<int> uses_;
  ir::Builder builder_;
  std::vector<ir::Id> moved_;
};

}  // namespace

void join_products(ir::Program& program) { ProductJoiner(program).run(); }

}  // namespace ebb::plan
