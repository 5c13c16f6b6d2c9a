#include "backends/cpu/fold.h"

#include <functional>

#include "backends/cpu/closure.h"
#include "backends/cpu/simd/loops.h"
#include "tensor/arithmetic.h"

namespace ebb::cpu {
namespace {

using ir::Reduction;

// A rule has a State, the state_of() one element, a way to join() two, and the result() of one.

template <class T, class Combine>
struct TotalRule {
  using State = Total<T>;
  static State state_of(T x, int64_t /*index*/) { return x; }
  static State join(State a, State b) { return Combine()(a, b); }
  static T result(State total) { return static_cast<T>(total); }
};

template <class T, class Better>
struct ExtremeRule {
  using State = T;
  static State state_of(T x, int64_t /*index*/) { return x; }
  static State join(T a, T b) { return Better()(b, a) || b != b ? b : a; }
  static T result(T best) { return best; }
};

template <class T, class Better>
struct PlaceRule {
  struct State {
    T value;
    int64_t index;
  };
  static State state_of(T x, int64_t index) { return {x, index}; }
  static State join(State a, State b) {
    if (b.value != b.value) [[unlikely]] {
      return a.value != a.value ? a : b;
    }
    // Arithmetic, because on short lines a branch would often be mispredicted.
    const int64_t step = -int64_t{Better()(b.value, a.value)} & (b.index - a.index);
    return {std::min(a.value, b.value, Better()), a.index + step};
  }
  static int64_t result(State best) { return best.index; }
};

// Rows of a tile, `stride` apart. The first is row `first` of the tensor.
template <class T>
struct Rows {
  const T* data;
  int64_t first, count, columns, stride;
};

template <class Rule, class T>
void fold_rows(typename Rule::State* __restrict states, const Rows<T> rows) {
  if (rows.stride == 1) {
    auto state = Rule::state_of(rows.data[0], rows.first);
    for (int64_t i = 1; i < rows.count; ++i) {
      state = Rule::join(state, Rule::state_of(rows.data[i], rows.first + i));
    }
    *states = state;
    return;
  }
  for (int64_t j = 0; j < rows.columns; ++j) states[j] = Rule::state_of(rows.data[j], rows.first);
  for (int64_t i = 1; i < rows.count; ++i) {
    const T* row = rows.data + i * rows.stride;
    for (int64_t j = 0; j < rows.columns; ++j) {
      states[j] = Rule::join(states[j], Rule::state_of(row[j], rows.first + i));
    }
  }
}

// Fewer elements than this do not repay the call of a vector loop.
constexpr int64_t kFewestForVectors = 64;

template <class T>
void sum_floats(ColumnSumLoop loop, double* totals, const Rows<T>& rows) {
  if (rows.count * rows.columns < kFewestForVectors) {
    return fold_rows<TotalRule<T, std::plus<>>>(totals, rows);
  }
  std::fill_n(totals, rows.columns, 0.0);
  if (rows.stride == rows.columns) return loop(totals, rows.data, rows.count, rows.columns);
  for (int64_t i = 0; i < rows.count; ++i)
    loop(totals, rows.data + i * rows.stride, 1, rows.columns);
}

// `loop` finds the extreme of each stretch of a line. Each state has its stretch's first index.
template <class Rule, class T>
typename Rule::State best_stretch(RowLoop loop, const Rows<T>& line) {
  constexpr int64_t kStretch = 512;
  const auto state_at = [&](int64_t i) {
    T extreme;
    loop(&extreme, line.data + i, 1, std::min(kStretch, line.count - i));
    return Rule::state_of(extreme, line.first + i);
  };
  auto best = state_at(0);
  for (int64_t i = kStretch; i < line.count; i += kStretch) best = Rule::join(best, state_at(i));
  return best;
}

template <class Rule, class T>
void extreme_of_floats(RowLoop loop, typename Rule::State* states, const Rows<T>& rows) {
  if (rows.stride != 1 || rows.count < kFewestForVectors) return fold_rows<Rule>(states, rows);
  auto best = best_stretch<Rule>(loop, rows);
  if constexpr (requires { best.index; }) {
    const auto is_best = [&](T x) { return x == best.value || x != x; };
    const T* found =
        std::find_if(rows.data + (best.index - rows.first), rows.data + rows.count, is_best);
    best.index = rows.first + (found - rows.data);
  }
  *states = best;
}

// `start(states, rows)` does what fold_rows() does.
template <class Rule, class T, class Start>
class FoldOf final : public Fold {
 public:
  explicit FoldOf(Start start) : start_(start) {}

  int64_t state_bytes() const override { return sizeof(State); }

  void start(void* states, const void* tensor, const Tile& tile) const override {
    const auto [whole, begin, count] = tile;
    for (int64_t o = 0; o < count.outer; ++o) {
      const int64_t at = ((begin.outer + o) * whole.size + begin.size) * whole.inner + begin.inner;
      start_(static_cast<State*>(states) + o * count.inner,
             Rows<T>{static_cast<const T*>(tensor) + at, begin.size, count.size, count.inner,
                     whole.inner});
    }
  }

  void merge(void* states, const void* later, int64_t count) const override {
    auto* first = static_cast<State*>(states);
    std::transform(first, first + count, static_cast<const State*>(later), first,
                   [](State a, State b) { return Rule::join(a, b); });
  }

  void finish(void* results, const void* states, int64_t count) const override {
    const auto* first = static_cast<const State*>(states);
    std::transform(first, first + count, static_cast<decltype(Rule::result(*first))*>(results),
                   [](State state) { return Rule::result(state); });
  }

 private:
  using State = typename Rule::State;
  Start start_;
};

template <class Rule, class T, class Start>
std::unique_ptr<Fold> fold_by(Start start) {
  return std::make_unique<FoldOf<Rule, T, Start>>(start);
}

template <class Rule, class T>
std::unique_ptr<Fold> plain_fold() {
  return fold_by<Rule, T>([](auto* states, const Rows<T>& rows) { fold_rows<Rule>(states, rows); });
}

template <class T>
std::unique_ptr<Fold> sum_fold(Isa isa) {
  using Rule = TotalRule<T, std::plus<>>;
  if constexpr (std::is_floating_point_v<T>) {
    const ColumnSumLoop loop = find_column_sum_loop(isa, kDTypeOf<T>);
    return fold_by<Rule, T>(
        [loop](double* totals, const Rows<T>& rows) { sum_floats(loop, totals, rows); });
  } else {
    return plain_fold<Rule, T>();
  }
}

template <class Rule, class T>
std::unique_ptr<Fold> extreme_fold(Reduction extreme, Isa isa) {
  if constexpr (std::is_floating_point_v<T>) {
    const RowLoop loop = find_row_loop(isa, extreme, kDTypeOf<T>);
    return fold_by<Rule, T>(
        [loop](auto* states, const Rows<T>& rows) { extreme_of_floats<Rule>(loop, states, rows); });
  } else {
    return plain_fold<Rule, T>();
  }
}

template <class T>
std::unique_ptr<Fold> fold_for(Reduction reduction, Isa isa) {
  switch (reduction) {
    case Reduction::kSum:
      return sum_fold<T>(isa);
    case Reduction::kProd:
      return plain_fold<TotalRule<T, std::multiplies<>>, T>();
    case Reduction::kMax:
      return extreme_fold<ExtremeRule<T, std::greater<>>, T>(Reduction::kMax, isa);
    case Reduction::kMin:
      return extreme_fold<ExtremeRule<T, std::less<>>, T>(Reduction::kMin, isa);
    case Reduction::kArgMax:
      return extreme_fold<PlaceRule<T, std::greater<>>, T>(Reduction::kMax, isa);
    default:
      return extreme_fold<PlaceRule<T, std::less<>>, T>(Reduction::kMin, isa);
  }
}

}  // namespace

std::unique_ptr<Fold> make_fold(Reduction reduction, DType dtype, Isa isa) {
  return with_arithmetic_type(dtype, [&]<class T>(T) {
    // As bytes, bools have the same order, and loops over them can be vectorised.
    return fold_for<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>(reduction, isa);
  });
}

}  // namespace ebb::cpu
