#include "backends/cpu/tile_compiler.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "plan/backend.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

static_assert(plan::kLongestFusedRow <= kLongestRow);

using Instruction = TileProgram::Instruction;
using Kind = Instruction::Kind;
using Ref = TileProgram::Ref;

// The registers should leave half of a 32 KiB L1 cache to the values that stream through it.
constexpr int64_t kRegisterBudget = 16384;
constexpr int64_t kShortestTile = 256, kLongestTile = 1024;
constexpr int64_t kLeastChained = 64;  // Elements.

// A window that repeats with some period, as a bias does from row to row; 0 if it does not.
int64_t period_of(const ir::Strided& coalesced) {
  if (coalesced.dims.size() < 2 || coalesced.strides[0] != 0) return 0;
  return ir::product(coalesced.dims) / coalesced.dims[0];
}

// Instructions are first written with a new register for every value. Real ones are assigned, and
// the tile's length chosen, once they are all known.
class TileCompiler {
 public:
  TileCompiler(const plan::Schedule& schedule, const plan::Group& group, Isa isa)
      : schedule_(schedule), program_(schedule.program), group_(group), isa_(isa) {
    code_.size = group.size;
    code_.columns = std::max<int64_t>(group.columns, 1);
    unit_ = choose_unit();
  }

  TileProgram::Code compile() && {
    if (group_.product >= 0) {
      code_.product_element_bytes = size_of(program_[group_.product].dtype);
      values_[group_.product] = {0, plan::kAbsolute, TileProgram::kProduct};
    }
    for (const ir::Id id : group_.nodes) {
      if (program_[id].is<ir::Map>()) emit_map(id);
      if (program_[id].is<ir::Reduce>()) emit_reduce(id);
    }
    code_.body.insert(code_.body.end(), late_stores_.begin(), late_stores_.end());
    assign_registers();
    list_streamed();
    if (code_.size >= kLeastChained) form_chains(code_, isa_);
    return std::move(code_);
  }

 private:
  // Every tile starts at a multiple of this. It is a row, or else the period of a repeating
  // operand.
  int64_t choose_unit() const {
    if (group_.columns > 0) return group_.columns;
    for (const ir::Id id : group_.nodes) {
      for (const ir::Id operand : program_[id].operands) {
        if (id == group_.product || !program_[operand].is<ir::View>()) continue;
        const int64_t period = period_of(program_.window(operand).coalesced());
        if (period == 0 || period > kLongestRow) continue;
        if (group_.product < 0 || program_[group_.product].dims.back() % period == 0) return period;
      }
    }
    return 1;
  }

  bool is_member(ir::Id id) const {
    return std::binary_search(group_.nodes.begin(), group_.nodes.end(), id);
  }
  bool is_per_row(ir::Id id) const { return program_[id].size() != group_.size; }
  int64_t element_bytes(ir::Id id) const { return size_of(program_[id].dtype); }

  Ref fixed(ir::Id id) const {
    const Address address = address_of(schedule_, id);
    return {address.offset, address.buffer, TileProgram::kFixed};
  }

  // The current tile of a dense value in memory.
  Ref moving(ir::Id id) const {
    Ref ref = fixed(id);
    const int first = is_per_row(id) ? TileProgram::kRows : TileProgram::kElements;
    ref.cursor =
        static_cast<TileProgram::Cursor>(first + std::countr_zero<uint64_t>(element_bytes(id)));
    return ref;
  }

  Ref new_register(ir::Id id) {
    register_element_bytes_.push_back(element_bytes(id));
    return {std::ssize(register_element_bytes_) - 1, plan::kAbsolute, TileProgram::kRegisters};
  }

  // Where `id` is computed: straight into its place, unless that still holds an operand which a
  // later node reads. Then it waits in a register until the end of the tile.
  Ref destination(ir::Id id) {
    if (!schedule_.places[id]) return values_[id] = new_register(id);
    const auto read_later = [&](ir::Id user) {
      const std::vector<ir::Id>& operands = program_[user].operands;
      return user > id && std::any_of(operands.begin(), operands.end(), [&](ir::Id operand) {
               const ir::Id source = program_.base(operand);
               return source != id && schedule_.places[source] == schedule_.places[id];
             });
    };
    if (std::none_of(group_.nodes.begin(), group_.nodes.end(), read_later))
      return values_[id] = moving(id);
    values_[id] = new_register(id);
    const DType dtype = program_[id].dtype;
    late_stores_.push_back(
        {.per_row = is_per_row(id),
         .loop = {.map = find_map_loop(isa_, {ir::Opcode::kIdentity, dtype, dtype})},
         .out = moving(id),
         .in = {values_[id]}});
    return values_[id];
  }

  Instruction load_of(ir::Id id, const Ref& out) {
    Instruction load{.kind = Kind::kFill,
                     .per_row = is_per_row(id),
                     .loop = {.load = find_load_loop(isa_, element_bytes(id))},
                     .out = out,
                     .in = {fixed(id)}};
    ir::Strided window = program_.window(id).coalesced();
    if (window.is_uniform()) return load;
    if (window.dims.size() == 1) window = {{1, window.dims[0]}, {0, window.strides[0]}};
    load.kind = Kind::kLoad;
    load.index = static_cast<int32_t>(code_.windows.size());
    code_.windows.push_back({std::move(window), element_bytes(id)});
    return load;
  }

  // The current tile of an operand, made dense in a register if it is not so in memory.
  Ref dense_operand(ir::Id id) {
    if (const auto found = values_.find(id); found != values_.end()) return found->second;
    const ir::Id source = program_.base(id);
    if (is_member(source)) {
      if (program_.is_whole(id)) return values_.at(source);
      code_.body.push_back({.kind = Kind::kSpread,
                            .loop = {.load = find_load_loop(isa_, element_bytes(id))},
                            .out = new_register(id),
                            .in = {values_.at(source)}});
      return values_[id] = code_.body.back().out;
    }
    const ir::Strided window = program_.window(id).coalesced();
    if (window.is_dense()) return moving(id);
    const int64_t period = period_of(window);
    const bool invariant =
        window.is_uniform() || (period > 0 && !is_per_row(id) && unit_ % period == 0);
    values_[id] = new_register(id);
    (invariant ? code_.prologue : code_.body).push_back(load_of(id, values_[id]));
    return values_[id];
  }

  void emit_map(ir::Id id) {
    const ir::Node& node = program_[id];
    const ir::Opcode opcode = node.as<ir::Map>()->opcode;
    const ir::Id last = node.operands.back();
    if (opcode == ir::Opcode::kIdentity && !is_member(program_.base(last)) &&
        !program_.window(last).is_dense()) {
      code_.body.push_back(load_of(last, destination(id)));
      return;
    }

    unsigned uniform = 0;
    for (size_t i = 0; i < node.operands.size() && node.size() > 1; ++i) {
      const ir::Id operand = node.operands[i];
      if (program_[operand].is<ir::View>() && program_.window(operand).is_uniform())
        uniform |= 1U << i;
    }
    // As many of them as there is a loop for stay scalars.
    MapForm form{opcode, program_[last].dtype, node.dtype, uniform};
    while (form.scalars != 0 && find_map_loop(isa_, form) == nullptr)
      form.scalars = (form.scalars - 1) & uniform;

    Instruction map{.per_row = is_per_row(id), .loop = {.map = find_map_loop(isa_, form)}};
    for (size_t i = 0; i < node.operands.size(); ++i) {
      map.in[i] =
          (form.scalars >> i & 1) != 0 ? fixed(node.operands[i]) : dense_operand(node.operands[i]);
    }
    map.form = form;
    map.out = destination(id);
    code_.body.push_back(map);
    constexpr int64_t kTranscendentalCost = 6;
    if (opcode >= ir::Opcode::kSqrt || opcode == ir::Opcode::kPow)
      code_.cost += kTranscendentalCost;
  }

  void emit_reduce(ir::Id id) {
    const ir::Node& node = program_[id];
    Instruction reduce{.per_row = is_per_row(node.operands[0]),
                       .in = {dense_operand(node.operands[0])}};
    if (plan::fusion_of(node) == plan::Fusion::kRowReduce) {
      reduce.kind = Kind::kRowReduce;
      reduce.loop.row = find_row_loop(isa_, node.as<ir::Reduce>()->reduction, node.dtype);
      reduce.out = destination(id);
    } else {
      const int64_t first =
          code_.totals.empty() ? 0 : code_.totals.back().first + code_.totals.back().count;
      code_.totals.push_back({first, node.size(), node.dtype, address_of(schedule_, id)});
      reduce.kind = node.size() == 1 ? Kind::kSum : Kind::kColumnSum;
      reduce.loop.sum = find_column_sum_loop(isa_, node.dtype);
      reduce.out = {first * int64_t{sizeof(double)}, plan::kAbsolute, TileProgram::kTotals};
    }
    code_.body.push_back(reduce);
  }

  void list_streamed() {
    std::vector<Ref>& streamed = code_.streamed;
    for (const Instruction& step : code_.body) {
      for (const Ref& ref : {step.in[0], step.in[1], step.in[2], step.out}) {
        if (ref.cursor < TileProgram::kElements || ref.cursor >= TileProgram::kRows) continue;
        if (std::find(streamed.begin(), streamed.end(), ref) == streamed.end())
          streamed.push_back(ref);
      }
    }
  }

  // Linear scan. Returns the real register of each value.
  std::vector<int64_t> scan_registers() const {
    const size_t count = register_element_bytes_.size();
    std::vector<const Instruction*> last_use(count);
    for (const Instruction& step : code_.body) {
      for (const Ref& ref : step.in) {
        if (ref.cursor == TileProgram::kRegisters) last_use[ref.offset] = &step;
      }
    }
    std::vector<int64_t> real(count), free;
    int64_t used = 0;
    for (const Instruction& step : code_.prologue) {
      real[step.out.offset] = used++;
      last_use[step.out.offset] = nullptr;
    }
    for (const Instruction& step : code_.body) {
      const auto release = [&](int64_t element_bytes) {
        for (const Ref& ref : step.in) {
          if (ref.cursor != TileProgram::kRegisters || last_use[ref.offset] != &step) continue;
          if (element_bytes != 0 && register_element_bytes_[ref.offset] != element_bytes) continue;
          last_use[ref.offset] = nullptr;
          free.push_back(real[ref.offset]);
        }
      };
      if (step.out.cursor == TileProgram::kRegisters) {
        // A Map may write over an operand whose elements are of the same size.
        if (step.kind == Kind::kMap) release(register_element_bytes_[step.out.offset]);
        if (free.empty()) free.push_back(used++);
        real[step.out.offset] = free.back();
        free.pop_back();
      }
      release(0);
    }
    return real;
  }

  // A transposed operand uses its cache lines whole only if the tile spans many of its rows. That
  // is worth letting the registers spill into the second-level cache.
  int64_t transposing_tile(int64_t register_bytes_per_element) const {
    constexpr int64_t kSpillBudget = 256 << 10;
    int64_t tile = 0;
    for (const TileProgram::Window& window : code_.windows) {
      const ir::Dims& strides = window.elements.strides;
      if (std::abs(strides.back()) <= 1 || strides[strides.size() - 2] != 1) continue;
      tile = std::max(tile, window.elements.dims.back() * (kAlignment / window.element_bytes));
    }
    return register_bytes_per_element == 0
               ? tile
               : std::min(tile, kSpillBudget / register_bytes_per_element);
  }

  void assign_registers() {
    const std::vector<int64_t> real = scan_registers();
    const auto largest = [](const std::vector<int64_t>& all) {
      return all.empty() ? 0 : *std::max_element(all.begin(), all.end());
    };
    const int64_t count = real.empty() ? 0 : largest(real) + 1,
                  widest = largest(register_element_bytes_);
    const int64_t fitting = kRegisterBudget / std::max<int64_t>(count * widest, 1);
    const int64_t wanted = std::max(std::clamp(fitting, kShortestTile, kLongestTile),
                                    transposing_tile(count * widest));
    // Whole vectors too, where that does not make the tile too long.
    const int64_t aligned = std::lcm(unit_, kAlignment / 4),
                  step = aligned <= wanted ? aligned : unit_;
    code_.tile = std::min(std::max(wanted / step, int64_t{1}) * step, code_.size);

    const int64_t stride = round_up(code_.tile * widest, kAlignment);
    code_.register_bytes = count * stride;
    code_.cost += std::ssize(code_.body);
    const auto assign = [&](Ref& ref) {
      if (ref.cursor == TileProgram::kRegisters) ref.offset = real[ref.offset] * stride;
    };
    for (std::vector<Instruction>* instructions : {&code_.prologue, &code_.body}) {
      for (Instruction& one : *instructions) {
        assign(one.out);
        std::for_each(one.in.begin(), one.in.end(), assign);
      }
    }
  }

  const plan::Schedule& schedule_;
  const ir::Program& program_;
  const plan::Group& group_;
  Isa isa_;
  int64_t unit_;
  TileProgram::Code code_;
  std::map<ir::Id, Ref> values_;
  std::vector<int64_t> register_element_bytes_;
  std::vector<Instruction> late_stores_;
};

}  // namespace

Address address_of(const plan::Schedule& schedule, ir::Id id) {
  const ir::Node& node = schedule.program[id];
  const ir::Id base = schedule.program.base(id);
  const int64_t offset =
      node.is<ir::View>() ? node.as<ir::View>()->offset * size_of(node.dtype) : 0;
  if (const auto* constant = schedule.program[base].as<ir::Constant>()) {
    return {plan::kAbsolute,
            reinterpret_cast<intptr_t>(TensorAccess::data(constant->value)) + offset};
  }
  const plan::Place place = schedule.places[base].value();
  return {place.buffer, place.offset + offset};
}

TileProgram::Code compile_tiles(const plan::Schedule& schedule, const plan::Group& group, Isa isa) {
  return TileCompiler(schedule, group, isa).compile();
}

}  // namespace ebb::cpu
