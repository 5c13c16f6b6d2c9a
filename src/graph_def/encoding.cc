#include "graph_def/encoding.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>

#include "tensor/fail.h"

namespace ebb::graph_def {
namespace {

namespace pb = google::protobuf;

// It also keeps the parser from logging.
class FirstTextError : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (!text_.empty()) return;
    text_ = fmt::format("line {}, column {}: {}", line + 1, column + 1, std::string(message));
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// The library would print a complaint about a name that is not UTF-8. From release 22 on, only the
// program can stop that, through Abseil.
struct [[maybe_unused]] NoLogging {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  pb::LogSilencer silencer;
#endif
};

int checked_size(std::string_view content, std::string_view source) {
  if (content.size() > INT_MAX) {
    fail(Error::Code::kDataLoss, "{} is not a GraphDef: those have at most 2 GiB.", source);
  }
  return static_cast<int>(content.size());
}

}  // namespace

proto::GraphDef parse_binary(std::string_view bytes, std::string_view source) {
  const NoLogging quiet;
  proto::GraphDef graph;
  if (!graph.ParseFromArray(bytes.data(), checked_size(bytes, source))) {
    fail(Error::Code::kDataLoss,
         "{} is truncated, or is not a GraphDef: its {} bytes do not parse as one.", source,
         bytes.size());
  }
  return graph;
}

proto::GraphDef parse_text(std::string_view text, std::string_view source) {
  constexpr int kDeepest = 100;
  FirstTextError error;
  pb::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kDeepest);
  parser.RecordErrorsTo(&error);
  pb::io::ArrayInputStream stream(text.data(), checked_size(text, source));
  proto::GraphDef graph;
  if (!parser.Parse(&stream, &graph)) {
    fail(Error::Code::kDataLoss, "{} is truncated, or is not a GraphDef: {}", source, error.text());
  }
  // Only the binary parser checks this, so the graph could be written but not read back.
  const NoLogging quiet;
  if (!graph.ParseFromString(to_binary(graph))) {
    fail(Error::Code::kDataLoss, "{} is not a GraphDef: one of its names is not UTF-8.", source);
  }
  return graph;
}

// In binary, the tag of a node's op, of the library and of the versions' fields are all controls.
bool is_text(std::string_view content) {
  return std::ranges::none_of(
      content, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
}

std::string to_binary(const pb::Message& message) {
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

std::string to_text(const pb::Message& message) {
  std::string text;
  if (!pb::TextFormat::PrintToString(message, &text) || text.size() > INT_MAX) {
    fail(Error::Code::kResourceExhausted, "A GraphDef holds at most 2 GiB, also as text.");
  }
  return text;
}

}  // namespace ebb::graph_def
