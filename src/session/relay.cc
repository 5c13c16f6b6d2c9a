#include "session/relay.h"

#include <algorithm>

#include "plan/cancellation.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb {
namespace {

using plan::Port;

// Its arena holds the handovers, then a part's table of buffers, then that part's own arena.
class Relay final : public plan::Executable {
 public:
  Relay(plan::Partition partition, int inputs, Devices& devices) : inputs_(inputs) {
    for (plan::Handover& value : partition.handovers) {
      const int64_t bytes = ir::product(value.dims) * size_of(value.dtype);
      Held& held = held_.emplace_back(Held{std::move(value), table_offset_});
      if (held.value.device == plan::kHost) {
        table_offset_ += round_up(bytes, kAlignment);
      } else {
        held.memory = devices.backend(held.value.device).allocate_state(bytes, /*zeroed=*/false);
        device_bytes_ += bytes;
      }
    }
    int64_t most_buffers = 0;
    for (plan::Part& part : partition.parts) {
      auto executable = devices.backend(part.device).compile(std::exchange(part.program, {}));
      most_buffers = std::max(most_buffers, std::ssize(part.inputs) + std::ssize(part.results));
      legs_.push_back({std::move(part), executable->sender(), std::move(executable)});
    }
    arena_offset_ =
        table_offset_ + round_up((plan::kFirstInput + most_buffers) * sizeof(void*), kAlignment);
  }

  int64_t arena_bytes() const override { return arena_offset_ + most(&Executable::arena_bytes); }
  int64_t working_bytes() const override {
    return arena_offset_ + device_bytes_ + most(&Executable::working_bytes);
  }
  int64_t constant_bytes() const override {
    int64_t bytes = device_bytes_;
    for (const Leg& leg : legs_) bytes += leg.executable->constant_bytes();
    return bytes;
  }

  void run(std::byte* const* buffers) const override {
    std::unique_lock lock(device_handovers_, std::defer_lock);
    if (device_bytes_ > 0) lock.lock();
    // A part that found no memory would fail after another had assigned.
    const auto moves_memory = [&](const Leg& leg) {
      return leg.executable->reserve(table_for(leg, buffers));
    };
    while (std::any_of(legs_.begin(), legs_.end(), moves_memory)) continue;
    const Cancellation ignored;  // Likewise.
    for (const Leg& leg : legs_) {
      leg.executable->run(table_for(leg, buffers));
      if (!leg.sender) continue;
      for (const Port& port : leg.part.results) leg.sender->deliver(address_of(port, buffers));
    }
  }

  std::string explain(const std::function<std::string(int32_t)>& name) const override {
    std::string text;
    for (const Leg& leg : legs_) {
      const std::string device = Devices::name(leg.part.device);
      const auto copies = [&](const std::vector<Port>& ports, std::string_view direction) {
        for (const Port& port : ports) {
          if (leg.part.device == plan::kHost || port.kind != Port::Kind::kHandover) continue;
          const plan::Handover& value = held_[port.index].value;
          if (value.device != plan::kHost) continue;
          text += fmt::format("Copy {} of {} {} {}.\n", type_name(value.dtype, value.dims),
                              name(value.origin), direction, device);
        }
      };
      copies(leg.part.inputs, "to");
      text += fmt::format("On {}:\n{}", device, leg.executable->explain(name));
      copies(leg.part.results, "from");
    }
    return text;
  }

 private:
  struct Held {
    plan::Handover value;
    int64_t offset;                     // In the arena, or else
    std::shared_ptr<std::byte> memory;  // on a GPU.
  };
  struct Leg {
    plan::Part part;
    std::shared_ptr<Sender> sender;
    std::unique_ptr<plan::Executable> executable;
  };

  int64_t most(int64_t (Executable::*measure)() const) const {
    int64_t bytes = 0;
    for (const Leg& leg : legs_) bytes = std::max(bytes, (*leg.executable.*measure)());
    return bytes;
  }

  std::byte* address_of(const Port& port, std::byte* const* buffers) const {
    if (port.kind == Port::Kind::kInput) return buffers[plan::kFirstInput + port.index];
    if (port.kind == Port::Kind::kResult) return buffers[plan::kFirstInput + inputs_ + port.index];
    const Held& held = held_[port.index];
    return held.memory ? held.memory.get() : buffers[plan::kArena] + held.offset;
  }

  std::byte** table_for(const Leg& leg, std::byte* const* buffers) const {
    auto** table = reinterpret_cast<std::byte**>(buffers[plan::kArena] + table_offset_);
    table[plan::kAbsolute] = nullptr;
    table[plan::kArena] = buffers[plan::kArena] + arena_offset_;
    std::byte** next = table + plan::kFirstInput;
    for (const Port& port : leg.part.inputs) *next++ = address_of(port, buffers);
    for (const Port& port : leg.part.results) *next++ = address_of(port, buffers);
    return table;
  }

  int inputs_;
  std::vector<Held> held_;  // Outlives the legs, which wait for their last runs.
  std::vector<Leg> legs_;
  int64_t table_offset_ = 0, arena_offset_ = 0, device_bytes_ = 0;
  mutable std::mutex device_handovers_;
};

}  // namespace

std::unique_ptr<plan::Executable> make_relay(plan::Partition partition, int inputs,
                                             Devices& devices) {
  return std::make_unique<Relay>(std::move(partition), inputs, devices);
}

}  // namespace ebb
