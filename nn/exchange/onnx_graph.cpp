// A protocol buffer is a list of fields. Each starts with its number and one of three encodings: a
// whole number, seven bits a byte; a length and that many bytes; or four bytes. A nested message is
// just bytes. The comments give each field's name in onnx.proto.
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/version.h>
#include <neuma/nn/exchange/onnx_graph.h>

#include <bit>

namespace neuma::nn {
namespace {

constexpr int ir_version = 8, opset = 17;

struct Message {
  std::string bytes;

  Message& whole(int field, std::int64_t value) {
    varint(field << 3);
    varint(value);
    return *this;
  }
  Message& text(int field, std::string_view value) {
    varint(field << 3 | 2);
    varint(value.size());
    bytes += value;
    return *this;
  }
  Message& nested(int field, const Message& value) { return text(field, value.bytes); }
  Message& real(int field, float value) {
    varint(field << 3 | 5);
    append_unsigned(bytes, std::bit_cast<std::uint32_t>(value), 4, Endian::little);
    return *this;
  }
  void varint(std::uint64_t value) {
    for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
    bytes += static_cast<char>(value);
  }
};

enum AttributeType { real_type = 1, integer_type = 2, text_type = 3, integers_type = 7 };

Message attribute(std::string_view name, AttributeType type) {
  return Message().text(1, name).whole(20, type);
}

/// A ValueInfoProto.
Message declaration(std::string_view name, const Shape& sample, std::string_view time) {
  Message shape = Message().nested(1, Message().text(2, "batch"));  // dim, dim_param
  for (const std::size_t size : sample) {
    shape.nested(1, size == any_length ? Message().text(2, time)
                                       : Message().whole(1, static_cast<std::int64_t>(size)));
  }
  const Message tensor = Message().whole(1, OnnxGraph::float32).nested(2, shape);  // elem_type
  return Message().text(1, name).nested(2, Message().nested(1, tensor));  // type, tensor_type
}

}  // namespace

OnnxGraph::Attribute::Attribute(std::string_view name, std::int64_t value)
    : bytes(attribute(name, integer_type).whole(3, value).bytes) {}

OnnxGraph::Attribute::Attribute(std::string_view name, const Integers& values) {
  Message message = attribute(name, integers_type);
  for (const std::int64_t value : values) message.whole(8, value);
  bytes = message.bytes;
}

OnnxGraph::Attribute OnnxGraph::Attribute::real(std::string_view name, float value) {
  return Attribute(attribute(name, real_type).real(2, value).bytes);
}

OnnxGraph::Attribute OnnxGraph::Attribute::text(std::string_view name, std::string_view value) {
  return Attribute(attribute(name, text_type).text(4, value).bytes);
}

OnnxGraph::Name OnnxGraph::input(std::string_view name, const Shape& sample,
                                 std::string_view time) {
  graph_ += Message().nested(11, declaration(name, sample, time)).bytes;
  return Name(name);
}

void OnnxGraph::output(std::string_view name, const Name& value, const Shape& sample,
                       std::string_view time) {
  const Message node = Message().text(1, value).text(2, name).text(4, "Identity");
  graph_ += Message().nested(1, node).nested(12, declaration(name, sample, time)).bytes;
}

OnnxGraph::Name OnnxGraph::initializer(const Shape& shape, std::int64_t type,
                                       std::string_view data) {
  Name name = fresh_name();
  Message tensor;
  for (const std::size_t size : shape) tensor.whole(1, static_cast<std::int64_t>(size));  // dims
  tensor.whole(2, type).text(8, name).text(9, data);  // data_type, name, raw_data
  graph_ += Message().nested(5, tensor).bytes;
  return name;
}

OnnxGraph::Name OnnxGraph::constant(const Shape& shape, std::span<const float> values) {
  return initializer(shape, float32, bytes_of(values));
}

OnnxGraph::Name OnnxGraph::integer(std::int64_t value) {
  return initializer({}, int64, bytes_of(std::span(&value, 1)));
}

OnnxGraph::Name OnnxGraph::integers(const Integers& values) {
  return initializer({values.size()}, int64, bytes_of(std::span(values)));
}

OnnxGraph::Name OnnxGraph::operator()(std::string_view type,
                                      std::initializer_list<std::string_view> inputs,
                                      std::initializer_list<Attribute> attributes,
                                      std::size_t wanted) {
  Name name = fresh_name();
  Message node;
  for (const std::string_view each : inputs) node.text(1, each);  // input
  for (std::size_t n = 0; n < wanted; ++n) node.text(2, "");      // An output left out.
  node.text(2, name).text(3, name).text(4, type);                 // output, name, op_type
  for (const Attribute& each : attributes) node.text(5, each.bytes);
  graph_ += Message().nested(1, node).bytes;
  return name;
}

std::string OnnxGraph::file(const Json& metadata) const {
  Message model;
  model.whole(1, ir_version).text(2, "neuma").text(3, release);  // producer_name, producer_version
  model.nested(7, Message{graph_}.text(2, "neuma"));             // graph, and its name
  model.nested(8, Message().text(1, "").whole(2, opset));        // opset_import
  for (const auto& [key, value] : metadata.members())
    model.nested(14, Message().text(1, key).text(2, value.dump()));  // metadata_props
  if (model.bytes.size() > INT32_MAX) fail("the network is over ONNX's limit of 2 GiB");
  return std::move(model.bytes);
}

}  // namespace neuma::nn
