// Recurrent layers and Fourier transforms.
#include <neuma/base/math.h>
#include <neuma/nn/exchange/onnx_operators.h>

#include <algorithm>

namespace neuma::nn::onnx {
namespace {

/// One direction of an RNN, LSTM or GRU. Gates lie side by side, in ONNX's order.
struct Recurrence {
  Call& c;
  Cell cell;
  Int direction, units;
  bool reverse;
  Lazy x;  // [steps, sequences, channels]
  Lazy w, u, input_bias, state_bias;
  Lazy h, memory;  // [sequences, units]: first before all steps, and in the end after them.

  Lazy gate(const Lazy& all, Int number, Int axis = -1) const {
    return all.sliced(axis, number * units, units);
  }

  /// Whether it has the equations of `strided::Scan`, and constant weights.
  bool is_usual() const {
    const Attribute* named = c.find("activations");
    for (std::size_t i = 0; named != nullptr && i < named->texts.size(); ++i) {
      const bool is_gate = cell != Cell::elman && i % (cell == Cell::lstm ? 3 : 2) == 0;
      if (named->texts[i] != (is_gate ? "Sigmoid" : "Tanh")) return false;
    }
    const auto is_whole = [&](Element length) { return length == static_cast<double>(x.shape[0]); };
    return u.is_known && state_bias.is_known && !c.has(7) && c.find("clip") == nullptr &&
           (!c.has(4) || std::ranges::all_of(c.g.flat(c[4]), is_whole)) &&
           (cell != Cell::gru || c.integer("linear_before_reset", 0) != 0);
  }

  Lazy scanned() {
    Lowering& g = c.g;
    const auto in_our_order = [&](const Lazy& all) {
      std::vector<Lazy> gates;
      for (const Int n : cell == Cell::lstm  ? Ints{0, 2, 3, 1}
                         : cell == Cell::gru ? Ints{1, 0, 2}
                                             : Ints{0})
        gates.push_back(gate(all, n, 0));
      return g.joined(gates, 0);
    };
    const Int steps = x.shape[0], sequences = x.shape[1];
    const Lazy states[] = {h, memory};
    const Lazy inputs[] = {g.add(g.product(x, in_our_order(w)), in_our_order(input_bias)),
                           g.joined(states, 0)};
    const Lazy weights[] = {in_our_order(u), in_our_order(state_bias)};
    strided::Scan scan;
    scan.settings = {cell, static_cast<std::size_t>(steps), static_cast<std::size_t>(sequences),
                     static_cast<std::size_t>(units), reverse};
    const Lazy all = g.layer(scan, inputs, weights, {steps + 1, sequences, units});
    h = all.picked(0, reverse ? 0 : steps - 1);
    memory = all.picked(0, steps);
    return all.sliced(0, 0, steps);
  }

  /// The cell's activation of that number. Those that have settings take them from lists, in turn.
  Lazy activation(Int number, Lazy z, bool clips = true) const {
    if (const double most = c.real("clip", 0); most > 0 && clips)
      z = c.g.map(Formula::minimum, c.g.map(Formula::maximum, z, -most), most);
    const Attribute* named = c.find("activations");
    const std::size_t place = direction * (cell == Cell::lstm  ? 3
                                           : cell == Cell::gru ? 2
                                                               : 1) +
                              number;
    if (named == nullptr || place >= named->texts.size())
      return activated(c.g, number == 0 && cell != Cell::elman ? "Sigmoid" : "Tanh", z);
    const auto setting = [&](std::string_view list, bool is_alpha) -> std::optional<double> {
      const auto takes = [&](std::string_view name) {
        return name == "HardSigmoid" ||
               (is_alpha && (name == "Elu" || (name.ends_with("Relu") && name != "Relu")));
      };
      const std::size_t turn = std::ranges::count_if(std::span(named->texts).first(place), takes);
      const Attribute* values = c.find(list);
      if (values == nullptr || turn >= values->reals.size()) return std::nullopt;
      return values->reals[turn];
    };
    return activated(c.g, named->texts[place], z, setting("activation_alpha", true),
                     setting("activation_beta", false));
  }

  /// The next h and memory, from p = x W + b.
  std::pair<Lazy, Lazy> next(const Lazy& p) const {
    Lowering& g = c.g;
    const auto from_state = [&](const Lazy& state, Int first, Int gates) {
      return g.add(g.product(state, u.sliced(0, first * units, gates * units)),
                   state_bias.sliced(0, first * units, gates * units));
    };
    if (cell == Cell::elman) return {activation(0, g.add(p, from_state(h, 0, 1))), memory};
    if (cell == Cell::gru) {
      const Lazy gates = activation(0, g.add(p.sliced(1, 0, 2 * units), from_state(h, 0, 2)));
      const Lazy q = c.integer("linear_before_reset", 0) != 0
                         ? g.multiply(from_state(h, 2, 1), gate(gates, 1))
                         : from_state(g.multiply(h, gate(gates, 1)), 2, 1);
      const Lazy n = activation(1, g.add(gate(p, 2), q));
      return {g.add(n, g.multiply(gate(gates, 0), g.subtract(h, n))), memory};
    }
    const Lazy z = g.add(p, from_state(h, 0, 4));
    const auto opened = [&](Int n, const Lazy& seen) {
      if (!c.has(7)) return activation(0, gate(z, n));
      return activation(0, g.add(gate(z, n), g.multiply(seen, gate(c[7].picked(0, direction), n))));
    };
    const Lazy kept = g.add(g.multiply(opened(2, memory), memory),
                            g.multiply(opened(0, memory), activation(1, gate(z, 3))));
    return {g.multiply(opened(1, kept), activation(2, kept, false)), kept};
  }

  /// Any other equations, as operations for each step.
  Lazy unrolled() {
    Lowering& g = c.g;
    const Lazy p = g.add(g.product(x, w), input_bias);
    std::vector<Lazy> outputs;
    for (Int n = 0; n < x.shape[0]; ++n) {
      const Int t = reverse ? x.shape[0] - 1 - n : n;
      g.take(1024);
      const auto [new_h, new_memory] = next(p.picked(0, t));
      const Lazy goes_on =
          c.has(4) ? g.less(static_cast<double>(t), g.reshaped(c[4], {x.shape[1], 1})) : 1.0;
      h = g.where(goes_on, new_h, h);
      memory = g.where(goes_on, new_memory, memory);
      outputs.push_back(g.where(goes_on, new_h, 0.0).with_axis(0));
    }
    if (reverse) std::ranges::reverse(outputs);
    return g.joined(outputs, 0);
  }
};

Lazy recurrent(Call& c) {
  const Cell cell = c.name == "LSTM" ? Cell::lstm : c.name == "GRU" ? Cell::gru : Cell::elman;
  const std::string_view way = c.word("direction", {"forward", "reverse", "bidirectional"});
  if (c.integer("input_forget", 0) != 0) fail("input_forget is not supported");
  const Int directions = way == "bidirectional" ? 2 : 1, units = c[2].size(2);
  const Int gates = units * (cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1);
  const bool batch_first = c.integer("layout", 0) != 0;
  const Ints order = batch_first ? Ints{1, 0, 2} : Ints{0, 1, 2};
  const Lazy x = c[0].permuted(order);
  if (x.size() == 0 || units == 0 || c[1].shape != Ints{directions, gates, x.shape[2]} ||
      c[2].shape != Ints{directions, gates, units})
    fail("its weights do not fit the shape ", text_of(c[0].shape));
  const Lazy biases = c.input_or(3, 0.0).broadcast_to({directions, 2 * gates});
  std::vector<Lazy> outputs, states, memories;
  for (Int d = 0; d < directions; ++d) {
    const auto first = [&](std::size_t input) {
      const Lazy all = c.has(input) ? c[input].permuted(order) : 0.0;
      return all.broadcast_to({directions, x.shape[1], units}).picked(0, d);
    };
    const Lazy bias = biases.picked(0, d);
    Recurrence r{c,
                 cell,
                 d,
                 units,
                 way == "reverse" || d == 1,
                 x,
                 c[1].picked(0, d),
                 c[2].picked(0, d),
                 bias.sliced(0, 0, gates),
                 bias.sliced(0, gates, gates),
                 first(5),
                 first(6)};
    outputs.push_back((r.is_usual() ? r.scanned() : r.unrolled()).with_axis(1));
    states.push_back(r.h.with_axis(0));
    memories.push_back(r.memory.with_axis(0));
  }
  c.more = {c.g.joined(states, 0).permuted(order), c.g.joined(memories, 0).permuted(order)};
  return c.g.joined(outputs, 1).moved(2, batch_first ? 0 : 2);
}

/// What part `from` of a number (0 real, 1 imaginary) gives to part `to` of its product with
/// e^(-2 pi i turns / size).
double rotation(Int from, Int to, Int turns, Int size) {
  const double angle = 2 * static_cast<double>(turns % size) / static_cast<double>(size);
  return from == to ? math::cos_pi(angle) : (to == 1 ? -1 : 1) * math::sin_pi(angle);
}

/// [rows, size, 1 or 2] to [rows, bins, 2]. Long rows are cut into `down` x `across` (Cooley and
/// Tukey): transforms down the columns, twiddle factors, and transforms across.
Lazy fourier(Lowering& g, const Lazy& x, Int bins, Int sign) {
  const Int rows = x.shape[0], size = x.shape[1], parts = x.shape[2];
  Int down = size < 128 ? 1 : static_cast<Int>(std::sqrt(size));
  while (size % down != 0) --down;
  const Int across = size / down, ends = (bins + down - 1) / down;
  Lazy z = x.moved(2, 1).with_axis(1);  // [rows, down, part, across]
  if (down > 1) {
    const Lazy first = g.generated({down * 2, down * parts}, [&](Int i) {
      const Int row = i / (down * parts), column = i % (down * parts);
      return rotation(column % parts, row % 2, sign * (row / 2) * (column / parts), down);
    });
    const Lazy twiddles = g.generated({down, 2, across, 2}, [&](Int i) {
      return rotation(i % 2, i / (2 * across) % 2, sign * (i / (4 * across)) * (i / 2 % across),
                      size);
    });
    const Lazy columns = g.reshaped(x, {rows, down, across, parts}).moved(3, 2);
    z = g.matmul(first, g.reshaped(columns, {rows, down * parts, across}));
    z = g.reshaped(z, {rows, down, 1, 2, across}).moved(3, 4);
    z = g.fold(Formula::add, z, twiddles, 1);
  }
  const Int depth = z.shape[2] * across;
  const Lazy second = g.generated({depth, 2 * ends}, [&](Int i) {
    const Int row = i / (2 * ends), column = i % (2 * ends);
    return rotation(row / across, column / ends, sign * (row % across) * (column % ends), across);
  });
  const Lazy y =
      g.reshaped(g.matmul(g.reshaped(z, {rows * down, depth}), second), {rows, down, 2, ends});
  return g.reshaped(y.permuted({0, 3, 1, 2}), {rows, ends * down, 2}).sliced(1, 0, bins);
}

/// Along the last axis but one.
Lazy transformed(Lowering& g, const Lazy& x, bool is_onesided, Int sign) {
  if (x.size() == 0 || x.size(-1) > 2) fail("its last axis must have one part or two");
  const Int size = x.size(-2), bins = is_onesided ? size / 2 + 1 : size;
  const Ints outer = part(x.shape, 0, x.rank() - 2);
  const Lazy rows = g.reshaped(x, {size_of(outer), size, x.size(-1)});
  return g.reshaped(fourier(g, rows, bins, sign), outer + Ints{bins, 2});
}

Lazy short_time_transform(Call& c) {
  const Lazy x = c[0].rank() == 2 ? c[0].with_axis(2) : c[0];
  const Int hop = c.whole(1), size = c.has(3) ? c.whole(3) : c[2].size();
  if (x.rank() != 3 || hop < 1 || size < 1 || size > x.shape[1])
    fail("frames of ", size, " at steps of ", hop, " do not fit the shape ", text_of(c[0].shape));
  const Lazy frames =
      c.g.dense(x).windows(1, (x.shape[1] - size) / hop + 1, hop, size, 1).moved(2, 3);
  const Lazy window = c.has(2) ? c.g.reshaped(c[2], {size, 1}) : 1.0;
  return transformed(c.g, c.g.multiply(frames, window), c.integer("onesided", 1) != 0, 1);
}

Lazy transform(Call& c) {
  Lowering& g = c.g;
  const Int axis = c.has(2) ? c.whole(2) : c.integer("axis", c.opset < 20 ? 1 : -2);
  const bool is_inverse = c.integer("inverse", 0) != 0, is_onesided = c.integer("onesided", 0) != 0;
  const bool mirrors = is_inverse && is_onesided;
  Lazy x = c[0].moved(axis, -2);
  const Int given = x.size(-2), size = c.has(1) ? c.whole(1) : mirrors ? 2 * given - 2 : given;
  g.take(size_of({size}));
  Ints indices = counting(size);
  for (Int& index : indices) {
    if (mirrors) index = std::min(index, size - index);
    if (index >= given) index = -1;
  }
  x = g.taken(x, -2, indices);
  if (mirrors) {  // The upper half is the conjugate of the lower.
    x = g.multiply(
        x, g.generated({size, 2}, [&](Int i) { return i % 2 == 1 && i > size ? -1.0 : 1.0; }));
  }
  Lazy y = transformed(g, x, is_onesided && !mirrors, is_inverse ? -1 : 1);
  if (is_inverse) y = g.divide(mirrors ? y.sliced(-1, 0, 1) : y, static_cast<double>(size));
  return y.moved(-2, axis);
}

Lazy cosine_window(Call& c) {
  const Int size = c.whole(0);
  const auto period = static_cast<double>(c.integer("periodic", 1) != 0 ? size : size - 1);
  const bool is_hamming = c.name == "HammingWindow";
  const double first = !is_hamming ? 0.5 : c.opset < 29 ? 21 / 46.0 : c.real("beta", 0.46);
  const double second = c.name == "BlackmanWindow" ? 0.08 : 0;
  const double middle = is_hamming && c.opset >= 29 ? c.real("alpha", 0.54) : 1 - first - second;
  c.type = type_of(c.integer("output_datatype", 1));
  return c.g.generated({size}, [&](Int i) {
    const double angle = 2 * static_cast<double>(i) / std::max(period, 1.0);
    return middle - first * math::cos_pi(angle) + second * math::cos_pi(2 * angle);
  });
}

}  // namespace

std::span<const Translation> signal_operators() {
  static constexpr Translation table[] = {
      {"BlackmanWindow HammingWindow HannWindow", cosine_window},
      {"DFT", transform},
      {"GRU LSTM RNN", recurrent},
      {"STFT", short_time_transform}};
  return table;
}

}  // namespace neuma::nn::onnx
