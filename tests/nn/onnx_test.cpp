// Reads the files back by the field numbers of onnx.proto. tests/oracles/onnx_runtime.py runs them.
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/tests/support/support.h>

#include <cmath>
#include <cstring>

using namespace neuma;
using namespace neuma::nn;

namespace {

using Bytes = std::string_view;

std::uint64_t take_number(Bytes& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0, byte = 128; byte >= 128; shift += 7, bytes.remove_prefix(1)) {
    byte = static_cast<unsigned char>(bytes.at(0));
    number |= static_cast<std::uint64_t>(byte & 127) << shift;
  }
  return number;
}

/// Every value of one field of a protocol buffer.
std::vector<Bytes> fields(Bytes message, std::uint64_t wanted) {
  std::vector<Bytes> found;
  while (!message.empty()) {
    const std::uint64_t key = take_number(message);
    std::size_t size = key % 8 == 2 ? take_number(message) : 4;
    if (Bytes rest = message; key % 8 == 0) {
      take_number(rest);
      size = message.size() - rest.size();
    }
    if (key / 8 == wanted) found.push_back(message.substr(0, size));
    message = message.substr(size);
  }
  return found;
}

Bytes field(Bytes message, std::uint64_t wanted) { return fields(message, wanted).at(0); }

struct Exported {
  Exported(const Shape& input, std::string_view layers) : model(input, parse_layers(layers)) {}

  Bytes graph() const { return field(bytes, 7); }

  /// In order, without those that only move values about. Each input must be defined by then.
  std::string operators() const {
    std::string defined = " input ", names;
    for (const Bytes tensor : fields(graph(), 5)) defined += cat(field(tensor, 8), ' ');
    for (const Bytes each : fields(graph(), 1)) {
      for (const Bytes input : fields(each, 1))
        CHECK(defined.find(cat(' ', input, ' ')) != std::string::npos);
      for (const Bytes output : fields(each, 2)) defined += cat(output, ' ');
      const Bytes type = field(each, 4);
      if (type != "Transpose" && type != "Reshape" && type != "Identity") names += cat(type, ' ');
    }
    CHECK(defined.ends_with(" output "));
    return std::string(trim(names));
  }

  Bytes node(Bytes type) const {
    for (const Bytes each : fields(graph(), 1)) {
      if (field(each, 4) == type) return each;
    }
    fail("no node ", type);
  }

  std::string integers(Bytes type, Bytes name) const {
    std::string text;
    for (const Bytes attribute : fields(node(type), 5)) {
      if (field(attribute, 1) != name) continue;
      for (Bytes value : fields(attribute, 8)) text += cat(take_number(value), ' ');
    }
    return std::string(trim(text));
  }

  std::vector<float> constant(Bytes type, std::size_t input) const {
    for (const Bytes tensor : fields(graph(), 5)) {
      if (field(tensor, 8) != fields(node(type), 1).at(input)) continue;
      std::vector<float> values(field(tensor, 9).size() / sizeof(float));
      std::memcpy(values.data(), field(tensor, 9).data(), values.size() * sizeof(float));
      return values;
    }
    fail("no constant");
  }

  Model model;
  std::string bytes = to_onnx(model);
};

}  // namespace

TEST_CASE("ONNX: each layer becomes the operators that the standard has for it") {
  CHECK(Exported({4}, "dense 3, batchnorm, sigmoid, dropout 0.1, layernorm, tanh, softmax")
            .operators() == "Gemm BatchNormalization Sigmoid LayerNormalization Tanh Softmax");
  CHECK(Exported({4}, "gelu").operators() == "Div Erf Add Mul Mul");
  CHECK(Exported({9, 2}, "maxpool 2, avgpool 2, relu, globalmax").operators() ==
        "MaxPool AveragePool Relu ReduceMax");
  CHECK(Exported({any_length, 2}, "elman 3, gru 2, dense 2, globalavg").operators() ==
        "RNN GRU MatMul Add ReduceMean");
  CHECK(Exported({3}, "embedding 5 2").operators() == "Pad Floor Cast Gather ReduceSum");
  CHECK(Exported({any_length, 4}, "attention 2 3")
            .operators()
            .ends_with("Softmax Gather MatMul MatMul Add"));
}

TEST_CASE("ONNX: a convolution is padded as PyTorch pads it") {
  CHECK(Exported({9, 2}, "conv 3 4 same").integers("Conv", "pads") == "1 2");
  const Exported causal({9, 2}, "conv 3 3 causal dilation=4");
  CHECK(causal.integers("Conv", "pads") == "8 0");
  CHECK(causal.integers("Conv", "dilations") == "4");
}

TEST_CASE("ONNX: the standard's equations on the exported weights give our outputs") {
  const Exported lstm({1, 1}, "lstm 1 last");
  const std::vector<float> w = lstm.constant("LSTM", 1), b = lstm.constant("LSTM", 3);
  const auto gate = [&](int n) { return 0.7 * w.at(n) + b.at(n) + b.at(4 + n); };  // i, o, f, c
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  CHECK(lstm.model.predict(Tensor({1, 1, 1}, {0.7F}))[0] ==
        doctest::Approx(sigmoid(gate(1)) * std::tanh(sigmoid(gate(0)) * std::tanh(gate(3)))));

  const Exported gru({1, 1}, "gru 1 last");
  const std::vector<float> v = gru.constant("GRU", 1), c = gru.constant("GRU", 3);  // z, r, h
  const double z = sigmoid(0.7 * v[0] + c[0] + c[3]), r = sigmoid(0.7 * v[1] + c[1] + c[4]);
  CHECK(gru.model.predict(Tensor({1, 1, 1}, {0.7F}))[0] ==
        doctest::Approx((1 - z) * std::tanh(0.7 * v[2] + c[2] + r * c[5])));
}
