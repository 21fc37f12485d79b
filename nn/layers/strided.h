// The five operations that imported networks are made of. They run on fixed shapes, and take each
// operand as a strided view: a start, and a step for each loop. So a transpose, a slice, a
// broadcast or a convolution's windows cost no copy. They have no backward pass.
#pragma once

#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/layers/strided_kernels.h>

#include <bit>

namespace neuma::nn::strided {

/// The most values in an output, and the most turns of a loop.
inline constexpr std::ptrdiff_t most_values = 1 << 28;
/// In place of an input's number: the layer's own array of constants.
inline constexpr int own_constants = -1;

class Fixed : public Operation {
 public:
  bool keeps_time() const override { return false; }
  bool is_causal() const override { return false; }
  /// The multiply-adds, or other steps, of one sample.
  virtual double work() const = 0;
};

/// No activation, or the `Function` whose number is one less.
enum class Then : int { nothing };

/// Nested loops over the output y and two operands, a and b.
class Nest : public Fixed {
 public:
  static constexpr std::size_t most_loops = Shape::most_dimensions - 1;

  struct Settings {
    Integers shape;
    Integers loops;  // The turns of each: outer ones, rows, columns, and then those of the depth.
    std::size_t depth;         // How many loops add up to one value of y.
    Integers y, a, b;          // The steps of each loop.
    Integers sources, starts;  // Of a and b.
    std::size_t constants;
    Formula formula;
    Then then;
    float alpha;
  } settings = {};

  void fields(Fields& fields) override;
  double work() const override;

 protected:
  Shape checked(std::span<const Shape> inputs, std::vector<Parameter>& parameters,
                std::size_t least_depth, std::size_t most_depth, int operands) const;
};

/// y = formula(a, b), value by value.
class Map : public Nest {
 public:
  std::string_view kind() const override { return "map"; }
  bool works_in_place(bool /*training*/) const override { return follows_first_input(); }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  /// Whether each value of y comes from the same place of the first input, as a.
  bool follows_first_input() const;
};

/// y = the sum of a b over two loops, or with `Formula::maximum` the largest: reductions, pooling
/// and depthwise convolutions.
class Fold : public Nest {
 public:
  std::string_view kind() const override { return "fold"; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
};

/// The same sum, where a does not change along the columns, nor b along the rows: matrix products
/// and convolutions. With one source, b is a matrix of weights, and has a bias.
class MatMul : public Nest {
 public:
  std::string_view kind() const override { return "matmul"; }
  bool takes_int8() const override { return settings.sources.size() == 1; }
  Needs needs(const Pass& pass) const override;
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
};

/// Puts its output together from pieces of its inputs and constants: concatenation, padding,
/// gathering and scattering. For each piece, the table has its source, its start there and in the
/// output, and its number of loops; and for each loop its turns and steps in the output and source.
class Copy : public Fixed {
 public:
  static constexpr int most_loops = 28;
  struct Settings {
    Integers shape;
    std::size_t table, constants;
    bool clears;  // Whether the pieces leave gaps, for zeros.
  } settings = {};

  /// The table lies among the weights, as the bits of floats that are finite and normal.
  static float entry(std::ptrdiff_t number) {
    return std::bit_cast<float>(static_cast<std::int32_t>(number + 0x40000000));
  }

  std::string_view kind() const override { return "copy"; }
  void fields(Fields& fields) override;
  double work() const override { return static_cast<double>(settings.table); }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
};

/// The recurrence of a `Recurrent` layer from a given state. Its inputs are x W + b, [steps,
/// sequences, gates], and the first h and c, [2, sequences, units]. It gives h after each step, and
/// then the last c. Only an LSTM has a c.
class Scan : public Fixed {
 public:
  struct Settings {
    Cell cell;
    std::size_t steps, sequences, units;
    bool reverse;

    std::size_t gates() const { return Recurrent::Settings{cell, units}.gate_units(); }
  } settings = {};

  std::string_view kind() const override { return "scan"; }
  void fields(Fields& fields) override;
  double work() const override;
  bool takes_int8() const override { return true; }
  Needs needs(const Pass& pass) const override;
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
};

/// A prototype of each, for reading model files.
Layers specimens();

}  // namespace neuma::nn::strided
