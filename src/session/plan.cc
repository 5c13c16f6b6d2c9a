#include "session/plan.h"

#include <algorithm>

#include "backends/reference/reference.h"
#include "ir/random.h"
#include "plan/rewrite.h"
#include "profile/spans.h"
#include "session/relay.h"
#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"

namespace ebb {
namespace {

// Of a primitive, or of a kernel made from it.
constexpr int64_t kBytesPerNode = 400;

std::string largest_value(const ir::Program& program, const Request& request) {
  const auto stored = [](const ir::Node& node) { return node.is<ir::View>() ? 0 : node.bytes(); };
  const ir::Node* largest = nullptr;
  int64_t most = -1;
  const auto consider = [&](const ir::Node& node, int64_t bytes) {
    if (node.origin < 0 || bytes <= most) return;
    largest = &node;
    most = bytes;
  };
  for (const ir::Node& node : program.nodes) consider(node, stored(node));
  for (const ir::Id id : program.results) consider(program[id], program[id].bytes());
  if (largest == nullptr) return "";
  return fmt::format(" The largest value that it computes is the {} of {}.",
                     type_name(largest->dtype, largest->dims),
                     request.steps()[largest->origin].node->label());
}

std::unique_ptr<plan::Executable> compile(ir::Program program,
                                          const std::vector<const Node*>& cells,
                                          const Request& request, Devices& devices) {
  if (const std::optional<int> device = request.only_device()) {
    return devices.backend(*device).compile(std::move(program));
  }
  const int feeds = program.feeds, inputs = program.inputs;
  std::vector<int> by_origin, by_input(feeds, plan::kHost);
  for (const Request::Step& step : request.steps()) by_origin.push_back(step.device);
  for (const Node* cell : cells) by_input.push_back(request.device_of(*cell));
  // Arithmetic on shapes and constants should fold away, not cross between devices.
  program = plan::rewrite(std::move(program), reference::evaluate);
  program.feeds = feeds;
  return make_relay(plan::partition(std::move(program), by_origin, by_input), inputs, devices);
}

}  // namespace

Plan::Plan(std::shared_ptr<const Stage> stage, std::span<const Tensor> feeds,
           const SessionOptions& options, Devices& devices, CellStore& cells)
    : stage_(std::move(stage)) {
  const profiling::Span span(profiling::Span::kPlanning);
  const DefaultFloatMode float_mode;
  LoweredStage lowered = lower(*stage_, feeds, options);
  pins_ = std::move(lowered.pins);
  results_ = std::move(lowered.results);
  cut_ = std::move(lowered.cut);
  bool strings = std::any_of(results_.begin(), results_.end(), [](const auto& type) {
    return type && type->dtype == DType::kString;
  });
  for (const Tensor& feed : feeds) {
    shapes_.push_back(feed.shape());
    strings |= feed.dtype() == DType::kString;
  }
  if (strings) strings_ = std::move(lowered.strings);

  const ir::Program& program = lowered.program;
  const int64_t limit = options.memory_limit > 0 ? options.memory_limit : machine_memory();
  std::vector<bool> read(program.inputs), written(program.inputs);
  double bytes = 0, all_values = 0;  // These can exceed int64.
  for (const ir::Assignment& assignment : program.assignments) {
    written[assignment.input] = true;
    bytes += static_cast<double>(program[assignment.value].bytes());
  }
  for (const ir::Node& node : program.nodes) {
    all_values += static_cast<double>(node.bytes());
    const auto* input = node.as<ir::Input>();
    if (input == nullptr || input->index < static_cast<int>(feeds.size())) continue;
    read[input->index] = true;
    if (!written[input->index]) bytes += static_cast<double>(node.bytes());
  }
  for (const ir::Id id : program.results) bytes += static_cast<double>(program[id].bytes());
  const auto expect_room = [&, largest = largest_value(program, *stage_->request)](double needed) {
    if (needed <= static_cast<double>(limit)) return;
    fail(Error::Code::kResourceExhausted, "This run needs at least {}, but {} is {}.{}",
         readable_bytes(static_cast<int64_t>(std::min(needed, 0x1p62))),
         options.memory_limit > 0 ? "SessionOptions::memory_limit"
                                  : "the memory of this machine or container",
         readable_bytes(limit), largest);
  };
  // Refusing the absurd first keeps a back end's offsets far from overflow.
  expect_room(all_values > 0x1p60 ? all_values : bytes);

  estimated_bytes_ = (program.size() + 1) * kBytesPerNode;
  if (cut_ && !strings) prepare_handovers(lowered.program, options, devices);
  if (!cut_ || strings || program.size() > 0) {
    executable_ = compile(std::move(lowered.program), lowered.cells, *stage_->request, devices);
    sender_ = executable_->sender();
  }
  for (const plan::Executable* part : {hoisted_.get(), executable_.get()}) {
    if (part == nullptr) continue;
    estimated_bytes_ += part->constant_bytes();
    arena_bytes_ = std::max(arena_bytes_, part->arena_bytes());
    expect_room(bytes + static_cast<double>(part->working_bytes()));
  }
  bind_cells(lowered.cells, read, written, devices, cells);
}

void Plan::prepare_handovers(ir::Program& program, const SessionOptions& options,
                             Devices& devices) {
  const bool rewrites = options.backend != Backend::kReference;
  // Values wait between stages in the host's memory, so a GPU would gain nothing.
  const bool in_place = rewrites && stage_->request->only_device() == plan::kHost;
  if (rewrites) program = plan::rewrite(std::move(program), reference::evaluate);
  const Routing routing{.hoists = in_place && stage_->request->key().repeats, .in_place = in_place};
  if (std::optional<ir::Program> before = route_handovers(program, *cut_, *stage_, routing)) {
    hoisted_ = devices.backend(plan::kHost).compile(std::move(*before));
  }
}

void Plan::bind_cells(const std::vector<const Node*>& nodes, const std::vector<bool>& read,
                      const std::vector<bool>& written, Devices& devices, CellStore& store) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t input = shapes_.size() + i;
    const plan::Backend& home = devices.backend(stage_->request->device_of(*nodes[i]));
    const Node& owner = stage_->request->in_graph(*nodes[i]);
    Cell* cell = read[input] || written[input] ? &store.cell(owner, home) : nullptr;
    cell_memory_.push_back(cell != nullptr ? cell->memory.get() : nullptr);
    if (read[input]) read_.push_back(cell);
    if (written[input]) written_.push_back(cell);
  }
}

uint64_t Plan::hash(const Stage& stage, std::span<const Tensor> feeds) {
  uint64_t hash = reinterpret_cast<uintptr_t>(stage.request.get()) + stage.first_step;
  for (const int64_t size : stage.measured) hash = ir::mix(hash + size);
  for (const Tensor& feed : feeds) {
    for (const int64_t size : feed.shape().dims()) hash = ir::mix(hash + size);
  }
  return hash;
}

bool Plan::accepts(const Stage& stage, std::span<const Tensor> feeds) const {
  if (&stage != stage_.get() && !stage.same_as(*stage_)) return false;
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].shape() != shapes_[i]) return false;
  }
  return std::all_of(pins_.begin(), pins_.end(), [&](const Pin& pin) {
    return TensorAccess::identical(feeds[pin.feed], pin.value);
  });
}

void Plan::run(std::span<const Tensor> feeds, std::vector<Tensor>& results,
               std::vector<std::byte*>& buffers, ArenaPool& arenas) const {
  if (!strings_) return run_numeric(feeds, results, buffers, arenas);
  StringTable table = *strings_;
  std::vector<Tensor> coded;
  for (const Tensor& feed : feeds) {
    coded.push_back(feed.dtype() == DType::kString ? table.encode(feed) : feed);
  }
  results.clear();
  run_numeric(coded, results, buffers, arenas);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results_[i] && results_[i]->dtype == DType::kString) results[i] = table.decode(results[i]);
  }
}

void Plan::expect_initialized() const {
  for (const Cell* cell : read_) {
    if (cell->initialized) continue;
    fail(Error::Code::kFailedPrecondition,
         "The variable {} is not initialized. Call Session::initialize() first.",
         to_string(Edge{const_cast<Node*>(cell->node), 0}));
  }
}

void Plan::run_numeric(std::span<const Tensor> feeds, std::vector<Tensor>& results,
                       std::vector<std::byte*>& buffers, ArenaPool& arenas) const {
  const bool first = !has_run_.load(std::memory_order_relaxed);
  if (first) expect_initialized();

  const ArenaPool::Loan arena(arenas, arena_bytes_);
  buffers.resize(plan::kFirstInput + feeds.size() + cell_memory_.size() + results_.size());
  std::byte** buffer = buffers.data();
  *buffer++ = nullptr;
  *buffer++ = arena.memory();
  for (const Tensor& feed : feeds) *buffer++ = const_cast<std::byte*>(TensorAccess::data(feed));
  for (std::byte* memory : cell_memory_) *buffer++ = memory;
  results.resize(results_.size());
  for (size_t i = 0; i < results_.size(); ++i) {
    const std::optional<Type>& type = results_[i];
    if (!type) continue;
    const DType dtype = lowered(type->dtype);
    *buffer++ = sender_ ? TensorAccess::promise(results[i], dtype, type->shape, sender_)
                        : TensorAccess::recycle(results[i], dtype, type->shape);
  }

  const profiling::Kernels kernels(*stage_->request);
  executable_->run(buffers.data());

  if (!first) return;
  for (Cell* cell : written_) cell->initialized = true;
  has_run_.store(true, std::memory_order_relaxed);
}

std::string Plan::explain() const {
  const auto name = [&](int32_t origin) {
    return origin < 0 ? "" : Access::operation(*stage_->request->steps()[origin].node).name();
  };
  const std::string text = executable_ ? executable_->explain(name) : "";
  if (!hoisted_) return text;
  return "Once for the whole loop:\n" + hoisted_->explain(name) + "In each iteration:\n" + text;
}

}  // namespace ebb
