// Convolution and pooling, along any number of axes. ONNX has the channels first. Here
// they come last, so that a window's values lie in long runs, and a view turns the result back.
#include <neuma/nn/exchange/onnx_operators.h>

#include <algorithm>

namespace neuma::nn::onnx {
namespace {

constexpr Int vector_lanes = panel_width;

Int divided_up(Int count, Int size) { return (count + size - 1) / size; }

/// Output i reads the places i stride + k dilation - before, for each tap k.
struct Slide {
  Int taps, stride, dilation, before, after, outputs;

  Int span() const { return (taps - 1) * dilation + 1; }
};
using Slides = std::vector<Slide>;

Ints setting_of(const Call& c, std::string_view name, std::size_t count, Int least) {
  Ints values = c.list(name).value_or(Ints(count, least));
  const auto fits = [&](Int value) { return value >= least && value <= strided::most_values; };
  if (values.size() != count || !std::ranges::all_of(values, fits))
    fail(name, " ", text_of(values), " do not fit its input");
  return values;
}

std::string_view padding_of(const Call& c) {
  return c.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

/// As the attributes have them, without `outputs`.
Slides stated_slides(const Call& c, const Ints& taps) {
  const std::size_t rank = taps.size();
  if (rank == 0 || std::ssize(taps) + 2 != c[0].rank() || c[0].size() == 0 || size_of(taps) == 0)
    fail("a window of ", text_of(taps), " does not fit the shape ", text_of(c[0].shape));
  const Ints strides = setting_of(c, "strides", rank, 1), pads = setting_of(c, "pads", 2 * rank, 0);
  const Ints dilations = setting_of(c, "dilations", rank, 1);
  Slides slides;
  for (std::size_t i = 0; i < rank; ++i) {
    slides.push_back({taps[i], strides[i], dilations[i], pads[i], pads[rank + i]});
    size_of({slides[i].span()});
  }
  return slides;
}

Slides slides_of(const Call& c, const Ints& taps) {
  Slides slides = stated_slides(c, taps);
  const std::string_view padding = padding_of(c);
  for (std::size_t i = 0; i < slides.size(); ++i) {
    Slide& s = slides[i];
    const Int size = c[0].shape[i + 2];
    if (padding.starts_with("SAME")) {
      const Int all =
          std::max<Int>((divided_up(size, s.stride) - 1) * s.stride + s.span() - size, 0);
      s.before = padding == "SAME_UPPER" ? all / 2 : all - all / 2;
      s.after = all - s.before;
    }
    const Int room = size + s.before + s.after - s.span();
    const Int spare = c.integer("ceil_mode", 0) != 0 ? s.stride - 1 : 0;
    if (room + spare < 0)
      fail("a window of ", s.span(), " does not fit the shape ", text_of(c[0].shape));
    s.outputs = (room + spare) / s.stride + 1;
    if (spare > 0 && (s.outputs - 1) * s.stride >= size + s.before) --s.outputs;
  }
  return slides;
}

/// [batch, places..., channels] becomes [batch, outputs..., taps..., channels]. With few channels
/// that stay apart, the lanes are better spent on places, so a copy has the channels first.
Lazy windows_of(Lowering& g, Lazy x, const Slides& slides, double fill, bool mixes_channels) {
  Ints before(x.rank()), after(x.rank());
  for (Int axis = 1; axis <= std::ssize(slides); ++axis) {
    const Slide& s = slides[axis - 1];
    const Int reach = (s.outputs - 1) * s.stride + s.span(), size = x.shape[axis];
    const Int first = std::clamp<Int>(-s.before, 0, size);
    const Int count = std::clamp<Int>(reach - s.before, first, size) - first;
    x = x.sliced(axis, first, count);
    before[axis] = std::clamp<Int>(s.before, 0, reach);
    after[axis] = reach - before[axis] - count;
  }
  x = g.simplified(x);
  const bool pads = before != Ints(x.rank()) || after != before;
  const bool channels_last = mixes_channels || x.shape.back() >= 8;
  if (channels_last && (pads || x.elements || (x.shape.back() > 1 && x.steps.back() != 1))) {
    x = g.padded(x, before, after, fill);
  } else if (pads || x.elements) {
    for (Ints* sizes : {&before, &after})
      std::rotate(sizes->begin() + 1, sizes->end() - 1, sizes->end());
    x = g.padded(x.moved(-1, 1), before, after, fill).moved(1, -1);
  }
  for (Int axis = 1; const Slide& s : slides)
    x = x.windows(axis++, s.outputs, s.stride, s.taps, s.dilation);
  return x.moved(std::ssize(slides) + 1, -1);
}

/// With fewer filters than lanes, several neighbouring outputs share one wider window, and their
/// filters one banded (Toeplitz) matrix. This finds the number that costs least.
Int outputs_at_once(const Slides& slides, Int batch, const Lazy& w) {
  const Slide& s = slides.back();
  const Int filters = w.shape[0], others = w.size() / filters / s.taps;
  double lines = static_cast<double>(batch), least = INFINITY;
  for (std::size_t i = 0; i + 1 < slides.size(); ++i)
    lines *= static_cast<double>(slides[i].outputs);
  Int best = 1;
  for (Int n = 1; w.is_known && n * filters <= 4 * vector_lanes && n <= s.outputs; ++n) {
    const Int width = n == 1 ? s.taps : (n - 1) * s.stride + s.span();
    const double rows = lines * static_cast<double>(divided_up(s.outputs, n)) + 8;
    const double panels = static_cast<double>(divided_up(n * filters, vector_lanes)) + 0.5;
    const double cost =
        rows * panels * (static_cast<double>(width) * static_cast<double>(others) + 8);
    if (width > (1 << 18) / (others * n * filters) || cost > 0.9 * least) continue;
    least = cost;
    best = n;
  }
  return best;
}

/// One group. `w` is [filters, taps..., channels].
Lazy convolved(Lowering& g, const Lazy& x, Lazy w, const Lazy& bias, Slides slides) {
  const Int n = outputs_at_once(slides, x.shape[0], w), filters = w.shape[0];
  const Slide s = slides.back();
  if (n == 1) return g.add(g.product(windows_of(g, x, slides, 0, true), w), bias);
  const Int width = (n - 1) * s.stride + s.span();
  std::vector<Lazy> shifted;
  for (Int i = 0; i < n; ++i) {
    Ints taps(width, -1);
    for (Int k = 0; k < s.taps; ++k) taps[i * s.stride + k * s.dilation] = k;
    shifted.push_back(g.taken(w, -2, taps));
  }
  slides.back() = {width, n * s.stride, 1, s.before, 0, divided_up(s.outputs, n)};
  const Lazy y = g.product(windows_of(g, x, slides, 0, true), g.joined(shifted, 0));
  const Ints shape = part(y.shape, 0, y.rank() - 2) + Ints{y.size(-2) * n, filters};
  return g.add(g.reshaped(y, shape), bias).sliced(-2, 0, s.outputs);
}

/// Taps that meet nothing but padding go.
void trim_taps(const Lazy& x, Lazy& w, Slides& slides) {
  for (Int axis = 1; Slide & s : slides) {
    const Int early = std::max<Int>(s.before - (s.outputs - 1) * s.stride, 0);
    const Int first = std::min(divided_up(early, s.dilation), s.taps - 1);
    const Int end = std::clamp(divided_up(x.shape[axis] + s.before, s.dilation), first + 1, s.taps);
    w = w.sliced(axis++, first, s.taps = end - first);
    s.before -= first * s.dilation;
  }
}

Lazy convolved_in_groups(Lowering& g, const Lazy& x, Lazy w, const Lazy& bias, Slides slides,
                         Int groups) {
  const Int channels = w.size(-1), rank = std::ssize(slides);
  if (groups < 1 || w.size() == 0 || x.size(-1) != groups * channels || w.shape[0] % groups != 0)
    fail("its weights do not fit ", counted(x.size(-1), "channel"), " in ", groups, " groups");
  const Int filters = w.shape[0] / groups;
  const Lazy biases = bias.broadcast_to({groups * filters});
  trim_taps(x, w, slides);
  if (groups > 1 && channels == 1) {  // Depthwise: [batch, outputs..., groups, filters, taps...]
    const Lazy a = windows_of(g, x, slides, 0, false).moved(-1, rank + 1).with_axis(rank + 2);
    const Lazy b = g.reshaped(w, Ints{groups, filters} + part(w.shape, 1, rank + 1));
    const Lazy y = g.fold(Formula::add, a, b, rank);
    return g.add(g.reshaped(y, part(y.shape, 0, rank + 1) + biases.shape), biases);
  }
  // Groups that would leave lanes empty share a block-diagonal matrix.
  Int together = 1;
  while (w.is_known && together < groups &&
         (groups % together != 0 || together * filters < vector_lanes))
    ++together;
  std::vector<Lazy> parts;
  for (Int first = 0; first < groups; first += together) {
    std::vector<Lazy> blocks;
    for (Int i = 0; i < together; ++i) {
      g.take(together * channels);
      const Ints columns =
          Ints(i * channels, -1) + counting(channels) + Ints((together - 1 - i) * channels, -1);
      blocks.push_back(g.taken(w.sliced(0, (first + i) * filters, filters), -1, columns));
    }
    parts.push_back(convolved(g, x.sliced(-1, first * channels, together * channels),
                              g.joined(blocks, 0),
                              biases.sliced(0, first * filters, together * filters), slides));
  }
  return g.joined(parts, -1);
}

Ints taps_of(const Lazy& w) { return part(w.shape, w.checked(2), w.rank()); }

Lazy convolution(Call& c) {
  const Slides slides = slides_of(c, taps_of(c[1]));
  return convolved_in_groups(c.g, c[0].moved(1, -1), c[1].moved(1, -1), c.input_or(2, 0.0), slides,
                             c.integer("group", 1))
      .moved(-1, 1);
}

/// Output q stride + r is the sum over j of x[q - j] w[j stride + r]. So each phase r is a plain
/// convolution, and all of them are one with more filters.
Lazy transposed_convolution(Call& c) {
  Lowering& g = c.g;
  Slides slides = stated_slides(c, taps_of(c[1]));
  const Int rank = std::ssize(slides), groups = std::max<Int>(c.integer("group", 1), 1);
  const Int filters = c[1].shape[1], channels = c[1].shape[0] / groups;
  const Ints extra = setting_of(c, "output_padding", rank, 0);
  Ints wanted = c.list("output_shape").value_or(Ints()), phases, skips, sizes;
  if (std::ssize(wanted) == rank + 2) wanted = part(wanted, 2, rank + 2);
  if (!wanted.empty() && std::ssize(wanted) != rank)
    fail("its output_shape does not fit its input");
  // [groups, phases..., filters, taps..., channels]
  Lazy w = g.reshaped(c[1], Ints{groups, channels} + part(c[1].shape, 1, rank + 2)).moved(1, -1);
  for (Int i = 0; i < rank; ++i) {
    const Slide s = slides[i];
    const Int size = c[0].shape[i + 2], full = (size - 1) * s.stride + s.span() + extra[i];
    Int cut = s.before, length = full - s.before - s.after;
    if (!wanted.empty() || padding_of(c).starts_with("SAME")) {
      length = wanted.empty() ? size * s.stride : wanted[i];
      const Int all = std::max<Int>(full - length, 0);
      cut = padding_of(c) == "SAME_UPPER" ? all / 2 : all - all / 2;
    }
    if (size_of({length}) == 0 || cut > strided::most_values) fail("its padding leaves no output");
    const Int dilation = s.stride == 1 ? s.dilation : 1;
    const Int taps = s.stride == 1 ? s.taps : divided_up(s.span(), s.stride), axis = 2 * i + 2;
    g.take(taps * s.stride);
    Ints places(taps * s.stride, -1);
    for (Int k = 0; k < s.taps; ++k) {
      const Int place = k * s.dilation / dilation;
      places[place % s.stride * taps + taps - 1 - place / s.stride] = k;
    }
    w = g.reshaped(g.taken(w, axis, places), part(w.shape, 0, axis) + Ints{s.stride, taps} +
                                                 part(w.shape, axis + 1, w.rank()))
            .moved(axis, i + 1);
    slides[i] = {taps,     1,
                 dilation, (taps - 1) * dilation - cut / s.stride,
                 0,        divided_up(cut % s.stride + length, s.stride)};
    phases.push_back(s.stride);
    skips.push_back(cut % s.stride);
    sizes.push_back(length);
  }
  const Ints columns = Ints{groups} + phases + Ints{filters};
  Lazy bias = g.reshaped(c.input_or(2, 0.0).broadcast_to({groups * filters}),
                         Ints{groups} + Ints(rank, 1) + Ints{filters});
  bias = g.reshaped(bias.broadcast_to(columns), {size_of(columns)});
  w = g.reshaped(w, bias.shape + part(w.shape, rank + 2, w.rank()));
  Lazy y = convolved_in_groups(g, c[0].moved(1, -1), w, bias, slides, groups);
  Ints shape = {y.shape[0]};
  y = g.reshaped(y, part(y.shape, 0, rank + 1) + columns);
  for (Int i = 0; i < rank; ++i) {
    y = y.moved(rank + 2 + i, 2 * i + 2);
    shape.push_back(slides[i].outputs * phases[i]);
  }
  y = g.reshaped(y, shape + Ints{groups * filters});
  for (Int i = 0; i < rank; ++i) y = y.sliced(i + 1, skips[i], sizes[i]);
  return y.moved(-1, 1);
}

/// Where in the input each window has its largest value, or the first of them.
Lazy places_of(const Call& c, const Slides& slides, const Lazy& windows, const Lazy& largest) {
  Lowering& g = c.g;
  const Int rank = std::ssize(slides);
  Ints order = counting(rank + 2);
  if (c.integer("storage_order", 0) != 0) std::reverse(order.begin() + 2, order.end());
  const auto size = static_cast<double>(c[0].size());
  const Lazy ranks =
      g.generated(c[0].permuted(order).shape, [&](Int i) { return size - static_cast<double>(i); });
  const Lazy in_windows = windows_of(g, ranks.permuted(order).moved(1, -1), slides, 0, false);
  const Lazy is_largest = g.equal(windows, g.reshaped(largest, largest.shape + Ints(rank, 1)));
  Lazy places =
      g.subtract(size, g.fold(Formula::maximum, is_largest, in_windows.moved(-1, 1), rank));
  places.type = Type::whole;
  return places;
}

Lazy pool(Call& c) {
  Lowering& g = c.g;
  const Slides slides = slides_of(c, c.list("kernel_shape").value_or(Ints()));
  const Int rank = std::ssize(slides);
  const bool is_mean = c.name == "AveragePool",
             counts_padding = c.integer("count_include_pad", 0) != 0;
  const Lazy x =
      windows_of(g, c[0].moved(1, -1), slides, is_mean ? 0 : -INFINITY, false).moved(-1, 1);
  if (!is_mean) {
    Lazy largest = g.fold(Formula::maximum, x, 1.0, rank);
    if (c.wants(1)) c.more = {places_of(c, slides, x, largest)};
    return largest;
  }
  Lazy shares = 1.0;
  for (Int i = 0; i < rank; ++i) {
    const Slide& s = slides[i];
    const Int first = counts_padding ? 0 : s.before;
    const Int end = s.before + c[0].shape[i + 2] + (counts_padding ? s.after : 0);
    const auto share = [&](Int output) {
      const auto taps_before = [&](Int place) {
        return std::clamp<Int>(divided_up(place - output * s.stride, s.dilation), 0, s.taps);
      };
      return 1.0 / static_cast<double>(std::max<Int>(taps_before(end) - taps_before(first), 1));
    };
    const bool is_even = first == 0 && (s.outputs - 1) * s.stride + s.span() <= end;
    shares = g.multiply(
        shares, g.generated(Ints{is_even ? 1 : s.outputs} + Ints(2 * rank - 1 - i, 1), share));
  }
  return g.fold(Formula::add, x, shares, rank);
}

}  // namespace

std::span<const Translation> window_operators() {
  static constexpr Translation table[] = {{"AveragePool MaxPool", pool},
                                          {"Conv", convolution},
                                          {"ConvTranspose", transposed_convolution}};
  return table;
}

}  // namespace neuma::nn::onnx
