#include "ir/strides.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

namespace ebb::ir {
namespace {

// Where each element lies, in row-major order.
Dims positions(const Strided& window) {
  Dims all{window.offset};
  for (size_t axis = 0; axis < window.dims.size(); ++axis) {
    Dims finer;
    for (const int64_t start : all) {
      for (int64_t i = 0; i < window.dims[axis]; ++i)
        finer.push_back(start + i * window.strides[axis]);
    }
    all = finer;
  }
  return all;
}

// From `low` to `high`, both included.
int64_t between(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

// Any window on `size` elements. Strides are often `favourites` or their small multiples.
Strided any_window(int64_t size, const Dims& favourites) {
  Strided window;
  int64_t room = size - 1;
  for (int64_t axes = between(0, 4); axes > 0; --axes) {
    const int64_t stride = favourites[between(0, std::ssize(favourites) - 1)] * between(-2, 3);
    const int64_t steps =
        between(0, stride == 0 ? 3 : std::min<int64_t>(3, room / std::abs(stride)));
    window.dims.push_back(steps + 1);
    window.strides.push_back(stride);
    room -= steps * std::abs(stride);
    if (stride < 0) window.offset -= steps * stride;
  }
  window.offset += between(0, room);
  return window;
}

template <class Property>
void expect_always(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=2000", /*replace=*/0);
  EXPECT_TRUE(rc::check(property));
}

TEST(Strides, ComposeAgreesWithBruteForce) {
  int composed = 0;
  expect_always([&] {
    const Strided inner = any_window(200, {1, 4, 12});
    Dims favourites = dense_strides(inner.dims);
    favourites.push_back(1);
    const Strided outer = any_window(product(inner.dims), favourites);
    const std::optional<Strided> both = compose(outer, inner);
    if (!both) return;
    composed += both->is_uniform() ? 0 : 1;
    const Dims through = positions(inner);
    Dims expected = positions(outer);
    for (int64_t& at : expected) at = through[at];
    RC_ASSERT(both->dims == outer.dims);
    RC_ASSERT(positions(*both) == expected);
  });
  EXPECT_GT(composed, 200);
}

TEST(Strides, QuestionsAgreeWithBruteForce) {
  expect_always([] {
    const Strided window = any_window(200, {1, 2, 4});
    const Dims all = positions(window);
    const auto always_steps_by = [&](int64_t step) {
      const auto differs = [&](int64_t a, int64_t b) { return b - a != step; };
      return std::adjacent_find(all.begin(), all.end(), differs) == all.end();
    };
    RC_ASSERT(window.is_dense() == always_steps_by(1));
    RC_ASSERT(window.is_uniform() == always_steps_by(0));
    RC_ASSERT(positions(window.coalesced()) == all);
  });
}

TEST(Strides, ComposeFindsTheUsualWindows) {
  const Strided transposed{{6, 4}, {1, 6}};
  EXPECT_EQ(compose(Strided::dense({2, 3, 4}), transposed).value().strides, (Dims{3, 1, 6}));
  EXPECT_EQ(compose({{4, 6}, {1, 4}}, transposed).value().strides, (Dims{6, 1}));
  EXPECT_EQ(compose(Strided::dense({24}), Strided::dense({4, 6})).value().strides, Dims{1});
  EXPECT_FALSE(compose(Strided::dense({24}), transposed));
}

}  // namespace
}  // namespace ebb::ir
