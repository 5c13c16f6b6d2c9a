// Shorter gradients for functions that are built from several ops.
//
// Such a function ends in an IdentityN of its result, its argument and one inner value, with an
// attribute that names its Shortcut. Whoever ignores that gets the same gradient by the chain rule.
// Unlike custom_gradient(), this adds nothing more to the graph until it is differentiated.
#pragma once

#include <optional>
#include <string_view>

#include "ebb/gradient_registry.h"

namespace ebb::ops {

struct Evaluation {
  Output y, x, inner;
};

struct Shortcut {
  std::string_view name;
  Output (*gradient)(const Evaluation& f, const Output& dy);  ///< By `f.x`.
};
extern const Shortcut kSiluShortcut, kGeluShortcut, kApproximateGeluShortcut, kStandardizeShortcut;

/// `f.y`, which must depend on nothing but `f.x`.
Output with_shortcut(const Shortcut& shortcut, const Evaluation& f);

/// The gradients of an IdentityN, if it names a Shortcut.
std::optional<Gradients> shortcut_gradients(const Operation& op, const Gradients& dys);

}  // namespace ebb::ops
