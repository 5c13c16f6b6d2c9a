// Session::save() and restore(), and the keeper.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "ebb/ebb.h"
#include "io/folder.h"

namespace ebb::test {
namespace {

// The model of data/version1.safetensors, which is after 3 steps.
struct NoisyModel {
  explicit NoisyModel(Backend backend = Backend::kCpu)
      : session(g, {.backend = backend, .threads = 1, .seed = 3}) {}

  Tensor after(int count) {
    for (int i = 0; i < count; ++i) session.run({train, counted});
    return session.run(w);
  }

  Graph g;
  Variable w = variable(g, "layer/w", glorot_uniform(g, {4, 2}));
  Variable steps = variable(g, "steps", int64_t{0});
  Output counted = steps.assign_add(1);
  Output loss = reduce_mean(square(matmul(dropout(random_normal(g, {16, 4}), 0.5), w) - 1));
  Operation train = Adam({.learning_rate = 0.1}).minimize(loss);
  Session session;
};

// Every element of both variables is the number of steps taken.
struct Counter {
  int32_t count() {
    const std::vector<Tensor> values = session.run({least, greatest});
    EXPECT_TRUE(same(values[0], values[1]));
    return values[0].item<int32_t>();
  }

  Graph g;
  Variable a = variable(g, "a", Tensor::zeros(DType::kInt32, {20'000}));
  Variable b = variable(g, "b", Tensor::zeros(DType::kInt32, {20'000}));
  Operation step = group_ops({a.assign(a + 1).op(), b.assign(b + 1).op()});
  Output least = reduce_min(minimum(a, b)), greatest = reduce_max(maximum(a, b));
  Session session{g, {.threads = 1}};
};

struct Checkpoint : InFolder {
  const fs::path file = folder / "run.safetensors";
};

TEST_F(Checkpoint, ResumesAdamWithDropoutBitForBit) {
  for (const Backend backend : {Backend::kCpu, Backend::kReference}) {
    NoisyModel straight(backend), first(backend), second(backend);
    straight.session.initialize();
    first.session.initialize();
    first.after(3);
    first.session.save(file);
    EXPECT_THAT(second.session.restore(file), ElementsAre());
    second.session.initialize();  // Which has nothing left to do.
    EXPECT_TRUE(same(second.after(3), straight.after(6)));
  }
}

TEST_F(Checkpoint, RewindsALiveSessionAndItsCallables) {
  const Graph g;
  const Output plain = random_uniform(g, {});
  const Output looped = while_loop(
      [](const Outputs& x) { return x[0] < 3; },
      [&](const Outputs& x) { return Outputs{x[0] + random_uniform(g, {})}; }, {zeros(g, {})})[0];
  Session session(g);
  Callable draw = session.prepare({}, {stack({plain, looped})});
  for (int round = 0; round < 2; ++round) {  // In the first, nothing has been drawn yet.
    session.save(file);
    const Tensor next = draw()[0];
    EXPECT_FALSE(same(draw()[0], next));
    session.restore(file);
    EXPECT_TRUE(same(draw()[0], next));
  }
}

TEST_F(Checkpoint, KeepsEveryDType) {
  const Graph g;
  for (const DType dtype : kNumericDTypes) variable(g, to_string(dtype), counting(dtype, {2, 3}));
  variable(g, "empty", Tensor::zeros(DType::kFloat32, {0, 3}));
  Session saved(g), restored(g);
  saved.initialize();
  saved.save(file);
  restored.restore(file);
  for (const Variable& one : global_variables(g)) {
    EXPECT_TRUE(same(restored.run(one), counting(one.dtype(), one.shape())));
  }
}

TEST_F(Checkpoint, OpensFormatVersion1) {
  NoisyModel straight, resumed;
  EXPECT_THAT(resumed.session.restore(samples / "version1.safetensors"), ElementsAre());
  EXPECT_TRUE(same(resumed.session.run(resumed.steps), int64_t{3}));
  straight.session.initialize();
  // Rounding may differ from that of the machine which wrote it.
  EXPECT_THAT(resumed.after(3).to_vector<float>(),
              testing::Pointwise(testing::FloatNear(1e-5F), straight.after(6).to_vector<float>()));
}

TEST_F(Checkpoint, ResumesAnEagerGraph) {
  struct Eager {
    Tensor step() {
      adam.minimize(square(w - random_uniform(g, {})));
      return w.value();
    }
    Graph g = Graph::eager();
    Variable w = variable(g, "w", 0.0F);
    Adam adam;
    Session session{g};
  } first, second;
  for (int i = 0; i < 3; ++i) first.step();
  first.session.save(file);
  EXPECT_TRUE(
      refuses([&] { second.session.restore(file); }, {"first step"}, Code::kFailedPrecondition));
  second.step();
  second.session.run(second.w);
  second.session.restore(file);
  EXPECT_TRUE(same(second.session.run(second.w), first.w.value()));
  EXPECT_TRUE(same(second.step(), first.step()));
}

TEST_F(Checkpoint, NamesTheVariablesThatDoNotMatch) {
  const fs::path saved = samples / "version1.safetensors";
  const auto restore_into = [&](const std::string& name, const Tensor& value) {
    const Graph g;
    variable(g, name, value);
    return Session(g).restore(saved);
  };
  EXPECT_THAT(restore_into("steps", int64_t{0}), testing::Contains("layer/w"));
  EXPECT_TRUE(refuses([&] { restore_into("steps", 0); }, {"int64[]", "\"steps\" int32[]"}));
  EXPECT_TRUE(refuses([&] { restore_into("layer/w", 0.0F); }, {"float32[4,2]", "layer/w"}));
  EXPECT_TRUE(refuses([&] { restore_into("new", 0); }, {saved.string(), "lacks", "\"new\""}));
  EXPECT_TRUE(refuses([&] { NoisyModel().session.save(file); }, {"layer/w", "not initialized"},
                      Code::kFailedPrecondition));
}

TEST_F(Checkpoint, NoBadFileChangesAnything) {
  NoisyModel model;
  model.session.initialize();
  model.after(1);
  model.session.save(file);
  const std::string before = bytes_of(file), good = bytes_of(samples / "version1.safetensors");

  const auto restoring = [&](const std::string& bytes) {
    return [&, path = file_of(bytes)] { model.session.restore(path); };
  };
  for (size_t at = 1; at < good.size(); ++at) {
    ASSERT_TRUE(refuses(restoring(good.substr(0, at)), {"truncated"}, Code::kDataLoss)) << at;
  }
  for (size_t at = 0; at < good.size(); ++at) {
    for (const int bits : {1 << at % 8, 0x20, 0xFF}) {
      std::string flipped = good;
      flipped[at] = static_cast<char>(flipped[at] ^ bits);
      const auto restore = restoring(flipped);
      ASSERT_TRUE(refuses(restore, {"Cannot restore"}, Code::kDataLoss)) << at << " ^ " << bits;
    }
  }
  const auto tensors = read_safetensors(file_of(good));
  const auto with_metadata = [&](const std::map<std::string, std::string>& metadata) {
    write_safetensors(folder / "other", tensors, metadata);
    return restoring(bytes_of(folder / "other"));
  };
  EXPECT_TRUE(refuses(with_metadata({}), {"not a checkpoint", "load_weights"}));
  EXPECT_TRUE(refuses(with_metadata({{"ebb.format", "2"}}), {"\"2\""}, Code::kUnimplemented));
  EXPECT_TRUE(
      refuses(with_metadata({{"ebb.format", "1"}, {"ebb.checksum", ""}, {"ebb.runs.x", "-1"}}),
              {"not a count"}, Code::kDataLoss));

  model.session.save(file);
  EXPECT_EQ(bytes_of(file), before);
}

// A limit on the size of files fails a write as a full disk does.
TEST_F(Checkpoint, ASaveWithNoRoomLeavesTheOlderOnes) {
  Counter counter;
  counter.session.initialize();
  const CheckpointKeeper keeper(folder, 1);
  keeper.save(counter.session, 0);
  counter.session.run(counter.step);

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{100'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto over = refuses([&] { counter.session.save(keeper.path(0)); }, {"no room", "step-0"},
                            Code::kResourceExhausted);
  const auto beside =
      refuses([&] { keeper.save(counter.session, 1); }, {"no room"}, Code::kResourceExhausted);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(over);
  EXPECT_TRUE(beside);
  EXPECT_THAT(listing(), ElementsAre("step-0.safetensors"));
  EXPECT_EQ(keeper.restore_latest(counter.session), 0);
  EXPECT_EQ(counter.count(), 0);
}

TEST_F(Checkpoint, SurvivesBeingKilledAt200RandomMoments) {
  Counter counter;
  counter.session.initialize();
  const CheckpointKeeper keeper(folder, 1);
  counter.session.run(counter.step);
  const auto save_both_ways = [&](int32_t step) {
    counter.session.save(file);
    keeper.save(counter.session, step);
  };
  save_both_ways(1);

  std::mt19937 random(1);
  int32_t step = 1;
  int interrupted = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::array<int, 2> ready{};
    ASSERT_EQ(pipe(ready.data()), 0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      try {
        close(ready[1]);
        while (true) {
          counter.session.run(counter.step);
          save_both_ways(++step);
        }
      } catch (...) {
        _exit(1);
      }
    }
    close(ready[1]);
    char none = 0;
    EXPECT_EQ(read(ready[0], &none, 1), 0);
    close(ready[0]);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 10'000));
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status));
    interrupted += listing().begin()->ends_with(".partial") ? 1 : 0;

    counter.session.restore(file);
    ASSERT_GE(counter.count(), step);
    const int64_t latest = keeper.restore_latest(counter.session).value_or(-1);
    ASSERT_GE(latest, step);
    step = counter.count();
    ASSERT_EQ(step, latest);
    save_both_ways(step);
    ASSERT_EQ(listing().size(), 2U);  // Whatever was left over has gone.
  }
  RecordProperty("interrupted", interrupted);
  EXPECT_GT(interrupted, 0);
}

TEST_F(Checkpoint, LeavesAPartialFileThatIsStillBeingWritten) {
  const int held = open(file_of("", ".ebb-1.partial").c_str(), O_WRONLY);
  ASSERT_EQ(flock(held, LOCK_EX), 0);
  file_of("", ".ebb-2.partial");
  Session(Graph()).save(file);
  close(held);
  EXPECT_THAT(listing(), ElementsAre(".ebb-1.partial", "run.safetensors"));
}

TEST_F(Checkpoint, FallsBetweenTheStepsOfAnotherThread) {
  Counter training, restored;
  training.session.initialize();
  const std::jthread trainer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) training.session.run(training.step);
  });
  for (int i = 0; i < 20; ++i) {
    training.session.save(file);
    restored.session.restore(file);
    EXPECT_GE(restored.count(), 0);
    training.session.restore(file);
  }
}

TEST_F(Checkpoint, TheKeeperKeepsTheLastFewAndOtherFiles) {
  Counter counter;
  counter.session.initialize();
  const CheckpointKeeper keeper(folder, 2);
  EXPECT_EQ(keeper.restore_latest(counter.session), std::nullopt);
  file_of("", "step-01.safetensors");
  for (const int step : {8, 9, 10, 10}) {
    counter.session.run(counter.step);
    keeper.save(counter.session, step);
  }
  EXPECT_THAT(listing(),
              ElementsAre("step-01.safetensors", "step-10.safetensors", "step-9.safetensors"));
  EXPECT_THAT(keeper.steps(), ElementsAre(9, 10));
  EXPECT_TRUE(refuses([&] { keeper.save(counter.session, 3); }, {"step 3", "step-10"},
                      Code::kFailedPrecondition));

  Counter resumed;
  EXPECT_EQ(keeper.restore_latest(resumed.session), 10);
  EXPECT_EQ(resumed.count(), 4);
  fs::resize_file(keeper.path(10), 1000);
  EXPECT_TRUE(refuses([&] { keeper.restore_latest(resumed.session); }, {"step-10", "from step 9"},
                      Code::kDataLoss));
  file_of(std::string(1000, '\0'), "step-10.safetensors");
  EXPECT_TRUE(refuses([&] { keeper.restore_latest(resumed.session); },
                      {"start is damaged", "from step 9"}, Code::kDataLoss));
  EXPECT_TRUE(refuses([&] { CheckpointKeeper(folder, 0); }, {"at least 1"}));
  EXPECT_TRUE(
      refuses([&] { CheckpointKeeper(keeper.path(9), 1); }, {"make the checkpoint folder"}));
}

}  // namespace
}  // namespace ebb::test
