// TF_Tensor, and its conversions to and from Ebb's tensors and TensorProtos.
#pragma once

#include <memory>
#include <vector>

#include "c_api/status.h"
#include "graph_def/values.h"

struct TF_Tensor {
  TF_DataType type;
  std::vector<int64_t> dims;
  std::shared_ptr<void> memory;
  size_t length;
  bool from_caller = false;  ///< Whether the memory is.
};

namespace ebb::c_api {

namespace proto = graph_def::proto;

using OwnedTensor = std::unique_ptr<TF_Tensor>;

/// It borrows the memory if it can. `what` names the tensor in errors.
Tensor to_ebb(const TF_Tensor& tensor, std::string_view what);
OwnedTensor from_ebb(Tensor tensor);

/// These also take the dtypes that Ebb lacks.
proto::TensorProto to_proto(const TF_Tensor& tensor, std::string_view what);
OwnedTensor from_proto(const proto::TensorProto& tensor);

}  // namespace ebb::c_api
