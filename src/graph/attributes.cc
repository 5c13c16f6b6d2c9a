#include "graph/attributes.h"

#include <algorithm>
#include <array>

#include "graph/checks.h"
#include "tensor/access.h"

namespace ebb {
namespace {

// TensorFlow's attributes for the dtypes and number of inputs, which Ebb reads off the inputs.
bool is_derived(std::string_view name, const Attr& value) {
  if (name == "N") return std::holds_alternative<int64_t>(value);
  const bool names_types = name.starts_with('T') || name == "U" || name == "SrcT" ||
                           name == "Index" || name == "index_type";
  return names_types && (std::holds_alternative<DType>(value) ||
                         std::holds_alternative<std::vector<DType>>(value));
}

// `value`, no longer borrowing any memory.
Attr owned_attr(Attr value) {
  if (auto* tensor = std::get_if<Tensor>(&value)) *tensor = TensorAccess::owned(*tensor);
  if (auto* tensors = std::get_if<std::vector<Tensor>>(&value)) {
    for (Tensor& tensor : *tensors) tensor = TensorAccess::owned(tensor);
  }
  return value;
}

Attr conformed(const Attr& value, const Attr& like, std::string_view name, const Node& node) {
  if (value.index() == like.index()) return owned_attr(value);
  if (std::holds_alternative<double>(like) && std::holds_alternative<int64_t>(value)) {
    return static_cast<double>(std::get<int64_t>(value));
  }
  refuse(node, "the attribute \"{}\" must be {}, but is {}.", name, kind_of(like), kind_of(value));
}

}  // namespace

std::string kind_of(const Attr& attr) {
  constexpr std::array kKinds{"int",   "float", "bool",   "string",
                              "dtype", "shape", "tensor", "function"};
  const size_t kind = attr.index();
  if (kind >= kKinds.size()) return fmt::format("a list of {}s", kKinds[kind - kKinds.size()]);
  return fmt::format("{} {}", kind == 0 ? "an" : "a", kKinds[kind]);
}

size_t set_attrs(Node& node, const Attrs& given) {
  if (!node.def->attrs && given.empty()) return 0;
  AttrDefs defs = node.def->attrs ? node.def->attrs() : AttrDefs();
  node.attrs.reserve(std::max(defs.size(), given.size()));
  for (AttrDef& def : defs) node.attrs.emplace_back(def.name, std::move(def.value));
  for (const auto& [name, value] : given) {
    const auto def = std::find_if(defs.begin(), defs.end(),
                                  [&key = name](const AttrDef& one) { return one.name == key; });
    if (def != defs.end()) {
      Attr& place = node.attrs[def - defs.begin()].second;
      place = conformed(value, place, def->name, node);
      def->required = false;
    } else if (node.role() == Role::kCustom || name.starts_with('_') || is_derived(name, value)) {
      node.attrs.emplace_back(name, owned_attr(value));
    } else {
      std::string known;
      for (const AttrDef& one : defs)
        known += fmt::format("{}{}", known.empty() ? "" : ", ", one.name);
      refuse(node, "there is no attribute \"{}\"; it takes {}.", name,
             known.empty() ? "none" : known);
    }
  }
  for (const AttrDef& def : defs) {
    if (def.required)
      refuse(node, "the attribute \"{}\", {}, is required.", def.name, kind_of(def.value));
  }
  return defs.size();
}

void check_derived_attrs(const Node& node) {
  if (node.role() == Role::kCustom) return;
  for (const auto& [name, value] : node.attrs) {
    if (!is_derived(name, value)) continue;
    if (const auto* count = std::get_if<int64_t>(&value)) {
      if (*count != std::ssize(node.inputs) - (node.def->type == "ConcatV2" ? 1 : 0)) {
        refuse(node, "the attribute \"N\" is {}, which is not the length of its list of inputs.",
               *count);
      }
    } else if (const auto* dtype = std::get_if<DType>(&value)) {
      const auto has = [&](const Type& type) { return type.dtype == *dtype; };
      if (std::none_of(node.outputs.begin(), node.outputs.end(), has) &&
          std::none_of(node.inputs.begin(), node.inputs.end(),
                       [&](Edge x) { return has(x.type()); })) {
        refuse(node, "the attribute \"{}\" is {}, but no input or output is.", name, *dtype);
      }
    }
  }
}

}  // namespace ebb
