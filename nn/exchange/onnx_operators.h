// ONNX's operators, each as a function from lazy tensors to lazy tensors. Their definitions are in
// the ONNX project's "Operator Schemas".
#pragma once

#include <neuma/nn/exchange/lowering.h>
#include <neuma/nn/exchange/onnx_reader.h>

namespace neuma::nn::onnx {

/// One node's operands. Whole numbers are held to +-2^31, so that their products do not overflow.
struct Call {
  Lowering& g;
  Int opset;
  std::string_view name;
  std::vector<const Attribute*> attributes;
  std::vector<std::optional<Lazy>> inputs;
  std::span<const std::string_view> output_names;
  /// Gives an input as known values, or throws.
  FunctionRef<Lazy(const Lazy&)> settle;
  FunctionRef<Lazy(const StoredTensor&)> read;

  /// For the operator to set: its outputs after the first, and their type if not the first input's.
  std::vector<Lazy> more;
  std::optional<Type> type;

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input]; }
  bool wants(std::size_t output) const {
    return output < output_names.size() && !output_names[output].empty();
  }
  const Lazy& operator[](std::size_t input) const;
  Lazy input_or(std::size_t input, const Lazy& fallback) const {
    return has(input) ? *inputs[input] : fallback;
  }
  std::vector<Lazy> all() const;
  std::vector<double> numbers(std::size_t input) const;
  Ints wholes(std::size_t input) const;
  /// An input of one value.
  double number(std::size_t input) const;
  Int whole(std::size_t input) const;

  const Attribute* find(std::string_view attribute) const;
  Int integer(std::string_view attribute, Int fallback) const;
  double real(std::string_view attribute, double fallback) const;
  /// The first of the words is the default. Others are refused.
  std::string_view word(std::string_view attribute,
                        std::initializer_list<std::string_view> words) const;
  /// An attribute, or the input that it became in a later opset.
  std::optional<Ints> list(std::string_view attribute, std::size_t input = SIZE_MAX) const;
  /// The same, as distinct axes of `x`, counted from 0.
  std::optional<Ints> axes(const Lazy& x, std::size_t input = SIZE_MAX) const;
};

struct Translation {
  std::string_view names;  // With spaces between them.
  Lazy (*translate)(Call& c);
};

std::span<const Translation> movement_operators();
std::span<const Translation> value_operators();
std::span<const Translation> reduction_operators();
std::span<const Translation> window_operators();
std::span<const Translation> resize_operators();
std::span<const Translation> signal_operators();

/// One of ONNX's activations, by name, with its own defaults for the settings that are left out.
Lazy activated(Lowering& g, std::string_view name, const Lazy& x, std::optional<double> alpha = {},
               std::optional<double> beta = {});
Lazy rounded_down(Lowering& g, const Lazy& x);
/// log(1 + x), to full precision for small x too.
Lazy log_of_one_plus(Lowering& g, const Lazy& x);
/// x W for matrices or stacks of them. A known matrix on either side counts as weights.
Lazy matrix_product(Lowering& g, const Lazy& a, const Lazy& b);

}  // namespace neuma::nn::onnx
