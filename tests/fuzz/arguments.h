// Arguments of every type that an op takes, chosen by a fuzzer's bytes. Most are plausible.
#pragma once

#include <type_traits>

#include "ebb/ebb.h"
#include "fuzz/choices.h"
#include "fuzz/target.h"

namespace ebb::fuzz {

class Arguments {
 public:
  explicit Arguments(std::string_view bytes) : choices(bytes) {}

  template <class T>
  T next() {
    T value = make(std::type_identity<T>());
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Shape> || std::is_same_v<T, DType> ||
                  std::is_same_v<T, Output> || std::is_same_v<T, Tensor>) {
      if (is_tracing()) trace(fmt::format("  {}", value));
    }
    return value;
  }

  Output like(const Output& x);  ///< Of the same dtype, and perhaps of the same shape.
  Attr like(const Attr& attr);   ///< Of the same kind.

  Choices choices;
  const Graph graph;
  Feeds feeds;      ///< For the placeholders among the operands.
  Outputs results;  ///< Operands are drawn from these too.

 private:
  template <class T>
  using As = std::type_identity<T>;
  using AnyPadding = std::variant<Padding, Pair>;

  bool make(As<bool>) { return choices.flag(); }
  int64_t make(As<int64_t>) { return choices.integer(); }
  double make(As<double>);
  std::string make(As<std::string>);
  DType make(As<DType>);
  Shape make(As<Shape>);
  Tensor make(As<Tensor>);
  Graph make(As<Graph>) { return graph; }
  Output make(As<Output>);
  Input make(As<Input>);
  Pair make(As<Pair>) { return {next<int64_t>(), next<int64_t>()}; }

  template <class T>
  requires std::is_enum_v<T> T make(As<T>) { return static_cast<T>(choices.flag()); }
  template <class T>
  std::vector<T> make(As<std::vector<T>>) {
    std::vector<T> list;
    for (size_t left = choices.one_of({2, 1, 3, 4, 0, 8}); left > 0; --left) {
      list.push_back(next<T>());
    }
    return list;
  }
  template <class T>
  std::optional<T> make(As<std::optional<T>>) {
    return choices.flag() ? std::optional(next<T>()) : std::nullopt;
  }
  AnyPadding make(As<AnyPadding>) {
    if (choices.one_in(3)) return next<Pair>();
    return next<Padding>();
  }

  // Options are filled in field by field.
  template <class T, class... Fields>
  T fields() {
    return T{next<Fields>()...};
  }
  AttentionOptions make(As<AttentionOptions>) {
    return fields<AttentionOptions, bool, std::optional<Output>>();
  }
  BatchNormOptions make(As<BatchNormOptions>);
  ConvOptions make(As<ConvOptions>) {
    return fields<ConvOptions, Pair, AnyPadding, Pair, Layout>();
  }
  GatherOptions make(As<GatherOptions>) { return fields<GatherOptions, Input, int64_t>(); }
  GeluOptions make(As<GeluOptions>) { return fields<GeluOptions, bool>(); }
  MatMulOptions make(As<MatMulOptions>) { return fields<MatMulOptions, bool, bool>(); }
  Moments make(As<Moments>) { return fields<Moments, Output, Output>(); }
  PoolOptions make(As<PoolOptions>) {
    return fields<PoolOptions, Pair, Pair, AnyPadding, Layout>();
  }
  ReduceOptions make(As<ReduceOptions>) { return fields<ReduceOptions, bool>(); }
  ScanOptions make(As<ScanOptions>) { return fields<ScanOptions, bool, bool>(); }
  SliceMasks make(As<SliceMasks>);
  TriangularOptions make(As<TriangularOptions>) { return fields<TriangularOptions, bool, bool>(); }

  Shape small_shape();
  Tensor filled(DType dtype, const Shape& shape);
  Output operand_of(const Tensor& value);

  // Operands tend to repeat these, since most ops want theirs alike.
  DType last_dtype_ = DType::kFloat32;
  Shape last_shape_ = {2, 2};
};

}  // namespace ebb::fuzz
