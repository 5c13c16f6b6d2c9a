// Sparse gradients.
#include "autodiff/expect.h"

namespace ebb::test {
namespace {

TEST(Sparse, GivesBackItsParts) {
  const Graph g;
  const IndexedSlices parts{constant(g, {{1.0, 2.0}, {3.0, 4.0}}), constant(g, {2, 2}),
                            constant(g, {3, 2})};
  const Output dense = to_dense(parts);
  expect_result(dense, {0, 0, 0, 0, 4, 6});
  const IndexedSlices found = as_indexed_slices(dense).value();
  EXPECT_TRUE(found.values.same_as(parts.values));
  EXPECT_TRUE(found.indices.same_as(parts.indices));
  EXPECT_TRUE(found.dense_shape.same_as(parts.dense_shape));
  EXPECT_FALSE(as_indexed_slices(unsorted_segment_sum(parts.values, parts.indices, 3)));
}

TEST(Sparse, TakesItsStaticShapeFromEitherPart) {
  const Graph g;
  const Output values = placeholder(g, kF64), indices = placeholder(g, DType::kInt64);
  const Output dense = to_dense({values, indices, constant(g, {3, 1})});
  EXPECT_EQ(dense.shape(), (Shape{3, 1}));
  expect_result(dense, {0, 5, 0}, {{values, Tensor({1, 1}, {5.0})}, {indices, Tensor({1}, {1L})}});
  EXPECT_EQ(to_dense({placeholder(g, kF64, {-1, 4}), indices, indices}).shape(), (Shape{-1, 4}));
}

TEST(Sparse, SurvivesSumsReadsAndEveryOption) {
  for (const GradientOptions& options :
       {GradientOptions{}, GradientOptions{.aggregation = Aggregation::kTree},
        GradientOptions{.aggregation = Aggregation::kAccumulate},
        GradientOptions{.colocate = true, .gate = true}}) {
    const Graph g;
    const Variable table = variable(g, "table", {1.0, 2.0, 3.0}),
                   other = variable(g, "other", {0.0});
    const Outputs both = identity_n({table.read(), other});
    const Outputs ys{gather(both[0], {0, 0}), gather(identity(table), {int64_t{2}}), both[1],
                     gather(table, 0)};
    const Output d = *gradients(ys, {table, other}, options)[0];
    EXPECT_TRUE(as_indexed_slices(d));
    EXPECT_EQ(d.shape(), table.shape());
    expect_result(d, {3, 0, 1});
  }
}

TEST(Sparse, AddsToDenseAndDifferentiatesAgain) {
  const Graph g;
  const Output x = constant(g, {1.0, 2.0});
  const Output d = gradient(reduce_sum(pow(gather(x, {1, 1}), 3)) + reduce_sum(x), x);
  EXPECT_FALSE(as_indexed_slices(d));
  expect_result(d, {1, 25});
  expect_result(gradient(d, x), {0, 24});
}

TEST(Sparse, DoesNotDoubleItsRowsAtEachRungOfALadder) {
  const Graph g;
  const Output x = constant(g, {1.0, 2.0});
  Output y = x;
  for (int rung = 0; rung < 50; ++rung) y = y + identity(y);
  expect_result(gradient(gather(y, {1}), x), {0, std::ldexp(1.0, 50)});
}

TEST(Sparse, RefusesPartsThatDoNotFit) {
  const Graph g;
  const Output values = zeros(g, {2, 3}), indices = constant(g, {0, 1}),
               sizes = constant(g, {5, 3});
  const Output grid = constant(g, {{0, 1}}), wider = constant(g, {5, 4}), one = constant(g, {0});
  const Output none = zeros(g, {0}, DType::kInt32);
  expect_refused(g, {
                        {"names nothing",
                         [&] {
                           to_dense({values, indices, Output()});
                         }},
                        {"indices must be a vector",
                         [&] {
                           to_dense({values, grid, sizes});
                         }},
                        {"dense_shape must be a vector",
                         [&] {
                           to_dense({values, indices, values});
                         }},
                        {"calls for the shape [?,4]",
                         [&] {
                           to_dense({values, indices, wider});
                         }},
                        {"from 1 to 64 sizes",
                         [&] {
                           to_dense({values, indices, none});
                         }},
                        {"UnsortedSegmentSum",
                         [&] {
                           to_dense({values, one, sizes});
                         }},
                    });
}

}  // namespace
}  // namespace ebb::test
