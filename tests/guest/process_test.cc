// What belongs to the whole process: its output, signals, threads and descriptors; fork() and
// exit().
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "guest/host.h"

namespace ebb::test {
namespace {

// Trains, profiles, draws, saves and restores, and makes mistakes with shapes, values and files.
void use_much_of_ebb() {
  const Scratch scratch;
  Training training;
  EXPECT_NE(profile([&] { training.step(); }).trace(), "");
  EXPECT_NE(training.g.to_dot(), "");
  training.session.save(scratch.path / "model");
  training.session.restore(scratch.path / "model");
  EXPECT_EQ(slope_through_lists(constant(Graph::eager(), 2.0F)).value().item<float>(), 16);

  EXPECT_THROW(matmul(training.loss, training.loss), Error);
  EXPECT_THROW(training.session.run(cholesky(-ones(training.g, {1, 1}))), Error);
  fs::resize_file(scratch.path / "model", 100);
  EXPECT_THROW(training.session.restore(scratch.path / "model"), Error);
  EXPECT_THROW(read_idx(scratch.path / "model"), Error);
  EXPECT_THROW(read_npy(scratch.path), Error);
  EXPECT_THROW(read_csv(scratch.path / "model"), Error);
  EXPECT_THROW(write_npy(scratch.path, 1), Error);
}

// Whether it comes to hold. The minute only keeps a failure from being a hang.
bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 60'000 && !holds(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return holds();
}

// What Linux says about each of Ebb's threads.
std::vector<std::string> worker_statuses() {
  std::vector<std::string> statuses;
  for (const fs::directory_entry& thread : fs::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "status"), status, '\0');
    if (status.starts_with("Name:\tebb-worker\n")) statuses.push_back(status);
  }
  return statuses;
}

TEST(Process, HearsNothing) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  use_much_of_ebb();
  const std::string errors = testing::internal::GetCapturedStderr();
  EXPECT_EQ(testing::internal::GetCapturedStdout() + errors, "");
}

TEST(Process, KeepsItsSignalHandlersAndMask) {
  const auto signals = [] {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    std::vector<std::pair<void (*)(int), int>> all;
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all.emplace_back(action.sa_handler, sigismember(&mask, number));
    }
    return all;
  };
  const auto before = signals();
  use_much_of_ebb();
  EXPECT_EQ(signals(), before);
}

// A server may wait for SIGTERM in one thread. In any other, it would end the process.
TEST(Process, LosesNoSignalToAWorker) {
  Training training;
  training.step();
  ASSERT_TRUE(eventually([] { return worker_statuses().size() == 2; }));
  for (const std::string& status : worker_statuses()) {
    const uint64_t blocked = std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16);
    for (const int number : {SIGTERM, SIGINT, SIGCHLD}) EXPECT_EQ(blocked >> (number - 1) & 1, 1);
    EXPECT_EQ(blocked >> (SIGSEGV - 1) & 1, 0);
  }
}

TEST(Process, HasWorkersOnlyFromFirstNeedAndAsleepWhenIdle) {
  std::optional<Session> idle(std::in_place, Graph(), SessionOptions{.threads = 3});
  EXPECT_TRUE(eventually([] { return worker_statuses().empty(); }));
  {
    Training training;
    training.step();
    // A thread that woke now and then would change its count of context switches.
    EXPECT_TRUE(eventually([] {
      const auto states = [] {
        std::string asleep;
        for (const std::string& status : worker_statuses()) {
          if (status.find("State:\tS") == std::string::npos) return std::string();
          asleep += status.substr(status.find("voluntary_ctxt_switches"));
        }
        return asleep;
      };
      const std::string before = states();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return !before.empty() && states() == before;
    }));
  }
  EXPECT_TRUE(eventually([] { return worker_statuses().empty(); }));
}

TEST(Process, GetsItsDescriptorsBack) {
  const auto descriptors = [] {
    return std::distance(fs::directory_iterator("/proc/self/fd"), fs::directory_iterator());
  };
  const auto before = descriptors();
  use_much_of_ebb();
  EXPECT_EQ(descriptors(), before);
}

#ifndef EBB_THREAD_SANITIZER  // It lets no thread start after a fork().
TEST(Process, MayForkAndGoOnInBoth) {
  Training alone(1);
  std::optional<Training> used(std::in_place), dropped(std::in_place);
  ASSERT_EQ(used->step(), alone.step());
  dropped->step();
  const float next = alone.step();
  // A sanitizer's own locks may be held by a thread that is starting.
  ASSERT_TRUE(eventually([] { return worker_statuses().size() == 4; }));

  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(120);
    dropped.reset();
    if (used->step() != next) _exit(1);
    if (!eventually([] { return worker_statuses().size() == 2; })) _exit(2);
    used.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(used->step(), next);
}
#endif

const Tensor kBeforeMain = [] {
  const Graph g;
  const Output x = constant(g, 3.0F);
  return Session(g).run(gradient(x * x, x));
}();

Output with_own_gradient(const Output& x) {
  return custom_gradient(x, {x}, [](const Output& dy) { return Gradients{dy}; });
}

// It is made before whatever Ebb makes on first use, and so is destroyed after all that.
struct RunsAtExit {
  ~RunsAtExit() {
    const Output slope = slope_through_lists(with_own_gradient(constant(training->g, 2.0F)));
    if (training->session.run(slope).item<float>() != 16 || !(training->step() > 0)) _exit(1);
    std::fputs("ran at exit", stderr);
  }
  std::optional<Training> training;
};

TEST(Process, MayUseEbbBeforeAndAfterMain) {
  EXPECT_EQ(kBeforeMain.item<float>(), 6);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto program = [] {
    static RunsAtExit last;
    Training& training = last.training.emplace();
    training.step();
    training.session.run(slope_through_lists(with_own_gradient(constant(training.g, 1.0F))));
    std::exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "ran at exit");
}

}  // namespace
}  // namespace ebb::test
