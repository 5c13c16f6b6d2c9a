// Messages as bytes and as text.
#pragma once

#include <string>
#include <string_view>

#include "graph_def/schema.pb.h"

namespace ebb::graph_def {

/// The `versions.producer` of what Ebb writes: that of TensorFlow 2.19.
inline constexpr int kProducerVersion = 2129;

/// Both skip unknown fields, and throw kDataLoss with a message that starts with `source`.
proto::GraphDef parse_binary(std::string_view bytes, std::string_view source);
proto::GraphDef parse_text(std::string_view text, std::string_view source);
bool is_text(std::string_view content);

/// Equal messages give equal bytes. Throws kResourceExhausted past the format's 2 GiB.
std::string to_binary(const google::protobuf::Message& message);
std::string to_text(const google::protobuf::Message& message);

}  // namespace ebb::graph_def
