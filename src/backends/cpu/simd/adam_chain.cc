// The one chain that has a loop to itself: Adam's update.
//
// A general chain takes a block's square roots and quotients in a row, and nothing else runs until
// the divider is done. Here the rest of the update hides behind them, which halves its time.
#include <algorithm>
#include <array>

#include "backends/cpu/simd/chains.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/adam_chain.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void run_adam(std::span<const Link> links, const uintptr_t* bases, ptrdiff_t /*rows*/,
              ptrdiff_t count) {
  using V = Vector<T>;
  const hn::ScalableTag<T> d;
  const auto a = [&](int link) { return reinterpret_cast<T*>(links[link].a.first.in(bases)); };
  const auto b = [&](int link) { return reinterpret_cast<T*>(links[link].b.first.in(bases)); };
  const T *gradients = b(1), *sums = a(0), *squares = a(7), *weights = b(12);
  T *new_sums = a(4), *new_squares = a(8), *new_weights = a(13);
  const V beta1 = hn::Set(d, *a(1)), raise = hn::Set(d, *a(2)), lower = hn::Set(d, *a(3));
  const V least = hn::Set(d, *a(6)), beta2 = hn::Set(d, *b(7));
  const V epsilon = hn::Set(d, *a(10)), rate = hn::Set(d, *a(12));

  for (ptrdiff_t i = 0; i < count; i += kLanesOf<hn::ScalableTag<T>>) {
    // Loads come first: they would wait for a store to the same place in another page.
    const auto left = static_cast<size_t>(count - i);
    const V g = load_lanes(d, gradients + i, left), w = load_lanes(d, weights + i, left);
    const V m = hn::MulAdd(beta1, load_lanes(d, sums + i, left), g) + raise - lower;
    const V v = hn::MulAdd(beta2, load_lanes(d, squares + i, left), hn::MulAdd(g, g, least));
    store_lanes(m, d, new_sums + i, left);
    store_lanes(v, d, new_squares + i, left);
    store_lanes(hn::MulAdd(m / (hn::Sqrt(v) + epsilon), rate, w), d, new_weights + i, left);
  }
}

ChainLoop adam_loop_for(DType dtype) {
  return dtype == DType::kFloat32 ? run_adam<float> : run_adam<double>;
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {
namespace {

bool is_adam(std::span<const Link> links) {
  using enum LinkKind;
  struct Form {
    LinkKind kind;
    bool scalar_a = false, scalar_b = false;
  };
  // clang-format off
  constexpr auto kForms = std::to_array<Form>({
      {kLoad}, {kMulAdd, true}, {kAdd, true}, {kSub, true}, {kStore},     // 0 to 4: the sum.
      {kLoad}, {kSquareAdd, true}, {kAddProduct, false, true}, {kStore},  // 5 to 8: the squares.
      {kSqrt}, {kAdd, true}, {kDivInto}, {kMulAdd, true}, {kStore},       // 9 to 13: the weight.
  });
  // clang-format on
  const auto fits = [](const Link& link, const Form& form) {
    return link.kind == form.kind && link.a.scalar == form.scalar_a &&
           link.b.scalar == form.scalar_b;
  };
  if (!std::equal(links.begin(), links.end(), kForms.begin(), kForms.end(), fits)) return false;

  const Ref gradient = links[1].b.first, squares = links[7].a.first, weight = links[12].b.first;
  const Ref new_sum = links[4].a.first, new_squares = links[8].a.first;
  const bool reads_old_values = new_sum != gradient && new_sum != squares && new_sum != weight &&
                                new_squares != weight && new_squares != new_sum;
  return links[5].a.first == gradient && links[11].a.first == new_sum && reads_old_values;
}

}  // namespace

ChainLoop find_adam_loop(Isa isa, DType dtype, std::span<const Link> links) {
  return is_adam(links) ? EBB_FOR_ISA(isa, adam_loop_for)(dtype) : nullptr;
}

}  // namespace ebb::cpu
#endif
