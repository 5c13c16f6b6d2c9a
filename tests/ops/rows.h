// Testing ops by rows: an op, a reason, its inputs and what it must give.
//
//     Rows sum_rows() {
//       return {
//           {"Sum", "along the rows", {ramp({2, 2}), indices(1)}, {floats({3, 7})}},
//           {"Sum", "keeps the axis", {ramp({2}), indices({0})}, {floats({3})},
//            {.attrs = {{"keep_dims", true}}}},
//           {"Max", "ties share", {floats({4, 1, 4}), indices(0)}, {floats(4)},
//            {.gradient = {floats({0.5, 0, 0.5})}}},
//           {"Sum", "no such axis", {ramp({2}), indices(1)}, {}, {.error = "out of range"}},
//       };
//     }
//     const RowTable kSumTable(sum_rows);
//
// The rows of an op make two tests. Values.Sum runs them in float64 and float32, on each back end,
// with static shapes, unknown sizes and unknown ranks. Gradients.Sum compares their derivatives, to
// third order, with finite differences; so keep rows small, and away from kinks unless they say so.
// EBB_TEST_BACKEND=reference, cpu or cuda limits both to one back end.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ebb/session.h"

namespace ebb::test {

// ---- Writing tensors: a scalar, a vector, or a shape and its values -----------------------------

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor floats(double value);  ///< float64. Rows are also run with these as float32.
Tensor floats(std::initializer_list<double> values);
Tensor floats(const Shape& shape, std::initializer_list<double> values);
Tensor ints(int32_t value);
Tensor ints(std::initializer_list<int32_t> values);
Tensor ints(const Shape& shape, std::initializer_list<int32_t> values);
Tensor longs(int64_t value);
Tensor longs(std::initializer_list<int64_t> values);
Tensor longs(const Shape& shape, std::initializer_list<int64_t> values);
Tensor bools(bool value);
Tensor bools(std::initializer_list<bool> values);
Tensor bools(const Shape& shape, std::initializer_list<bool> values);
Tensor ramp(const Shape& shape);                  ///< The floats 1, 2, 3, ...
Tensor filled(const Shape& shape, double value);  ///< Floats.
Tensor noise(const Shape& shape, int seed = 0);   ///< Floats in (-1, 1), the same in every run.

// ---- Rows ---------------------------------------------------------------------------------------

/// A plain Tensor is fed, and if it holds floats, the op is differentiated by it.
struct RowInput {
  enum class Kind { kFed, kIndices, kFixed };
  RowInput(const Tensor& tensor, Kind how = Kind::kFed);
  ~RowInput();

  Tensor value;
  Kind kind;
};
/// Axes, a shape or indices: tried as a constant and fed, as int32 and as int64.
RowInput indices(int64_t value);
RowInput indices(std::initializer_list<int64_t> values);
RowInput indices(const Shape& shape, std::initializer_list<int64_t> values);
/// Always a constant, by which nothing is differentiated.
RowInput fixed(const Tensor& value);

/// `[](const Outputs& in) { return gelu(in[0]); }`, giving an Output or Outputs. Any variables
/// that it makes in `in[0].graph()` are initialized before the row is run.
struct RowBuilder : std::function<Outputs(const Outputs&)> {
  RowBuilder() = default;
  template <class F>
  requires std::is_invocable_v<F, const Outputs&> RowBuilder(F f)
      : function([f](const Outputs& inputs) { return Outputs{f(inputs)}; }) {}
};

struct RowOptions {
  Attrs attrs = {};  ///< In the float32 runs, a float64 DType or Tensor here becomes float32.
  /// The gradient of the sum of the float outputs, by each input in turn; `Tensor()` skips one.
  /// For kinks, zeros and infinities: finite differences do not judge such a row.
  std::vector<Tensor> gradient = {};
  RowBuilder build = {};  ///< In place of Graph::add(). The row's op may then be any name.
  /// Building or running must throw kInvalidArgument, with this in the message.
  const char* error = nullptr;
  /// Multiplies the error allowed: 1e-9 in float64 and 1e-5 in float32, of max(1, |expected|).
  double tolerance = 1;
  bool relative = false;       ///< The error allowed is of |expected| alone, however small.
  bool values_only = false;    ///< Finite differences do not judge it.
  bool as_written = false;     ///< Keeps its dtypes: no float32 run, and indices are int32 only.
  bool static_shapes = false;  ///< The op needs known shapes, and its indices as constants.
};

/// Finite differences skip rows with a NaN or an infinity among their inputs or outputs.
struct Row {
  Row(std::string type, std::string reason, std::initializer_list<RowInput> given,
      std::initializer_list<Tensor> expected);
  Row(std::string type, std::string reason, std::initializer_list<RowInput> given,
      std::initializer_list<Tensor> expected, const RowOptions& how);
  Row(const Row& other);
  Row& operator=(const Row& other);
  ~Row();

  std::string op, why;
  std::vector<RowInput> inputs;
  std::vector<Tensor> outputs;  ///< Trailing ones may be left out; `Tensor()` skips one.
  RowOptions options;
};
using Rows = std::vector<Row>;

/// Hands a family's rows to the harness. Define one at namespace scope.
struct RowTable {
  explicit RowTable(Rows (*make)());
};

// ---- For plain tests ----------------------------------------------------------------------------

std::string name_of(Backend backend);
std::vector<Backend> backends();  ///< Those under test.

/// Requires one dtype and shape, and floats as close as RowOptions::tolerance says.
void expect_near(const Tensor& got, const Tensor& expected, double tolerance = 1);
/// Runs `y` on each back end, with variables initialized, and compares as expect_near().
void expect_value(const Output& y, const Tensor& expected, const Feeds& feeds = {},
                  double tolerance = 1);
/// Requires `action` to throw kInvalidArgument, with each of `phrases` in the message.
void expect_invalid(const std::function<void()>& action,
                    std::initializer_list<std::string_view> phrases);

}  // namespace ebb::test
