// Windows that slide along time, and along a second axis, for convolution and pooling.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

enum class Padding {
  same,   // Zeros on both sides, so that each step has an output.
  valid,  // None: only whole windows have outputs.
  causal  // Zeros before the start, so that each step has an output and sees no later step.
};

/// A window slides over [time, channels] or over [time, height, channels].
enum class Dimensions { one, two };

/// Output t reads the steps t stride + k dilation - pad_before, for each tap k below `width`.
/// Transposed, input t adds to those outputs, so that a stride stretches the sequence.
struct Window {
  std::size_t width = 1, stride = 1, dilation = 1;
  Padding padding = Padding::valid;
  bool transposed = false;

  std::size_t span() const { return (width - 1) * dilation + 1; }
  std::size_t pad_before() const {
    if (padding != Padding::same) return padding == Padding::causal && !transposed ? span() - 1 : 0;
    if (!transposed) return (span() - 1) / 2;
    return span() < stride ? 0 : (span() - stride + 1) / 2;
  }
  /// It counts in 64 bits, because a stream of samples passes 2^32 within a day.
  std::uint64_t output_size(std::uint64_t size) const {
    if (padding != Padding::valid) return transposed ? size * stride : (size + stride - 1) / stride;
    if (transposed) return size == 0 ? 0 : (size - 1) * stride + span();
    return size < span() ? 0 : (size - span()) / stride + 1;
  }
  /// The step under tap k of output t. Padding lies before the start or past the end.
  std::ptrdiff_t source(std::size_t t, std::size_t k) const {
    if (!transposed) return static_cast<std::ptrdiff_t>(t * stride + k * dilation - pad_before());
    const auto stretched = static_cast<std::ptrdiff_t>(t + pad_before() - k * dilation);
    const auto factor = static_cast<std::ptrdiff_t>(stride);
    return stretched % factor == 0 ? stretched / factor : PTRDIFF_MAX;
  }
  /// Of `size` places n, those whose n stride + k dilation - pad_before is among `stretched_size`.
  struct Run {
    std::size_t first, first_stretched, count;
  };
  Run run(std::size_t k, std::size_t size, std::size_t stretched_size) const;
};

/// The rows of one step that a tap reads, for every `step`th height of the output from `first` on.
/// For the other heights it reads padding.
struct Reach {
  Matrix x;
  std::size_t first = 0, step = 1;

  /// Those heights of a matrix with a row for each.
  Matrix of(const Matrix& heights) const {
    return row_major(heights.row(first), x.rows, heights.columns, step * heights.row_step);
  }
};

/// The windows of one pass. A stream keeps each sample's last `span()` steps in a ring.
class Patches {
 public:
  Patches(const Pass& pass, const Window& along, const Window& across);

  std::size_t taps() const { return along_.width * across_.width; }
  std::size_t state_size() const { return x_.batch * along_.span() * x_.step_size(); }

  /// Calls `visit(tap, reach)` for the windows of the outputs at step t of sample b. The reach
  /// points into `x`, which is the input or its gradient. The steps of earlier blocks have none.
  template <class Visit>
  void for_taps(const Values& x, std::size_t b, std::size_t t, const Visit& visit) const {
    const auto length = static_cast<std::ptrdiff_t>(x.length(b));
    for (std::size_t k = 0, tap = 0; k < along_.width; ++k) {
      const std::ptrdiff_t step = along_.source(t, k) + shift_;
      float* const row = step >= length                           ? nullptr
                         : step >= 0                              ? x.at(b, step)
                         : state_ != nullptr && x.data == x_.data ? in_ring(b, step)
                                                                  : nullptr;
      for (std::size_t j = 0; j < across_.width; ++j, ++tap) {
        visit(tap, row == nullptr ? Reach{}
                   : is_flat_     ? Reach{row_major(row, 1, x.channels)}
                                  : reach_across(row, j));
      }
    }
  }
  /// The whole window of such an output, if the input has it in one piece; else null.
  const float* in_one_piece(std::size_t b, std::size_t t) const;
  /// Keeps the end of a stream's block, once its outputs are known.
  void remember() const;

 private:
  /// `step` counts from the start of the block, and lies within a span of it.
  float* in_ring(std::size_t b, std::ptrdiff_t step) const {
    const std::size_t span = along_.span(), slot = phase_ + step + (step < 0 ? span : 0);
    return state_ + (b * span + (slot < span ? slot : slot - span)) * x_.step_size();
  }

  Reach reach_across(float* step, std::size_t tap) const;

  const Values& x_;
  Window along_, across_;
  std::size_t heights_;  // Of the output.
  bool is_flat_;         // Whether a step is one row, which makes one row.
  float* state_;
  std::size_t phase_ = 0;     // The place in the ring of the block's first step.
  std::ptrdiff_t shift_ = 0;  // How far a stream's first window lies from a new sequence's.
};

/// For `build`: checks that a setting has one size, or one for each axis.
void check_sizes(std::string_view name, const Integers& sizes, Dimensions dimensions);
/// For `build`: checks the windows against the input, and gives the shape of their outputs.
Shape windowed_shape(std::span<const Shape> inputs, Dimensions dimensions, const Window& along,
                     const Window& across);

}  // namespace neuma::nn
