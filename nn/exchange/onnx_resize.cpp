// Resize and Upsample: each axis in turn is a weighted sum of the input's nearest values.
#include <neuma/nn/exchange/onnx_operators.h>

#include <algorithm>

namespace neuma::nn::onnx {
namespace {

/// How Resize makes one axis of `size` values into `length`.
struct Stretch {
  Int size, length;
  double scale, first = 0, last = 1;  // The last two are the region to crop to.

  /// The place in the input of output i.
  double source(std::string_view rule, Int output) const {
    const auto i = static_cast<double>(output), n = static_cast<double>(size);
    const double exact = scale * n, half_pixel = (i + 0.5) / scale - 0.5;
    const auto gaps = static_cast<double>(length - 1);
    if (rule == "asymmetric") return i / scale;
    if (rule == "tf_half_pixel_for_nn") return (i + 0.5) / scale;
    if (rule == "align_corners") return length > 1 ? i * (n - 1) / gaps : 0;
    if (rule == "pytorch_half_pixel") return length > 1 ? half_pixel : 0;
    if (rule == "half_pixel") return half_pixel;
    if (rule == "half_pixel_symmetric")
      return n / 2 * (1 - static_cast<double>(length) / exact) + half_pixel;
    return (n - 1) * (length > 1 ? first + i * (last - first) / gaps : (first + last) / 2);
  }
};

/// Keys, "Cubic Convolution Interpolation for Digital Image Processing", or the triangle.
double interpolation_weight(bool is_cubic, double a, double distance) {
  const double d = std::abs(distance);
  if (!is_cubic) return std::max(1 - d, 0.0);
  return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

Lazy stretched(const Call& c, const Lazy& x, Int axis, const Stretch& s, std::string_view rule) {
  const std::string_view mode = c.word("mode", {"nearest", "linear", "cubic"});
  const std::string_view rounding =
      c.opset < 11
          ? "floor"
          : c.word("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const double narrowing = c.integer("antialias", 0) != 0 ? std::min(s.scale, 1.0) : 1;
  const auto half =
      static_cast<Int>(std::min(std::ceil((mode == "cubic" ? 2 : 1) / narrowing), 1e9));
  const Int taps = mode == "nearest" ? 1 : 2 * half;
  const bool excludes = c.integer("exclude_outside", 0) != 0;
  const double a = c.real("cubic_coeff_a", -0.75);
  c.g.take(size_of({s.length, taps}));
  Ints indices;
  std::vector<Element> weights;
  for (Int i = 0; i < s.length; ++i) {
    const double exact = s.source(rule, i), at = std::abs(exact) < 1e9 ? exact : 0;
    const double whole = taps > 1 || rounding == "floor"    ? std::floor(at)
                         : rounding == "ceil"               ? std::ceil(at)
                         : rounding == "round_prefer_floor" ? std::ceil(at - 0.5)
                                                            : std::floor(at + 0.5);
    double sum = 0;
    for (Int k = 0; k < taps; ++k) {
      const Int index = static_cast<Int>(whole) + k - (taps - 1) / 2;
      indices.push_back(std::clamp<Int>(index, 0, s.size - 1));
      const double distance = (static_cast<double>(index) - at) * narrowing;
      weights.emplace_back(excludes && index != indices.back()
                               ? 0
                               : interpolation_weight(mode == "cubic", a, distance));
      sum += weights.back().number();
    }
    for (Element& weight : std::span(weights).last(taps)) weight = weight.number() / sum;
  }
  Lazy y = c.g.taken(x, axis, indices);
  if (taps == 1) return y;
  const Ints rest = part(x.shape, axis + 1, x.rank());
  const Lazy by_tap = c.g.reshaped(y, part(x.shape, 0, axis) + Ints{s.length, taps} + rest);
  const Lazy shares(Ints{s.length} + Ints(rest.size(), 1) + Ints{taps}, std::move(weights));
  return c.g.fold(Formula::add, by_tap.moved(axis + 1, -1), shares, 1);
}

Lazy resize(Call& c) {
  Lazy y = c[0], is_inside = 1.0;
  const Ints axes = c.axes(y).value_or(counting(y.rank()));
  const std::string_view rule =
      c.opset < 11
          ? "asymmetric"
          : c.word("coordinate_transformation_mode",
                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  const bool crops = rule == "tf_crop_and_resize", has_sizes = c.has(3) && c[3].size() > 0;
  const std::vector<double> given = c.numbers(has_sizes ? 3 : c.opset < 11 ? 1 : 2);
  const std::vector<double> region = crops ? c.numbers(1) : std::vector<double>();
  if (given.size() != axes.size() || (crops && region.size() != 2 * axes.size()) || y.size() == 0)
    fail("it needs a scale or a size for each axis");
  std::vector<double> scales = given;
  for (std::size_t i = 0; has_sizes && i < axes.size(); ++i)
    scales[i] /= static_cast<double>(y.shape[axes[i]]);
  const std::string_view policy =
      c.word("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (has_sizes && policy != "stretch" && !scales.empty())
    scales.assign(axes.size(),
                  policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double exact = scales[i] * static_cast<double>(y.shape[axes[i]]);
    if (!(exact > 0 && exact < 1e9)) fail("a scale is out of range: ", scales[i]);
    // A scale is a float, so a product that is meant to be whole may fall just short.
    const auto length = static_cast<Int>(has_sizes ? exact + 0.5 : static_cast<float>(exact));
    Stretch s = {y.shape[axes[i]], length, scales[i]};
    if (!crops && s.scale == 1) continue;
    if (crops) {
      s.first = region[i];
      s.last = region[i + axes.size()];
      const auto inside = [&](Int to) {
        return s.source(rule, to) >= 0 && s.source(rule, to) <= static_cast<double>(s.size - 1)
                   ? 1.0
                   : 0.0;
      };
      is_inside = c.g.multiply(
          is_inside, c.g.generated(Ints{length} + Ints(y.rank() - 1 - axes[i], 1), inside));
    }
    y = stretched(c, y, axes[i], s, rule);
  }
  return crops ? c.g.where(is_inside, y, c.real("extrapolation_value", 0)) : y;
}

}  // namespace

std::span<const Translation> resize_operators() {
  static constexpr Translation table[] = {{"Resize Upsample", resize}};
  return table;
}

}  // namespace neuma::nn::onnx
