// Reads the protocol buffers of onnx.proto. All text points into the file's bytes.
#pragma once

#include <neuma/nn/exchange/lazy_tensor.h>

#include <optional>

namespace neuma::nn::onnx {

/// Its values are decoded only when they are needed.
struct StoredTensor {
  std::string_view name;
  Ints shape;
  Int type = 0;
  std::optional<std::string_view> raw;
  std::string_view message;  // For values that are not raw.
  bool is_external = false;
  std::string_view location, offset, length;
};

/// An input or output. A free size is -1, and may have a name.
struct Declaration {
  std::string_view name;
  Int type = 0;  // 0 unless it is a tensor.
  bool has_shape = false;
  Ints shape;
  std::vector<std::string_view> size_names;
};

struct StoredGraph;

/// One number or text is a list of one.
struct Attribute {
  std::string_view name, refers_to;
  Ints integers;
  std::vector<double> reals;
  std::vector<std::string_view> texts;
  std::vector<StoredTensor> tensors;
  std::vector<StoredGraph> graphs;
};

struct Node {
  std::string_view name, type, domain;
  std::vector<std::string_view> inputs, outputs;
  std::vector<Attribute> attributes;
};

struct StoredGraph {
  std::vector<Node> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<Declaration> inputs, outputs;
};

/// An operator that the file defines. `head` has its name, its operands and its defaults.
struct StoredFunction {
  Node head;
  std::vector<Node> nodes;
};

struct StoredModel {
  Int opset = 0;
  std::string_view producer, sample_rate;  // The second is from its metadata.
  StoredGraph graph;
  std::vector<StoredFunction> functions;
};

StoredModel read_model(std::string_view bytes);

/// For one of ONNX's numbers for types, or a safetensors name. Others are refused.
Type type_of(Int number);
Int type_number(std::string_view name);
/// External values are read only from files within `folder`; if that is empty, from none.
Lazy values_of(const StoredTensor& tensor, const std::string& folder, Budget& budget);

}  // namespace neuma::nn::onnx
