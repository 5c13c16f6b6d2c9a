// Turning Inputs into Outputs: constants for literals and Tensors, Pack for lists of Outputs.
#include "graph/operands.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/literal.h"

namespace ebb {
namespace {

using Item = Input::Item;
using Items = std::vector<Item>;

template <class T>
const T* content(const Item& item) {
  return std::get_if<T>(&Access::content(item));
}

// Of two literals' dtypes, the one that holds both.
DType wider(DType a, DType b) {
  constexpr std::array kOrder{DType::kBool,    DType::kUInt8,   DType::kInt32, DType::kInt64,
                              DType::kFloat32, DType::kFloat64, DType::kString};
  const auto place = [&](DType dtype) { return std::find(kOrder.begin(), kOrder.end(), dtype); };
  return place(a) < place(b) ? b : a;
}

void expect_named(const Output& output, std::string_view type) {
  if (Access::names_nothing(output))
    fail("{}: an input names nothing: it is a default-constructed Output.", type);
}

// What some Items hold.
struct Survey {
  const Output* output = nullptr;  // The first.
  std::optional<DType> fixed;      // Of the first Output or Tensor.
  std::optional<DType> literals;
  bool any_int64 = false;

  void add(const Item& item, std::string_view type) {
    if (const auto* items = content<Items>(item)) {
      for (const Item& nested : *items) add(nested, type);
    } else if (const auto* numbers = content<Access::Numbers>(item)) {
      literals = wider(literals.value_or(DType::kBool), numbers->values.dtype());
    } else if (const auto* given = content<Output>(item)) {
      add(*given, type);
    } else {
      add(content<Tensor>(item)->dtype());
    }
  }

  void add(const Arg& arg, std::string_view type) {
    arg.output != nullptr ? add(*arg.output, type) : add(Access::item(arg.input()), type);
  }

  void add(const Output& given, std::string_view type) {
    expect_named(given, type);
    if (output == nullptr) output = &given;
    add(given.dtype());
  }

  void add(DType dtype) {
    if (!fixed) fixed = dtype;
    any_int64 |= dtype == DType::kInt64;
  }

  DType dtype() const { return fixed.value_or(literals.value_or(DType::kFloat32)); }
  DType index_dtype() const {
    const bool wide = any_int64 || (!fixed && literals == DType::kInt64);
    return wide ? DType::kInt64 : fixed.value_or(DType::kInt32);
  }
};

Survey survey(const Item& item, std::string_view type) {
  Survey result;
  result.add(item, type);
  return result;
}

class Resolver {
 public:
  Resolver(GraphState& graph, std::string_view type, DType dtype, const Output* neighbour,
           bool indices)
      : graph_(graph), type_(type), dtype_(dtype), neighbour_(neighbour), indices_(indices) {}

  Output output(const Item& item) const {
    if (const auto* given = content<Output>(item)) return *given;
    const auto* numbers = content<Access::Numbers>(item);
    if (numbers != nullptr && numbers->values.dtype() == dtype_)
      return add_constant(graph_, numbers->values);
    if (survey(item, type_).output == nullptr) {
      return add_constant(graph_, tensor(item));
    }
    const Graph graph = Access::graph(graph_);
    Outputs parts;
    for (const Item& nested : *content<Items>(item)) {
      Output part = output(nested);
      if (widens(part.dtype())) part = graph.add("Cast", {part}, {{"DstT", dtype_}}).output(0);
      parts.push_back(part);
    }
    return graph.add("Pack", parts).output(0);
  }

 private:
  bool widens(DType from) const {
    return indices_ && from == DType::kInt32 && dtype_ == DType::kInt64;
  }

  Tensor tensor(const Item& item) const {
    if (const auto* given = content<Tensor>(item)) {
      return widens(given->dtype()) ? given->cast(dtype_) : *given;
    }
    if (const auto* numbers = content<Access::Numbers>(item)) return converted(numbers->values);
    std::vector<Tensor> rows;
    for (const Item& nested : *content<Items>(item)) rows.push_back(tensor(nested));
    return rows.empty() ? Tensor::zeros(dtype_, {0}) : stacked(rows);
  }

  Tensor converted(const Tensor& literal) const {
    if (dtype_ == DType::kList && neighbour_ != nullptr) {
      fail("{}: {} is not a tensor. Use TensorArray's read() or stack().", type_, *neighbour_);
    }
    if (std::optional<Tensor> result = convert_literal(literal, dtype_)) return *result;
    if (indices_)
      fail("{}: {} cannot be {}, as indices, axes and sizes here are.", type_, literal, dtype_);
    if (neighbour_ == nullptr) fail("{}: the literal {} cannot become {}.", type_, literal, dtype_);
    fail("{}: the literal {} cannot take the dtype of {}. Convert that with cast().", type_,
         literal, *neighbour_);
  }

  Tensor stacked(const std::vector<Tensor>& rows) const {
    Dims dims = rows[0].shape().to_vector();
    dims.insert(dims.begin(), static_cast<int64_t>(rows.size()));
    Tensor all = TensorAccess::uninitialized(rows[0].dtype(), dims);
    for (size_t i = 0; i < rows.size(); ++i) {
      const Tensor& row = rows[i];
      if (row.dtype() != all.dtype() || row.shape() != rows[0].shape()) {
        fail("{}: the items of a list must be alike, but item 0 is {} and item {} is {}.", type_,
             type_name(all.dtype(), rows[0].shape()), i, type_name(row.dtype(), row.shape()));
      }
      const auto place = [&](auto from, auto to) {
        std::copy(from.begin(), from.end(), to.subspan(i * from.size()).begin());
      };
      if (all.dtype() == DType::kString) {
        place(row.values<std::string>(), all.mutable_values<std::string>());
      } else {
        place(row.bytes(), all.mutable_bytes());
      }
    }
    return all;
  }

  GraphState& graph_;
  std::string_view type_;
  DType dtype_;
  const Output* neighbour_;
  bool indices_;
};

}  // namespace

Input::Item::Item(const Tensor& tensor) : content_(TensorAccess::owned(tensor)) {
  if (!tensor.has_value()) fail("A Tensor that holds nothing cannot be an operand.");
}

Input::Item::Item(const std::vector<int64_t>& items)
    : content_(Numbers{Tensor({static_cast<int64_t>(items.size())}, items)}) {}

Tensor Input::unsigned_scalar(uint64_t literal) {
  if (literal > std::numeric_limits<int64_t>::max()) fail("The literal {} exceeds int64.", literal);
  return static_cast<int64_t>(literal);
}

Arg::Arg(const Input& operand, Kind rule, std::optional<DType> type)
    : output(content<Output>(Access::item(operand))), other(&operand), kind(rule), dtype(type) {}

ResolvedArgs::ResolvedArgs(GraphState& graph, std::string_view type,
                           std::initializer_list<Arg> args) {
  if (args.size() > kMost) fail("{}: a braced list takes at most {} operands.", type, kMost);
  for (const Arg& arg : args) {
    const size_t i = size_++;
    outputs_[i] = arg.output != nullptr ? arg.output : &added_[i];
    if (arg.output != nullptr) {
      expect_named(*arg.output, type);
      continue;
    }
    Survey found;
    for (const Arg& one : args) {
      const bool shared = one.kind == Arg::Kind::kShared && arg.kind == Arg::Kind::kShared;
      if (shared || &one == &arg) found.add(one, type);
    }
    const bool indices = arg.kind == Arg::Kind::kIndices;
    const DType dtype = indices ? found.index_dtype() : arg.dtype.value_or(found.dtype());
    added_[i] =
        Resolver(graph, type, dtype, found.output, indices).output(Access::item(arg.input()));
  }
}

Outputs resolve(const Graph& graph, std::string_view type, std::initializer_list<Arg> args) {
  const Transaction transaction(Access::state(graph));
  const ResolvedArgs resolved(Access::state(graph), type, args);
  Outputs outputs;
  outputs.reserve(args.size());
  for (const Output* output : resolved.outputs()) outputs.push_back(*output);
  return outputs;
}

Output resolve(const Graph& graph, std::string_view type, const Arg& arg) {
  return resolve(graph, type, std::initializer_list<Arg>{arg})[0];
}

GraphState& state_of(std::string_view type, std::initializer_list<Arg> args) {
  for (const Arg& arg : args) {
    const Output* output =
        arg.output != nullptr ? arg.output : survey(Access::item(arg.input()), type).output;
    if (output == nullptr) continue;
    expect_named(*output, type);
    return *Access::edge(*output).node->graph;
  }
  fail("{}: no operand is an Output, so there is no graph to add it to. Make one with constant().",
       type);
}

Graph graph_of(std::string_view type, std::initializer_list<Arg> args) {
  return Access::graph(state_of(type, args));
}

Graph graph_of(std::string_view type, const Outputs& inputs) {
  if (inputs.empty()) fail("{}: the list of inputs is empty.", type);
  return graph_of(type, {Arg(inputs[0])});
}

}  // namespace ebb
