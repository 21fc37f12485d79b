#include <neuma/base/text.h>
#include <neuma/nn/exchange/source.h>

namespace neuma::nn {
namespace {

std::string literal(std::integral auto value) { return cat(+value); }
using nn::literal;

/// "{1,2,3,}", in lines of about 100 characters.
template <class Number>
std::string list_of(std::span<const Number> values) {
  std::string text = "{";
  std::size_t line_end = 0;
  for (const Number value : values) {
    if (text.size() > line_end) {
      line_end = text.size() + 86;
      text += '\n';
    }
    text += literal(value) + ',';
  }
  return text + '}';
}

}  // namespace

std::string literal(float value) {
  const std::string digits = cat(value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".F" : "F");
}

template <class Number>
std::string Constants::define(std::string_view type, const std::string& name,
                              std::span<const Number> values) {
  if (values.empty()) return "nullptr";
  // Whole Vecs of floats load fastest from the start of a cache line.
  text += cat(values.size_bytes() % 64 == 0 ? "alignas(64) " : "", "inline constexpr ", type, ' ',
              name, '[', values.size(), "] = ", list_of(values), ";\n");
  bytes += values.size_bytes();
  return name;
}

std::string Constants::add(const std::string& name, std::span<const float> values) {
  return define("float", name, values);
}

std::string Constants::add(const std::string& name, std::span<const std::uint32_t> values) {
  return define("std::uint32_t", name, values);
}

std::string Constants::add(const std::string& name, std::span<const std::uint8_t> values) {
  return define("std::uint8_t", name, values);
}

std::string Constants::add_int8(const std::string& name, std::span<const float> memory,
                                std::size_t columns) {
  const std::span<const float> scales = memory.first(round_up(columns));
  const std::span whole(reinterpret_cast<const std::int8_t*>(memory.data() + scales.size()),
                        memory.size_bytes() - scales.size_bytes());
  text += cat("alignas(64) inline constexpr neuma::nn::Int8Matrix<", scales.size(), ", ",
              whole.size(), "> ", name, " = {", list_of(scales), ", ", list_of(whole), "};\n");
  bytes += memory.size_bytes();
  return name + ".scales";
}

}  // namespace neuma::nn
