#include <gtest/gtest.h>

#include <map>
#include <random>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/linalg.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Row einsum_row(const char* equation, std::initializer_list<RowInput> inputs, const Tensor& y) {
  return {"Einsum", equation, inputs, {y}, {.attrs = {{"equation", std::string(equation)}}}};
}

Row einsum_mistake(const char* equation, std::initializer_list<RowInput> inputs,
                   const char* error) {
  return {"Einsum",
          equation,
          inputs,
          {},
          {.attrs = {{"equation", std::string(equation)}}, .error = error}};
}

RowOptions by_einsum(const char* equation, const char* error = nullptr) {
  return {.build = [=](const Outputs& in) { return einsum(equation, in); }, .error = error};
}

RowOptions by_tensordot(const std::vector<int64_t>& a_axes, const std::vector<int64_t>& b_axes,
                        const char* error = nullptr) {
  return {.build = [=](const Outputs& in) { return tensordot(in[0], in[1], a_axes, b_axes); },
          .error = error};
}

// clang-format off
Rows einsum_rows() {
  const Tensor square = ramp({2, 2}), wide = ramp({2, 3}), pair = ramp({2});
  return {
      einsum_row("ij,jk->ki", {wide, ramp({3, 2})}, floats({2, 2}, {22, 49, 28, 64})),
      einsum_row("i,i->", {pair, pair}, floats(5)),
      einsum_row("i,j->ij", {pair, ramp({3})}, floats({2, 3}, {1, 2, 3, 2, 4, 6})),
      einsum_row("bi,bi->b", {wide, wide}, floats({14, 77})),
      einsum_row("ij,kl->ik", {square, wide}, floats({2, 2}, {18, 45, 42, 105})),
      einsum_row(",i->i", {floats(3), pair}, floats({3, 6})),
      einsum_row("->", {floats(3)}, floats(3)),
      einsum_row("ij->j", {wide}, floats({5, 7, 9})),
      einsum_row("ii->", {square}, floats(5)),
      einsum_row("iji->ji", {ramp({2, 1, 2})}, floats({1, 2}, {1, 4})),
      einsum_row("i->ii", {pair}, floats({2, 2}, {1, 0, 0, 2})),
      einsum_row("ii,ij->j", {square, wide}, floats({17, 22, 27})),
      einsum_row("i...->...i", {wide}, floats({3, 2}, {1, 4, 2, 5, 3, 6})),
      einsum_row("...i,ij->...j", {square, wide}, floats({2, 3}, {9, 12, 15, 19, 26, 33})),
      einsum_row("i...,...i->...", {ramp({2, 1}), ramp({3, 1, 2})}, floats({3, 1}, {5, 11, 17})),
      einsum_row("i...ij,...->...", {ramp({2, 1, 2, 2}), pair}, floats({18, 36})),
      einsum_row("...i,...i->", {pair, pair}, floats(5)),
      einsum_row("ij,jk->ik", {ramp({2, 0}), ramp({0, 3})}, filled({2, 3}, 0)),
      einsum_row("...i,...->...", {ramp({1, 2}), ramp({0})}, ramp({0})),
      einsum_row("i,i->", {ints({1, 2}), ints({3, -4})}, ints(-5)),

      einsum_mistake("ij,jk->ik", {wide, wide}, "the label 'j' has size 3"),
      einsum_mistake("ii->", {wide}, "the label 'i' has size 2"),
      einsum_mistake("i->i", {wide}, "is for rank 1, but"),
      einsum_mistake("ij...->i...", {pair}, "is for rank 2 or more"),
      einsum_mistake("...,...->...", {pair, wide}, "do not broadcast"),
      einsum_mistake("...i->i", {wide}, "the output needs it too"),
      einsum_mistake("ji", {wide}, "needs its output, as in \"ji->ij\""),
      einsum_mistake("i,i->", {pair, ints({1, 2})}, "same dtype"),

      {"einsum", "the output is sorted", {wide}, {floats({3, 2}, {1, 4, 2, 5, 3, 6})},
       by_einsum("aB")},
      {"einsum", "the output lacks what repeats", {wide, ramp({3})}, {floats({14, 32})},
       by_einsum("...j, j")},
      {"einsum", "three operands", {pair, wide, ramp({3})}, {floats(78)}, by_einsum("i,ij,j")},
      {"einsum", "four operands share a label", {square, pair, pair, pair}, {floats({17, 35})},
       by_einsum("...i,i,i,i -> ...")},
      {"einsum", "the output repeats", {pair}, {}, by_einsum("i->ii", "repeats a label")},

      {"tensordot", "a product", {wide, ramp({3, 2})}, {floats({2, 2}, {22, 28, 49, 64})},
       by_tensordot({-1}, {0})},
      {"tensordot", "axes pair in order", {wide, ramp({3, 2})}, {floats(86)},
       by_tensordot({0, 1}, {1, 0})},
      {"tensordot", "the other axes keep their order", {ramp({1, 2, 3}), ramp({1, 2, 1})},
       {floats({1, 3, 1, 1}, {9, 12, 15})}, by_tensordot({1}, {-2})},
      {"tensordot", "no axes", {pair, floats(3)}, {floats({3, 6})}, by_tensordot({}, {})},
      {"tensordot", "an empty sum", {ramp({0, 2}), ramp({0})}, {floats({0, 0})},
       by_tensordot({0}, {0})},
      {"tensordot", "sizes pair up, not their product", {wide, ramp({3, 2})}, {},
       by_tensordot({0, 1}, {0, 1}, "has size 2")},
      {"tensordot", "no such axis", {wide, wide}, {}, by_tensordot({2}, {0}, "axis 2")},
      {"tensordot", "no such negative axis", {wide, wide}, {}, by_tensordot({-3}, {1}, "axis -3")},
      {"tensordot", "an axis twice", {square, square}, {}, by_tensordot({1, -1}, {0, 1}, "twice")},
      {"tensordot", "lists of two lengths", {wide, wide}, {}, by_tensordot({0}, {0, 1}, "as many")},
  };
}
const RowTable kEinsumTable(einsum_rows);
// clang-format on

TEST(Einsum, AMalformedEquationIsExplainedAndAddsNothing) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32);
  const std::pair<std::string, const char*> mistakes[] = {
      {"i1->i", "unexpected '1' at position 1"},
      {"i..->i", "unexpected '.' at position 1"},
      {"....->", "unexpected '.' at position 3"},
      {"i-i", "unexpected '-' at position 1"},
      {"i->i->i", "unexpected '-' at position 4"},
      {"i->i,i", "unexpected ',' at position 4"},
      {"\xce\xb1->", "unexpected byte 0xce at position 0"},
      {std::string("i\0", 2), "unexpected byte 0x00 at position 1"},
      {"...i...", "two ellipses"},
      {"i,j", "is for 2 operands, not 1"},
      {"i->j", "the label 'j' in its output but in no input"},
  };
  for (const auto& mistake : mistakes) {
    expect_invalid([&] { einsum(mistake.first, {x}); }, {"Einsum: the equation", mistake.second});
  }
  expect_invalid([] { einsum("", {}); }, {"Einsum"});
  EXPECT_EQ(g.operations().size(), 1);
}

TEST(Einsum, InfersWhatIsKnown) {
  const Graph g;
  const auto x = [&](const Shape& shape) { return placeholder(g, DType::kFloat32, shape); };
  EXPECT_EQ(einsum("bi,bj->bji", {x({-1, 3}), x({5, -1})}).shape(), Shape({5, -1, 3}));
  EXPECT_EQ(einsum("ij,jk", {x(Shape::unknown()), x({3, 4})}).shape(), Shape({-1, 4}));
  EXPECT_EQ(einsum("...i,...i", {x({-1, 1, 3}), x({4, 3})}).shape(), Shape({-1, 4}));
  EXPECT_EQ(tensordot(x({-1, 3, 5}), x({3, 7}), {1}, {0}).shape(), Shape({-1, 5, 7}));
}

TEST(Einsum, NeitherAChainNorASharedWeightMakesALargeIntermediate) {
  const Graph g;
  const auto x = [&](const Shape& shape) { return placeholder(g, DType::kFloat32, shape); };
  const Output chain = einsum("ij,jk,k->i", {x({50, 60}), x({60, 70}), x({70})});
  EXPECT_EQ(chain.op().input(1).shape(), Shape({60}));

  const Output w = x({3, 4}), dw = gradient(einsum("...i,ij->...j", {x({-1, 9, 3}), w}), w);
  EXPECT_EQ(dw.op().type(), "Einsum");
}

TEST(Einsum, TakesUpTo256Operands) {
  const Graph g;
  const Output shear = constant(g, Tensor({2, 2}, {1.0, 1.0, 0.0, 1.0}));
  std::string equation = "ab,bc,cd";
  Outputs operands(3, shear);
  for (; operands.size() < 256; equation += ",") operands.push_back(constant(g, 2.0));
  const double unit = std::ldexp(1.0, 253);
  EXPECT_EQ(Session(g).run(einsum(equation, operands)).to_vector<double>(),
            std::vector({unit, 3 * unit, 0.0, unit}));

  operands.push_back(operands.back());
  expect_invalid([&] { einsum(equation + ",", operands); }, {"at most 256 operands, not 257"});
}

// An equation with an explicit output, evaluated straight from its definition.
class RandomEquation {
 public:
  explicit RandomEquation(std::mt19937& random) {
    for (const char label : std::string("abcd")) sizes_[label] = 1 + random() % 3;
    std::string used;
    terms_.resize(1 + random() % 3);
    for (std::string& term : terms_) {
      for (size_t rank = random() % 4; rank > 0; --rank)
        term += static_cast<char>('a' + random() % 4);
      used += term;
      operands.push_back(noise(shape_of(term), static_cast<int>(random() % 1000)));
      text += term + ',';
    }
    for (const char label : std::string("abcd")) {
      if (used.find(label) == std::string::npos) {
        sizes_[label] = 1;
      } else if (random() % 2 == 0) {
        output_.insert(random() % (output_.size() + 1), 1, label);
      }
    }
    text.replace(text.size() - 1, 1, "->" + output_);
  }

  Tensor value() const {
    Tensor result = Tensor::zeros(DType::kFloat64, shape_of(output_));
    int64_t assignments = 1;
    for (const auto& entry : sizes_) assignments *= entry.second;
    for (int64_t assignment = 0; assignment < assignments; ++assignment) {
      double product = 1;
      for (size_t i = 0; i < terms_.size(); ++i) {
        product *= operands[i].values<double>()[offset(terms_[i], assignment)];
      }
      result.mutable_values<double>()[offset(output_, assignment)] += product;
    }
    return result;
  }

  std::string text;
  std::vector<Tensor> operands;

 private:
  Shape shape_of(const std::string& term) const {
    std::vector<int64_t> dims;
    for (const char label : term) dims.push_back(sizes_.at(label));
    return dims;
  }

  // The digits of `assignment` are the labels' values.
  int64_t offset(const std::string& term, int64_t assignment) const {
    std::map<char, int64_t> index;
    for (const auto& [label, size] : sizes_) {
      index[label] = assignment % size;
      assignment /= size;
    }
    int64_t at = 0;
    for (const char label : term) at = at * sizes_.at(label) + index[label];
    return at;
  }

  std::map<char, int64_t> sizes_;
  std::vector<std::string> terms_;
  std::string output_;
};

TEST(Einsum, RandomEquationsAgreeWithTheDefinition) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const RandomEquation equation(random);
    SCOPED_TRACE(equation.text);
    const Graph g;
    Outputs xs;
    Feeds feeds;
    for (const Tensor& operand : equation.operands) {
      xs.push_back(placeholder(g, DType::kFloat64, operand.shape()));
      feeds.push_back({xs.back(), operand});
    }
    const Output y = einsum(equation.text, xs);
    expect_value(y, equation.value(), feeds);

    // It is linear in each operand, so the slope along any direction is its value there.
    const size_t i = random() % xs.size();
    RandomEquation moved = equation;
    moved.operands[i] = noise(xs[i].shape(), trial);
    const Output weights = constant(g, noise(y.shape(), trial + 1));
    const Output slope = reduce_sum(gradient(y * weights, xs[i]) * moved.operands[i]);
    expect_value(slope - reduce_sum(weights * moved.value()), floats(0), feeds);
  }
}

}  // namespace
}  // namespace ebb::test
