#include "graph_def/import/conversion.h"

#include <algorithm>
#include <map>

#include "ebb/custom_op.h"
#include "graph/emit.h"
#include "graph/registry.h"
#include "graph_def/marks.h"

namespace ebb::graph_def {
namespace {

const std::map<std::string_view, Converter>& converter_table() {
  static const auto* const kTable = [] {
    auto* table = new std::map<std::string_view, Converter>();
    for (const auto family :
         {converters::arithmetic, converters::arrays, converters::derivatives, converters::calls,
          converters::control_flow, converters::images, converters::indexing, converters::lists,
          converters::updates, converters::variables}) {
      for (const Converter& converter : family()) table->emplace(converter.type, converter);
    }
    for (const OpDef* def : builtin_ops()) {
      const bool shared = def->role != Role::kList && def->role != Role::kControl;
      if (shared && find_signature(def->type) != nullptr) {
        table->emplace(def->type, Converter(def->type, convert_directly));
      }
    }
    return table;
  }();
  return *kTable;
}

bool is_custom_op(std::string_view type) {
  try {
    return find_op(type).role == Role::kCustom;
  } catch (const Error&) {
    return false;
  }
}

// Tells a dtype that Ebb's op lacks from a mistake in the graph.
bool would_take_floats(const Conversion& c) {
  const proto::OpDef& signature = *find_signature(c.node().op());
  const Args& args = signature.input_arg();
  if (args.size() != std::ssize(c.inputs()) || !c.has_attr("T")) return false;
  for (const auto& attr : signature.attr()) {
    const auto& allowed = attr.allowed_values().list().type();
    if (attr.name() != "T" || allowed.empty()) continue;
    if (std::ranges::count(allowed, c.raw_attr("T").type()) == 0) return false;
  }
  try {
    Outputs inputs = c.inputs();
    for (int i = 0; i < args.size(); ++i) {
      if (args[i].type_attr() == "T") inputs[i] = cast(inputs[i], DType::kFloat32);
    }
    c.add_as(c.node().op(), inputs);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Outputs convert_custom_op(Conversion& c) {
  Attrs attrs;
  for (const auto& [name, value] : c.node().attr()) {
    if (name.starts_with('_')) continue;
    if (std::optional<Attr> attr = c.state().read_attr(value)) {
      attrs.emplace(name, std::move(*attr));
    }
  }
  const Operation op = c.graph().add(c.node().op(), c.inputs(), attrs);
  c.add_effect(op);
  return op.outputs();
}

}  // namespace

const proto::AttrValue& Conversion::raw_attr(const std::string& name) const {
  const proto::AttrValue* value = find_attr(node_, signature_, name);
  if (value == nullptr) fail("the attribute \"{}\" is required.", name);
  return *value;
}

Attr Conversion::attr_like(const std::string& name, const Attr& like) const {
  const proto::AttrValue& value = raw_attr(name);
  if (value.has_list() && value.list().ByteSizeLong() == 0 &&
      like.index() >= std::variant_size_v<Attr> / 2) {
    return std::visit([]<class T>(const T& /*list*/) { return Attr(std::in_place_type<T>); }, like);
  }
  std::optional<Attr> attr = state().read_attr(value);
  if (!attr && (value.has_type() || value.has_tensor())) {
    unsupported("Ebb has no {}.",
                type_name(value.has_type() ? value.type() : value.tensor().dtype()));
  }
  if (!attr || attr->index() != like.index()) {
    fail("the attribute \"{}\" must be {}{}.", name, kind_of(like),
         attr ? ", but is " + kind_of(*attr) : "");
  }
  return std::move(*attr);
}

Dims Conversion::constant_input(int i) const {
  std::optional<Dims> value = known_ints(input(i));
  if (!value) unsupported("Ebb needs its input {} to be a constant.", input(i));
  return std::move(*value);
}

int Conversion::rank_of_input(int i) const {
  const Shape shape = input(i).shape();
  if (!shape.has_rank()) unsupported("Ebb needs to know the rank of its input {}.", input(i));
  return shape.rank();
}

Operation Conversion::add_as(std::string_view type, const Outputs& inputs, Attrs attrs) const {
  const OpDef& def = find_op(type);
  for (const AttrDef& wanted : def.attrs ? def.attrs() : AttrDefs()) {
    const std::string name(wanted.name);
    if (!attrs.contains(name) && node_.attr().count(name) > 0) {
      attrs.emplace(name, attr_like(name, wanted.value));
    }
  }
  return add_op(graph(), def, inputs, attrs);
}

Output Conversion::add(std::string_view type, const Outputs& inputs, const Attrs& attrs) const {
  return graph().add(type, inputs, attrs).output(0);
}

void Conversion::add_check(const Output& ok, const Output& value, const std::string& message) {
  add_effect(graph().add("Assert", {ok, value}, {{"_message", message}}));
}

const Converter* find_converter(const ImportState* state, std::string_view type) {
  static const Converter kCall("", convert_direct_call), kCustom("", convert_custom_op);
  const auto found = converter_table().find(type);
  if (found != converter_table().end()) return &found->second;
  if (state != nullptr && state->functions.contains(type)) return &kCall;
  return is_custom_op(type) ? &kCustom : nullptr;
}

bool is_supported(std::string_view type) { return find_converter(nullptr, type) != nullptr; }

Outputs convert_directly(Conversion& c) {
  try {
    const Operation op = c.add_as(c.node().op(), c.inputs());
    c.add_effect(op);
    return op.outputs();
  } catch (const Error&) {
    if (!would_take_floats(c)) throw;
    unsupported("Ebb does not have it for {}.", type_name(c.raw_attr("T").type()));
  }
}

Output with_shape(const Output& x, const Shape& shape) {
  const std::optional<Shape> merged = merge_shapes(x.shape(), shape);
  if (!merged) fail("{} cannot have the shape {}.", x, shape);
  return *merged == x.shape() ? x : placeholder_with_default(x, *merged);
}

}  // namespace ebb::graph_def
