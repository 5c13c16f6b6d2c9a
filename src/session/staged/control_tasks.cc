// Running While, For, If and Call.
#include <algorithm>
#include <cstring>
#include <set>

#include "ir/random.h"
#include "plan/cancellation.h"
#include "session/calls.h"
#include "session/staged/list.h"
#include "session/staged/routine.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb::staged {
namespace {

using control::Construct;
using Way = Call::Way;

// One of an operation's functions, and how it meets the operation's registers.
class Callee {
 public:
  Callee(Workspace& workspace, const Call::Body& body, uint64_t stream)
      : workspace_(workspace), routine_(workspace, body.request), stream_(stream) {
    const Request& request = *body.request;
    for (size_t i = 0; i < body.feeds.size(); ++i) {
      const Edge feed = request.key().feeds[i];
      if (request.need(feed) == Need::kNothing) continue;
      feeds_.push_back({body.feeds[i], request.slot(feed), !feed.type().list});
    }
    std::set<int32_t> later;
    for (size_t i = body.fetches.size(); i-- > 0;) {
      const int32_t slot = request.slot(request.key().fetches[i]);
      fetches_.push_back({body.fetches[i], slot, later.insert(slot).second});
    }
    std::ranges::reverse(fetches_);
  }

  void call(std::vector<Datum>& registers, int64_t iteration) {
    Frame& frame = routine_.frame();
    for (const Feed& feed : feeds_) {
      Datum& source = registers[feed.port.place];
      Datum& value = frame[feed.slot];
      if (feed.port.way == Way::kTaken) {
        value = std::move(source);
      } else if (feed.port.way == Way::kShared) {
        value = source;
      } else if (feed.port.way == Way::kElement) {
        take_element(source, iteration, feed.is_tensor, value);
      } else {
        value = draw(source, iteration);
      }
    }
    routine_.run();
    for (const Fetch& fetch : fetches_) {
      Datum& place = registers[fetch.port.place];
      Datum& target = fetch.port.way == Way::kElement
                          ? element_to_write(*workspace_.heap, place, iteration)
                          : place;
      target = fetch.is_last ? std::move(frame[fetch.slot]) : Datum(frame[fetch.slot]);
    }
  }

  Routine& routine() { return routine_; }
  const Routine& routine() const { return routine_; }

 private:
  struct Feed {
    Call::Port port;
    int32_t slot;
    bool is_tensor;
  };
  struct Fetch {
    Call::Port port;
    int32_t slot;
    bool is_last;  // Of that slot.
  };

  // A history that nothing else reads is used up as the backward loop goes.
  static void take_element(const Datum& list, int64_t index, bool is_tensor, Datum& value) {
    Datum* element = find_element(list, index);
    if (element != nullptr) {
      value = list.is_writable() ? std::move(*element) : Datum(*element);
    } else if (is_tensor) {
      fail("A list that it reads has no element {}.", index);
    } else {
      value.reset();
    }
  }

  Datum draw(const Datum& salt, int64_t iteration) const {
    const uint64_t key = ir::draw_key(salt.integer() + stream_, iteration);
    Datum value = workspace_.heap->allocate(sizeof key, salt.kind());
    std::memcpy(value.data(), &key, sizeof key);
    return value;
  }

  Workspace& workspace_;
  Routine routine_;
  uint64_t stream_;
  std::vector<Feed> feeds_;
  std::vector<Fetch> fetches_;
};

class ControlTask final : public HostTask {
 public:
  ControlTask(Workspace& workspace, const Request& request, int32_t position)
      : HostTask(workspace, request, position),
        call_(request.call(node_)),
        layout_(call_.layout),
        reverse_(layout_.construct == Construct::kFor &&
                 std::get<bool>(*node_.find_attr("reverse"))) {
    callees_.reserve(call_.bodies.size());
    for (const Call::Body& body : call_.bodies)
      callees_.emplace_back(workspace, body, callees_.size());
    for (int i = 0; layout_.loops() && i < layout_.results; ++i) {
      const int place = layout_.state + i;
      if (call_.needs[place] != Need::kNothing) state_.push_back({place, nullptr});
    }
  }

  void abandon() override {
    HostTask::abandon();
    for (Callee& callee : callees_) callee.routine().abandon();
  }

  std::string explain() const override {
    std::string text = HostTask::explain();
    for (size_t i = 0; i < callees_.size(); ++i) {
      const std::string inner = callees_[i].routine().explain();
      if (inner.empty()) continue;
      text += fmt::format("In {}:\n", layout_.parts[i].function->description);
      for (size_t at = 0; at < inner.size(); at = inner.find('\n', at) + 1) {
        text += "  " + inner.substr(at, inner.find('\n', at) + 1 - at);
      }
    }
    return text;
  }

 private:
  struct State {
    int place;
    const Kind* kind;
  };

  void compute() override {
    iteration_ = -1;
    try {
      if (layout_.loops()) {
        run_loop();
      } else {
        run_branch();
      }
    } catch (const Error& error) {
      fail(error.code(), "{}{}: {}", node_.label(),
           iteration_ < 0 ? "" : fmt::format(", iteration {}", iteration_), error.what());
    }
    for (int i = 0; i < std::ssize(layout_.variables); ++i) {
      output(layout_.results + i) = std::move(registers_[layout_.variable_inputs + i]);
    }
  }

  static void expect_scalar(const Datum& value, std::string_view what) {
    if (value.kind()->shape.rank() == 0) return;
    fail("{} must be a scalar, but is {}.", what,
         type_name(value.kind()->dtype, value.kind()->shape));
  }

  static bool holds(const Datum& verdict, std::string_view what) {
    expect_scalar(verdict, what);
    return *verdict.data() != std::byte{0};
  }

  void run_branch() {
    const bool first =
        layout_.construct == Construct::kCall || holds(registers_[0], "the predicate");
    if (layout_.construct == Construct::kIf) {
      // The other's share in a captured array would make a write copy it.
      const control::Layout::Part& other = layout_.parts[first ? 1 : 0];
      for (size_t i = 0; i < other.function->captures.size(); ++i) {
        registers_[other.captures + i].reset();
      }
    }
    callees_[first ? 0 : 1].call(registers_, 0);
  }

  void run_loop() {
    for (State& state : state_) state.kind = registers_[state.place].kind();
    if (layout_.construct == Construct::kFor) {
      expect_scalar(registers_[0], "the number of iterations");
      const int64_t count = registers_[0].integer();
      for (int64_t done = 0; done < count; ++done) {
        iteration_ = reverse_ ? count - 1 - done : done;
        iterate();
      }
    } else {
      for (iteration_ = 0; goes_on(); ++iteration_) iterate();
      const Kind* kind = workspace_.kind(DType::kInt64, {});
      output(layout_.count) = workspace_.heap->allocate(sizeof iteration_, kind);
      std::memcpy(output(layout_.count).data(), &iteration_, sizeof iteration_);
    }
    for (Callee& callee : callees_) callee.routine().leave_loop();
    for (const State& state : state_) {
      output(state.place - layout_.state) = std::move(registers_[state.place]);
    }
  }

  bool goes_on() {
    callees_[0].call(registers_, iteration_);
    return holds(std::exchange(registers_[call_.verdict()], {}), "its condition");
  }

  void iterate() {
    Cancellation::check();
    callees_.back().call(registers_, iteration_);
    for (State& state : state_) {
      const Kind* now = registers_[state.place].kind();
      if (now == state.kind) continue;
      const Shape& declared = node_.outputs[state.place - layout_.state].shape;
      if (!node_.find_attr(control::kResizesAttr) || !now->shape.compatible_with(declared)) {
        fail_changed(state);
      }
      state.kind = now;
    }
  }

  [[noreturn]] void fail_changed(const State& state) const {
    const int number = state.place - layout_.state;
    const Kind& now = *registers_[state.place].kind();
    fail(
        "its body turns value {} of the state, {} {}, into {} {}. It must keep its dtype and "
        "shape.",
        number, quoted_name(node_.inputs[state.place]),
        type_name(state.kind->dtype, state.kind->shape),
        quoted_name(layout_.body().function->results[number]), type_name(now.dtype, now.shape));
  }

  const Call& call_;
  const control::Layout& layout_;
  bool reverse_;
  std::vector<Callee> callees_;
  std::vector<State> state_;  // What is needed of it.
  int64_t iteration_ = -1;
};

}  // namespace

std::unique_ptr<Task> make_control_task(Workspace& workspace, const Request& request,
                                        int32_t position) {
  return std::make_unique<ControlTask>(workspace, request, position);
}

}  // namespace ebb::staged
