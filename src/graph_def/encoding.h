// Messages as bytes.
#pragma once

#include <string>
#include <string_view>

#include "graph_def/schema.pb.h"

namespace ebb::graph_def {

/// The `versions.producer` of what Ebb writes: that of TensorFlow 2.19.
inline constexpr int kProducerVersion = 2129;

/// Throws if the node has a name, of any kind, that is not UTF-8. The library would write such a
/// node, but not read it back.
void expect_utf8_names(const proto::NodeDef& node);

/// False if the bytes, of which there are under 2 GiB, are no such message. It prints nothing.
bool try_parse(std::string_view bytes, google::protobuf::MessageLite& message);

/// Both throw kDataLoss with a message that starts with `source`.
void expect_readable_size(std::string_view content, std::string_view source);
proto::GraphDef parse_binary(std::string_view bytes, std::string_view source);

/// Equal messages give equal bytes. Throws kResourceExhausted past the format's 2 GiB.
std::string to_binary(const google::protobuf::MessageLite& message);

}  // namespace ebb::graph_def
