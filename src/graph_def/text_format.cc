// Text needs reflection, which the generated messages lack. So it passes through a message that is
// built from the schema on first use, and from there through bytes.
#include "graph_def/text_format.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "graph_def/encoding.h"
#include "tensor/fail.h"
#include "tensor/printable.h"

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

class Reflected {
 public:
  static std::unique_ptr<pb::Message> new_graph() {
    static const Reflected& schema = *new Reflected;  // A static destructor may still need it.
    return std::unique_ptr<pb::Message>(schema.prototype_->New());
  }

 private:
  Reflected() {
    pb::FileDescriptorSet files;
    try_parse(schema_descriptor(), files);
    pb::FileDescriptorProto& file = *files.mutable_file(0);
    file.clear_options();  // They ask for lite messages.
    prototype_ = factory_.GetPrototype(pool_.BuildFile(file)->FindMessageTypeByName("GraphDef"));
  }

  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_;
  const pb::Message* prototype_;
};

// The text parser takes any bytes for a name.
void expect_utf8_fields(const pb::Message& message, std::string_view source) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    const bool list = field->is_repeated();
    for (int i = 0; i < (list ? reflection.FieldSize(message, field) : 1); ++i) {
      if (field->type() == pb::FieldDescriptor::TYPE_MESSAGE) {
        expect_utf8_fields(list ? reflection.GetRepeatedMessage(message, field, i)
                                : reflection.GetMessage(message, field),
                           source);
      } else if (field->type() == pb::FieldDescriptor::TYPE_STRING) {
        const std::string name = list ? reflection.GetRepeatedString(message, field, i)
                                      : reflection.GetString(message, field);
        if (is_utf8(name)) continue;
        fail(Error::Code::kDataLoss, R"({} is not a GraphDef: the name "{}" is not UTF-8.)", source,
             printable(name));
      }
    }
  }
}

}  // namespace

// In binary, the tag of a node's op, of the library and of the versions' fields are all controls.
bool is_text(std::string_view content) {
  return std::ranges::none_of(
      content, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
}

proto::GraphDef parse_text(std::string_view text, std::string_view source) {
  constexpr int kDeepest = 100;
  expect_readable_size(text, source);
  FirstTextError error;
  pb::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kDeepest);
  parser.RecordErrorsTo(&error);
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  const std::unique_ptr<pb::Message> graph = Reflected::new_graph();
  if (!parser.Parse(&stream, graph.get())) {
    fail(Error::Code::kDataLoss, "{} is truncated, or is not a GraphDef: {}", source, error.text());
  }
  expect_utf8_fields(*graph, source);
  return parse_binary(to_binary(*graph), source);
}

std::string to_text(const proto::GraphDef& graph) {
  const std::unique_ptr<pb::Message> reflected = Reflected::new_graph();
  std::string text;
  if (!try_parse(to_binary(graph), *reflected) ||
      !pb::TextFormat::PrintToString(*reflected, &text) || text.size() > INT_MAX) {
    fail(Error::Code::kResourceExhausted,
         "A GraphDef holds at most 2 GiB, also as text, in messages that nest 100 deep.");
  }
  return text;
}

}  // namespace ebb::graph_def
