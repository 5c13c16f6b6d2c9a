#include <string>

#include "ops/rows.h"

namespace ebb::test {
namespace {

// Long enough for whole vectors and a tail on any instruction set.
Tensor ones_with_nan_at(int position) {
  Tensor tensor = filled({37}, 1);
  tensor.mutable_values<double>()[position] = kNan;
  return tensor;
}

Rows logic_rows() {
  const Tensor x = floats({1, 2, 3, kNan}), two = floats(2);
  const Tensor column = bools({2, 1}, {false, true}), row = bools({false, true});
  const Tensor words({2}, {std::string("ebb"), std::string("flow")});
  const RowOptions lenient{.attrs = {{"incompatible_shape_error", false}}};
  Rows rows = {
      {"Less", "floats", {x, two}, {bools({true, false, false, false})}},
      {"Less", "of bools", {row, row}, {}, {.error = "must be float32"}},
      {"LessEqual", "floats", {x, two}, {bools({true, true, false, false})}},
      {"Greater", "floats", {x, two}, {bools({false, false, true, false})}},
      {"Greater", "beyond float64", {longs((1L << 60) + 1), longs(1L << 60)}, {bools(true)}},
      {"GreaterEqual", "floats", {x, two}, {bools({false, true, true, false})}},
      {"Equal", "floats", {x, x}, {bools({true, true, true, false})}},
      {"Equal", "bools", {column, row}, {bools({2, 2}, {true, false, false, true})}},
      {"Equal", "strings", {words, fixed(std::string("flow"))}, {row}},
      {"Equal", "dtypes differ", {ints(1), longs(1)}, {}, {.error = "same dtype"}},
      {"Equal",
       "of halves",
       {two.cast(DType::kFloat16), two.cast(DType::kFloat16)},
       {},
       {.error = "cast()"}},
      {"Equal", "sizes differ", {x, ramp({3})}, {}, {.error = "do not broadcast"}},
      {"Equal", "sizes may differ", {x, ramp({3})}, {bools(false)}, lenient},
      {"NotEqual", "sizes may differ", {x, ramp({3})}, {bools(true)}, lenient},
      {"NotEqual",
       "sizes may differ, but broadcast",
       {ramp({2}), two},
       {bools({true, false})},
       lenient},
      {"NotEqual", "floats", {x, two}, {bools({true, false, true, true})}},
      {"LogicalAnd", "truth table", {column, row}, {bools({2, 2}, {false, false, false, true})}},
      {"LogicalAnd", "of floats", {x, x}, {}, {.error = "must be bool"}},
      {"LogicalOr", "truth table", {column, row}, {bools({2, 2}, {false, true, true, true})}},
      {"LogicalNot", "truth table", {row}, {bools({true, false})}},

      {"SelectV2",
       "all broadcast",
       {column, floats({1, 2}), floats(9)},
       {floats({2, 2}, {9, 9, 1, 2})}},
      {"SelectV2",
       "hides NaN",
       {row, floats({kNan, 1}), floats({2, kInf})},
       {floats({2, 1})},
       {.gradient = {Tensor(), floats({0, 1}), floats({1, 0})}}},
      {"SelectV2", "strings", {bools(true), words, fixed(std::string())}, {words}},
      {"SelectV2", "by floats", {x, x, x}, {}, {.error = "must be bool"}},
      {"SelectV2", "sizes differ", {row, x, two}, {}, {.error = "do not broadcast"}},
      {"Maximum", "broadcasts", {floats({1, 3}), two}, {floats({2, 3})}},
      {"Maximum",
       "a tie goes to the first",
       {two, two},
       {two},
       {.gradient = {floats(1), floats(0)}}},
      {"Maximum", "integers", {ints({-1, 3}), ints(0)}, {ints({0, 3})}},
      {"Minimum", "broadcasts", {floats({1, 3}), two}, {floats({1, 2})}},
      {"Minimum",
       "a tie goes to the first",
       {two, two},
       {two},
       {.gradient = {floats(1), floats(0)}}},
      {"ClipByValue",
       "scalar bounds",
       {floats({-3, 0.5, 3}), floats(-1), two},
       {floats({-1, 0.5, 2})}},
      {"ClipByValue",
       "a bound for each",
       {floats({0, 5}), floats({1, 2}), floats({3, 4})},
       {floats({1, 4})}},
      {"ClipByValue", "crossed bounds", {floats({0, 1.5, 3}), two, floats(1)}, {floats({2, 2, 2})}},
      {"ClipByValue",
       "a tie goes to x",
       {floats({1, 2}), floats(1), two},
       {floats({1, 2})},
       {.gradient = {floats({1, 1}), floats(0), floats(0)}}},
      {"ClipByValue", "passes NaN on", {x, two, two}, {floats({2, 2, 2, kNan})}},
      {"ClipByValue", "integers", {ints({-5, 0, 5}), ints(-1), ints(1)}, {ints({-1, 0, 1})}},
      {"ClipByValue",
       "does not broadcast",
       {ramp({2, 4}), x, two},
       {},
       {.error = "be a scalar or"}},
  };
  for (const int position : {0, 17, 36}) {
    const Tensor holed = ones_with_nan_at(position), whole = filled({37}, 1);
    for (const char* op : {"Maximum", "Minimum"}) {
      rows.push_back({op, "passes on a NaN in the first", {holed, whole}, {holed}});
      rows.push_back({op, "passes on a NaN in the second", {whole, holed}, {holed}});
    }
    for (const char* op : {"Relu", "Relu6"})
      rows.push_back({op, "passes NaN on", {holed}, {holed}});
  }
  return rows;
}
const RowTable kLogicTable(logic_rows);

}  // namespace
}  // namespace ebb::test
