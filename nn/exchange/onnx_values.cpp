// Operators that work value by value.
#include <neuma/base/math.h>
#include <neuma/nn/exchange/onnx_operators.h>

#include <algorithm>

namespace neuma::nn::onnx {
namespace {

Lazy negated(Lowering& g, const Lazy& x) { return g.multiply(x, -1.0); }
Lazy sign_of(Lowering& g, const Lazy& x) { return g.subtract(g.less(0.0, x), g.less(x, 0.0)); }

Lazy truncated(Lowering& g, const Lazy& x) {
  const Lazy down = rounded_down(g, x);
  return g.add(down, g.multiply(g.less(x, 0.0), g.less(down, x)));
}

/// log(1 + e^x) = max(x, 0) + log(1 + e^-|x|), which does not overflow.
Lazy softplus(Lowering& g, const Lazy& x) {
  const Lazy small = g.apply(Function::exp, negated(g, g.apply(Function::abs, x)));
  return g.add(g.apply(Function::relu, x), log_of_one_plus(g, small));
}

Lazy gelu(Call& c) {
  Lowering& g = c.g;
  const Lazy& x = c[0];
  if (c.word("approximate", {"none", "tanh"}) == "none") return g.apply(Function::gelu, x);
  const double factor = 2 * std::sqrt(2 / math::pi);  // (1 + tanh u) / 2 = sigmoid(2 u)
  const Lazy u = g.multiply(x, g.add(g.multiply(g.multiply(x, x), 0.044715 * factor), factor));
  return g.multiply(x, g.apply(Function::sigmoid, u));
}

Lazy activation(Call& c) {
  const auto setting = [&](std::string_view name) {
    return c.find(name) != nullptr ? std::optional(c.real(name, 0)) : std::nullopt;
  };
  return activated(c.g, c.name, c[0], setting("alpha"),
                   setting(c.name == "Selu" ? "gamma" : "beta"));
}

Lazy clip(Call& c) {
  Lazy y = c[0];
  const Lazy least = c.input_or(1, c.real("min", -INFINITY)),
             most = c.input_or(2, c.real("max", INFINITY));
  const auto is = [](const Lazy& x, double value) {
    return x.rank() == 0 && x.at(x.start) == value;
  };
  if (is(least, 0)) return c.g.map(Formula::clip, y, most);
  if (!is(least, -INFINITY)) y = c.g.map(Formula::maximum, y, least);
  return is(most, INFINITY) ? y : c.g.map(Formula::minimum, y, most);
}

template <Formula formula>
Lazy combine(Call& c) {
  Lazy y = c[0];
  for (std::size_t i = 1; i < c.inputs.size(); ++i) y = c.g.map(formula, y, c[i]);
  return y;
}

Lazy compare(Call& c) {
  c.type = Type::truth;
  const bool swaps = c.name == "Greater" || c.name == "LessOrEqual";
  const Lazy &a = c[swaps ? 1 : 0], &b = c.name == "Not" ? Lazy() : c[swaps ? 0 : 1];
  const Lazy y = c.name.starts_with("Less") || c.name.starts_with("Greater") ? c.g.less(a, b)
                                                                             : c.g.equal(a, b);
  return c.name.ends_with("OrEqual") || c.name == "Xor" ? c.g.equal(y, 0.0) : y;
}

Lazy test_value(Call& c) {
  Lowering& g = c.g;
  c.type = Type::truth;
  if (c.name == "IsNaN") return g.equal(g.equal(c[0], c[0]), 0.0);
  const double largest = std::numeric_limits<float>::max();
  return g.add(c.integer("detect_positive", 1) != 0 ? g.less(largest, c[0]) : 0.0,
               c.integer("detect_negative", 1) != 0 ? g.less(c[0], -largest) : 0.0);
}

Lazy remainder(Call& c) {
  Lowering& g = c.g;
  const bool truncates = c.integer("fmod", 0) != 0;
  const Lazy a = g.simplified(c[0]), b = g.simplified(c[1]);
  if (a.is_known && b.is_known) {
    return g.computed(a, b, [&](double u, double v) {
      const double rest = std::fmod(u, v);
      return truncates || rest == 0 || (rest < 0) == (v < 0) ? rest : rest + v;
    });
  }
  const Lazy quotient = g.divide(a, b);
  return g.subtract(a,
                    g.multiply(b, truncates ? truncated(g, quotient) : rounded_down(g, quotient)));
}

Lazy power(Call& c) {
  Lowering& g = c.g;
  const Lazy a = g.simplified(c[0]), b = g.simplified(c[1]);
  const Ints shape = broadcast(a.shape, b.shape);
  if (a.is_known && b.is_known)
    return g.computed(a, b, [](double u, double v) { return std::pow(u, v); });
  const double e = b.is_known && b.size() == 1 ? b.at(b.start).number() : NAN;
  if (std::abs(e) <= 8 && 2 * e == std::floor(2 * e)) {
    Lazy y = e == std::floor(e) ? 1.0 : g.apply(Function::sqrt, a);
    for (int n = 1; n <= std::abs(e); ++n) y = g.multiply(y, a);
    return (e < 0 ? g.divide(1.0, y) : y).broadcast_to(shape);
  }
  // The logarithm of 0 is finite, so 0 to a positive power needs a mask.
  const bool is_fraction = std::isfinite(e) && e != std::floor(e);
  const Lazy size = is_fraction ? a : g.apply(Function::abs, a);
  Lazy y = g.apply(Function::exp, g.multiply(g.apply(Function::log, size), b));
  y = g.map(Formula::mask, y, g.add(size, g.equal(g.less(0.0, b), 0.0)));
  if (is_fraction) return y;
  const Lazy half = g.multiply(b, 0.5), is_odd = g.less(rounded_down(g, half), half);
  y = g.multiply(y, g.add(g.multiply(g.less(a, 0.0), g.multiply(is_odd, -2.0)), 1.0));
  return c[0].type == Type::real ? y : g.map(Formula::round, y);
}

Lazy cast(Call& c) {
  c.type = c.name == "Cast" ? type_of(c.integer("to", 0)) : c[1].type;
  if (c.type == c[0].type || c.type == Type::real || c[0].type == Type::truth) return c[0];
  return c.type == Type::whole ? truncated(c.g, c[0]) : c.g.equal(c.g.equal(c[0], 0.0), 0.0);
}

Lazy sine(Call& c, double half_turns) { return c.g.map(Formula::sine, c[0], half_turns); }

}  // namespace

Lazy rounded_down(Lowering& g, const Lazy& x) {
  const Lazy nearest = g.map(Formula::round, x);
  return g.subtract(nearest, g.less(x, nearest));
}

Lazy log_of_one_plus(Lowering& g, const Lazy& x) {
  const Lazy sum = g.add(x, 1.0), lost = g.subtract(x, g.subtract(sum, 1.0));
  return g.add(g.apply(Function::log, sum), g.divide(lost, sum));
}

Lazy activated(Lowering& g, std::string_view name, const Lazy& x, std::optional<double> alpha,
               std::optional<double> beta) {
  constexpr std::pair<std::string_view, Function> plain[] = {
      {"Sigmoid", Function::sigmoid}, {"Tanh", Function::tanh}, {"Relu", Function::relu},
      {"Exp", Function::exp},         {"Log", Function::log},   {"Sqrt", Function::sqrt}};
  for (const auto& [own, function] : plain) {
    if (name == own) return g.apply(function, x);
  }

  const double a = alpha.value_or(1);
  if (name == "LeakyRelu") return g.apply(Function::leaky_relu, x, alpha.value_or(0.01));
  if (name == "Elu") return g.apply(Function::elu, x, a);
  if (name == "Celu") return g.multiply(g.apply(Function::elu, g.divide(x, a), 1), a);
  if (name == "Selu")
    return g.multiply(g.apply(Function::elu, x, alpha.value_or(1.67326319)),
                      beta.value_or(1.05070102));
  if (name == "HardSigmoid")
    return g.map(Formula::clip, g.add(g.multiply(x, alpha.value_or(0.2)), beta.value_or(0.5)), 1.0);
  if (name == "HardSwish") return g.map(Formula::hard_swish, x);
  if (name == "ThresholdedRelu") return g.map(Formula::mask, x, g.less(a, x));
  if (name == "Softplus") return softplus(g, x);
  if (name == "Softsign") return g.divide(x, g.add(g.apply(Function::abs, x), 1.0));
  if (name == "Mish") return g.multiply(x, g.apply(Function::tanh, softplus(g, x)));
  if (name == "Swish") return g.multiply(x, g.apply(Function::sigmoid, g.multiply(x, a)));
  fail("the activation ", printable(name), " is not supported");
}

std::span<const Translation> value_operators() {
  static constexpr Translation table[] = {
      {"Celu Elu Exp HardSigmoid HardSwish LeakyRelu Log Mish Relu Selu Sigmoid Softplus Softsign "
       "Sqrt Swish Tanh ThresholdedRelu",
       activation},
      {"Equal Greater GreaterOrEqual Less LessOrEqual Not Xor", compare},
      {"Abs",
       [](Call& c) {
         return c[0].type == Type::real ? c.g.apply(Function::abs, c[0])
                                        : c.g.multiply(c[0], sign_of(c.g, c[0]));
       }},
      {"Add Sum", combine<Formula::add>},
      {"And Mul", combine<Formula::multiply>},
      {"Atan", [](Call& c) { return c.g.map(Formula::arctangent, c[0]); }},
      {"Cast CastLike", cast},
      {"Ceil", [](Call& c) { return negated(c.g, rounded_down(c.g, negated(c.g, c[0]))); }},
      {"Clip", clip},
      {"Cos", [](Call& c) { return sine(c, 0.5); }},
      {"Div",
       [](Call& c) {
         const Lazy y = c.g.divide(c[0], c[1]);
         return c[0].type == Type::real ? y : truncated(c.g, y);
       }},
      {"Erf", [](Call& c) { return c.g.map(Formula::erf, c[0]); }},
      {"Floor", [](Call& c) { return rounded_down(c.g, c[0]); }},
      {"Gelu", gelu},
      {"IsInf IsNaN", test_value},
      {"Max Or", combine<Formula::maximum>},
      {"Mean",
       [](Call& c) {
         return c.g.divide(combine<Formula::add>(c), static_cast<double>(c.inputs.size()));
       }},
      {"Min", combine<Formula::minimum>},
      {"Mod", remainder},
      {"Neg", [](Call& c) { return negated(c.g, c[0]); }},
      {"Pow", power},
      {"PRelu", combine<Formula::prelu>},
      {"Reciprocal", [](Call& c) { return c.g.divide(1.0, c[0]); }},
      {"Round", [](Call& c) { return c.g.map(Formula::round, c[0]); }},
      {"Sign", [](Call& c) { return sign_of(c.g, c[0]); }},
      {"Sin", [](Call& c) { return sine(c, 0); }},
      {"Sub", combine<Formula::subtract>},
      {"Tan", [](Call& c) { return c.g.divide(sine(c, 0), sine(c, 0.5)); }},
      {"Where", [](Call& c) {
         c.type = c[1].type;
         return c.g.where(c[0], c[1], c[2]);
       }}};
  return table;
}

}  // namespace neuma::nn::onnx
