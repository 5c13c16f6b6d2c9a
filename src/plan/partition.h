// Cutting a program whose nodes are on several devices into parts that each have one.
#pragma once

#include <vector>

#include "ir/program.h"

namespace ebb::plan {

inline constexpr int kHost = -1;

/// What one of a part's Inputs or results is.
struct Port {
  enum class Kind : uint8_t {
    kInput,     ///< Of the whole program.
    kResult,    ///< Likewise.
    kHandover,  ///< Of the Partition.
  };
  Kind kind;
  int index;
  bool operator==(const Port&) const = default;
};

/// A value that one part leaves for later ones.
struct Handover {
  int32_t origin;
  DType dtype;
  ir::Dims dims;
  int device;  ///< Whose memory holds it. On a GPU it is state that the part assigns.
};

struct Part {
  int device;
  ir::Program program;
  std::vector<Port> inputs, results;
};

/// Run in order, the parts do what the program does. They fail in the same order, and none assigns
/// to the program's state until nothing else can read it or fail.
struct Partition {
  std::vector<Part> parts;
  std::vector<Handover> handovers;
};

/// A node is on `by_origin[origin]`, and an Input in the memory of `by_input[index]`.
Partition partition(ir::Program program, const std::vector<int>& by_origin,
                    const std::vector<int>& by_input);

}  // namespace ebb::plan
