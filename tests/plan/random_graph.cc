#include "plan/random_graph.h"

#include <algorithm>
#include <random>

#include "backends/values.h"

namespace ebb::test {
namespace {

// Every value is a matrix whose sizes come from a few, so that many pairs fit together.
class GraphMaker {
 public:
  GraphMaker(uint64_t seed, DType dtype, int64_t largest, int64_t unit)
      : engine_(seed), dtype_(dtype) {
    sizes_ = {unit * (1 + below(largest / unit)), unit * (1 + below(largest / unit)),
              1 + below(std::min<int64_t>(largest, 20))};
  }

  RandomGraph make() && {
    values_.push_back(leaf(size(), size()));
    for (int64_t steps = 3 + below(25); steps > 0; --steps) values_.push_back(step(recent()));

    for (int64_t count = below(4); count > 0; --count) result_.fetches.emplace_back(any());
    result_.fetches.emplace_back(values_.back());
    result_.values.push_back(values_.back());
    if (below(3) > 0) differentiate();
    // An assignment may make more variables.
    for (const Variable& v : std::vector(variables_)) {
      result_.variables.push_back(v);
      if (below(2) == 0) result_.fetches.emplace_back(assignment(v).op());
      if (below(6) == 0) result_.fetches.emplace_back(v);
    }
    return std::move(result_);
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }
  int64_t size() { return sizes_[below(3)]; }
  Output any() { return values_[below(std::ssize(values_))]; }
  Output recent() { return below(3) == 0 ? any() : values_.back(); }

  Output feed(const Tensor& value) {
    const Shape declared = below(4) == 0 ? Shape::unknown() : value.shape();
    const Output x = placeholder(result_.graph, value.dtype(), declared);
    result_.feeds.push_back({x, value});
    return declared.has_rank() ? x : reshape(x, value.shape());
  }

  Output leaf(int64_t rows, int64_t columns) {
    const Tensor value = noise(dtype_, {rows, columns}, engine_());
    const int64_t kind = below(5);
    if (kind == 0) return constant(result_.graph, value);
    if (kind > 2) return leaves_.emplace_back(feed(value));
    return leaves_.emplace_back(variables_.emplace_back(variable(result_.graph, "v", value)));
  }

  // An earlier value of that shape if there is one, and usually; else a new leaf.
  Output like(int64_t rows, int64_t columns) {
    for (int tries = 0; tries < 8; ++tries) {
      Output found = any();
      if (found.shape() == Shape{rows, columns}) return found;
      if (found.shape() == Shape{columns, rows}) return transpose(found);
    }
    return values_.emplace_back(leaf(rows, columns));
  }

  Output partner(const Output& x) {
    const int64_t rows = below(5) == 0 ? 1 : x.shape()[0];
    return like(rows, below(5) == 0 ? 1 : x.shape()[1]);
  }

  Output indices(int64_t count, int64_t limit) {
    std::vector<int32_t> picks(count);
    for (int32_t& pick : picks) pick = static_cast<int32_t>(below(limit));
    return feed(Tensor({count}, picks));
  }

  Output step(const Output& x) {
    const int64_t kind = below(10);
    return kind < 5 ? elementwise(x) : kind < 7 ? reduced(x) : kind < 9 ? moved(x) : product(x);
  }

  Output elementwise(const Output& x) {
    // In float32, rounding could put the two back ends on different sides of a kink.
    switch (below(dtype_ == DType::kFloat64 ? 14 : 11)) {
      case 0:
        return tanh(x);
      case 1:
        return sigmoid(x * 2);
      case 2:
        return sin(-x);
      case 3:
        return sqrt(square(x) + 1) - 1;
      case 4:
        return (x + partner(x)) / 2;
      case 5:
        return 0.7 * (x - partner(x));
      case 6:
        return x * tanh(partner(x));
      case 7:
        return x / (2 + cos(partner(x)));
      case 8:
        return x * 1 + -partner(x) * 0.3;
      case 9:
        return softmax(x);
      case 10:
        return cast(cast(x, DType::kFloat64) * 0.9, dtype_);
      case 11:
        return relu(x - 0.0123);
      case 12:
        return maximum(x, partner(x) - 0.0456);
      default:
        return where(x > 0.0789, partner(x), x);
    }
  }

  Output reduced(const Output& x) {
    const int64_t axis = below(2);
    switch (below(5)) {
      case 0:
        return reduce_mean(x, axis, {.keep_dims = true});
      case 1:
        return x - reduce_mean(x, axis, {.keep_dims = true});
      case 2:
        return x - stop_gradient(reduce_max(x, axis, {.keep_dims = true})) / 2;
      case 3:
        return x * tanh(reduce_mean(x));
      default:
        return cumsum(x, axis) / x.shape()[static_cast<int>(axis)];
    }
  }

  Output moved(const Output& x) {
    const int64_t rows = x.shape()[0], columns = x.shape()[1];
    switch (below(9)) {
      case 0:
        return transpose(x);
      case 1:
        return reshape(x, {columns, rows});
      case 2:
        return reverse(x, {below(2)});
      case 3:
        return slice(concat({x, like(rows, size())}, 1), {0, 1}, {rows, columns});
      case 4:
        return strided_slice(tile(x, {2, 1}), {1}, {2 * rows}, {2});
      case 5:
        return slice(pad(x, {{1, 0}, {0, 2}}), {0, 1}, {rows, columns});
      case 6:
        return gather(x, indices(size(), rows));
      case 7:
        return slice(concat({x, like(size(), columns), like(rows, columns)}, 0), {1, 0},
                     {rows, columns});
      default:
        return broadcast_to(slice(x, {0, below(columns)}, {rows, 1}), {rows, size()});
    }
  }

  Output product(const Output& x) {
    if (below(4) == 0) return thin_layers(x);
    const int64_t inner = x.shape()[1];
    Output y = matmul(x, like(inner, size()));
    for (int64_t more = below(8) - 5; more > 0; --more) {
      const Output a = like(x.shape()[0], sizes_[2]);
      y = y + matmul(a, like(sizes_[2], y.shape()[1])) / 8;
      y = y + matmul(tanh(a) / 8, like(sizes_[2], y.shape()[1]));
    }
    return below(2) == 0 ? y / inner : tanh(y / inner + partner(y));
  }

  // From two columns to several, and back to one.
  Output thin_layers(const Output& x) {
    const Output first = reduce_mean(x, 1, {.keep_dims = true}), second = like(x.shape()[0], 1);
    const int64_t width = size();
    const Output hidden = tanh(matmul(concat({first, second}, 1), like(2, width)));
    return x * (matmul(hidden, like(width, 1)) / width);
  }

  void differentiate() {
    Output loss = reduce_mean(square(values_.back())) + reduce_mean(any());
    for (int64_t order = 1 + below(2); order > 0; --order) {
      for (const std::optional<Output>& slope : gradients(loss, leaves_)) {
        if (!slope) continue;
        if (below(2) == 0) result_.fetches.emplace_back(*slope);
        values_.push_back(*slope);
        result_.values.push_back(*slope);
        loss = loss + reduce_mean(square(*slope));
      }
    }
  }

  Output assignment(const Variable& v) {
    const int64_t rows = v.shape()[0], columns = v.shape()[1];
    switch (below(4)) {
      case 0:
        return v.assign(reshape(like(rows, columns), v.shape()));
      case 1:
        return v.assign(reverse(v, {1}) * 0.5);
      case 2:
        return v.assign_sub(0.1 * like(rows, columns));
      default: {
        const int64_t count = size();
        const Output ids = indices(count, rows);
        if (below(2) == 0) result_.fetches.emplace_back(v.scatter_add(indices(1, rows), 0.25).op());
        return v.scatter_add(ids, like(count, columns) / count);
      }
    }
  }

  std::mt19937_64 engine_;
  DType dtype_;
  std::vector<int64_t> sizes_;
  RandomGraph result_;
  Outputs values_, leaves_;
  std::vector<Variable> variables_;
};

}  // namespace

RandomGraph random_graph(uint64_t seed, DType dtype, int64_t largest, int64_t unit) {
  return GraphMaker(seed, dtype, largest, unit).make();
}

RandomGraph random_layers(uint64_t seed) {
  std::mt19937_64 engine(seed);
  const auto from = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  };
  RandomGraph made;
  const auto fed = [&](const ir::Dims& dims) {
    const Output x = placeholder(made.graph, DType::kFloat64, dims);
    made.feeds.push_back({x, noise(DType::kFloat64, dims, engine())});
    return x;
  };
  const bool deep = from(0, 4) == 0;
  const int64_t inputs = deep ? from(24, 40) : from(1, 6),
                outputs = deep ? from(24, 40) : from(1, 20);
  const int64_t taps = deep ? 1 + 2 * from(1, 2) : from(1, 3);
  const Output x = fed({deep ? from(3, 6) : from(1, 60), from(6, 24), from(6, 24), inputs});
  const Output filter = fed({taps, taps, inputs, outputs}), bias = fed({outputs});
  const Output h =
      relu(conv2d(x, filter, {.stride = deep ? 1 : from(1, 2), .padding = Padding::kSame}) + bias);
  const Output y = max_pool2d(h, {.window = from(2, 3), .stride = from(1, 3)});
  made.fetches.emplace_back(y);
  for (const std::optional<Output>& slope : gradients(sin(y) / 100, {x, filter, bias})) {
    made.fetches.emplace_back(slope.value());
  }
  return made;
}

std::vector<Tensor> outcome(const RandomGraph& made, const SessionOptions& options) {
  Session session(made.graph, options);
  session.initialize();
  std::vector<Tensor> all = session.run(made.fetches, made.feeds);
  for (const Tensor& more : session.run(made.fetches, made.feeds)) all.push_back(more);
  for (const Tensor& more : session.run(made.variables)) all.push_back(more);
  std::erase_if(all, [](const Tensor& tensor) { return !tensor.has_value(); });
  return all;
}

}  // namespace ebb::test
