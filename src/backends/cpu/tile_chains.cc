// Joining runs of cheap steps into chains (see simd/chains.h).
#include <algorithm>
#include <optional>

#include "backends/cpu/tile_steps.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

using Kind = TileProgram::Instruction::Kind;

// The link for a step whose operand `running` is the chain's value, if there is one.
std::optional<LinkKind> link_kind(ir::Opcode opcode, int running) {
  using enum LinkKind;
  switch (opcode) {
    // clang-format off
    case ir::Opcode::kAdd:      return kAdd;
    case ir::Opcode::kSub:      return running == 0 ? kSub : kSubFrom;
    case ir::Opcode::kMul:      return kMul;
    case ir::Opcode::kDiv:      return running == 0 ? kDiv : kDivInto;
    case ir::Opcode::kMulNoNan: return running == 0 ? kMulNoNan : kMulNoNanInto;
    case ir::Opcode::kMax:      return running == 0 ? std::optional(kMax) : std::nullopt;
    case ir::Opcode::kMulAdd:   return running == 2 ? kAddProduct : kMulAdd;
    case ir::Opcode::kSqrt:     return kSqrt;
    case ir::Opcode::kNeg:      return kNeg;
    case ir::Opcode::kSelect:   return running == 0 ? std::nullopt
                                                    : std::optional(running == 1 ? kSelect : kSelectElse);
    default:                    return std::nullopt;
      // clang-format on
  }
}

// The operand that a step starts from when the chain's value is none of them.
int loaded_operand(ir::Opcode opcode) { return opcode == ir::Opcode::kSelect ? 1 : 0; }

class Chainer {
 public:
  Chainer(const std::vector<Step>& steps, TileProgram::Code& code, Isa isa)
      : steps_(steps), code_(code), isa_(isa) {}

  void run() {
    for (size_t begin = 0, end = 0; begin < steps_.size(); begin = end) {
      const Step& first = steps_[begin];
      const auto continues = [&](const Step& step) {
        return first.is_link() && step.is_link() && step.form.result == first.form.result &&
               step.per_row == first.per_row;
      };
      end = begin + 1;
      while (end < steps_.size() && continues(steps_[end])) ++end;
      code_.body.push_back(first.is_link() ? join(begin, end) : first);
      code_.body.back().opcode = first.form.opcode;
    }
  }

 private:
  Step join(size_t begin, size_t end) {
    Step whole = steps_[begin];
    if (end - begin == 1 && whole.kind == Kind::kChain) {
      whole.loop.map = find_map_loop(isa_, whole.form);
      if (whole.loop.map != nullptr) whole.kind = Kind::kMap;
      if (whole.loop.map != nullptr) return whole;
    }
    whole.index = static_cast<uint16_t>(code_.links.size());
    for (size_t at = begin; at < end; ++at) {
      link(at, at > begin);
      if (steps_[at].kind == Kind::kChainByRows) whole.kind = Kind::kChainByRows;
    }
    store(steps_[end - 1]);
    whole.links = static_cast<uint16_t>(code_.links.size() - whole.index);
    whole.loop.chain = choose_loop(whole);
    return whole;
  }

  ChainLoop choose_loop(const Step& chain) const {
    const std::span<const Link> links(code_.links.data() + chain.index, chain.links);
    const ChainLoop own = find_adam_loop(isa_, chain.form.result, links);
    return own != nullptr && chain.kind == Kind::kChain ? own
                                                        : find_chain_loop(isa_, chain.form.result);
  }

  // Whether what step `at` gives must be in memory for something after the next one.
  bool outlives_next(size_t at) const {
    const Ref& value = steps_[at].out;
    if (value.base != TileProgram::kRegisters) return true;
    for (size_t later = at + 2; later < steps_.size() && steps_[later - 1].out != value; ++later) {
      if (std::count(steps_[later].in.begin(), steps_[later].in.end(), value) > 0) return true;
    }
    return false;
  }

  void store(const Step& step) {
    const auto row_bytes = static_cast<int32_t>(code_.columns * size_of(step.form.result));
    code_.links.push_back({.kind = LinkKind::kStore, .a = {step.out, row_bytes}});
  }

  // Adds the links for one step, storing the previous one's result first if that is needed.
  void link(size_t at, bool has_previous) {
    const Step& step = steps_[at];
    const ir::Opcode opcode = step.form.opcode;
    const int arity = info(opcode).arity;
    const auto is_previous = [&](int i) {
      return has_previous && step.in[i] == steps_[at - 1].out;
    };
    const auto is_scalar = [&](int i) { return (step.form.scalars >> i & 1) != 0; };
    const auto operand = [&](int i) {
      return LinkOperand{step.in[i], step.row_bytes[i], is_scalar(i)};
    };

    int running = 0;
    while (running < arity && !(is_previous(running) && link_kind(opcode, running))) ++running;
    const bool loads = running == arity;
    if (loads) running = loaded_operand(opcode);

    const bool product = opcode == ir::Opcode::kMul || opcode == ir::Opcode::kMulAdd;
    const bool squares =
        product && running == 0 && step.in[0] == step.in[1] && is_scalar(0) == is_scalar(1);
    Link next{link_kind(opcode, running).value_or(LinkKind::kLoad)};
    if (squares) next.kind = arity == 2 ? LinkKind::kSquare : LinkKind::kSquareAdd;
    bool is_first = true, rereads = false;
    for (int i = squares ? 2 : 0; i < arity; ++i) {
      if (i == running) continue;
      (is_first ? next.a : next.b) = operand(i);
      is_first = false;
      rereads |= is_previous(i);
    }

    if (has_previous && (loads || rereads || outlives_next(at - 1))) store(steps_[at - 1]);
    if (loads) code_.links.push_back({.a = operand(running)});
    code_.links.push_back(next);
  }

  const std::vector<Step>& steps_;
  TileProgram::Code& code_;
  Isa isa_;
};

}  // namespace

bool can_link(const ir::Node& node) {
  const auto* map = node.as<ir::Map>();
  return map != nullptr && is_floating(node.dtype) &&
         link_kind(map->opcode, loaded_operand(map->opcode));
}

void form_chains(const std::vector<Step>& steps, TileProgram::Code& code, Isa isa) {
  Chainer(steps, code, isa).run();
}

}  // namespace ebb::cpu
