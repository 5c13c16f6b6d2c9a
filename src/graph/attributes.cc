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

// Copies whatever `value` borrows.
void own_tensors(Attr& value) {
  if (auto* tensor = std::get_if<Tensor>(&value)) *tensor = TensorAccess::owned(*tensor);
  if (auto* tensors = std::get_if<std::vector<Tensor>>(&value)) {
    for (Tensor& tensor : *tensors) tensor = TensorAccess::owned(tensor);
  }
}

const AttrDefs& attr_defs_of(const Node& node) {
  auto& known = node.graph->attr_defs;
  if (const auto found = known.find(node.def); found != known.end()) return found->second;
  return known[node.def] = node.def->attrs ? node.def->attrs() : AttrDefs();
}

void add_declared(Node& node, const AttrDef& def, const Attr& value) {
  const auto* integer = std::get_if<int64_t>(&value);
  const auto* flag = std::get_if<bool>(&value);
  if (integer != nullptr && std::holds_alternative<double>(def.value)) {
    node.attrs.emplace_back(def.name, static_cast<double>(*integer));
  } else if (value.index() != def.value.index()) {
    refuse(node, "the attribute \"{}\" must be {}, but is {}.", def.name, kind_of(def.value),
           kind_of(value));
  } else if (flag != nullptr) {  // The commonest kind, and copying a variant is an indirect call.
    node.attrs.emplace_back(def.name, *flag);
  } else {
    own_tensors(node.attrs.emplace_back(def.name, value).second);
  }
}

void add_undeclared(Node& node, const AttrDefs& defs, const GivenAttrs& given) {
  given.for_each([&](std::string_view name, const Attr& value) {
    if (node.find_attr(name) != nullptr) return;
    if (node.role() != Role::kCustom && !name.starts_with('_') && !is_derived(name, value)) {
      std::string known;
      for (const AttrDef& one : defs)
        known += fmt::format("{}{}", known.empty() ? "" : ", ", one.name);
      refuse(node, "there is no attribute \"{}\"; it takes {}.", name,
             known.empty() ? "none" : known);
    }
    own_tensors(node.attrs.emplace_back(name, value).second);
  });
}

}  // namespace

std::string kind_of(const Attr& attr) {
  constexpr std::array kKinds{"int",   "float", "bool",   "string",
                              "dtype", "shape", "tensor", "function"};
  const size_t kind = attr.index();
  if (kind >= kKinds.size()) return fmt::format("a list of {}s", kKinds[kind - kKinds.size()]);
  return fmt::format("{} {}", kind == 0 ? "an" : "a", kKinds[kind]);
}

size_t set_attrs(Node& node, const GivenAttrs& given) {
  if (!node.def->attrs && given.size() == 0) return 0;
  const AttrDefs& defs = attr_defs_of(node);
  node.attrs.reserve(std::max(defs.size(), given.size()));
  size_t declared = 0;
  const AttrDef* missing = nullptr;
  for (const AttrDef& def : defs) {
    const Attr* value = nullptr;
    given.for_each([&](std::string_view name, const Attr& one) {
      if (name == def.name) value = &one;
    });
    declared += value != nullptr ? 1 : 0;
    if (value == nullptr && def.required && missing == nullptr) missing = &def;
    add_declared(node, def, value != nullptr ? *value : def.value);
  }
  if (declared < given.size()) add_undeclared(node, defs, given);
  if (missing != nullptr) {
    refuse(node, "the attribute \"{}\", {}, is required.", missing->name, kind_of(missing->value));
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
