// A network as C++ source, which needs only runtime.h and the headers of any layers of your own.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

/// The definitions of constant arrays, and the bytes that they take.
class Constants {
 public:
  /// Each returns the name, or "nullptr" for an array without values.
  std::string add(const std::string& name, std::span<const float> values);
  std::string add(const std::string& name, std::span<const std::uint32_t> values);
  std::string add(const std::string& name, std::span<const std::uint8_t> values);
  /// A matrix in the layout of kernels/int8.h. Returns a pointer to its start.
  std::string add_int8(const std::string& name, std::span<const float> memory, std::size_t columns);

  std::string text;
  std::size_t bytes = 0;

 private:
  template <class Number>
  std::string define(std::string_view type, const std::string& name,
                     std::span<const Number> values);
};

/// C++ for exactly that float.
std::string literal(float value);

struct NetworkSource {
  std::string text;  // The class `Network`.
  std::size_t ram;   // Its size.
};

struct SourceOptions {
  bool stream = false;
  /// The most that an input of any length has, or that a stream runs at once.
  std::size_t steps = 1;
  /// Gives the class `input()`: room for the first input, which later layers reuse.
  bool holds_input = false;
};

NetworkSource network_source(const Model& model, const SourceOptions& options,
                             Constants& constants);

}  // namespace neuma::nn
