// Writes the protocol buffers of onnx.proto. It knows operators only by name.
#pragma once

#include <neuma/base/json.h>
#include <neuma/nn/tensor.h>

namespace neuma::nn {

class OnnxGraph {
 public:
  /// Values are known by their names.
  using Name = std::string;
  using Integers = std::vector<std::int64_t>;

  struct Attribute {
    Attribute(std::string_view name, std::int64_t value);
    Attribute(std::string_view name, const Integers& values);
    static Attribute real(std::string_view name, float value);
    static Attribute text(std::string_view name, std::string_view value);

    std::string bytes;

   private:
    explicit Attribute(std::string message) : bytes(std::move(message)) {}
  };

  /// ONNX's numbers for the types of values.
  static constexpr std::int64_t float32 = 1, int64 = 7;

  /// New values get names that start with this, such as "3.lstm".
  std::string scope;

  /// `sample` is the shape without the batch. A size of `any_length` gets the name `time`.
  Name input(std::string_view name, const Shape& sample, std::string_view time);
  void output(std::string_view name, const Name& value, const Shape& sample, std::string_view time);

  Name constant(const Shape& shape, std::span<const float> values);
  Name constant(const Tensor& values) { return constant(values.shape(), values); }
  Name real(float value) { return constant({}, {&value, 1}); }
  Name integer(std::int64_t value);
  Name integers(const Integers& values);

  /// Applies an operator, and returns its output number `wanted`.
  Name operator()(std::string_view type, std::initializer_list<std::string_view> inputs,
                  std::initializer_list<Attribute> attributes = {}, std::size_t wanted = 0);

  /// The whole file. `metadata` is an object.
  std::string file(const Json& metadata) const;

 private:
  Name fresh_name() { return scope + '/' + std::to_string(++names_); }
  Name initializer(const Shape& shape, std::int64_t type, std::string_view data);

  std::string graph_;  // The fields of a GraphProto, which may come in any order.
  std::size_t names_ = 0;
};

}  // namespace neuma::nn
