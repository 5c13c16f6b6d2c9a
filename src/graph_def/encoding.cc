#include "graph_def/encoding.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#if GOOGLE_PROTOBUF_VERSION < 4022000
#include <google/protobuf/stubs/logging.h>
#endif

#include <algorithm>
#include <climits>

#include "tensor/fail.h"
#include "tensor/printable.h"

namespace ebb::graph_def {
namespace {

namespace pb = google::protobuf;

// The library would print a complaint about a name that is not UTF-8. From release 22 on, only the
// program can stop that, through Abseil.
struct [[maybe_unused]] NoLogging {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  pb::LogSilencer silencer;
#endif
};

void for_each_name(const pb::Map<std::string, proto::AttrValue>& attrs, const auto& visit) {
  const auto visit_function = [&](const proto::NameAttrList& function) {
    visit(function.name());
    for_each_name(function.attr(), visit);
  };
  for (const auto& [name, value] : attrs) {
    visit(name);
    visit(value.placeholder());
    if (value.has_func()) visit_function(value.func());
    std::ranges::for_each(value.list().func(), visit_function);
  }
}

}  // namespace

void expect_utf8_names(const proto::NodeDef& node) {
  const auto expect = [&](const std::string& name) {
    if (is_utf8(name)) return;
    fail(R"({} "{}": the name "{}" is not UTF-8, as all in a GraphDef must be.)",
         printable(node.op()), printable(node.name()), printable(name));
  };
  for (const std::string* name : {&node.name(), &node.op(), &node.device()}) expect(*name);
  for_each_name(node.attr(), expect);
}

void expect_readable_size(std::string_view content, std::string_view source) {
  if (content.size() > INT_MAX) {
    fail(Error::Code::kDataLoss, "{} is not a GraphDef: those have at most 2 GiB.", source);
  }
}

bool try_parse(std::string_view bytes, pb::MessageLite& message) {
  const NoLogging quiet;
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

proto::GraphDef parse_binary(std::string_view bytes, std::string_view source) {
  expect_readable_size(bytes, source);
  proto::GraphDef graph;
  if (!try_parse(bytes, graph)) {
    fail(Error::Code::kDataLoss,
         "{} is truncated, or is not a GraphDef: its {} bytes do not parse as one.", source,
         bytes.size());
  }
  return graph;
}

std::string to_binary(const pb::MessageLite& message) {
  const size_t size = message.ByteSizeLong();
  if (size > INT_MAX) {
    fail(Error::Code::kResourceExhausted, "A GraphDef holds at most 2 GiB, but this needs {}.",
         readable_bytes(static_cast<int64_t>(size)));
  }
  const NoLogging quiet;
  std::string bytes(size, '\0');
  pb::io::ArrayOutputStream stream(bytes.data(), static_cast<int>(size));
  {
    pb::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    message.SerializeWithCachedSizes(&coded);
  }
  return bytes;
}

}  // namespace ebb::graph_def
