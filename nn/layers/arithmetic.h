// Element-wise arithmetic on two inputs, which broadcast as in NumPy: the shapes are aligned at the
// channels, and an axis that is missing or has a size of 1 is repeated. Sequences that meet step by
// step must have equal lengths.
#pragma once

#include <neuma/nn/kernels/arithmetic.h>
#include <neuma/nn/layer.h>

namespace neuma::nn {

class Arithmetic : public Operation {
 public:
  struct Settings {
    Operator op;
  } settings;

  explicit Arithmetic(Operator op) : settings{op} {}

  std::string_view kind() const override;
  void fields(Fields& fields) override { fields.implied("op", settings.op); }
  bool works_in_place(bool training) const override {
    return !training || settings.op == Operator::add;
  }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const;
};

template <Operator op>
struct ArithmeticOf : Arithmetic {
  ArithmeticOf() : Arithmetic(op) {}
};

/// It alone takes more than two inputs.
using Add = ArithmeticOf<Operator::add>;
using Subtract = ArithmeticOf<Operator::subtract>;
using Multiply = ArithmeticOf<Operator::multiply>;
using Divide = ArithmeticOf<Operator::divide>;
using Maximum = ArithmeticOf<Operator::maximum>;
using Minimum = ArithmeticOf<Operator::minimum>;

/// f(x) + x and f(x) x, for a row of layers f.
AnyLayer residual(const Layers& f);
AnyLayer gate(const Layers& f);

/// x where x > 0, else a x, with a learned slope a for all channels or for each. He, Zhang, Ren and
/// Sun, "Delving Deep into Rectifiers".
class Prelu : public Operation {
 public:
  struct Settings {
    std::size_t slopes;
  } settings;

  explicit Prelu(std::size_t slopes = 1) : settings{slopes} {}

  std::string_view kind() const override { return "prelu"; }
  void fields(Fields& fields) override { fields.count("slopes", settings.slopes); }
  bool works_in_place(bool training) const override { return !training; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
