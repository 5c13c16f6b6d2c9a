// TensorFlow's definitions of the ops that Ebb converts: their arguments, attributes and defaults.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph_def/values.h"

namespace ebb::graph_def {

using Args = google::protobuf::RepeatedPtrField<proto::OpDef::ArgDef>;

/// Null for a type that is not in the table, which also has some common ops that Ebb cannot run.
const proto::OpDef* find_signature(std::string_view type);

/// The whole table, by type.
const std::map<std::string_view, proto::OpDef>& all_signatures();

/// The attribute that tells how many tensors `arg` stands for. Empty unless it is a list.
const std::string& length_attr(const proto::OpDef::ArgDef& arg);

/// The node's attribute, or else its default, or else null.
const proto::AttrValue* find_attr(const proto::NodeDef& node, const proto::OpDef* signature,
                                  const std::string& name);

/// The dtype of each tensor that an argument of `signature` stands for in `node`; DT_INVALID where
/// the node leaves that attribute out. Throws if it leaves out the length of a list.
DataTypes types_of(const proto::NodeDef& node, const proto::OpDef& signature,
                   const proto::OpDef::ArgDef& arg);
/// The same for all of its input_arg() or output_arg(), one after another.
DataTypes types_of(const proto::NodeDef& node, const proto::OpDef& signature, const Args& args);

/// Sets the attributes that follow from the dtypes of the data inputs (T, N, Tidx, ...), where the
/// node has none. With several lists among the inputs, the lengths of all but one must be set.
/// Throws if the inputs do not fit the signature, or disagree with an attribute.
void infer_attrs(proto::NodeDef& node, const proto::OpDef& signature, const DataTypes& inputs);

}  // namespace ebb::graph_def
