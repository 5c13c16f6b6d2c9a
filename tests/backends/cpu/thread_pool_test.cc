#include "backends/cpu/thread_pool.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <thread>
#include <vector>

namespace ebb::cpu {
namespace {

bool runs_each_task_once(ThreadPool& pool, int64_t tasks) {
  std::vector<int> runs(tasks);
  std::vector<std::atomic<bool>> working(pool.threads());
  std::atomic<bool> overlapped = false;
  pool.run(tasks, [&](int64_t task, int worker) {
    if (working.at(worker).exchange(true)) overlapped = true;
    ++runs[task];
    working[worker] = false;
  });
  return !overlapped && std::count(runs.begin(), runs.end(), 1) == tasks;
}

/// Returns only once every thread of the pool is inside `work` at the same time.
template <class Work>
void on_every_thread(ThreadPool& pool, const Work& work) {
  std::atomic<int> arrived = 0;
  pool.run(pool.threads(), [&](int64_t, int worker) {
    work(worker);
    for (++arrived; arrived < pool.threads();) std::this_thread::yield();
  });
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    for (int64_t job = 0; job < 2000; ++job) ASSERT_TRUE(runs_each_task_once(pool, job % 50));
  }
}

TEST(ThreadPool, WakesWorkersThatFellAsleep) {
  ThreadPool pool(3);
  std::vector<int> jobs(3);
  for (int round = 0; round < 3; ++round) {
    on_every_thread(pool, [&](int worker) { ++jobs[worker]; });
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  EXPECT_EQ(jobs, std::vector<int>(3, 3));
}

TEST(ThreadPool, ServesSeveralCallersAndNestedJobs) {
  ThreadPool pool(3);
  const auto call = [&] {
    for (int job = 0; job < 200; ++job) {
      pool.run(3, [&](int64_t, int) { EXPECT_TRUE(runs_each_task_once(pool, 9)); });
    }
  };
  std::thread other(call);
  call();
  other.join();
}

TEST(ThreadPool, WorkersRoundToNearestWhoeverStartsThem) {
  ThreadPool pool(3);
  std::vector<float> sums(3);
  std::fesetround(FE_UPWARD);
  on_every_thread(pool, [&](int worker) {
    const volatile float tiny = 1e-20F;
    sums[worker] = 1 + tiny;
  });
  std::fesetround(FE_TONEAREST);
  EXPECT_GT(sums[0], 1);
  EXPECT_EQ(sums[1], 1);
  EXPECT_EQ(sums[2], 1);
}

#if defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
TEST(ThreadPool, WorksAloneIfNoThreadCanStart) {
  pthread_attr_t usual, impossible;
  ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
  EXPECT_ANY_THROW(std::thread([] {}).join());
  ThreadPool pool(4);
  EXPECT_TRUE(runs_each_task_once(pool, 100));
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&impossible);
  pthread_attr_destroy(&usual);
}
#endif

#if defined(__linux__)
TEST(AvailableCores, FollowTheAffinityMask) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_cores(), 1);
  }).join();
}
#endif

}  // namespace
}  // namespace ebb::cpu
