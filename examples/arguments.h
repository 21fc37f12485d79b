// For the examples that take numbers to experiment with.
#pragma once

#include <neuma/base/error.h>

namespace neuma {

struct Arguments {
  int count;
  char** words;

  /// Argument `n`, counted from 1, or `fallback` if there are fewer.
  double number(int n, std::string_view name, double fallback, double least, double most) const {
    if (n >= count) return fallback;
    const std::optional<double> value = parse_number(words[n]);
    if (!value || *value < least || *value > most)
      fail("expected ", name, " from ", least, " to ", most, ", found \"", words[n], '"');
    return *value;
  }

  std::size_t whole(int n, std::string_view name, double fallback, double least,
                    double most) const {
    const double value = number(n, name, fallback, least, most);
    if (value != static_cast<std::size_t>(value))
      fail("expected a whole number for ", name, ", found \"", words[n], '"');
    return static_cast<std::size_t>(value);
  }
};

}  // namespace neuma
