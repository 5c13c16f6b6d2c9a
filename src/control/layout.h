// Which input and which output of a control operation is what.
//
//   inputs:   [predicate or count] state... variables... [salt] {elements... captures...}
//   outputs:  results... variables... [count] {histories...}
//
// The braces repeat for each function. A history is a list of what one of the function's values was
// in each iteration; for a branch, it has one element or none. It is differentiable, and a run
// keeps only those that it needs.
#pragma once

#include <vector>

#include "graph/function.h"

namespace ebb::control {

enum class Construct {
  kWhile,  ///< Its functions are the condition and the body.
  kFor,    ///< A given number of iterations, forward or in reverse.
  kIf,
  kCall,
};

struct Layout {
  struct Part {
    const FunctionState* function;
    int elements = 0, captures = 0;  ///< The first input of each kind.
    int histories = 0;               ///< The first output.
  };

  Layout(Construct kind, const std::vector<const FunctionState*>& functions);
  explicit Layout(const Node& node);

  bool loops() const { return construct == Construct::kWhile || construct == Construct::kFor; }
  const Part& body() const { return parts.back(); }
  int number_of(const Node* variable) const;  ///< Among `variables`.

  Construct construct;
  std::vector<Part> parts;
  std::vector<Node*> variables;  ///< Of all its functions, oldest first.
  int results = 0;               ///< For a loop, the size of its state.

  // Inputs. Each function's draw comes from the salt, which is -1 if none draws.
  int state = 0, variable_inputs = 0, salt = -1, inputs = 0;
  // Outputs. The variables' follow the results.
  int count = -1, outputs = 0;
};

/// A loop that has this attribute lets the sizes of its state change, where the graph does not know
/// them. Loops from a GraphDef do.
inline constexpr const char* kResizesAttr = "_resizes";

/// The names of the attributes that hold its functions.
std::vector<std::string> function_attrs(Construct construct);
const OpDef& op_def(Construct construct);

}  // namespace ebb::control
