// Layers: their results and gradients beside PyTorch's, their variables, and their mistakes.
#include "graph/emit.h"
#include "train/recorded.h"

namespace ebb::test {
namespace {

LayerOptions wide_layer() { return {.dtype = kF64}; }

// `results`, then the gradients of the sum of their sines, with record.py's input and weights.
void expect_layer(const char* name, Session& session, const Outputs& results, const Output& x,
                  const Shape& shape, Feeds feeds = {}) {
  SCOPED_TRACE(name);
  Outputs leaves{x}, fetches = results, sines;
  session.initialize();
  for (const Variable& one : trainable_variables(x.graph())) {
    session.run(one.assign(wave(std::ssize(leaves), one.shape())));
    leaves.push_back(one);
  }
  for (const Output& result : results) sines.push_back(sin(result));
  for (const auto& slope : gradients(sines, leaves)) fetches.push_back(slope.value());
  feeds.push_back({x, wave(0, shape)});
  Numbers all;
  for (const Tensor& value : session.run(fetches, feeds)) append(all, value);
  expect_numbers(vector_of(all), recorded(name), 1e-11);
}

// With the input's sizes known, and then with only its rank.
void expect_layer(const char* name, const Shape& shape,
                  const std::function<Outputs(const Graph&, const Output&)>& build) {
  for (const Shape& declared : {shape, Shape(std::vector<int64_t>(shape.rank(), -1))}) {
    const Graph g;
    const Output x = placeholder(g, kF64, declared);
    Session session(g);
    expect_layer(name, session, build(g, x), x, shape);
  }
}

TEST(Layers, FeedForwardOnesMatchPyTorch) {
  expect_layer("dense", {2, 2, 3}, [](const Graph& g, const Output& x) {
    return Outputs{Dense(g, "a", 3, 2, wide_layer())(x)};
  });
  for (const Layout layout : {Layout::kNHWC, Layout::kNCHW}) {
    expect_layer("conv2d", {1, 4, 3, 2}, [&](const Graph& g, const Output& x) {
      const Conv2d conv(g, "a", 2, 3, {3, 2},
                        {.stride = {2, 1}, .padding = Pair(1, 0), .layout = layout}, wide_layer());
      if (layout == Layout::kNHWC) return Outputs{conv(x)};
      return Outputs{transpose(conv(transpose(x, {0, 3, 1, 2})), {0, 2, 3, 1})};
    });
  }
  expect_layer("layer_norm", {2, 4}, [](const Graph& g, const Output& x) {
    return Outputs{LayerNorm(g, "a", 4, {.dtype = kF64})(x)};
  });
}

TEST(Lstm, MatchesPyTorchWholeOrInPieces) {
  expect_layer("lstm", {2, 3, 3}, [](const Graph& g, const Output& x) {
    const auto [outputs, last] = Lstm(g, "a", 3, 2, wide_layer())(x);
    return Outputs{outputs, last.hidden, last.cell};
  });
  expect_layer("lstm", {2, 3, 3}, [](const Graph& g, const Output& x) {
    const Lstm lstm(g, "a", 3, 2, wide_layer());
    const Outputs part = split_sizes(x, {0, 1, 2}, 1);
    const Lstm::State first = lstm.step(squeeze(part[1], {1}), lstm(part[0]).last);
    const auto [rest, last] = lstm(part[2], first);
    return Outputs{concat({expand_dims(first.hidden, 1), rest}, 1), last.hidden, last.cell};
  });
}

TEST(Gru, MatchesPyTorchWholeOrInPieces) {
  expect_layer("gru", {2, 3, 3}, [](const Graph& g, const Output& x) {
    const auto [outputs, last] = Gru(g, "a", 3, 2, wide_layer())(x);
    return Outputs{outputs, last};
  });
  expect_layer("gru", {2, 3, 3}, [](const Graph& g, const Output& x) {
    const Gru gru(g, "a", 3, 2, wide_layer());
    const Outputs part = split_sizes(x, {0, 1, 2}, 1);
    const Output first = gru.step(squeeze(part[1], {1}), gru(part[0]).last);
    const auto [rest, last] = gru(part[2], first);
    return Outputs{concat({expand_dims(first, 1), rest}, 1), last};
  });
}

// There are as many heads as examples, so a mask on the wrong axis would still broadcast.
TEST(MultiHeadAttention, MatchesPyTorch) {
  expect_layer("attention", {2, 3, 4}, [](const Graph& g, const Output& x) {
    const MultiHeadAttention attend(g, "a", 4, 2, wide_layer());
    const Output seen = range(g, 0, 5) < Tensor({2, 1, 1}, {5, 2});
    return Outputs{attend(x, {.causal = true}),
                   attend.cross(x, constant(g, wave(20, {2, 5, 4})), {.mask = seen})};
  });
}

TEST(BatchNorm, MatchesPyTorchInTrainingAndThenInEvaluation) {
  for (const Layout layout : {Layout::kNCHW, Layout::kNHWC}) {
    for (const bool fed : {false, true}) {
      const Graph g;
      const Output x = placeholder(g, kF64, {-1, 2, 2}), flag = placeholder(g, DType::kBool, {});
      const BatchNorm norm(g, "a", 2, {.layout = layout, .dtype = kF64});
      const auto apply = [&](const Input& training) {
        if (layout == Layout::kNCHW) return norm(x, training);
        return transpose(norm(transpose(x, {0, 2, 1}), training), {0, 2, 1});
      };
      const Output both = apply(flag), moving = stack({norm.moving_mean, norm.moving_variance});
      Session session(g);
      expect_layer("batch_norm_training", session, {fed ? both : apply(true)}, x, {3, 2, 2},
                   {{flag, true}});
      expect_layer("batch_norm_evaluation", session, {fed ? both : apply(false)}, x, {3, 2, 2},
                   {{flag, false}});
      expect_numbers(session.run(moving), recorded("batch_norm_moving"));
    }
  }
}

TEST(BatchNorm, ATrainingStepAloneMovesTheStatisticsOnceForEachCall) {
  const Graph g;
  const Output x = placeholder(g, kF32, {-1, 1});
  const BatchNorm norm(g, "a", 1, {.decay = 0.5});
  const Operation train = Sgd().minimize(norm(x, true) + norm(x, true));
  Session session(g);
  session.initialize();
  session.run(train, {{x, Tensor({2, 1}, {2.0F, 6.0F})}});
  for (const int64_t too_few : {0, 1}) session.run(train, {{x, Tensor::zeros(kF32, {too_few, 1})}});
  expect_numbers(session.run(stack({norm.moving_mean, norm.moving_variance, norm.gain})),
                 {3, 6.25, 1}, 1e-6);
}

TEST(BatchNorm, UpdatesInALoopAndInAnEagerGraph) {
  for (const Graph& g : {Graph(), Graph::eager()}) {
    const BatchNorm norm(g, "a", 1, {.decay = 0.5});
    const Output batches = constant(g, Tensor({2, 2, 1}, {2.0F, 6.0F, 0.0F, 2.0F}));
    const Output y = scan([&](const Output& /*state*/, const Output& x) { return norm(x, true); },
                          batches, zeros(g, {2, 1}));
    const Operation train = Sgd().minimize(y);
    Session session(g);
    session.initialize();
    if (!has_value(y)) session.run(train);
    expect_numbers(session.run(norm.moving_mean), {1.5});
  }
}

TEST(Dropout, ActsOnlyInTraining) {
  const Graph g;
  const Output x = ones(g, {10'000}), training = placeholder_with_default(constant(g, false), {});
  const auto zeros_and_peak = [&](const Output& y) {
    return stack({reduce_mean(cast(equal(y, 0), kF32)), reduce_max(y)});
  };
  const Output fed = zeros_and_peak(dropout(x, 0.75, training));
  expect_result(fed, {0, 1});
  expect_numbers(evaluate(fed, {{training, true}}), {0.75, 4}, 0.02);
  expect_numbers(evaluate(zeros_and_peak(dropout(x, 0.75, true))), {0.75, 4}, 0.02);
  EXPECT_TRUE(dropout(x, 0.75, false).same_as(x));
}

TEST(Embedding, LooksUpRowsAndHasASparseGradient) {
  const Graph g;
  const auto counting = [](const Graph& in, const Shape& shape, DType dtype) {
    return cast(reshape(range(in, 0, shape.elements()), shape), dtype);
  };
  const Embedding embed(g, "a", 3, 2, {.initializer = counting});
  const Output rows = embed(constant(g, Tensor({1, 2}, {2, 0})));
  EXPECT_EQ(rows.shape(), (Shape{1, 2, 2}));
  expect_result(rows, {4, 5, 0, 1});
  EXPECT_TRUE(as_indexed_slices(gradient(rows, embed.weight)));
}

TEST(Layers, NameAndInitializeTheirVariables) {
  const Graph g;
  const Scope scope = g.name_scope("block");
  const Lstm lstm(g, "lstm", 1, 1);
  const MultiHeadAttention attend(g, "attend", 2, 1, {.bias = false});
  std::string names;
  for (const Variable& one : global_variables(g)) names += one.op().name() + ' ';
  EXPECT_EQ(names,
            "block/lstm/input_weight block/lstm/hidden_weight block/lstm/bias "
            "block/attend/query/weight block/attend/key/weight block/attend/value/weight "
            "block/attend/output/weight ");
  expect_result(lstm.bias.value(), {0, 1, 0, 0});
  EXPECT_GT(evaluate(reduce_max(abs(attend.query.weight - attend.key.weight))).item<float>(), 0);
}

TEST(Layers, FailARunWhoseInputHasTheWrongSize) {
  const Graph g;
  const Output x = placeholder(g, kF32, {-1, -1});
  for (const Output& y : {Dense(g, "a", 2, 1)(x), BatchNorm(g, "b", 2)(x, false)}) {
    EXPECT_THROW(evaluate(y, {{x, Tensor::zeros(kF32, {2, 1})}}), Error);
  }
}

TEST(Layers, RefuseBadArguments) {
  const Graph g;
  const Dense dense(g, "a", 3, 2);
  const BatchNorm norm(g, "b", 4);
  const Conv2d conv(g, "c", 2, 2, 1);
  const Gru gru(g, "d", 4, 2);
  const Output x = zeros(g, {5, 4}), images = zeros(g, {1, 2, 2, 4}), state = zeros(g, {1, 2});
  const Output unranked = placeholder(g, kF32), foreign = zeros(Graph(), {1, 3});
  const auto scalar = [&](const Graph& in, const Shape&, DType) { return constant(in, 0.0F); };
  expect_refused(g,
                 {{"Dense \"a\": it takes float32[...,3], not", [&] { dense(x); }},
                  {"Its rank must be known", [&] { dense(unranked); }},
                  {"from another graph", [&] { dense(foreign); }},
                  {"out must be at least 1, but is 0", [&] { Dense(g, "e", 3, 0); }},
                  {"float32 or float64", [&] { Dense(g, "e", 3, 1, {.dtype = DType::kInt32}); }},
                  {"the initializer gave", [&] { Dense(g, "e", 3, 1, {.initializer = scalar}); }},
                  {"[batch,height,width,2]", [&] { conv(images); }},
                  {"3 heads do not divide the width, 4", [&] { MultiHeadAttention(g, "e", 4, 3); }},
                  {"differ in batch size", [&] { gru.step(x, state); }},
                  {"[batch,time,4]", [&] { gru(x); }},
                  {"decay", [&] { BatchNorm(g, "e", 4, {.decay = 1}); }},
                  {"training must be one bool", [&] { norm(x, 1); }},
                  {"training must be a bool scalar", [&] { norm(x, x); }},
                  {"the rate must be at least 0 and below 1", [&] { dropout(x, 1, true); }}});
}

}  // namespace
}  // namespace ebb::test
