// Replacing runs of cheap instructions by chains (see simd/chains.h).
#include <algorithm>
#include <optional>

#include "backends/cpu/tile_compiler.h"

namespace ebb::cpu {
namespace {

using Instruction = TileProgram::Instruction;
using Ref = TileProgram::Ref;

// The link for an instruction whose operand `running` is the chain's value, if there is one.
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
    default:                    return std::nullopt;
      // clang-format on
  }
}

bool can_link(const Instruction& step) {
  return step.kind == Instruction::Kind::kMap && is_floating(step.form.result) &&
         link_kind(step.form.opcode, 0);
}

class Chainer {
 public:
  Chainer(TileProgram::Code& code, Isa isa)
      : code_(code), body_(std::exchange(code.body, {})), isa_(isa) {}

  void run() {
    for (size_t begin = 0, end = 0; begin < body_.size(); begin = end) {
      const Instruction& first = body_[begin];
      const auto continues = [&](const Instruction& step) {
        return can_link(first) && can_link(step) && step.form.result == first.form.result &&
               step.per_row == first.per_row;
      };
      end = begin + 1;
      while (end < body_.size() && end - begin < TileProgram::kMostLinks / 3 &&
             continues(body_[end]))
        ++end;
      if (end - begin == 1) {
        code_.body.push_back(first);
        continue;
      }
      links_ = &code_.chains.emplace_back();
      for (size_t at = begin; at < end; ++at) link(at, at > begin);
      links_->push_back({LinkKind::kStore, false, false, body_[end - 1].out, {}});
      code_.body.push_back({.kind = Instruction::Kind::kChain,
                            .per_row = first.per_row,
                            .index = static_cast<int32_t>(code_.chains.size()) - 1,
                            .loop = {.chain = find_chain_loop(isa_, first.form.result)}});
    }
  }

 private:
  // Whether what instruction `at` gives must be in memory for something after the next one.
  bool outlives_next(size_t at) const {
    const Ref& value = body_[at].out;
    if (value.cursor != TileProgram::kRegisters) return true;
    for (size_t later = at + 2; later < body_.size() && body_[later - 1].out != value; ++later) {
      if (std::count(body_[later].in.begin(), body_[later].in.end(), value) > 0) return true;
    }
    return false;
  }

  // Adds the links for one instruction, storing the previous one's result first if that is needed.
  void link(size_t at, bool has_previous) {
    const Instruction& step = body_[at];
    const ir::Opcode opcode = step.form.opcode;
    const int arity = info(opcode).arity;
    int running = 0;
    while (has_previous && running < arity &&
           !(step.in[running] == body_[at - 1].out && link_kind(opcode, running))) {
      ++running;
    }
    const bool loads = !has_previous || running == arity;
    if (loads) running = 0;

    const auto is_scalar = [&](int i) { return (step.form.scalars >> i & 1) != 0; };
    const bool product = opcode == ir::Opcode::kMul || opcode == ir::Opcode::kMulAdd;
    const bool squares = product && running == 0 && step.in[0] == step.in[1];
    TileProgram::ChainLink next{link_kind(opcode, running).value_or(LinkKind::kLoad)};
    if (squares) next.kind = arity == 2 ? LinkKind::kSquare : LinkKind::kSquareAdd;
    bool is_first = true, rereads = false;
    for (int i = squares ? 2 : 0; i < arity; ++i) {
      if (i == running) continue;
      (is_first ? next.a : next.b) = step.in[i];
      (is_first ? next.scalar_a : next.scalar_b) = is_scalar(i);
      is_first = false;
      rereads |= has_previous && step.in[i] == body_[at - 1].out;
    }

    if (has_previous && (loads || rereads || outlives_next(at - 1))) {
      links_->push_back({LinkKind::kStore, false, false, body_[at - 1].out, {}});
    }
    if (loads) links_->push_back({LinkKind::kLoad, is_scalar(0), false, step.in[0], {}});
    links_->push_back(next);
  }

  TileProgram::Code& code_;
  const std::vector<Instruction> body_;
  Isa isa_;
  std::vector<TileProgram::ChainLink>* links_ = nullptr;  // Of the chain being made.
};

}  // namespace

void form_chains(TileProgram::Code& code, Isa isa) { Chainer(code, isa).run(); }

}  // namespace ebb::cpu
