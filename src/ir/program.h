// A straight-line program of primitives with concrete sizes.
#pragma once

#include <exception>
#include <span>
#include <string>
#include <vector>

#include "ir/primitives.h"

namespace ebb::ir {

/// A Node's position in its Program.
using Id = int32_t;

struct Node {
  Primitive primitive;
  std::vector<Id> operands;
  DType dtype = DType::kFloat32;
  Dims dims;
  int32_t origin = -1;  ///< The operation that it came from, as whoever built it numbers them.

  template <class P>
  bool is() const {
    return std::holds_alternative<P>(primitive);
  }
  /// Null unless it is a P.
  template <class P>
  const P* as() const {
    return std::get_if<P>(&primitive);
  }
  bool is(Opcode opcode) const { return is<Map>() && as<Map>()->opcode == opcode; }
  bool can_fail() const;
  int64_t size() const { return product(dims); }
  int64_t bytes() const;
  std::string name() const;  ///< "matmul", "exp"
};

/// When the run succeeds, `value` replaces the contents of the Input numbered `input`.
struct Assignment {
  int input;
  Id value;
};

/// Operands come before their users. A run computes `results` and `assignments` and passes every
/// Check. Of several failures, the first in this order is reported.
struct Program {
  std::vector<Node> nodes;
  int inputs = 0;  ///< How many buffers the caller binds.
  int feeds = 0;   ///< The first so many of those are in host memory; the rest are state.
  std::vector<Id> results;
  std::vector<Assignment> assignments;

  const Node& operator[](Id id) const { return nodes[id]; }
  Id size() const { return static_cast<Id>(nodes.size()); }
  /// The node whose memory `id` names: itself, or what it is a View of.
  Id base(Id id) const { return nodes[id].is<View>() ? nodes[id].operands[0] : id; }
  /// Where the elements of `id` lie in base(id).
  Strided window(Id id) const;
  /// Whether `id` is all of base(id), in the same order.
  bool is_whole(Id id) const;
  /// Ends a pass that has rebuilt the nodes: what was `id` is now `moved[id]` among `rebuilt`.
  void replace_nodes(std::vector<Node> rebuilt, const std::vector<Id>& moved);
};

/// For each node, how many operands, results and assignments name it.
std::vector<int> count_uses(const Program& program);

/// Drops the nodes that no result, assignment or Check needs.
void prune(Program& program);

/// What a primitive throws when it fails. The Session turns it into an Error that names the op.
struct Failure : std::exception {
  Failure(int32_t from, std::string text) : origin(from), message(std::move(text)) {}
  const char* what() const noexcept override { return message.c_str(); }

  int32_t origin;
  std::string message;
};

/// Throws the Failure of `check` for element `index` of its second operand, `values`.
[[noreturn]] void fail_check(const Check& check, int32_t origin, const Tensor& values,
                             int64_t index);

}  // namespace ebb::ir
