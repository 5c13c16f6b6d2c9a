// The definition of an op type: its inference, lowering and gradient, side by side.
#pragma once

#include <climits>
#include <concepts>
#include <string_view>
#include <vector>

#include "ebb/gradient_registry.h"
#include "graph/lowering.h"
#include "graph/signature.h"

namespace ebb {

struct CustomOp;

/// A function pointer that also takes a lambda whose result only converts to the right type.
template <class Result, class... Args>
struct Rule {
  constexpr Rule() = default;
  constexpr Rule(Result (*f)(Args...)) : function(f) {}
  template <class F>
  requires std::is_empty_v<F> && std::invocable<F, Args...>
  constexpr Rule(F /*lambda*/) : function([](Args... args) -> Result { return F{}(args...); }) {}

  Result operator()(Args... args) const { return function(args...); }
  explicit operator bool() const { return function != nullptr; }

  Result (*function)(Args...) = nullptr;
};

/// The gradient of an op: `(op, const Output& dy)` if it has one output, else `(op, dys)`, in
/// which an unused output's entry is empty. Trailing inputs that get no gradient, such as axes, may
/// be left out. An op whose gradients are costly to build may ask which inputs' are `wanted`.
struct GradientRule {
  using Single = Gradients (*)(const Operation& op, const Output& dy);
  using Several = Gradients (*)(const Operation& op, const Gradients& dys);
  using Selective = Gradients (*)(const Operation& op, const Gradients& dys,
                                  const std::vector<bool>& wanted);

  constexpr GradientRule() = default;
  constexpr GradientRule(std::convertible_to<Single> auto f) : single(f) {}
  constexpr GradientRule(std::convertible_to<Several> auto f) : several(f) {}
  constexpr GradientRule(Selective f) : selective(f) {}
  bool exists() const { return single != nullptr || several != nullptr || selective != nullptr; }

  Single single = nullptr;
  Several several = nullptr;
  Selective selective = nullptr;
};

/// For an op that has no gradient by nature, such as Floor or ArgMax.
Gradients no_gradient(const Operation& op, const Gradients& dys);

struct AttrDef {
  std::string_view name;
  Attr value;  ///< The default, which also gives the type.
  bool required = false;
};
using AttrDefs = std::vector<AttrDef>;

/// An attribute without a default.
template <class T>
AttrDef required(std::string_view name) {
  return {name, Attr(std::in_place_type<T>), true};
}

struct Arity {
  constexpr Arity(int exactly) : least(exactly), most(exactly) {}
  constexpr Arity(int from, int to) : least(from), most(to) {}
  int least, most;
};
constexpr Arity at_least(int count) { return {count, INT_MAX}; }

/// What the rest of the library has to know about an op.
enum class Role : uint8_t {
  kPure,
  kBroadcasting,  ///< Pure and elementwise. Its gradient rule gives gradients shaped like the
                  ///< output, and find_gradient() sums each down to its input's shape.
  kShapeOnly,     ///< Pure, and reads no element of its inputs.
  kConstant,
  kPlaceholder,
  kRandom,
  kVariable,
  kAssign,  ///< Input 0 is a variable.
  kRead,    ///< Input 0 is a variable.
  kCustom,
  kArgument,  ///< A parameter of a function.
  kList,      ///< It takes or gives a list, and has no lowering rule: the Session runs it.
  kControl,   ///< It runs functions. Likewise.
};

/// Whether input 0 names a variable, rather than standing for its value.
constexpr bool names_variable(Role role) { return role == Role::kAssign || role == Role::kRead; }
constexpr bool is_stateful(Role role) { return role == Role::kRandom || names_variable(role); }

struct OpDef {
  std::string_view type;
  Arity inputs = 1;
  Role role = Role::kPure;
  Rule<AttrDefs> attrs = {};
  Rule<Types, const Signature&> infer = {};
  Rule<Values, Lowering&> lower = {};
  GradientRule gradient = {};
  int shape_input = -1;       ///< For Role::kList: an input of which it reads only shapes.
  bool passes_lists = false;  ///< It is pure and gives its input, which may therefore be a list.
  const CustomOp* custom = nullptr;  ///< In place of the three rules, for Role::kCustom.
};

}  // namespace ebb
