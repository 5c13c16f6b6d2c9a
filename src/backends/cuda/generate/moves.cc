// Steps in which each thread moves or makes one item: Copy, Gather, Iota and Random.
#include <algorithm>
#include <map>

#include "backends/cuda/generate/writer.h"

namespace ebb::cuda {
namespace {

constexpr size_t kMostMovesInStep = 128, kMostKindsInStep = 16;

std::string type_of_width(int64_t bytes) {
  return bytes == kWidestAccess ? "Pack<uint32_t, 4>" : fmt::format("uint{}_t", 8 * bytes);
}

// Makes neighbouring elements one, for as long as both sides allow.
void widen(Move& move) {
  while (move.element_bytes < kWidestAccess &&
         is_packed(move.from_window, move.from, move.element_bytes, 2) &&
         is_packed(move.to_window, move.to, move.element_bytes, 2)) {
    for (ir::Strided* window : {&move.from_window, &move.to_window}) {
      *window = window->coalesced();
      window->dims.back() /= 2;
      for (size_t axis = 0; axis + 1 < window->dims.size(); ++axis) window->strides[axis] /= 2;
    }
    move.element_bytes *= 2;
  }
}

// Moves that differ only in their addresses share their code.
struct MoveKind {
  int64_t size;
  std::string assignment;
  auto operator<=>(const MoveKind&) const = default;
};
using MovesByKind = std::map<MoveKind, std::vector<const Move*>>;

void add_move_step(Generator& out, std::string_view name, const MovesByKind& kinds) {
  StepWriter step(out, name);
  int64_t total = 0;
  for (const auto& [kind, moves] : kinds) total += kind.size * std::ssize(moves);
  const Grid grid = step.for_each_item(total);
  int64_t begin = 0, argument = 0;
  for (const auto& [kind, moves] : kinds) {
    for (const Move* move : moves) {
      step.add_input(move->from);
      step.add_output(move->to);
    }
    const int64_t end = begin + kind.size * std::ssize(moves);
    step.line("if (item >= {} && item < {}) {{", begin, end);
    step.line("  const Word* ends = p + {}{};", argument,
              moves.size() == 1 ? "" : fmt::format(" + (item - {}) / {} * 2", begin, kind.size));
    step.line("  const Index i = (item - {}) % {};", begin, kind.size);
    step.line("  {};", kind.assignment);
    step.line("}}");
    begin = end;
    argument += 2 * std::ssize(moves);
  }
  std::move(step).finish(grid);
}

}  // namespace

void add_moves(Generator& out, std::string_view name, std::vector<Move> moves) {
  MovesByKind kinds;
  size_t count = 0;
  for (Move& move : moves) {
    widen(move);
    const std::string assignment = fmt::format(
        "global<{0}>(ends[1])[{1}] = global<{0}>(ends[0])[{2}]", type_of_width(move.element_bytes),
        offset_of(move.to_window, "i"), offset_of(move.from_window, "i"));
    kinds[{ir::product(move.to_window.dims), assignment}].push_back(&move);
    if (++count < kMostMovesInStep && kinds.size() < kMostKindsInStep && &move != &moves.back()) {
      continue;
    }
    add_move_step(out, name, std::exchange(kinds, {}));
    count = 0;
  }
}

void add_copy(Generator& out, ir::Id id) {
  const ir::Node& node = out.program[id];
  const std::vector<ir::View>& places = node.as<ir::Copy>()->places;
  const Pointer result = out.layout.pointer(id);
  const int64_t bytes = size_of(node.dtype);
  if (node.operands.size() > places.size()) {
    add_moves(out, "fill",
              {{out.layout.pointer(node.operands.back()),
                {{node.size()}, {0}},
                result,
                ir::Strided::dense({node.size()}),
                bytes}});
  }
  std::vector<Move> moves;
  for (size_t i = 0; i < places.size(); ++i) {
    const ir::Strided window = out.program.window(node.operands[i]);
    moves.push_back({out.layout.pointer(node.operands[i]),
                     window,
                     result.plus(places[i].offset * bytes),
                     {window.dims, places[i].strides},
                     bytes});
  }
  add_moves(out, "copy", std::move(moves));
}

void add_gather(Generator& out, ir::Id id) {
  const ir::Node& node = out.program[id];
  const ir::Axis axis = node.as<ir::Gather>()->axis;
  const Pointer table = out.layout.pointer(node.operands[0]);
  const int64_t row_bytes = axis.inner * size_of(node.dtype);
  int64_t width = kWidestAccess;
  while (row_bytes % width != 0 || table.address.offset % width != 0) width /= 2;
  const int64_t row = row_bytes / width, count = out.program[node.operands[1]].size();

  StepWriter step(out, "gather");
  const std::string type = type_of_width(width);
  const std::string x = step.input(table, type), indices = step.input(node.operands[1]);
  const std::string y = step.output(out.layout.pointer(id), type);
  const Grid grid = step.for_each_item(node.bytes() / width);
  step.line("const int64_t index = {}[item / {} % {}];", indices, row, count);
  step.line("const Index outer = item / {};", row * count);
  step.line("{}[item] = index < 0 || index >= {} ? {}{{}}", y, axis.size, type);
  step.line("    : {0}[(outer * {1} + static_cast<Index>(index)) * {2} + item % {2}];", x,
            axis.size, row);
  std::move(step).finish(grid);
}

void add_iota(Generator& out, ir::Id id) {
  StepWriter step(out, "iota");
  const Grid grid = step.for_each_item(out.program[id].size());
  step.line("{}[item] = item;", step.output(id));
  std::move(step).finish(grid);
}

void add_random(Generator& out, ir::Id id) {
  const ir::Node& node = out.program[id];
  StepWriter step(out, "random");
  step.include("ir/random.h");
  const std::string key = step.immediate(node.as<ir::Random>()->key, "uint64_t");
  const std::string draw = step.input(node.operands[0]);
  const Grid grid = step.for_each_item(node.size());
  step.line("{}[item] = ebb::ir::uniform<{}>(ebb::ir::draw_key({}, *{}), item);", step.output(id),
            type_of(node.dtype), key, draw);
  std::move(step).finish(grid);
}

}  // namespace ebb::cuda
