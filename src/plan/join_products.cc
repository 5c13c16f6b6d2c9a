// A sum of products is one product over a longer inner axis: a1 b1 + a2 b2 = [a1 a2] [b1; b2].
// It is what the gradient of a weight that is used at many time steps looks like. When the inner
// axes are short, joining the operands moves far less memory than adding up the results would, and
// when the products are tiny, it saves their kernels. A bias's gradient, a sum of column sums, then
// reads the same joined rows.
#include <algorithm>

#include "plan/passes.h"
#include "plan/rewrite.h"

namespace ebb::plan {
namespace {

using ir::Value;

// Copying so many elements takes about as long as entering a kernel. That is a gain only if the
// copies' own kernels are few beside those they replace.
constexpr int64_t kMostTinyElements = 1024;
constexpr size_t kLeastTinyTerms = 6;

struct Terms {
  ir::Id root;
  std::vector<ir::Id> products = {}, column_sums = {}, others = {};
};

class ProductJoiner {
 public:
  explicit ProductJoiner(ir::Program& program)
      : program_(program), uses_(count_uses(program)), is_joined_(program.nodes.size()) {}

  void run() {
    std::vector<Terms> sums = find_sums();
    for (Terms& terms : sums) choose_products(terms);
    for (Terms& terms : sums) choose_column_sums(terms);
    std::erase_if(sums, [](const Terms& terms) {
      return terms.products.empty() && terms.column_sums.empty();
    });
    if (sums.empty()) return;

    moved_.resize(program_.nodes.size());
    auto sum = sums.rbegin();
    for (ir::Id id = 0; id < program_.size(); ++id) {
      ir::Node& node = program_.nodes[id];
      for (ir::Id& operand : node.operands) operand = moved_[operand];
      builder_.origin = node.origin;
      const bool joins = sum != sums.rend() && sum->root == id;
      moved_[id] = joins ? join(*sum++, node.dims).id : builder_.append(std::move(node)).id;
    }
    program_.replace_nodes(std::move(builder_.program.nodes), moved_);
    ir::prune(program_);
  }

 private:
  // From the last to the first, with all their terms among the others.
  std::vector<Terms> find_sums() const {
    std::vector<Terms> sums;
    std::vector<bool> inner(program_.nodes.size());
    for (ir::Id root = program_.size(); root-- > 0;) {
      if (inner[root] || !program_[root].is(ir::Opcode::kAdd)) continue;
      Terms terms{root};
      for (std::vector<ir::Id> pending = program_[root].operands; !pending.empty();) {
        const ir::Id id = pending.back();
        pending.pop_back();
        if (program_[id].is(ir::Opcode::kAdd) && uses_[id] == 1) {
          inner[id] = true;
          pending.insert(pending.end(), program_[id].operands.begin(), program_[id].operands.end());
        } else {
          terms.others.push_back(id);
        }
      }
      const auto joinable = [&](ir::Id id) {
        return is_lone_product(id) || is_lone_column_sum(id);
      };
      if (std::count_if(terms.others.begin(), terms.others.end(), joinable) < 2) continue;
      std::sort(terms.others.begin(), terms.others.end());
      sums.push_back(std::move(terms));
    }
    return sums;
  }

  bool is_lone_product(ir::Id id) const {
    return program_[id].is<ir::MatMul>() && program_[id].dims.size() == 2 && uses_[id] == 1;
  }

  bool is_lone_column_sum(ir::Id id) const {
    const ir::Id base = program_.base(id);
    return fusion_of(program_[base]) == Fusion::kColumnSum && program_.is_whole(id) &&
           uses_[id] == 1 && uses_[base] == 1;
  }

  // Moves the terms that are `worth` joining out of `from`, if there are two or more.
  template <class Predicate>
  static std::vector<ir::Id> take(std::vector<ir::Id>& from, const Predicate& worth) {
    if (std::count_if(from.begin(), from.end(), worth) < 2) return {};
    std::vector<ir::Id> taken;
    std::copy_if(from.begin(), from.end(), std::back_inserter(taken), worth);
    std::erase_if(from, worth);
    return taken;
  }

  void choose_products(Terms& terms) {
    const int64_t tiny = terms.others.size() >= kLeastTinyTerms ? kMostTinyElements : 0;
    terms.products = take(terms.others, [&](ir::Id id) {
      if (!is_lone_product(id)) return false;
      const ir::Node& node = program_[id];
      const int64_t read = program_[node.operands[0]].size() + program_[node.operands[1]].size();
      return read < node.size() || read <= tiny;
    });
    for (const ir::Id id : terms.products) is_joined_[program_[id].operands[1]] = true;
  }

  void choose_column_sums(Terms& terms) const {
    terms.column_sums = take(terms.others, [&](ir::Id id) {
      return is_lone_column_sum(id) && is_joined_[program_[program_.base(id)].operands[0]];
    });
  }

  // Joins matrices along `axis`, in the order in which the first lies in memory.
  Value join_matrices(std::vector<Value> parts, int axis) {
    const ir::Strided first = builder_.program.window(parts[0].id);
    if (first.strides[0] != 1 || (axis == 0 && first.is_dense())) return concat(parts, axis);
    for (Value& part : parts) part = transpose_matrices(part);
    return transpose_matrices(concat(parts, 1 - axis));
  }

  // Operand `i` of each of `terms`.
  std::vector<Value> operands(const std::vector<ir::Id>& terms, int i) {
    const ir::Program& built = builder_.program;
    std::vector<Value> found;
    found.reserve(terms.size());
    for (const ir::Id id : terms)
      found.push_back({&builder_, built[built.base(moved_[id])].operands[i]});
    return found;
  }

  Value join(const Terms& terms, const ir::Dims& dims) {
    std::optional<Value> total;
    const auto add = [&](Value term) { total = total ? *total + term : term; };
    if (!terms.products.empty()) {
      const Value a = join_matrices(operands(terms.products, 0), 1);
      add(matmul(a, join_matrices(operands(terms.products, 1), 0)));
    }
    if (!terms.column_sums.empty()) {
      const int64_t columns = ir::product(dims);
      std::vector<Value> rows = operands(terms.column_sums, 0);
      for (Value& part : rows) part = reshape(part, {part.size() / columns, columns});
      const Value all = concat(rows, 0);
      add(builder_.add(ir::Reduce{ir::Reduction::kSum, {1, all.dim(0), columns}}, {all},
                       all.dtype(), dims));
    }
    for (const ir::Id id : terms.others) add({&builder_, moved_[id]});
    return total.value();
  }

  ir::Program& program_;
  std::vector<int> uses_;
  std::vector<bool> is_joined_;  // As the right operand of a product.
  SharingBuilder builder_;
  std::vector<ir::Id> moved_;
};

}  // namespace

void join_products(ir::Program& program) { ProductJoiner(program).run(); }

}  // namespace ebb::plan
