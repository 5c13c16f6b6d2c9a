#include "graph/signature.h"

#include <algorithm>

#include "ebb/custom_op.h"
#include "graph/node.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

// What Signature::fail() throws, to tell it from an Error that does not name the operation yet.
struct OpError : Error {
  using Error::Error;
};

Edge edge_of(const InputType& input) { return {const_cast<Node*>(input.producer), input.index}; }

std::optional<Dims> as_ints(const std::optional<Tensor>& value) {
  if (!value) return std::nullopt;
  return value->cast(DType::kInt64).to_vector<int64_t>();
}

Types infer_custom(const Node& node) {
  Outputs inputs;
  for (const Edge input : node.inputs) inputs.push_back(Access::output(input));
  Types types;
  try {
    for (const TensorType& type :
         node.def->custom->infer(inputs, {node.attrs.begin(), node.attrs.end()})) {
      types.push_back({type.dtype, type.shape});
    }
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    fail("{}", error.what());
  }
  return types;
}

}  // namespace

bool InputType::is_list() const { return edge_of(*this).type().list; }

std::string type_name(const Type& type) {
  return (type.list ? "list of " : "") + type_name(type.dtype, type.shape);
}

std::string to_string(const InputType& input) {
  return quoted_name(edge_of(input)) + ' ' + type_name(input);
}

const GraphState* Signature::graph() const { return node_.graph; }

const InputType& Signature::input(int i, Allow allow) const {
  const DType dtype = input(i).dtype;
  const bool index = dtype == DType::kInt32 || dtype == DType::kInt64;
  const auto require = [&](bool allowed, std::string_view names) {
    if (!allowed) fail("{} must be {}.", input(i), names);
  };
  switch (allow) {
    case Allow::kFloats:
      require(is_floating(dtype), "float32 or float64");
      break;
    case Allow::kIndices:
      require(index, "int32 or int64");
      break;
    case Allow::kNumbers:
      require(is_floating(dtype) || is_integer(dtype), "float32, float64 or an integer dtype");
      break;
    case Allow::kSigned:
      require(is_floating(dtype) || index, "float32, float64, int32 or int64");
      break;
    case Allow::kBool:
      require(dtype == DType::kBool, "bool");
      break;
    case Allow::kAnything:
      break;
  }
  return input(i);
}

const InputType& Signature::input(int i, Allow allow, int least, int most) const {
  const InputType& x = input(i, allow);
  if (!x.shape.has_rank() || (x.shape.rank() >= least && x.shape.rank() <= most)) return x;
  if (most == 0) fail("{} must be a scalar.", x);
  if (least == most) fail("{} must have rank {}.", x, least);
  if (most >= Shape::kMaxRank) fail("{} must have rank {} or more.", x, least);
  fail("{} must have a rank from {} to {}.", x, least, most);
}

void Signature::expect_same_dtype(int i, int j) const {
  if (input(i).dtype != input(j).dtype) {
    fail("{} and {} must have the same dtype. Convert one with cast().", input(i), input(j));
  }
}

const Attr& Signature::find_attr(std::string_view name) const {
  const Attr* attr = node_.find_attr(name);
  if (attr == nullptr) fail("there is no attribute \"{}\".", name);
  return *attr;
}

std::optional<Dims> Signature::ints(int i) const {
  input(i, Allow::kIndices);
  return as_ints(value(i, /*required=*/true));
}

std::optional<Dims> Signature::ints_if_constant(int i) const {
  input(i, Allow::kIndices);
  return as_ints(value(i, /*required=*/false));
}

std::optional<SomeInts> Signature::some_ints(int i) const {
  if (const std::optional<Dims> all = ints(i)) return SomeInts(all->begin(), all->end());
  if (const SomeInts& some = used_ints(i); !some.empty()) return some;
  const int64_t count = input(i).shape.elements();
  if (count < 0 || count > kMostKnownInts) return std::nullopt;
  return SomeInts(count);
}

const SomeInts& Signature::settled_ints(int i) const {
  const Edge edge = edge_of(input(i));
  if (!edge.type().ints.empty()) pin(*edge.node);
  return edge.type().ints;
}

int Signature::axis(int64_t value, int rank) const {
  if (rank == 0) fail("a scalar has no axis {}.", value);
  if (value < -rank || value >= rank) {
    fail("axis {} is out of range: it must be from {} to {}.", value, -rank, rank - 1);
  }
  return static_cast<int>(value < 0 ? value + rank : value);
}

Dims Signature::axes(const Dims& values, int rank) const {
  Dims result;
  for (const int64_t value : values) {
    const int one = axis(value, rank);
    if (std::find(result.begin(), result.end(), one) != result.end()) {
      fail("axis {} appears twice in {}.", one, listed(values));
    }
    result.push_back(one);
  }
  return result;
}

void Signature::fail(Error::Code code, const std::string& message) const {
  constexpr size_t kMostListed = 8;
  std::string list;
  bool all_named = true;
  for (size_t i = 0; i < std::min(inputs_.size(), kMostListed); ++i) {
    const std::string text = to_string(inputs_[i]);
    all_named &= message.find(text) != std::string::npos;
    list += (i == 0 ? "" : ", ") + text;
  }
  if (inputs_.size() > kMostListed)
    list += fmt::format(" and {} more", inputs_.size() - kMostListed);
  throw OpError(code, fmt::format("{}: {}{}", node_.label(), message,
                                  all_named ? "" : "\nIts inputs: " + list + "."));
}

Types infer(const Node& node, const Signature& signature) {
  try {
    Types types = node.role() == Role::kCustom ? infer_custom(node) : node.def->infer(signature);
    for (const Type& type : types) type.shape.elements();  // Throws if it is impossibly large.
    return types;
  } catch (const OpError& error) {
    throw Error(error.code(), error.what());
  } catch (const Error& error) {
    signature.fail(error.code(), error.what());
  }
}

std::optional<Shape> merge_shapes(const Shape& a, const Shape& b) {
  if (!a.compatible_with(b)) return std::nullopt;
  if (!a.has_rank() || a == b) return b;
  if (!b.has_rank()) return a;
  Dims dims = a.to_vector();
  for (int axis = 0; axis < a.rank(); ++axis) dims[axis] = std::max(a[axis], b[axis]);
  return dims;
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  if (a == b) return a;
  const int rank = std::max(a.rank(), b.rank());
  Dims dims(rank);
  for (int back = 1; back <= rank; ++back) {
    const int64_t x = back <= a.rank() ? a[-back] : 1, y = back <= b.rank() ? b[-back] : 1;
    if (x != y && x != 1 && y != 1 && x >= 0 && y >= 0) return std::nullopt;
    // An unknown size is 1 or the other one, so a known size above 1 decides.
    dims[rank - back] = x == 1 ? y : y == 1 ? x : std::max(x, y);
  }
  return dims;
}

int64_t size_or_unknown(const Shape& shape, int axis) {
  return shape.has_rank() ? shape[axis] : -1;
}

Shape without_first_axis(const Shape& shape) {
  if (!shape.has_rank() || shape.rank() == 0) return Shape::unknown();
  return Dims(shape.dims().begin() + 1, shape.dims().end());
}

}  // namespace ebb
