// What an op's lowering rule is given, and what it gives.
#pragma once

#include <vector>

#include "graph/signature.h"
#include "ir/builder.h"

namespace ebb {

using ir::Value;

/// One Value per output.
struct Values : std::vector<Value> {
  Values() = default;
  Values(Value only) : vector{only} {}
  Values(std::vector<Value> all) : vector(std::move(all)) {}
};

/// Strings are int64 codes among primitives: equal strings have equal codes, and "" has 0.
constexpr DType lowered(DType dtype) { return dtype == DType::kString ? DType::kInt64 : dtype; }

/// An operation on its way to primitives. Inference has just passed on these concrete shapes.
class Lowering {
 public:
  virtual ~Lowering() = default;

  virtual ir::Builder& builder() = 0;
  virtual const Signature& signature() const = 0;
  virtual const std::vector<Value>& inputs() const = 0;
  Value input(int i) const { return inputs()[i]; }
  template <class T>
  const T& attr(std::string_view name) const {
    return signature().attr<T>(name);
  }
  /// The value of an input that decides a shape: see Signature::ints().
  Dims ints(int i) const { return signature().ints(i).value(); }

  /// What inference found for output `i`.
  virtual const Type& output(int i) const = 0;
  Dims dims(int i = 0) const { return output(i).shape.to_vector(); }
  DType dtype(int i = 0) const { return lowered(output(i).dtype); }

  /// The value of an int64 scalar computed from the inputs, for an op whose shape depends on data.
  virtual int64_t measure(Value count) = 0;
  virtual Value constant(const Tensor& value) = 0;  ///< Also of strings.

  /// For Role::kRandom: floats in [0, 1), new in each run. Each call is a stream of its own.
  virtual Value uniform(DType dtype, const Dims& dims) = 0;

  /// For Role::kVariable and kRead: the value that the operation sees. For kAssign: the variable's
  /// value after the run's earlier assignments. What a kAssign rule returns is the new value.
  virtual Value variable() = 0;
};

}  // namespace ebb
