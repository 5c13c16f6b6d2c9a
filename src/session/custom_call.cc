#include "session/custom_call.h"

#include <new>

#include "ebb/custom_op.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb {

std::vector<Tensor> call_custom_op(const Node& node, const std::vector<Tensor>& inputs) {
  // The function may keep its arguments, or return memory that it will reuse.
  const auto owned = [](std::vector<Tensor> tensors) {
    for (Tensor& tensor : tensors) tensor = TensorAccess::owned(tensor);
    return tensors;
  };
  std::vector<Tensor> outputs;
  try {
    outputs =
        owned(node.def->custom->compute(owned(inputs), {node.attrs.begin(), node.attrs.end()}));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", node.label(), error.what());
  } catch (const std::bad_alloc&) {
    fail(Error::Code::kResourceExhausted, "{}: the process is out of memory.", node.label());
  } catch (const std::exception& error) {
    fail("{}: {}", node.label(), error.what());
  }

  if (outputs.size() != node.outputs.size()) {
    fail("{}: compute gave {} tensors, but infer promised {}.", node.label(), outputs.size(),
         node.outputs.size());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& got = outputs[i];
    const Type& want = node.outputs[i];
    if (got.has_value() && got.dtype() == want.dtype && got.shape().compatible_with(want.shape))
      continue;
    fail("{}: compute gave {} for output {}, but infer promised {}.", node.label(),
         got.has_value() ? type_name(got.dtype(), got.shape()) : "nothing", i,
         type_name(want.dtype, want.shape));
  }
  return outputs;
}

}  // namespace ebb
