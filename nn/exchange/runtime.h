// All that a network's C++ source needs. What it calls needs no heap, exceptions, RTTI or threads.
#pragma once

#include <neuma/base/denormals.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/layers/quantized.h>
#include <neuma/nn/layers/strided.h>

#include <type_traits>

namespace neuma::nn {

/// The layout of kernels/int8.h.
template <std::size_t columns, std::size_t count>
struct Int8Matrix {
  float scales[columns];
  std::int8_t values[count];
};

/// An input or output of an imported network. The outputs lie end to end in what `run` returns.
struct PortPlace {
  const char* name;
  std::size_t start, size;
  int tied;  // Of an output: the input that it becomes in the next run, or -1.
};

/// A value of whichever enumeration a setting has.
struct Choice {
  int number;

  template <class Enumeration>
  requires(std::is_enum_v<Enumeration> || std::is_same_v<Enumeration, bool>) constexpr
  operator Enumeration() const {
    return static_cast<Enumeration>(number);
  }
};

/// A layer's `output_time` as numbers: `first` steps give `count` outputs, and each `stride` more
/// give `gain` more, up to `most`.
struct Timing {
  std::uint64_t first = 1, count = 1, stride = 1, gain = 1, most = UINT64_MAX;

  constexpr std::uint64_t operator()(std::uint64_t time) const {
    const std::uint64_t steps = time < first ? 0 : count + (time - first) / stride * gain;
    return steps < most ? steps : most;
  }
  /// What a block adds, after `position` steps.
  constexpr std::size_t operator()(std::uint64_t position, std::size_t time) const {
    return static_cast<std::size_t>((*this)(position + time) - (*this)(position));
  }
  bool operator==(const Timing&) const = default;
};

}  // namespace neuma::nn
