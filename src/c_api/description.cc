// Starting, connecting and finishing an operation.
#include "c_api/description.h"

#include <algorithm>

#include "c_api/attr_kind.h"
#include "graph_def/signatures.h"

namespace ebb::c_api {
namespace {

void add_argument(TF_OperationDescription& description, std::span<const TF_Output> inputs,
                  bool is_list) {
  TF_Operation& oper = *description.oper;
  for (const TF_Output input : inputs) {
    description.table->member(input, fmt::format("{}: input {}", oper.label(), oper.inputs.size()));
    oper.inputs.push_back(input);
  }
  description.arguments.push_back({static_cast<int>(inputs.size()), is_list});
}

// Checks the calls that added inputs, and sets the attributes that say where each list ends.
void match_arguments(TF_OperationDescription& description, const proto::OpDef& signature) {
  TF_Operation& oper = *description.oper;
  if (std::ssize(description.arguments) != signature.input_arg_size()) {
    std::string names;
    for (const auto& arg : signature.input_arg()) names += (names.empty() ? "" : ", ") + arg.name();
    refuse(TF_INVALID_ARGUMENT, "{}: it takes the arguments ({}), but was given {}.", oper.label(),
           names, description.arguments.size());
  }
  std::span<const TF_Output> left = oper.inputs;
  for (int i = 0; i < signature.input_arg_size(); ++i) {
    const proto::OpDef::ArgDef& arg = signature.input_arg(i);
    const auto [count, is_list] = description.arguments[i];
    const std::string& length_attr = graph_def::length_attr(arg);
    if (is_list == length_attr.empty()) {
      refuse(TF_INVALID_ARGUMENT, "{}: \"{}\" is {}.", oper.label(), arg.name(),
             is_list ? "one input, so use TF_AddInput" : "a list, so use TF_AddInputList");
    }
    if (is_list) {
      proto::AttrValue implied;
      if (arg.number_attr().empty()) {
        proto::AttrValue::ListValue& types = *implied.mutable_list();
        for (const TF_Output input : left.first(count)) {
          types.add_type(input.oper->imported.types[input.index]);
        }
      } else {
        implied.set_i(count);
      }
      const proto::AttrValue& set =
          oper.def.mutable_attr()->insert({length_attr, implied}).first->second;
      if ((set.has_list() ? list_size(set) : set.i()) != count) {
        refuse(TF_INVALID_ARGUMENT,
               "{}: the attribute \"{}\" disagrees with the {} inputs of \"{}\".", oper.label(),
               length_attr, count, arg.name());
      }
    }
    left = left.subspan(count);
  }
}

void check_attr_kinds(const TF_Operation& oper, const proto::OpDef& signature) {
  for (const proto::OpDef::AttrDef& declared : signature.attr()) {
    const auto found = oper.def.attr().find(declared.name());
    if (found == oper.def.attr().end()) {
      const bool follows = std::ranges::any_of(signature.input_arg(), [&](const auto& arg) {
        return arg.type_attr() == declared.name();
      });
      if (follows || declared.has_default_value()) continue;
      refuse(TF_INVALID_ARGUMENT, "{}: it needs the attribute \"{}\" ({}).", oper.label(),
             declared.name(), declared.type());
    }
    if (const AttrKind kind = AttrKind::of(found->second); !kind.suits(AttrKind::of(declared))) {
      refuse(TF_INVALID_ARGUMENT, "{}: the attribute \"{}\" must be {}, but is {}.", oper.label(),
             declared.name(), declared.type(), kind.str());
    }
  }
}

TF_Operation* finish(TF_OperationDescription& description) {
  if (description.mistake) std::rethrow_exception(description.mistake);
  NodeTable& table = *description.table;
  TF_Operation* oper = description.oper.get();
  const std::scoped_lock lock(table.mutex);
  const proto::OpDef* signature = table.signature(oper->def.op());
  if (signature == nullptr)
    refuse(TF_INVALID_ARGUMENT, "{}: Ebb has no such op type.", oper->label());
  match_arguments(description, *signature);
  check_attr_kinds(*oper, *signature);
  for (const std::string& group : description.colocation_groups) {
    (*oper->def.mutable_attr())[kColocationAttr].mutable_list()->add_s(group);
  }
  Operations added;
  added.push_back(std::move(description.oper));
  table.add(std::move(added));
  return oper;
}

}  // namespace
}  // namespace ebb::c_api

using namespace ebb::c_api;

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name) {
  auto* description = new (std::nothrow) TF_OperationDescription;
  keeping_mistake(description, [&] {
    description->table = given(graph, "The graph").table;
    description->oper = std::make_unique<TF_Operation>();
    description->oper->def.set_op(given_text(op_type, "The op type"));
    description->oper->def.set_name(given_text(name, "The operation's name"));
  });
  return description;
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(description);
  return guarded(status, nullptr, [&] { return finish(given(description, "The description")); });
}

void TF_AddInput(TF_OperationDescription* description, TF_Output input) {
  keeping_mistake(description, [&] { add_argument(*description, {&input, 1}, false); });
}

void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count) {
  keeping_mistake(description,
                  [&] { add_argument(*description, given_array(inputs, count, "inputs"), true); });
}

void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input) {
  keeping_mistake(description, [&] {
    description->table->member(input, description->oper->label() + ": a control input");
    description->oper->add_control(input);
  });
}

void TF_SetDevice(TF_OperationDescription* description, const char* device) {
  keeping_mistake(description,
                  [&] { description->oper->def.set_device(given_text(device, "The device")); });
}

void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* oper) {
  keeping_mistake(description, [&] {
    description->table->member(oper, description->oper->label() + ": what it is colocated with");
    description->colocation_groups.insert(std::string(kColocationMark) + oper->def.name());
  });
}
