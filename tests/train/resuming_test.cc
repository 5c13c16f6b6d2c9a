// A checkpoint holds all that training depends on.
#include <unistd.h>

#include <filesystem>

#include "train/recorded.h"

namespace ebb::test {
namespace {

using MakeOptimizer = std::function<Operation(const Output& loss, const Output& rate)>;

// With a graph, a Session and batches of its own, as a new process would have.
class Trainer {
 public:
  explicit Trainer(const MakeOptimizer& minimize) {
    const Output rows = BatchNorm(g_, "norm", 2)(Embedding(g_, "embed", 5, 2)(ids_), true);
    const Output loss = sin(Dense(g_, "head", 2, 1)(dropout(rows, 0.3, true)));
    train_ = group_ops({minimize(loss, cosine_decay(0.1, step_, 8)), step_.assign_add(1).op()});
  }

  Session& session() { return session_; }

  // Gives all the variables.
  Numbers run_until(int64_t end) {
    for (auto i = session_.run(step_).item<int64_t>(); i < end; ++i) {
      session_.run(train_, {{ids_, batches_[i][0]}});
    }
    Numbers all;
    for (const Variable& one : global_variables(g_)) append(all, session_.run(one));
    return all;
  }

 private:
  Graph g_;
  Output ids_ = placeholder(g_, DType::kInt32, {-1});
  Variable step_ = step_counter(g_);
  Operation train_;
  Session session_{g_, {.seed = 3}};
  Batches batches_{{Tensor({7}, {0, 1, 2, 3, 4, 1, 1})}, 4};
};

template <class Kind, class Options>
void expect_same_bits_after_resuming(Options options) {
  const MakeOptimizer minimize = [&](const Output& loss, const Output& rate) {
    options.learning_rate = rate;
    return Kind(options).minimize(loss);
  };
  const std::string file = fmt::format("{}resuming-{}.safetensors", testing::TempDir(), getpid());
  Trainer straight(minimize), resumed(minimize);
  straight.session().initialize();
  const Numbers halfway = straight.run_until(3);
  straight.session().save(file);
  resumed.session().restore(file);
  std::filesystem::remove(file);

  const Numbers end = straight.run_until(6);
  EXPECT_NE(end, halfway);
  EXPECT_EQ(resumed.run_until(6), end);
}

TEST(Training, ResumesBitForBitWithEveryOptimizer) {
  expect_same_bits_after_resuming<Sgd>(SgdOptions{.momentum = 0.9, .nesterov = true});
  expect_same_bits_after_resuming<Adam>(AdamOptions{.weight_decay = 0.1});
  expect_same_bits_after_resuming<Adam>(AdamOptions{.lazy = true});
  expect_same_bits_after_resuming<RmsProp>(RmsPropOptions{.momentum = 0.5, .centered = true});
  expect_same_bits_after_resuming<Adagrad>(AdagradOptions{});
}

}  // namespace
}  // namespace ebb::test
