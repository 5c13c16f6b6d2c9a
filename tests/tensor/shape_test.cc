#include "ebb/shape.h"

#include "tensor/refusal.h"

namespace ebb::test {
namespace {

TEST(Shape, SaysWhatIsKnown) {
  struct Case {
    Shape shape;
    const char* text;
    int64_t elements;
  };
  const Case cases[] = {{{}, "[]", 1},
                        {{2, 3}, "[2,3]", 6},
                        {{0, 3}, "[0,3]", 0},
                        {{-1, 0}, "[?,0]", -1},
                        {Shape::unknown(), "[...]", -1},
                        {{1, 2, 1, 2, 1, 2, 5}, "[1,2,1,2,1,2,5]", 40}};
  for (const Case& c : cases) {
    EXPECT_EQ(fmt::format("{}", c.shape), c.text);
    EXPECT_EQ(c.shape.elements(), c.elements) << c.text;
    EXPECT_EQ(c.shape.is_known(), c.elements >= 0) << c.text;
    for (const Case& other : cases) EXPECT_EQ(c.shape == other.shape, &c == &other) << c.text;
  }
}

TEST(Shape, IsCompatibleIfOneTensorCouldHaveBoth) {
  const Shape shape{-1, 3};
  EXPECT_TRUE(shape.compatible_with({2, -1}));
  EXPECT_TRUE(shape.compatible_with(Shape::unknown()));
  EXPECT_FALSE(shape.compatible_with({2, 4}));
  EXPECT_FALSE(shape.compatible_with({-1}));
}

TEST(Shape, CopiesAreIndependentAtAnyRank) {
  for (const int rank : {1, 6, 7, Shape::kMaxRank}) {
    const std::vector<int64_t> ones(rank, 1);
    const Shape shape(ones), changed = shape.with_size(-1, 9);
    EXPECT_EQ(shape.to_vector(), ones);
    EXPECT_EQ(changed[rank - 1], 9);
    EXPECT_NE(changed, shape);
    EXPECT_EQ(changed.with_size(rank - 1, 1), shape);
  }
}

TEST(Shape, RefusesNonsense) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  expect_refusals({
      {[] {
         Shape({2, -2});
       },
       "[2,-2] is not a shape"},
      {[] { Shape(std::vector<int64_t>(65, 1)); }, "A shape has at most 64 axes, not 65."},
      {[] { Shape::unknown().rank(); }, "The rank of this shape is unknown."},
      {[] { Shape::unknown().to_vector(); }, "The rank of this shape is unknown."},
      {[] {
         Shape({2, 3})[-3];
       },
       "The shape [2,3] has no axis -3."},
      {[] {
         Shape({2, 3}).with_size(2, 1);
       },
       "The shape [2,3] has no axis 2."},
      {[] {
         Shape({kHuge, 0, kHuge}).elements();
       },
       "The shape [1099511627776,0,1099511627776] has more", Error::Code::kResourceExhausted},
  });
}

}  // namespace
}  // namespace ebb::test
