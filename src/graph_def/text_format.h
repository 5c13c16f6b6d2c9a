// GraphDefs as text.
#pragma once

#include <string>
#include <string_view>

#include "graph_def/schema.pb.h"

namespace ebb::graph_def {

bool is_text(std::string_view content);
/// Skips unknown fields, and throws kDataLoss with a message that starts with `source`.
proto::GraphDef parse_text(std::string_view text, std::string_view source);
std::string to_text(const proto::GraphDef& graph);

/// schema.proto as a binary FileDescriptorSet, which the build writes into the library.
std::string_view schema_descriptor();

}  // namespace ebb::graph_def
