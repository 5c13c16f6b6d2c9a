// Looking at an operation and its connections.
#include <algorithm>

#include "c_api/buffer.h"
#include "c_api/graph.h"
#include "graph_def/signatures.h"

namespace ebb::c_api {
namespace {

template <class T>
T entry_or_zero(const std::vector<T>& all, int index) {
  return index >= 0 && index < std::ssize(all) ? all[index] : T{};
}

template <class T>
int copy_and_count(const std::vector<T>& all, T* to, int room) {
  std::copy_n(all.begin(), std::clamp<int64_t>(room, 0, all.size()), to);
  return all.size();
}

int list_length(TF_Operation* oper, bool of_inputs, const char* argument, TF_Status* status) {
  return guarded(status, -1, [&]() -> int {
    const std::string name = given_text(argument, "The argument's name");
    const proto::OpDef* signature = given(oper, "The operation").signature;
    if (signature == nullptr) {
      refuse(TF_UNIMPLEMENTED, "{}: Ebb does not know this op's arguments.", oper->label());
    }
    for (const auto& arg : of_inputs ? signature->input_arg() : signature->output_arg()) {
      if (arg.name() == name) return graph_def::types_of(oper->def, *signature, arg).size();
    }
    refuse(TF_INVALID_ARGUMENT, "{} has no {} named \"{}\".", oper->label(),
           of_inputs ? "input" : "output", name);
  });
}

}  // namespace
}  // namespace ebb::c_api

using namespace ebb::c_api;

const char* TF_OperationName(TF_Operation* oper) { return oper->def.name().c_str(); }
const char* TF_OperationOpType(TF_Operation* oper) { return oper->def.op().c_str(); }
const char* TF_OperationDevice(TF_Operation* oper) { return oper->def.device().c_str(); }

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status) {
  guarded(status, [&] { serialize(given(oper, "The operation").node_def(), node_def); });
}

int TF_OperationNumInputs(TF_Operation* oper) { return oper->inputs.size(); }
int TF_OperationNumOutputs(TF_Operation* oper) { return oper->output_types.size(); }

TF_DataType TF_OperationInputType(TF_Input input) {
  return entry_or_zero(input.oper->input_types, input.index);
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  return entry_or_zero(output.oper->output_types, output.index);
}

int TF_OperationInputListLength(TF_Operation* oper, const char* argument, TF_Status* status) {
  return list_length(oper, true, argument, status);
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* argument, TF_Status* status) {
  return list_length(oper, false, argument, status);
}

TF_Output TF_OperationInput(TF_Input input) {
  return entry_or_zero(input.oper->inputs, input.index);
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int room) {
  copy_and_count(oper->inputs, inputs, room);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room) {
  if (output.index < 0 || output.index >= TF_OperationNumOutputs(output.oper)) return 0;
  const std::scoped_lock lock(output.oper->table->mutex);
  return copy_and_count(output.oper->consumers[output.index], consumers, room);
}

int TF_OperationNumControlInputs(TF_Operation* oper) { return oper->controls.size(); }

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int room) {
  return copy_and_count(oper->controls, inputs, room);
}

int TF_OperationNumControlOutputs(TF_Operation* oper) {
  return TF_OperationGetControlOutputs(oper, nullptr, 0);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int room) {
  const std::scoped_lock lock(oper->table->mutex);
  return copy_and_count(oper->control_outputs, outputs, room);
}
