#include "graph_def/signatures.h"

#include <algorithm>
#include <map>

#include "tensor/fail.h"

namespace ebb::graph_def {
namespace {

// "Type | inputs | outputs | attributes". An argument is "name:T", "name:N*T" or "name:DT_BOOL",
// with "&" before the type of a reference. An attribute is "name:kind" or "name:kind=default",
// and the kind "type" may be followed by the numbers of those allowed: "type{1,2}".
constexpr std::string_view kSignatureTable[]{
#include "graph_def/signatures.inc"
};

std::vector<std::string> pieces_of(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find(separator, at), text.size());
    if (end > at) pieces.emplace_back(text.substr(at, end - at));
    at = end + 1;
  }
  return pieces;
}

proto::DataType type_called(const std::string& name) {
  proto::DataType type = proto::DT_INVALID;
  proto::DataType_Parse(name, &type);
  return type;
}

proto::AttrValue default_from(const std::string& kind, const std::string& text) {
  proto::AttrValue value;
  if (kind == "int") value.set_i(std::stoll(text));
  if (kind == "float") value.set_f(static_cast<float>(std::stod(text)));  // It has no point.
  if (kind == "bool") value.set_b(text == "true");
  if (kind == "string") value.set_s(text);
  if (kind == "type") value.set_type(type_called(text));
  if (kind == "shape") value.mutable_shape()->set_unknown_rank(true);
  if (kind.starts_with("list")) {
    auto& list = *value.mutable_list();
    for (const std::string& one : pieces_of(text, ',')) list.add_i(std::stoll(one));
  }
  return value;
}

void parse_args(std::string_view text, const proto::OpDef& op, Args& args) {
  for (const std::string& piece : pieces_of(text, ' ')) {
    proto::OpDef::ArgDef& arg = *args.Add();
    const size_t colon = piece.find(':');
    arg.set_name(piece.substr(0, colon));
    arg.set_is_ref(piece[colon + 1] == '&');
    const auto factors = pieces_of(piece.substr(colon + (arg.is_ref() ? 2 : 1)), '*');
    if (factors.size() == 2) arg.set_number_attr(factors[0]);
    const std::string& type = factors.back();
    const auto is_list = [&](const auto& a) { return a.name() == type && a.type() != "type"; };
    if (type.starts_with("DT_")) {
      arg.set_type(type_called(type));
    } else if (std::ranges::any_of(op.attr(), is_list)) {
      arg.set_type_list_attr(type);
    } else {
      arg.set_type_attr(type);
    }
  }
}

proto::OpDef parse_signature(std::string_view line) {
  const std::vector<std::string> fields = pieces_of(line, '|');
  proto::OpDef op;
  op.set_name(fields[0].substr(0, fields[0].find(' ')));
  for (const std::string& piece : pieces_of(fields[3], ' ')) {
    proto::OpDef::AttrDef& attr = *op.add_attr();
    const size_t colon = piece.find(':'), equals = piece.find('=');
    attr.set_name(piece.substr(0, colon));
    const std::vector<std::string> kind =
        pieces_of(piece.substr(colon + 1, equals - colon - 1), '{');
    attr.set_type(kind[0]);
    for (const std::string& number : pieces_of(kind.size() > 1 ? kind[1] : "", ',')) {
      const auto type = static_cast<proto::DataType>(std::stoi(number));
      attr.mutable_allowed_values()->mutable_list()->add_type(type);
    }
    if (equals == std::string::npos) continue;
    *attr.mutable_default_value() = default_from(attr.type(), piece.substr(equals + 1));
  }
  parse_args(fields[1], op, *op.mutable_input_arg());
  parse_args(fields[2], op, *op.mutable_output_arg());
  return op;
}

// How many tensors `arg` stands for; -1 if the node does not say.
int64_t length_of_arg(const proto::NodeDef& node, const proto::OpDef::ArgDef& arg) {
  constexpr int64_t kLongest = 1 << 20;
  if (length_attr(arg).empty()) return 1;
  const proto::AttrValue* value = find_attr(node, nullptr, length_attr(arg));
  if (value == nullptr) return -1;
  const int64_t length = arg.number_attr().empty() ? value->list().type_size() : value->i();
  if (length < 0 || length > kLongest) {
    fail("the attribute \"{}\" is {}, which cannot be the length of a list.", length_attr(arg),
         length);
  }
  return length;
}

void expect_input_type(const proto::OpDef::ArgDef& arg, proto::DataType given,
                       proto::DataType wanted) {
  if (given == without_ref(wanted)) return;
  fail("its input \"{}\" is {}, but must be {}.", arg.name(), type_name(given), type_name(wanted));
}

void infer_from_arg(proto::NodeDef& node, const proto::OpDef::ArgDef& arg,
                    std::span<const proto::DataType> given) {
  auto& attrs = *node.mutable_attr();
  if (!arg.number_attr().empty()) attrs[arg.number_attr()].set_i(std::ssize(given));
  if (!arg.type_list_attr().empty()) {
    auto& list = *attrs[arg.type_list_attr()].mutable_list();
    for (int i = 0; i < std::ssize(given); ++i) {
      if (i == list.type_size()) list.add_type(given[i]);
      expect_input_type(arg, given[i], list.type(i));
    }
    return;
  }
  for (const proto::DataType type : given) {
    const std::string& name = arg.type_attr();
    if (!name.empty() && attrs.count(name) == 0) attrs[name].set_type(type);
    expect_input_type(arg, type, name.empty() ? arg.type() : attrs[name].type());
  }
}

}  // namespace

const std::map<std::string_view, proto::OpDef>& all_signatures() {
  static const auto* const kSignatures = [] {
    auto* all = new std::map<std::string_view, proto::OpDef>();
    for (const std::string_view line : kSignatureTable) {
      all->emplace(line.substr(0, line.find(' ')), parse_signature(line));
    }
    return all;
  }();
  return *kSignatures;
}

const proto::OpDef* find_signature(std::string_view type) {
  const auto found = all_signatures().find(type);
  return found == all_signatures().end() ? nullptr : &found->second;
}

const std::string& length_attr(const proto::OpDef::ArgDef& arg) {
  return arg.number_attr().empty() ? arg.type_list_attr() : arg.number_attr();
}

const proto::AttrValue* find_attr(const proto::NodeDef& node, const proto::OpDef* signature,
                                  const std::string& name) {
  if (const auto found = node.attr().find(name); found != node.attr().end()) return &found->second;
  if (signature == nullptr) return nullptr;
  for (const proto::OpDef::AttrDef& attr : signature->attr()) {
    if (attr.name() == name && attr.has_default_value()) return &attr.default_value();
  }
  return nullptr;
}

DataTypes types_of(const proto::NodeDef& node, const proto::OpDef& signature,
                   const proto::OpDef::ArgDef& arg) {
  const int64_t length = length_of_arg(node, arg);
  if (length < 0) fail("the attribute \"{}\" is required.", length_attr(arg));
  proto::DataType type = arg.type();
  if (const auto* value = find_attr(node, &signature, arg.type_attr())) type = value->type();
  DataTypes types(length, without_ref(type));
  for (int i = 0; !arg.type_list_attr().empty() && i < length; ++i) {
    types[i] = without_ref(node.attr().at(arg.type_list_attr()).list().type(i));
  }
  return types;
}

DataTypes types_of(const proto::NodeDef& node, const proto::OpDef& signature, const Args& args) {
  DataTypes all;
  for (const proto::OpDef::ArgDef& arg : args) {
    const DataTypes types = types_of(node, signature, arg);
    all.insert(all.end(), types.begin(), types.end());
  }
  return all;
}

void infer_attrs(proto::NodeDef& node, const proto::OpDef& signature, const DataTypes& inputs) {
  int64_t known = 0, open = 0;  // Lists of unknown length share what is left.
  for (const auto& arg : signature.input_arg()) {
    const int64_t length = length_of_arg(node, arg);
    known += std::max<int64_t>(length, 0);
    open += length < 0 ? 1 : 0;
  }
  const int64_t left = std::ssize(inputs) - known;
  if (left < 0 || (open == 0 ? left : left % open) != 0) {
    fail("it takes {}{} input{}, not {}.", open == 0 ? "" : "at least ", known,
         known == 1 ? "" : "s", inputs.size());
  }
  std::span<const proto::DataType> rest = inputs;
  for (const auto& arg : signature.input_arg()) {
    const int64_t given = length_of_arg(node, arg), length = given < 0 ? left / open : given;
    infer_from_arg(node, arg, rest.first(length));
    rest = rest.subspan(length);
  }
}

}  // namespace ebb::graph_def
