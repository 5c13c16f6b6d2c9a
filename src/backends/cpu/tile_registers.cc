// Giving a tile program its registers, and its tile a length.
#include <algorithm>
#include <numeric>

#include "backends/cpu/tile_steps.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

// The registers should leave half of a 32 KiB L1 cache to the values that stream through it.
constexpr int64_t kRegisterBudget = 16384;
constexpr int64_t kShortestTile = 256, kLongestTile = 2048;

bool is_register(const Ref& ref) { return ref.base == TileProgram::kRegisters; }

struct Allocation {
  std::vector<Draft::Register> real;
  std::vector<size_t> of_value;
};

// Linear scan. A register only ever holds values of one shape: a chain runs many steps on part of
// the tile, so its stores would otherwise destroy what the rest of the tile has yet to read.
Allocation scan_registers(const Draft& draft) {
  std::vector<const Step*> last_use(draft.registers.size());
  for (const Step& step : draft.body) {
    for (const Ref& ref : step.in) {
      if (is_register(ref)) last_use[ref.offset] = &step;
    }
  }
  Allocation all{{}, std::vector<size_t>(draft.registers.size())};
  std::vector<size_t> free;
  const auto take = [&](int32_t value) {
    const Draft::Register shape = draft.registers[value];
    const auto fits = [&](size_t real) { return all.real[real] == shape; };
    if (const auto latest = std::find_if(free.rbegin(), free.rend(), fits); latest != free.rend()) {
      all.of_value[value] = *latest;
      free.erase(std::next(latest).base());
    } else {
      all.of_value[value] = all.real.size();
      all.real.push_back(shape);
    }
  };

  for (const Step& step : draft.prologue) {
    take(step.out.offset);
    last_use[step.out.offset] = nullptr;
  }
  for (const Step& step : draft.body) {
    // A result may go over an operand of its shape, which is then read element for element.
    for (const Ref& ref : step.in) {
      if (!is_register(ref) || last_use[ref.offset] != &step) continue;
      last_use[ref.offset] = nullptr;
      free.push_back(all.of_value[ref.offset]);
    }
    if (is_register(step.out)) take(step.out.offset);
  }
  return all;
}

// Using a transposed operand's cache lines whole is worth letting the registers spill into the
// second-level cache.
int64_t transposing_tile(const TileProgram::Code& code, int64_t bytes_per_element) {
  constexpr int64_t kSpillBudget = 256 << 10;
  int64_t tile = 0;
  for (const TileWindow& window : code.windows) tile = std::max(tile, window.transposing_tile());
  return bytes_per_element == 0 ? tile : std::min(tile, kSpillBudget / bytes_per_element);
}

int64_t choose_tile(const TileProgram::Code& code, const std::vector<Draft::Register>& registers) {
  int64_t bytes_per_element = 0;
  for (const Draft::Register& one : registers) {
    if (!one.per_row) bytes_per_element += one.element_bytes;
  }
  const int64_t fitting = kRegisterBudget / std::max<int64_t>(bytes_per_element, 1);
  const int64_t wanted = std::max(std::clamp(fitting, kShortestTile, kLongestTile),
                                  transposing_tile(code, bytes_per_element));
  // Whole rows; and whole vectors and blocks of a chain too, as far as the length allows.
  int64_t step = code.columns;
  for (const int64_t unit : {kAlignment / 4, code.columns * int64_t{kChainRows}, kShortestTile}) {
    if (std::lcm(step, unit) <= wanted) step = std::lcm(step, unit);
  }
  return std::min(std::max(wanted / step, int64_t{1}) * step, code.size);
}

}  // namespace

void assign_registers(Draft& draft, TileProgram::Code& code) {
  const Allocation all = scan_registers(draft);
  code.tile = choose_tile(code, all.real);
  std::vector<int32_t> offsets;
  for (const Draft::Register& real : all.real) {
    offsets.push_back(static_cast<int32_t>(code.register_bytes));
    const int64_t elements = real.per_row ? code.tile / code.columns : code.tile;
    code.register_bytes += round_up(elements * real.element_bytes, kAlignment);
  }
  const auto assign = [&](Ref& ref) {
    if (is_register(ref)) ref.offset = offsets[all.of_value[ref.offset]];
  };
  for (std::vector<Step>* steps : {&draft.prologue, &draft.body}) {
    for (Step& step : *steps) {
      assign(step.out);
      std::for_each(step.in.begin(), step.in.end(), assign);
    }
  }
}

}  // namespace ebb::cpu
