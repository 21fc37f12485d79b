// Operators that sum along axes: reductions, normalizations and matrix products.
#include <neuma/nn/exchange/onnx_operators.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/norm.h>

#include <algorithm>
#include <map>

namespace neuma::nn::onnx {
namespace {

Ints axes_from(Int first, const Lazy& x) {
  return part(counting(x.rank()), std::min(first, x.rank()), x.rank());
}

/// The sum or the largest of a b along the axes, which stay with a size of 1.
Lazy along(Lowering& g, Formula formula, const Lazy& a, const Lazy& b, const Ints& axes) {
  Ints order, shape = a.shape;
  for (Int axis = 0; axis < a.rank(); ++axis) {
    std::ranges::count(axes, axis) > 0 ? void(shape[axis] = 1) : order.push_back(axis);
  }
  order = order + axes;
  return g.reshaped(
      g.fold(formula, a.permuted(order), b.broadcast_to(a.shape).permuted(order), std::ssize(axes)),
      shape);
}

Lazy sum_along(Lowering& g, const Lazy& a, const Lazy& b, const Ints& axes) {
  return along(g, Formula::add, a, b, axes);
}

Lazy largest_along(Lowering& g, const Lazy& x, const Ints& axes, double sign = 1) {
  return g.multiply(along(g, Formula::maximum, x, sign, axes), sign);
}

double count_along(const Lazy& x, const Ints& axes) {
  double count = 1;
  for (const Int axis : axes) count *= static_cast<double>(x.shape[axis]);
  return count;
}

Lazy mean_along(Lowering& g, const Lazy& x, const Ints& axes) {
  return sum_along(g, x, 1 / count_along(x, axes), axes);
}

/// Multiplies one half by the other, until one value is left.
Lazy product_along(Lowering& g, Lazy x, const Ints& axes) {
  for (const Int axis : axes) {
    while (x.shape[axis] != 1) {
      const Int size = x.shape[axis], half = std::max<Int>((size + 1) / 2, 1);
      g.take(2 * half);
      x = g.taken(x, axis, counting(size) + Ints(2 * half - size, -1), 1.0);
      x = g.multiply(x.sliced(axis, 0, half), x.sliced(axis, half, half));
    }
  }
  return x;
}

/// For values whose largest is 0. Its term, 1, stays apart, or it would swallow the small ones.
Lazy log_sum_exp(Lowering& g, const Lazy& shifted, const Ints& axes) {
  const Lazy is_small = g.less(shifted, 0.0);
  const Lazy ties = g.subtract(count_along(shifted, axes) - 1, sum_along(g, is_small, 1.0, axes));
  return log_of_one_plus(
      g, g.add(sum_along(g, g.apply(Function::exp, shifted), is_small, axes), ties));
}

Lazy reduced(Lowering& g, std::string_view how, const Lazy& x, const Ints& axes) {
  if (how == "Max" || how == "Min") return largest_along(g, x, axes, how == "Max" ? 1 : -1);
  if (how == "Mean") return mean_along(g, x, axes);
  if (how == "Prod") return product_along(g, x, axes);
  if (how == "SumSquare") return sum_along(g, x, x, axes);
  if (how == "L2") return g.apply(Function::sqrt, sum_along(g, x, x, axes));
  if (how == "LogSumExp" && x.size() > 0) {
    const Lazy top = g.map(Formula::maximum, largest_along(g, x, axes), -3e38);
    return g.add(log_sum_exp(g, g.subtract(x, top), axes), top);
  }
  const Lazy sum = sum_along(g, how == "L1" ? g.apply(Function::abs, x) : x, 1.0, axes);
  return how.starts_with("Log") ? g.apply(Function::log, sum) : sum;
}

Lazy without_axes(const Call& c, Lazy y, Ints axes) {
  std::ranges::sort(axes, std::ranges::greater());
  for (const Int axis : c.integer("keepdims", 1) == 0 ? axes : Ints()) y = y.picked(axis, 0);
  return y;
}

Lazy reduce(Call& c) {
  Ints axes = c.axes(c[0], 1).value_or(Ints());
  if (axes.empty() && c.integer("noop_with_empty_axes", 0) == 0) axes = counting(c[0].rank());
  return without_axes(c, reduced(c.g, c.name.substr(6), c[0], axes), axes);
}

/// Of the places that have the largest value, the one of the highest rank.
Lazy place_of_largest(Call& c) {
  Lowering& g = c.g;
  const Lazy x = c[0].moved(c.integer("axis", 0), -1);
  const Int size = x.size(-1), axis = x.checked(c.integer("axis", 0));
  const bool takes_last = c.integer("select_last_index", 0) != 0;
  const Lazy ranks = g.generated(
      {size}, [&](Int i) { return static_cast<double>(takes_last ? i : size - 1 - i); });
  const Lazy top = largest_along(g, x, {x.rank() - 1}, c.name == "ArgMax" ? 1 : -1);
  const Lazy best = along(g, Formula::maximum, g.equal(x, top), ranks, {x.rank() - 1});
  c.type = Type::whole;
  return without_axes(
      c, (takes_last ? best : g.subtract(static_cast<double>(size - 1), best)).moved(-1, axis),
      {axis});
}

/// After the turn with a distance of d, each value is the sum of 2 d.
Lazy running_sum(Call& c) {
  const Int axis = c[0].checked(c.whole(1)), size = c[0].shape[axis];
  const auto in_order = [&](const Lazy& x) {
    return c.integer("reverse", 0) != 0 ? x.sliced(axis, size - 1, size, -1) : x;
  };
  const auto delayed = [&](const Lazy& x, Int distance) {
    c.g.take(size);
    return c.g.taken(x, axis, Ints(distance, -1) + counting(size - distance));
  };
  Lazy y = in_order(c[0]);
  if (c.integer("exclusive", 0) != 0 && size > 0) y = delayed(y, 1);
  for (Int distance = 1; distance < size; distance *= 2) y = c.g.add(y, delayed(y, distance));
  return in_order(y);
}

Lazy normalized_exponentials(Call& c) {
  Lowering& g = c.g;
  const Lazy& x = c[0];
  const Int axis = x.checked(c.integer("axis", c.opset < 13 ? 1 : -1));
  const Ints axes = c.opset < 13 ? axes_from(axis, x) : Ints{axis};
  if (c.name == "Softmax" && axes.size() == 1 && x.shape[axis] >= 8 && !x.is_known) {
    const Lazy rows = x.moved(axis, -1);
    return g.layer(Softmax(), {&rows, 1}, {}, rows.shape).moved(-1, axis);
  }
  const Lazy shifted = g.subtract(x, largest_along(g, x, axes));
  if (c.name == "LogSoftmax") return g.subtract(shifted, log_sum_exp(g, shifted, axes));
  const Lazy powers = g.apply(Function::exp, shifted);
  return g.divide(powers, sum_along(g, powers, 1.0, axes));
}

/// 1 / sqrt(the mean square + epsilon)
Lazy inverse_deviation(const Call& c, const Lazy& x, const Ints& axes) {
  const Lazy mean_square = c.g.divide(sum_along(c.g, x, x, axes), count_along(x, axes));
  return c.g.divide(1.0, c.g.apply(Function::sqrt, c.g.add(mean_square, c.real("epsilon", 1e-5))));
}

Lazy standardized(Call& c, const Lazy& x, const Ints& axes) {
  const Lazy mean = mean_along(c.g, x, axes), centred = c.g.subtract(x, mean);
  c.more = {mean, inverse_deviation(c, centred, axes)};
  return c.g.multiply(centred, c.more[1]);
}

Lazy layer_normalization(Call& c) {
  Lowering& g = c.g;
  const Lazy& x = c[0];
  const Ints axes = axes_from(x.checked(c.integer("axis", -1)), x);
  if (c.name == "RMSNormalization")
    return g.multiply(g.multiply(x, inverse_deviation(c, x, axes)), c[1]);
  const Lazy scale = c[1], bias = c.input_or(2, 0.0);
  const double epsilon = c.real("epsilon", 1e-5);
  if (axes.size() == 1 && !c.wants(1) && !c.wants(2) && scale.is_known && bias.is_known &&
      scale.rank() <= 1 && bias.rank() <= 1 && epsilon >= 1e-12 && epsilon < 1 && !x.is_known) {
    const Lazy weights[] = {scale.broadcast_to({x.size(-1)}), bias.broadcast_to({x.size(-1)})};
    return g.layer(LayerNorm(epsilon), {&x, 1}, weights, x.shape);
  }
  return g.add(g.multiply(standardized(c, x, axes), scale), bias);
}

/// An input with a value for each channel of x, on the axis of the channels.
Lazy by_channel(const Call& c, std::size_t input, const Lazy& x) {
  Ints shape(std::max<Int>(x.rank() - 1, 1), 1);
  shape[0] = x.rank() > 1 ? x.shape[1] : 1;
  return c.g.reshaped(c[input], shape);
}

Lazy batch_normalization(Call& c) {
  Lowering& g = c.g;
  const Lazy& x = c[0];
  Lazy mean = by_channel(c, 3, x), variance = by_channel(c, 4, x);
  if (c.integer("training_mode", 0) != 0) {
    const Ints axes = Ints{x.checked(0)} + axes_from(2, x);
    const double momentum = c.real("momentum", 0.9);
    const auto take = [&](Lazy& running, const Lazy& own) {
      const Lazy next = g.add(g.multiply(running, momentum), g.multiply(own, 1 - momentum));
      c.more.push_back(g.reshaped(next, {next.size()}));
      running = own;
    };
    take(mean, mean_along(g, x, axes));
    const Lazy centred = g.subtract(x, mean);
    take(variance, mean_along(g, g.multiply(centred, centred), axes));
  }
  const Lazy deviation = g.apply(Function::sqrt, g.add(variance, c.real("epsilon", 1e-5)));
  const Lazy scale = g.divide(by_channel(c, 1, x), deviation);
  return g.add(g.multiply(x, scale), g.subtract(by_channel(c, 2, x), g.multiply(mean, scale)));
}

Lazy group_normalization(Call& c) {
  Lowering& g = c.g;
  const Lazy& x = c[0];
  const Int groups = std::max<Int>(c.integer("num_groups", x.size(1)), 1);
  const Lazy grouped =
      g.reshaped(x, Ints{x.shape[0], groups, x.shape[1] / groups} + part(x.shape, 2, x.rank()));
  const Lazy y = standardized(c, grouped, axes_from(2, grouped));
  // Before opset 21, each group had one scale and one bias.
  const Lazy z = c[1].size() == x.shape[1] ? g.reshaped(y, x.shape) : y;
  return g.reshaped(g.add(g.multiply(z, by_channel(c, 1, z)), by_channel(c, 2, z)), x.shape);
}

Lazy unit_length(Call& c) {
  const Lazy length = reduced(c.g, c.integer("p", 2) == 1 ? "L1" : "L2", c[0],
                              {c[0].checked(c.integer("axis", -1))});
  return c.g.map(Formula::mask, c.g.divide(c[0], length), length);
}

Lazy gemm(Call& c) {
  const auto factor = [&](const Lazy& x, std::string_view transposes) {
    return c.integer(transposes, 0) != 0 && x.rank() > 1 ? x.moved(-1, -2) : x;
  };
  const Lazy y = matrix_product(c.g, factor(c[0], "transA"), factor(c[1], "transB"));
  const Lazy scaled = c.g.multiply(y, c.real("alpha", 1));
  const double beta = c.real("beta", 1);
  return c.has(2) && beta != 0 ? c.g.add(scaled, c.g.multiply(c[2], beta)) : scaled;
}

/// An operand of Einsum, with a letter for each axis. Those of "..." count back from '@'.
struct Term {
  std::string letters;
  Lazy x;

  Term(std::string_view text, Lazy operand) : letters(text), x(std::move(operand)) {
    if (const std::size_t dots = letters.find("..."); dots != std::string::npos) {
      letters.erase(dots, 3);
      for (char letter = '@'; std::ssize(letters) < x.rank(); --letter)
        letters.insert(dots, 1, letter);
    }
    if (std::ssize(letters) != x.rank()) fail("its equation does not fit ", text_of(x.shape));
    for (Int axis = x.rank(); axis-- > 0;) {  // A letter that comes twice takes the diagonal.
      const auto first = static_cast<Int>(letters.find(letters[axis]));
      if (first == axis) continue;
      if (x.shape[first] != x.shape[axis]) fail("its equation does not fit ", text_of(x.shape));
      x.steps[first] += x.steps[axis];
      x = x.picked(axis, 0);
      letters.erase(axis, 1);
    }
  }
  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  /// With these axes in this order. It is summed along the others, and has a size of 1 on new ones.
  Lazy as(Lowering& g, std::string_view wanted) const {
    Lazy y = x;
    Ints order, summed;
    for (const char letter : wanted) {
      if (!has(letter)) y = y.with_axis(-1);
      order.push_back(has(letter) ? static_cast<Int>(letters.find(letter)) : y.rank() - 1);
    }
    for (Int axis = 0; axis < x.rank(); ++axis) {
      if (wanted.find(letters[axis]) == std::string::npos) summed.push_back(axis);
    }
    y = y.permuted(order + summed);
    return summed.empty() ? y : g.fold(Formula::add, y, 1.0, std::ssize(summed));
  }
};

/// The product of two terms, as one of matrices. `needed` has the letters that must stay.
Term contracted(Lowering& g, const Term& a, const Term& b, std::string_view needed) {
  std::string batch, rows, depth, columns;
  for (const char letter : a.letters) {
    const bool stays = needed.find(letter) != std::string::npos;
    if (stays || b.has(letter)) (!b.has(letter) ? rows : stays ? batch : depth) += letter;
  }
  for (const char letter : b.letters) {
    if (!a.has(letter) && needed.find(letter) != std::string::npos) columns += letter;
  }
  const Lazy u = a.as(g, batch + rows + depth), v = b.as(g, batch + depth + columns);
  const Int n = std::ssize(batch), m = n + std::ssize(rows), k = n + std::ssize(depth);
  const auto as_matrices = [&](const Lazy& x, Int cut) {
    return g.reshaped(x, part(x.shape, 0, n) + Ints{size_of(part(x.shape, n, cut)),
                                                    size_of(part(x.shape, cut, x.rank()))});
  };
  const Lazy y = matrix_product(g, as_matrices(u, m), as_matrices(v, k));
  return {batch + rows + columns,
          g.reshaped(y, part(y.shape, 0, n) + part(u.shape, n, m) + part(v.shape, k, v.rank()))};
}

Lazy einsum(Call& c) {
  const Attribute* given = c.find("equation");
  std::string equation(given != nullptr && !given->texts.empty() ? given->texts[0] : "");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::vector<std::string> texts = split(equation.substr(0, arrow), ',');
  if (texts.empty() || texts.size() != c.inputs.size() || equation.size() > 256)
    fail("its equation does not fit its inputs");
  std::vector<Term> terms;
  std::map<char, Int> counts;
  for (const std::string& text : texts) {
    for (const char letter : terms.emplace_back(text, c[terms.size()]).letters)
      counts[letter] += std::ranges::count(text, letter);
  }
  std::string dots, result;
  for (const auto& [letter, count] : counts) {
    if (count <= 1) (count == 0 ? dots : result) += letter;
  }
  result = arrow != std::string::npos ? equation.substr(arrow + 2) : "..." + result;
  if (const std::size_t at = result.find("..."); at != std::string::npos)
    result.replace(at, 3, dots);
  for (; terms.size() > 1; terms.pop_back()) {
    std::string needed = result;
    for (std::size_t i = 0; i + 2 < terms.size(); ++i) needed += terms[i].letters;
    terms.end()[-2] = contracted(c.g, terms.end()[-2], terms.back(), needed);
  }
  return terms[0].as(c.g, result);
}

}  // namespace

Lazy matrix_product(Lowering& g, const Lazy& a, const Lazy& b) {
  if (b.rank() == 1) return matrix_product(g, a, b.with_axis(1)).picked(-1, 0);
  if (a.rank() == 1) return matrix_product(g, a.with_axis(0), b).picked(-2, 0);
  if (b.is_known && b.rank() == 2) return g.product(a, b.moved(0, 1));
  if (a.is_known && a.rank() == 2) return g.product(b.moved(-1, -2), a).moved(-1, -2);
  return g.matmul(a, b);
}

std::span<const Translation> reduction_operators() {
  static constexpr Translation table[] = {
      {"ArgMax ArgMin", place_of_largest},
      {"BatchNormalization", batch_normalization},
      {"CumSum", running_sum},
      {"Einsum", einsum},
      {"Gemm", gemm},
      {"GlobalAveragePool", [](Call& c) { return mean_along(c.g, c[0], axes_from(2, c[0])); }},
      {"GlobalMaxPool", [](Call& c) { return largest_along(c.g, c[0], axes_from(2, c[0])); }},
      {"GroupNormalization InstanceNormalization", group_normalization},
      {"LayerNormalization RMSNormalization", layer_normalization},
      {"LogSoftmax Softmax", normalized_exponentials},
      {"LpNormalization", unit_length},
      {"MatMul", [](Call& c) { return matrix_product(c.g, c[0], c[1]); }},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
       "ReduceSum ReduceSumSquare",
       reduce}};
  return table;
}

}  // namespace neuma::nn::onnx
