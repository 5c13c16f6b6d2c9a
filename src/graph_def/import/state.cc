#include "graph_def/import/state.h"

#include "graph_def/signatures.h"
#include "graph_def/values.h"
#include "tensor/fail.h"

namespace ebb::graph_def {

const proto::OpDef* ImportState::signature(std::string_view type) const {
  const auto function = functions.find(type);
  return function != functions.end() ? &function->second->signature() : find_signature(type);
}

void ImportState::spend(int64_t bytes) {
  allowance_left -= bytes;
  if (allowance_left >= 0) return;
  fail(Error::Code::kResourceExhausted,
       "by repeating values and calling functions, the GraphDef grows by over {}, which is the "
       "limit.",
       readable_bytes(kAllowance));
}

std::optional<Attr> ImportState::read_attr(const proto::AttrValue& value) {
  if (value.has_tensor()) spend(repeated_bytes(value.tensor()));
  for (const proto::TensorProto& tensor : value.list().tensor()) spend(repeated_bytes(tensor));
  return to_attr(value);
}

}  // namespace ebb::graph_def
