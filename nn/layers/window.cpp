#include <neuma/base/error.h>
#include <neuma/nn/layers/window.h>

#include <algorithm>

namespace neuma::nn {

Window::Run Window::run(std::size_t k, std::size_t size, std::size_t stretched_size) const {
  const std::size_t ahead = k * dilation, behind = pad_before();
  const auto places_before = [&](std::size_t end) {
    return end + behind > ahead ? std::min(divide_up(end + behind - ahead, stride), size) : 0;
  };
  const std::size_t first = places_before(0), count = places_before(stretched_size) - first;
  return count > 0 ? Run{first, first * stride + ahead - behind, count} : Run{};
}

Patches::Patches(const Pass& pass, const Window& along, const Window& across)
    : x_(pass.input()),
      along_(along),
      across_(across),
      heights_(pass.output.spatial),
      is_flat_(x_.spatial == 1 && heights_ == 1 && across.width == 1),
      state_(pass.state) {
  if (pass.position == 0) return;
  phase_ = pass.position % along.span();
  if (along.transposed) return;
  shift_ =
      static_cast<std::ptrdiff_t>(along.output_size(pass.position) * along.stride - pass.position);
}

Reach Patches::reach_across(float* step, std::size_t tap) const {
  const std::size_t channels = x_.channels;
  if (across_.transposed) {
    const auto [input, output, count] = across_.run(tap, x_.spatial, heights_);
    return {row_major(step + input * channels, count, channels), output, across_.stride};
  }
  const auto [output, input, count] = across_.run(tap, heights_, x_.spatial);
  return {row_major(step + input * channels, count, channels, across_.stride * channels), output};
}

const float* Patches::in_one_piece(std::size_t b, std::size_t t) const {
  if (!is_flat_ || along_.transposed || along_.dilation > 1) return nullptr;
  const std::ptrdiff_t first = along_.source(t, 0) + shift_;
  return first >= 0 && first + along_.width <= x_.length(b) ? x_.at(b, first) : nullptr;
}

void Patches::remember() const {
  const std::size_t span = along_.span();
  for (std::size_t b = 0; state_ != nullptr && b < x_.batch; ++b) {
    for (std::size_t t = x_.time > span ? x_.time - span : 0; t < x_.time; ++t) {
      copy(in_ring(b, static_cast<std::ptrdiff_t>(t < span ? t : t % span)), x_.at(b, t),
           x_.step_size());
    }
  }
}

void check_sizes(std::string_view name, const Integers& sizes, Dimensions dimensions) {
  if (sizes.size() != 1 && (sizes.size() != 2 || dimensions == Dimensions::one))
    fail(name, " must be one number", dimensions == Dimensions::two ? " or two" : "");
  for (const int size : sizes) {
    if (size < 0) fail(name, " must not be negative");
    check_size(name, size);
  }
}

Shape windowed_shape(std::span<const Shape> inputs, Dimensions dimensions, const Window& along,
                     const Window& across) {
  const Shape& input = dimensions == Dimensions::one ? one_sequence(inputs) : one_input(inputs);
  if (dimensions == Dimensions::two && input.rank() != 3) {
    fail("expected [time, height, channels], found ", input.text(),
         input.rank() == 2 ? "; \"reshape 0 0 1\" makes one channel of a sequence" : "");
  }
  Shape output = input;
  for (std::size_t axis = 0; axis + 1 < input.rank(); ++axis) {
    const Window& window = axis == 0 ? along : across;
    check_size("the window's span", window.span());
    if (input[axis] == any_length) continue;
    output = output.with(axis, window.output_size(input[axis]));
    if (output[axis] == 0)
      fail("a window of ", window.span(), " steps does not fit the shape ", input.text());
  }
  return output;
}

}  // namespace neuma::nn
