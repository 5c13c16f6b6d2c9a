#include "streams.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

using ebb::simulator::Work;
using Reached = std::shared_ptr<std::atomic<bool>>;

struct CUevent_st {
  Reached latest;
};

struct CUstream_st {
  struct Task {
    Work work;
    Reached after;
  };
  std::deque<Task> tasks;
  std::optional<std::vector<Work>> captured;

  bool can_go_on() const { return !tasks.empty() && (!tasks[0].after || *tasks[0].after); }
};

namespace ebb::simulator {
namespace {

class Engine {
 public:
  static Engine& get() {
    static Engine& engine = *new Engine;
    return engine;
  }

  CUstream create() {
    const std::scoped_lock lock(mutex_);
    return &streams_.emplace_back();
  }

  void destroy(CUstream stream) {
    finish(stream);
    const std::scoped_lock lock(mutex_);
    streams_.remove_if([&](const CUstream_st& one) { return &one == stream; });
  }

  void add(CUstream stream, CUstream_st::Task task) {
    const std::scoped_lock lock(mutex_);
    stream->tasks.push_back(std::move(task));
    changed_.notify_all();
  }

  bool is_idle(CUstream stream) {
    const std::scoped_lock lock(mutex_);
    return stream->tasks.empty();
  }

  // Null stands for all.
  void finish(CUstream stream) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      return std::all_of(streams_.begin(), streams_.end(), [&](const CUstream_st& one) {
        return one.tasks.empty() || (stream != nullptr && stream != &one);
      });
    });
  }

 private:
  Engine() {
    std::thread([this] { work(); }).detach();
  }

  [[noreturn]] void work() {
    const auto first_ready = [&] {
      return std::find_if(streams_.begin(), streams_.end(), std::mem_fn(&CUstream_st::can_go_on));
    };
    std::unique_lock lock(mutex_);
    for (int turn = 0;; ++turn) {
      changed_.wait(lock, [&] { return first_ready() != streams_.end(); });
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      lock.lock();
      if (turn % 7 == 0) streams_.reverse();
      CUstream_st& stream = *first_ready();
      const Work task = std::move(stream.tasks[0].work);
      lock.unlock();
      task();
      lock.lock();
      stream.tasks.pop_front();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<CUstream_st> streams_;
};

}  // namespace

void enqueue(CUstream stream, Work work) {
  if (stream->captured) return stream->captured->push_back(std::move(work));
  Engine::get().add(stream, {std::move(work), nullptr});
}

void begin_capture(CUstream stream) { stream->captured.emplace(); }

Work end_capture(CUstream stream) {
  return [all = *std::exchange(stream->captured, std::nullopt)] {
    for (const Work& work : all) work();
  };
}

void finish_all_work() { Engine::get().finish(nullptr); }

}  // namespace ebb::simulator

using ebb::simulator::Engine;

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  *stream = Engine::get().create();
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  Engine::get().destroy(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
  return Engine::get().is_idle(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream stream) {
  Engine::get().finish(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  Engine::get().add(stream, {[] {}, event->latest});
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  event->latest = std::make_shared<std::atomic<bool>>(false);
  ebb::simulator::enqueue(stream, [reached = event->latest] { *reached = true; });
  return CUDA_SUCCESS;
}
