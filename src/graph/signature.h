// What an op's inference rule is given, and what it gives.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebb/graph.h"
#include "ir/strides.h"

namespace ebb {

using ir::Dims;

/// The elements of a small integer tensor, in row-major order, of which some may be unknown.
using SomeInts = std::vector<std::optional<int64_t>>;
inline constexpr int64_t kMostKnownInts = int64_t{2} * Shape::kMaxRank;

/// What is known of a value before it is computed.
struct Type {
  DType dtype;
  Shape shape;
  /// Empty, or one entry per element. Ops on shapes (Shape, Pack, StridedSlice, ...) pass these
  /// on, so that `reshape(x, {shape(x)[0], 28, 28})` has the shape [?,28,28].
  SomeInts ints = {};
  /// A list of tensors of `dtype`, or of such lists. Its `shape` is that of the tensors stacked.
  bool list = false;
};

/// One Type per output.
struct Types : std::vector<Type> {
  Types() = default;
  Types(Type only) { push_back(std::move(only)); }
  Types(std::vector<Type> all) : vector(std::move(all)) {}
};

/// An input of the op. It prints as `"hidden" float32[?,128]`, and converts to a Type.
struct InputType {
  DType dtype;
  Shape shape;
  const detail::Node* producer;
  int index;

  bool is_list() const;
  operator Type() const { return {dtype, shape, {}, is_list()}; }
  operator Types() const { return Type(*this); }
};
std::string to_string(const InputType& input);
std::string type_name(const Type& type);  ///< "float32[?,128]", "list of float32[3,2]"

/// The dtypes that an input may have.
enum class Allow { kFloats, kIndices, kNumbers, kSigned, kBool, kAnything };

/// An operation's inputs and attributes. Inference runs twice: when the operation is added, on what
/// is known then, and when a plan is made, on concrete shapes and values. So its checks also guard
/// the lowering rule, which need not repeat them.
class Signature {
 public:
  virtual ~Signature() = default;

  const detail::GraphState* graph() const;
  int input_count() const { return static_cast<int>(inputs_.size()); }
  const InputType& input(int i) const { return inputs_[i]; }
  /// Fails unless its dtype is allowed. kIndices is int32 and int64; kNumbers is floats and
  /// integers; kSigned is those without uint8.
  const InputType& input(int i, Allow allow) const;
  /// Also fails if its rank is known and is not in [`least`, `most`].
  const InputType& input(int i, Allow allow, int least, int most) const;
  void expect_same_dtype(int i, int j) const;

  /// One of the op's declared attributes, which is always present and a T.
  template <class T>
  const T& attr(std::string_view name) const {
    return std::get<T>(find_attr(name));
  }

  // The value of an input that decides a shape. While a plan is made it is always known, and if it
  // depends on a feed, then so does the plan. Each fails unless the input is int32 or int64.

  /// Empty unless all of it is known.
  std::optional<Dims> ints(int i) const;
  /// Empty unless the number of elements is known.
  std::optional<SomeInts> some_ints(int i) const;
  /// Of any numeric dtype.
  std::optional<Tensor> constant(int i) const { return value(i, /*required=*/true); }

  /// As ints(), but a plan does not come to depend on it: for offsets, which may change every run.
  std::optional<Dims> ints_if_constant(int i) const;
  /// Type::ints of input `i`, only to be passed on to an output's. Often empty.
  virtual const SomeInts& passed_ints(int i) const = 0;

  /// Type::ints of input `i` as the graph has them, for offsets to be built on. Often empty.
  virtual const SomeInts& settled_ints(int i) const;

  /// `value` as an axis in [0, rank), counting from the end if negative. Fails if out of range.
  int axis(int64_t value, int rank) const;
  /// The same for several, which must be distinct.
  Dims axes(const Dims& values, int rank) const;

  /// Throws an Error that starts with the op's type and name, and lists its inputs unless the
  /// message names them all. Start in lower case, and end with a full stop.
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    fail(Error::Code::kInvalidArgument, fmt::vformat(format, fmt::make_format_args(args...)));
  }
  [[noreturn]] void fail(Error::Code code, const std::string& message) const;

 protected:
  Signature(const detail::Node& node, std::vector<InputType> inputs)
      : node_(node), inputs_(std::move(inputs)) {}
  const detail::Node& node() const { return node_; }

 private:
  virtual std::optional<Tensor> value(int i, bool required) const = 0;
  /// Type::ints of input `i`, for a shape to be inferred from.
  virtual const SomeInts& used_ints(int i) const { return passed_ints(i); }
  const Attr& find_attr(std::string_view name) const;

  const detail::Node& node_;
  std::vector<InputType> inputs_;
};

/// Runs the inference rule of `node`, making sure that whatever it throws names the operation.
Types infer(const detail::Node& node, const Signature& signature);

/// The shape that satisfies both, or nothing if they are not compatible.
std::optional<Shape> merge_shapes(const Shape& a, const Shape& b);
/// NumPy's broadcasting, with unknown sizes and ranks; nothing if they cannot broadcast.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);
/// Size `axis` of `shape`, which may count from the end; -1 if it or the rank is unknown.
int64_t size_or_unknown(const Shape& shape, int axis);
/// The shape of one row of `shape`, or of one element of a list. Unknown if it has no such axis.
Shape without_first_axis(const Shape& shape);

}  // namespace ebb

template <>
struct fmt::formatter<ebb::InputType> : ebb::detail::ToStringFormatter {};
