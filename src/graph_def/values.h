// Dtypes, shapes, tensors and attributes, from messages and to them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ebb/graph.h"
#include "graph_def/schema.pb.h"

namespace ebb::graph_def {

using DataTypes = std::vector<proto::DataType>;

proto::DataType without_ref(proto::DataType type);
std::string type_name(proto::DataType type);  ///< "DT_INT8"

/// Empty unless a Tensor can hold it.
std::optional<DType> to_dtype(proto::DataType type);
Shape to_shape(const proto::TensorShapeProto& shape);
/// How much of the tensor only repeats its last value. Throws kResourceExhausted past 256 MiB.
int64_t repeated_bytes(const proto::TensorProto& tensor);
/// Throws kUnimplemented for a dtype that Ebb lacks, and kInvalidArgument if it is malformed.
Tensor to_tensor(const proto::TensorProto& tensor);
/// The one value of all the elements, if the message gives them that way.
std::optional<Tensor> repeated_scalar(const proto::TensorProto& tensor);
/// Empty for a function, or for a value of a dtype that Ebb lacks. An empty list is of ints.
std::optional<Attr> to_attr(const proto::AttrValue& value);

proto::DataType to_proto(DType dtype);  ///< A list is DT_VARIANT.
proto::TensorShapeProto to_proto(const Shape& shape);
proto::TensorProto to_proto(const Tensor& tensor);
proto::AttrValue to_attr_value(const Attr& attr);  ///< Throws for a Function.

}  // namespace ebb::graph_def
