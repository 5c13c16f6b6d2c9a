// The definitions of op types, from which bindings generate their functions.
#include <google/protobuf/empty.pb.h>

#include "c_api/buffer.h"
#include "c_api/graph.h"
#include "graph_def/signatures.h"

using namespace ebb::c_api;

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_type, TF_Buffer* op_def, TF_Status* status) {
  guarded(status, [&] {
    const std::scoped_lock lock(given(graph, "The graph").table->mutex);
    const proto::OpDef* signature = graph->table->signature(given_text(op_type, "The op type"));
    if (signature == nullptr) refuse(TF_NOT_FOUND, "Ebb has no op type \"{}\".", op_type);
    serialize(*signature, op_def);
  });
}

TF_Buffer* TF_GetAllOpList() {
  return guarded(nullptr, nullptr, [] {
    google::protobuf::Empty list;  // An OpList is only its field 1, a repeated OpDef.
    google::protobuf::UnknownFieldSet& fields = *list.GetReflection()->MutableUnknownFields(&list);
    for (const auto& [type, signature] : ebb::graph_def::all_signatures()) {
      if (!ebb::graph_def::is_supported(type)) continue;
      fields.AddLengthDelimited(1, signature.SerializeAsString());
    }
    return serialized(list).release();
  });
}
