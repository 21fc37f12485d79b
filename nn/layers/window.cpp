#include <neuma/base/error.h>
#include <neuma/nn/layers/window.h>

namespace neuma::nn {

Patches::Patches(const Pass& pass, const Window& along, const Window& across)
    : x_(pass.input()), along_(along), across_(across), state_(pass.state) {
  if (pass.position == 0) return;
  phase_ = pass.position % along.span();
  if (along.transposed) return;
  shift_ =
      static_cast<std::ptrdiff_t>(along.output_size(pass.position) * along.stride - pass.position);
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
