// A small product with very few terms or columns, written as maps and row sums, fuses with what
// comes before it as well as after. A tiny network that is unrolled over time then takes one kernel
// for several steps.
#include <algorithm>
#include <map>
#include <utility>

#include "plan/passes.h"
#include "plan/rewrite.h"

namespace ebb::plan {
namespace {

using ir::Value;

constexpr int64_t kMostExpandedTerms = 4;

class ProductExpander {
 public:
  ProductExpander(ir::Program& program, int64_t most_elements)
      : program_(program),
        most_elements_(most_elements),
        read_by_columns_(program.nodes.size(), true) {
    for (ir::Id id = 0; id < program.size(); ++id) {
      for (const ir::Id operand : program[id].operands) {
        if (!is_column_of(program[id], program[operand])) read_by_columns_[operand] = false;
      }
    }
    for (const ir::Id id : program.results) read_by_columns_[id] = false;
    for (const ir::Assignment& one : program.assignments) read_by_columns_[one.value] = false;
  }

  void run() {
    bool any = false;
    for (ir::Id id = 0; id < program_.size(); ++id)
      any = any || has_few_terms(id) || has_few_columns(id);
    if (!any) return;
    moved_.resize(program_.nodes.size());
    for (ir::Id id = 0; id < program_.size(); ++id) {
      builder_.origin = program_[id].origin;
      moved_[id] = rebuild(id).id;
    }
    program_.replace_nodes(std::move(builder_.program.nodes), moved_);
    ir::prune(program_);
  }

 private:
  static bool is_column_of(const ir::Node& node, const ir::Node& matrix) {
    const auto* view = node.as<ir::View>();
    return view != nullptr && matrix.dims.size() == 2 &&
           std::all_of(view->strides.begin(), view->strides.end(),
                       [&](int64_t stride) { return stride % matrix.dims[1] == 0; });
  }

  bool is_matrix_product(ir::Id id) const {
    return program_[id].is<ir::MatMul>() && program_[id].dims.size() == 2 &&
           program_[id].dims[0] > 1;
  }

  // Its left operand is a concat of columns.
  bool has_few_terms(ir::Id id) const {
    if (!is_matrix_product(id) || program_[id].size() > most_elements_) return false;
    const ir::Node& left = program_[program_[id].operands[0]];
    const auto* copy = left.as<ir::Copy>();
    const int64_t terms = left.dims[1];
    if (copy == nullptr || terms > kMostExpandedTerms || std::ssize(left.operands) != terms ||
        std::ssize(copy->places) != terms) {
      return false;
    }
    for (int64_t i = 0; i < terms; ++i) {
      const ir::View& place = copy->places[i];
      const bool is_column = program_[left.operands[i]].dims == ir::Dims{left.dims[0], 1};
      if (!is_column || place.offset != i || place.strides[0] != terms) return false;
    }
    return true;
  }

  // Each is read by itself, and the left operand is something to fuse with.
  bool has_few_columns(ir::Id id) const {
    if (!is_matrix_product(id)) return false;
    const ir::Node &node = program_[id], &left = program_[node.operands[0]];
    return left.is<ir::Map>() && left.size() <= most_elements_ && left.dims[1] > 1 &&
           (node.dims[1] == 1 || (node.dims[1] <= kMostExpandedTerms && read_by_columns_[id]));
  }

  Value moved(ir::Id id) { return {&builder_, moved_[id]}; }

  Value rebuild(ir::Id id) {
    ir::Node node = program_[id];
    if (has_few_terms(id)) return sum_terms(node);
    if (has_few_columns(id) && node.dims[1] == 1) return column(id, 0);
    if (!node.is<ir::View>()) {
      for (ir::Id& operand : node.operands) operand = moved_[operand];
      return builder_.append(std::move(node));
    }
    const ir::Id base = node.operands[0];
    ir::Strided window = program_.window(id);
    if (!has_few_columns(base) || program_[base].dims[1] == 1) {
      return view(moved(base), window);
    }
    const int64_t columns = program_[base].dims[1];
    for (int64_t& stride : window.strides) stride /= columns;
    const int64_t j = std::exchange(window.offset, window.offset / columns) % columns;
    return view(column(base, j), window);
  }

  Value sum_terms(const ir::Node& product) {
    const std::vector<ir::Id>& parts = program_[product.operands[0]].operands;
    const auto term = [&](int64_t i) {
      return moved(parts[i]) * slice(moved(product.operands[1]), 0, i, 1);
    };
    Value total = term(0);
    for (int64_t i = 1; i < std::ssize(parts); ++i) total = total + term(i);
    return total;
  }

  Value column(ir::Id product, int64_t j) {
    const auto [found, added] = columns_.try_emplace({product, j});
    if (added) {
      const std::vector<ir::Id>& operands = program_[product].operands;
      const Value weights = transpose_matrices(slice(moved(operands[1]), 1, j, 1));
      found->second =
          reduce(ir::Reduction::kSum, moved(operands[0]) * weights, {1}, /*keep_dims=*/true);
    }
    return found->second;
  }

  ir::Program& program_;
  int64_t most_elements_;
  std::vector<bool> read_by_columns_;
  std::vector<ir::Id> moved_;
  std::map<std::pair<ir::Id, int64_t>, Value> columns_;
  SharingBuilder builder_;
};

}  // namespace

void expand_products(ir::Program& program, int64_t most_elements) {
  ProductExpander(program, most_elements).run();
}

}  // namespace ebb::plan
