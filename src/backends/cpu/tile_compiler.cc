#include "backends/cpu/tile_compiler.h"

#include <algorithm>
#include <map>
#include <optional>

#include "backends/cpu/tile_steps.h"
#include "plan/backend.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

static_assert(plan::kLongestFusedRow <= kLongestRow);

using Kind = TileProgram::Instruction::Kind;

// What fits in a Ref or a LinkOperand.
constexpr int64_t kFarthest = INT32_MAX;

// A window that repeats with some period, as a bias does from row to row; 0 if it does not.
int64_t period_of(const ir::Strided& coalesced) {
  if (coalesced.dims.size() < 2 || coalesced.strides[0] != 0) return 0;
  return ir::product(coalesced.dims) / coalesced.dims[0];
}

// Whether a window is a matrix whose rows are each contiguous, or one element repeated.
bool has_plain_rows(const ir::Strided& coalesced) {
  return coalesced.dims.size() == 2 && (coalesced.strides[1] == 0 || coalesced.strides[1] == 1);
}

// Ragged rows are quicker to lay end to end in a register than to take one by one.
bool suits_chains(int64_t row_bytes) { return row_bytes % kAlignment == 0; }

// Writes the steps of a group, with a new register for every value.
class TileCompiler {
 public:
  TileCompiler(const plan::Schedule& schedule, const plan::Group& group, Isa isa)
      : schedule_(schedule),
        program_(schedule.program),
        group_(group),
        isa_(isa),
        order_(order_for_chains(program_, group)) {
    code_.size = group.size;
    code_.columns = choose_columns();
  }

  TileProgram::Code compile() && {
    if (group_.product >= 0) {
      code_.product_element_bytes = size_of(program_[group_.product].dtype);
      values_[group_.product] = {TileProgram::kProduct, 0};
    }
    for (const ir::Id id : order_) program_[id].is<ir::Map>() ? emit_map(id) : emit_reduce(id);
    draft_.body.insert(draft_.body.end(), late_stores_.begin(), late_stores_.end());
    code_.cost += std::ssize(draft_.body);
    assign_registers(draft_, code_);
    code_.prologue.assign(draft_.prologue.begin(), draft_.prologue.end());
    form_chains(draft_.body, code_, isa_);
    return std::move(code_);
  }

 private:
  // A group without rows of its own takes those of an operand that repeats or has gaps.
  int64_t choose_columns() const {
    if (group_.columns > 0) return group_.columns;
    for (const ir::Id id : order_) {
      for (const ir::Id operand : program_[id].operands) {
        if (!program_[operand].is<ir::View>()) continue;
        const ir::Strided window = program_.window(operand).coalesced();
        const bool by_rows =
            has_plain_rows(window) && suits_chains(window.dims[1] * element_bytes(operand));
        const int64_t columns = by_rows ? window.dims[1] : period_of(window);
        if (columns == 0 || columns > kLongestRow) continue;
        if (group_.product < 0 || program_[group_.product].dims.back() % columns == 0) {
          return columns;
        }
      }
    }
    return 1;
  }

  bool is_member(ir::Id id) const {
    return std::binary_search(group_.nodes.begin(), group_.nodes.end(), id);
  }
  bool is_per_row(ir::Id id) const { return program_[id].size() != group_.size; }
  int64_t element_bytes(ir::Id id) const { return size_of(program_[id].dtype); }

  // Addresses that move alike share a base.
  Ref refer_to(const TileProgram::Base& place) {
    std::vector<TileProgram::Base>& bases = code_.bases;
    auto base = std::find_if(bases.begin(), bases.end(), [&](const TileProgram::Base& old) {
      return old.start.buffer == place.start.buffer && old.step == place.step &&
             old.per_row == place.per_row &&
             std::abs(old.start.offset - place.start.offset) <= kFarthest;
    });
    if (base == bases.end()) base = bases.insert(base, place);
    return {static_cast<int32_t>(TileProgram::kMemory + (base - bases.begin())),
            static_cast<int32_t>(place.start.offset - base->start.offset)};
  }

  Ref fixed(ir::Id id) { return refer_to({address_of(schedule_, id)}); }

  // The current tile of a dense value in memory.
  Ref moving(ir::Id id) {
    const TileProgram::Base place{address_of(schedule_, id), element_bytes(id), is_per_row(id)};
    const auto is_same = [&](const TileProgram::Base& old) { return old.start == place.start; };
    if (!place.per_row && std::none_of(code_.streamed.begin(), code_.streamed.end(), is_same)) {
      code_.streamed.push_back(place);
    }
    return refer_to(place);
  }

  Ref new_register(ir::Id id) {
    draft_.registers.push_back({element_bytes(id), is_per_row(id)});
    return {TileProgram::kRegisters, static_cast<int32_t>(draft_.registers.size()) - 1};
  }

  // Where `id` is computed: straight into its place, unless that still holds an operand which a
  // later node reads. Then it waits in a register until the end of the tile.
  Ref destination(ir::Id id) {
    if (!schedule_.places[id]) return values_[id] = new_register(id);
    const auto reads_old_value = [&](ir::Id user) {
      const std::vector<ir::Id>& operands = program_[user].operands;
      return std::any_of(operands.begin(), operands.end(), [&](ir::Id operand) {
        const ir::Id source = program_.base(operand);
        return source != id && schedule_.places[source] == schedule_.places[id];
      });
    };
    const auto later = std::find(order_.begin(), order_.end(), id) + 1;
    if (std::none_of(later, order_.end(), reads_old_value)) return values_[id] = moving(id);
    values_[id] = new_register(id);
    const DType dtype = program_[id].dtype;
    late_stores_.push_back(
        {{.per_row = is_per_row(id),
          .loop = {.map = find_map_loop(isa_, {ir::Opcode::kIdentity, dtype, dtype})},
          .out = moving(id),
          .in = {values_[id]}}});
    return values_[id];
  }

  Step load_of(ir::Id id, const Ref& out) {
    Step load{{.kind = Kind::kFill,
               .per_row = is_per_row(id),
               .loop = {.load = find_load_loop(isa_, element_bytes(id))},
               .out = out,
               .in = {fixed(id)}}};
    ir::Strided window = program_.window(id).coalesced();
    if (window.is_uniform()) return load;
    load.kind = Kind::kLoad;
    load.index = static_cast<uint16_t>(code_.windows.size());
    code_.windows.emplace_back(std::move(window), element_bytes(id));
    return load;
  }

  // Adds a step that fills a register, ahead of the links that lead up to its use, so as not to
  // break their chain. Those have the use's size, so none of them gives what is spread.
  void prepare(const Step& step) {
    const auto is_no_link = [&](const Step& old) {
      return !old.is_link() || old.per_row != step.per_row;
    };
    draft_.body.insert(std::find_if(draft_.body.rbegin(), draft_.body.rend(), is_no_link).base(),
                       step);
  }

  // The current tile of an operand, made dense in a register if it is not so in memory.
  Ref dense_operand(ir::Id id) {
    if (const auto found = values_.find(id); found != values_.end()) return found->second;
    const ir::Id source = program_.base(id);
    if (is_member(source)) {
      if (program_.is_whole(id)) return values_.at(source);
      values_[id] = new_register(id);
      prepare({{.kind = Kind::kSpread,
                .loop = {.load = find_load_loop(isa_, element_bytes(id))},
                .out = values_[id],
                .in = {values_.at(source)}}});
      return values_[id];
    }
    const ir::Strided window = program_.window(id).coalesced();
    if (window.is_dense()) return moving(id);
    const int64_t period = period_of(window);
    const bool invariant =
        window.is_uniform() || (period > 0 && !is_per_row(id) && code_.columns % period == 0);
    values_[id] = new_register(id);
    const Step load = load_of(id, values_[id]);
    invariant ? draft_.prologue.push_back(load) : prepare(load);
    return values_[id];
  }

  bool is_uniform(ir::Id id) const {
    return program_[id].size() > 1 && program_[id].is<ir::View>() &&
           program_.window(id).is_uniform();
  }

  // Has a link read operand `i` row by row, where it lies. False if its layout does not allow that.
  bool read_by_rows(ir::Id id, size_t i, Step& link) {
    if (link.per_row || !suits_chains(code_.columns * size_of(link.form.result))) return false;
    const ir::Strided window = program_.window(id).coalesced();
    if (!has_plain_rows(window) || window.dims[1] != code_.columns) return false;
    const int64_t row_bytes = window.strides[0] * element_bytes(id);
    const bool scalar = window.strides[1] == 0;
    if (std::abs(row_bytes) > kFarthest || (scalar && program_[id].dtype == DType::kBool)) {
      return false;
    }
    const ir::Id source = program_.base(id);
    link.in[i] = is_member(source) ? values_.at(source)
                                   : refer_to({address_of(schedule_, id), row_bytes, true});
    link.row_bytes[i] = static_cast<int32_t>(row_bytes);
    link.form.scalars |= unsigned{scalar} << i;
    link.kind = Kind::kChainByRows;
    return true;
  }

  void read_as_link(std::vector<ir::Id> operands, Step& link) {
    // So that equal formulas make equal chains.
    if (link.form.opcode == ir::Opcode::kMulAdd && is_uniform(operands[0])) {
      std::swap(operands[0], operands[1]);
    }
    link.kind = Kind::kChain;
    for (size_t i = 0; i < operands.size(); ++i) {
      const ir::Id id = operands[i];
      if (is_uniform(id) && program_[id].dtype != DType::kBool) {
        link.in[i] = fixed(id);
        link.form.scalars |= 1U << i;
      } else if (!read_by_rows(id, i, link)) {
        link.in[i] = dense_operand(id);
        link.row_bytes[i] = static_cast<int32_t>(code_.columns * element_bytes(id));
      }
    }
  }

  // As many uniform operands stay scalars as there is a loop for.
  void read_as_map(const std::vector<ir::Id>& operands, Step& map) {
    unsigned uniform = 0;
    for (size_t i = 0; i < operands.size(); ++i) uniform |= unsigned{is_uniform(operands[i])} << i;
    unsigned& scalars = map.form.scalars = uniform;
    while (scalars != 0 && find_map_loop(isa_, map.form) == nullptr) {
      scalars = (scalars - 1) & uniform;
    }
    map.loop.map = find_map_loop(isa_, map.form);
    for (size_t i = 0; i < operands.size(); ++i) {
      map.in[i] = (scalars >> i & 1) != 0 ? fixed(operands[i]) : dense_operand(operands[i]);
    }
  }

  void emit_map(ir::Id id) {
    const ir::Node& node = program_[id];
    const ir::Opcode opcode = node.as<ir::Map>()->opcode;
    const ir::Id last = node.operands.back();
    if (opcode == ir::Opcode::kIdentity && !is_member(program_.base(last)) &&
        !program_.window(last).is_dense()) {
      draft_.body.push_back(load_of(last, destination(id)));
      return;
    }

    Step step{{.per_row = is_per_row(id)}, {opcode, program_[last].dtype, node.dtype}};
    can_link(node) ? read_as_link(node.operands, step) : read_as_map(node.operands, step);
    step.out = destination(id);
    draft_.body.push_back(step);
    constexpr int64_t kTranscendentalCost = 6;
    if (opcode >= ir::Opcode::kSqrt || opcode == ir::Opcode::kPow)
      code_.cost += kTranscendentalCost;
  }

  void emit_reduce(ir::Id id) {
    const ir::Node& node = program_[id];
    Step reduce{{.per_row = is_per_row(node.operands[0]), .in = {dense_operand(node.operands[0])}}};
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
      reduce.out = {TileProgram::kTotals, static_cast<int32_t>(first * sizeof(double))};
    }
    draft_.body.push_back(reduce);
  }

  const plan::Schedule& schedule_;
  const ir::Program& program_;
  const plan::Group& group_;
  Isa isa_;
  std::vector<ir::Id> order_;
  TileProgram::Code code_;
  Draft draft_;
  std::map<ir::Id, Ref> values_;
  std::vector<Step> late_stores_;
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
