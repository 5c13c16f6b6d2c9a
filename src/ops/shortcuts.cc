#include "ops/shortcuts.h"

#include <string>

#include "ops/op.h"

namespace ebb::ops {
namespace {

constexpr const char* kShortcutAttr = "_shortcut";

const Shortcut* shortcut_of(const Operation& op) {
  const Attrs attrs = op.attrs();
  const auto found = attrs.find(kShortcutAttr);
  if (found == attrs.end() || op.inputs().size() != 3) return nullptr;
  const auto* name = std::get_if<std::string>(&found->second);
  for (const Shortcut* shortcut :
       {&kSiluShortcut, &kGeluShortcut, &kApproximateGeluShortcut, &kStandardizeShortcut}) {
    if (name != nullptr && *name == shortcut->name) return shortcut;
  }
  return nullptr;
}

}  // namespace

Output with_shortcut(const Shortcut& shortcut, const Evaluation& f) {
  const std::string name(shortcut.name);
  return f.x.graph().add("IdentityN", {f.y, f.x, f.inner}, {{kShortcutAttr, name}}, name).output(0);
}

std::optional<Gradients> shortcut_gradients(const Operation& op, const Gradients& dys) {
  const Shortcut* shortcut = shortcut_of(op);
  if (shortcut == nullptr) return std::nullopt;
  if (!dys[0]) return dys;
  const Output dx = shortcut->gradient({op.input(0), op.input(1), op.input(2)}, *dys[0]);
  return Gradients{std::nullopt, dys[1] ? dx + *dys[1] : dx, dys[2]};
}

}  // namespace ebb::ops
