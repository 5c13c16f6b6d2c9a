// Derivatives through control flow, against finite differences and closed forms.
#include <set>

#include "control/helpers.h"
#include "graph/registry.h"

namespace ebb::test {
namespace {

struct Model {
  const char* why;
  Output (*make)(const Output& x, const Output& w);  // Of x [3,2], with unknown sizes, and w [2,2].
};

Output squash(const Output& h, const Output& w) { return tanh(matmul(h, w) + 0.3); }

const Model kModels[] = {
    {"state and capture",
     [](const Output& x, const Output& w) {
       return repeat(3, {x}, [&](auto&, auto& s) { return Outputs{squash(s[0], w) * x}; })[0];
     }},
    {"no iteration",
     [](const Output& x, const Output& w) {
       return sin(repeat(0, {x}, [&](auto&, auto& s) { return Outputs{squash(s[0], w)}; })[0]);
     }},
    {"state that rotates, so that a gradient takes several iterations to arrive",
     [](const Output& x, const Output& w) {
       const Output none = zeros_like(x);
       return repeat(4, {none, none, x}, [&](auto&, auto& s) {
         return Outputs{s[1], sin(s[2]), squash(s[0] + s[2], w)};
       })[0];
     }},
    {"results that are a capture, a constant, and one value twice",
     [](const Output& x, const Output& w) {
       const Outputs end = repeat(2, {x, w, x, x}, [&](auto&, auto& s) {
         const Output twice = squash(s[0] + s[2] * s[3], s[1]);
         return Outputs{x, ones_like(w), twice, twice};
       });
       return end[0] * end[2] + matmul(end[3], end[1]);
     }},
    {"work that is the same in each iteration",
     [](const Output& x, const Output& w) {
       return repeat(3, {x}, [&](auto&, auto& s) {
         return Outputs{squash(s[0], exp(matmul(w, transpose(w))) * 0.2)};
       })[0];
     }},
    {"an inner loop as long as the outer counter",
     [](const Output& x, const Output& w) {
       return repeat(3, {x}, [&](auto& i, auto& outer) {
         return repeat(i, outer,
                       [&](auto&, auto& s) { return Outputs{squash(s[0], w) * outer[0]}; });
       })[0];
     }},
    {"branches in a loop",
     [](const Output& x, const Output& w) {
       return repeat(4, {x}, [&](auto& i, auto& s) {
         return cond(
             i < 2, [&] { return Outputs{squash(s[0], w)}; }, [&] { return Outputs{s[0] * x}; });
       })[0];
     }},
    {"a loop in a branch, and a branch that gives a capture",
     [](const Output& x, const Output& w) {
       const auto loop = [&] {
         return repeat(2, {x}, [&](auto&, auto& s) { return Outputs{squash(s[0], w)}; });
       };
       const Output yes = reduce_sum(x * x) > 0;
       const auto same = [&] { return Outputs{x}; };
       return cond(yes, loop, same)[0] * cond(logical_not(yes), loop, same)[0];
     }},
    {"scan",
     [](const Output& x, const Output& w) {
       return scan([&](const Output& h, const Output& row) { return tanh(h * row + w); }, x, w * w);
     }},
    {"a scan that ignores its state",
     [](const Output& x, const Output& w) {
       return scan([&](const Output&, const Output&) { return sin(w); }, x, w) * reduce_sum(x);
     }},
    {"an array that is written, overwritten and read back",
     [](const Output& x, const Output& w) {
       const TensorArray first = TensorArray(x.graph(), kF64, 3).write(0, x).write(2, x);
       const Output flow = repeat(2, {first.flow()}, [&](auto& i, auto& s) {
         const TensorArray array(s[0]);
         return Outputs{array.write(i + 1, squash(array.read(i), w) * array.read(0)).flow()};
       })[0];
       return TensorArray(flow).stack() * TensorArray(flow).read(1);
     }},
    {"a captured array, and one that passes through a branch",
     [](const Output& x, const Output& w) {
       const TensorArray given = TensorArray(x.graph(), kF64, 2).write(0, sin(x)).write(1, x * x);
       const Output flow = repeat(2, {given.flow()}, [&](auto& i, auto& s) {
         const auto write = [&] {
           return Outputs{TensorArray(s[0]).write(0, squash(given.read(i), w)).flow()};
         };
         return cond(i > 0, write, [&] { return s; });
       })[0];
       return square(TensorArray(flow).stack());
     }},
    {"an array that a branch only reads",
     [](const Output& x, const Output& w) {
       const TensorArray array = TensorArray(x.graph(), kF64, 1).write(0, squash(x, w));
       const auto read = [&] { return Outputs{square(array.read(0))}; };
       return cond(reduce_sum(x * x) > 0, read, read)[0];
     }},
    {"rows gathered in a loop and in a branch",
     [](const Output& x, const Output& w) {
       return repeat(3, {w}, [&](auto& i, auto& s) {
         const Output rows = cond(
             i < 2,
             [&] {
               return Outputs{gather(x, {i, 2})};
             },
             [&] { return Outputs{w}; })[0];
         return Outputs{squash(rows * gather(x, {0, i}), s[0])};
       })[0];
     }},
    {"shapes that follow the counter",
     [](const Output& x, const Output& w) {
       return repeat(3, {w}, [&](auto& i, auto& s) {
         return Outputs{s[0] * reduce_sum(squash(slice(x, {0, 0}, {i + 1, 2}), s[0]), 0)};
       })[0];
     }},
    {"shapes that follow the data",
     [](const Output& x, const Output& w) {
       return repeat(2, {w}, [&](auto& i, auto& s) {
         const Output flat = flatten(x * (cast(i, kF64) - 0.5));
         return Outputs{s[0] *
                        reduce_sum(sin(gather(flat, x.graph().add("Where", {flat > 0}).output(0)) *
                                       reduce_sum(s[0])))};
       })[0];
     }},
    {"a list that shrinks and grows, as a GraphDef's may",
     [](const Output& x, const Output& w) {
       const auto add = [&](const char* type, const Outputs& inputs, const Attrs& attrs = {}) {
         return x.graph().add(type, inputs, attrs).output(0);
       };
       const TensorArray two = TensorArray(x.graph(), kF64, 2).write(0, sin(x)).write(1, x * x);
       const Output length = add("TensorListLength", {two.flow()});
       const Output again =
           add("TensorListResize", {add("TensorListResize", {two.flow(), length - 1}), length});
       const Output untyped = add("ListCast", {again}, {{"element_dtype", DType::kFloat32}});
       const TensorArray typed(add("ListCast", {untyped}, {{"element_dtype", kF64}}));
       return sin(typed.write(1, squash(two.read(1), w)).stack());
     }},
    {"random draws",
     [](const Output& x, const Output& w) {
       return repeat(3, {x}, [&](auto&, auto& s) {
         const Output noise = random_uniform(x.graph(), {3, 2}, kF64);
         return recompute(
             [&](auto& in) {
               return Outputs{squash(in[0] * noise * random_uniform(x.graph(), {2}, kF64), w)};
             },
             s);
       })[0];
     }},
    {"recompute, nested and around a loop",
     [](const Output& x, const Output& w) {
       const auto inner = [&](const Outputs& in) {
         return repeat(2, in, [&](auto&, auto& s) { return Outputs{squash(s[0], w)}; });
       };
       return recompute([&](auto& in) { return Outputs{recompute(inner, in)[0] * in[0]}; }, {x})[0];
     }},
    {"a gradient taken in a body",
     [](const Output& x, const Output& w) {
       return repeat(2, {x}, [&](auto&, auto& s) {
         return Outputs{s[0] - 0.3 * gradient(square(squash(s[0], w)), s[0])};
       })[0];
     }},
    {"a custom gradient in a body",
     [](const Output& x, const Output& w) {
       return repeat(2, {x}, [&](auto&, auto& s) {
         const Output z = matmul(s[0], w);
         const auto backward = [&](const Output& dy) { return Gradients{dy * cos(z)}; };
         return Outputs{custom_gradient(stop_gradient(sin(z)), {z}, backward)};
       })[0];
     }},
    {"a loop in a custom gradient",
     [](const Output& x, const Output& w) {
       const Output z = matmul(x, w);
       const auto backward = [&](const Output& dy) {
         return Gradients{repeat(2, {zeros_like(z)}, [&](auto&, auto& s) {
           return Outputs{s[0] + dy * cos(z) / 2};
         })[0]};
       };
       return square(custom_gradient(stop_gradient(sin(z)), {z}, backward));
     }},
    {"composite ops with short gradients",
     [](const Output& x, const Output& w) {
       return repeat(2, {x}, [&](auto&, auto& s) {
         return Outputs{gelu(matmul(softmax(s[0]), w)) + silu(s[0])};
       })[0];
     }},
};

using ControlGradients = OnEachBackend;
EBB_ON_EACH_BACKEND(ControlGradients);

TEST_P(ControlGradients, MatchFiniteDifferencesToTheThirdOrder) {
  std::set<std::string> types;
  for (const Model& model : kModels) {
    SCOPED_TRACE(model.why);
    const Graph graph;
    const Output x = placeholder(graph, kF64, {-1, -1}), w = constant(graph, wavy({2, 2}, 1));
    Session own(graph, {.backend = GetParam()});
    const GradientCheck found =
        check_gradients(own, model.make(x, w), {x, w}, {{x, wavy({3, 2})}}, {.order = 3});
    EXPECT_LT(found.max_error, 1e-6) << found.worst;
    for (const Operation& op : graph.operations()) types.insert(op.type());
  }
  // These ops have no rows among the others', since none can stand alone.
  for (const OpDef* def : builtin_ops()) {
    if (def->role != Role::kList && def->role != Role::kControl) continue;
    EXPECT_TRUE(types.contains(std::string(def->type))) << def->type << " is not checked";
  }
}

TEST_P(ControlGradients, AreThoseOfAnEagerGraph) {
  for (const Model& model : kModels) {
    const std::string_view why = model.why;
    if (why == "random draws" || why.ends_with("as a GraphDef's may")) continue;
    SCOPED_TRACE(model.why);
    const auto derivatives = [&](const Graph& graph) {
      const Output x = constant(graph, wavy({3, 2})), w = constant(graph, wavy({2, 2}, 1));
      const Output y = model.make(x, w), dx = gradient(y, x);
      const Output second = *gradients(dx, {w}, {.unconnected = Unconnected::kZero})[0];
      return concat({flatten(y), flatten(dx), flatten(second)}, 0);
    };
    const Output eager = derivatives(Graph::eager({.backend = GetParam()}));
    EXPECT_THAT(get(derivatives(g)), close_to(doubles_of(eager.value())));
  }
}

TEST_P(ControlGradients, OfAnExponentialAreItselfAtTheFifthOrder) {
  // (1 + x/n)^n has the derivatives n!/(n-k)!/n^k (1 + x/n)^(n-k).
  const Output x = placeholder(g, kF64, {});
  Output y =
      repeat(8, {ones_like(x)}, [&](auto&, auto& s) { return Outputs{s[0] * (1 + x / 8)}; })[0];
  double factor = 1;
  for (int order = 0; order <= 5; ++order) {
    EXPECT_THAT(get(y, {{x, 2.0}}), close_to({factor * std::pow(1.25, 8 - order)}));
    factor *= (8.0 - order) / 8;
    y = gradient(y, x);
  }
}

TEST_P(ControlGradients, GoForwardWithJvp) {
  const Output x = placeholder(g, kF64, {});
  const Output cube = repeat(2, {x}, [&](auto&, auto& s) { return Outputs{s[0] * x}; })[0];
  EXPECT_THAT(get(jvp({cube}, {x}, {constant(g, 0.5)})[0], {{x, 2.0}}), close_to({6}));
}

TEST_P(ControlGradients, ReachOnlyWhatTheResultDependsOn) {
  const Output a = constant(g, 2.0), b = constant(g, 3.0), limit = constant(g, 9.0);
  const Outputs end = while_loop([&](const Outputs& s) { return s[0] < limit; },
                                 [&](const Outputs& s) {
                                   return Outputs{s[0] * a, s[1] * b};
                                 },
                                 {a, b});
  const Gradients found = gradients(end[0], {a, b, limit});
  EXPECT_THAT(get(*found[0]), close_to({32}));
  EXPECT_FALSE(found[1]);
  EXPECT_FALSE(found[2]);
}

TEST_P(ControlGradients, NeedNoRuleOffThePath) {
  static const bool kRegistered =
      (register_op(
           {.type = "Tripled",
            .infer =
                [](const Outputs& in, const Attrs&) {
                  return std::vector<TensorType>{{kF64, in[0].shape()}};
                },
            .compute = [](const std::vector<Tensor>& in,
                          const Attrs&) { return std::vector<Tensor>{3 * in[0].item<double>()}; }}),
       true);
  ASSERT_TRUE(kRegistered);
  const Output x = constant(g, 2.0), other = constant(g, 1.0);
  const Output y = repeat(2, {x}, [&](auto& i, auto& s) {
    return Outputs{s[0] * g.add("Tripled", {other + cast(i, kF64)}).output(0)};
  })[0];
  EXPECT_THAT(get(gradient(y, x)), close_to({18}));
  EXPECT_TRUE(refuses([&] { gradient(y, other); }, {"While \"while\"", "Tripled"}, kNotFound));
}

TEST_P(ControlGradients, OfGatheredRowsStaySparse) {
  const Output table = constant(g, wavy({1000, 2})), count = placeholder(g, kI32, {});
  const Output total = repeat(count, {constant(g, 0.0)}, [&](auto& i, auto& s) {
    return Outputs{s[0] * 2 + reduce_sum(gather(table, i * 7))};
  })[0];
  const std::optional<IndexedSlices> slices = as_indexed_slices(gradient(total, table));
  ASSERT_TRUE(slices);
  EXPECT_EQ(get(slices->indices, {{count, 3}}), (Doubles{0, 7, 14}));
  EXPECT_EQ(get(slices->values, {{count, 3}}), (Doubles{4, 4, 2, 2, 1, 1}));
  EXPECT_EQ(session.run(slices->values, {{count, 0}}).shape(), (Shape{0, 2}));
}

TEST_P(ControlGradients, OfTheOtherBranchAddNoNaN) {
  const Output x = placeholder(g, kF64, {}), w = constant(g, 2.0);
  const Output y = cond(
      x > 0, [&] { return Outputs{log(x) * w}; }, [&] { return Outputs{-x}; })[0];
  const Gradients found = gradients(y, {x, w});
  EXPECT_EQ(get(stack({*found[0], *found[1]}), {{x, -1.0}}), (Doubles{-1, 0}));
}

}  // namespace
}  // namespace ebb::test
