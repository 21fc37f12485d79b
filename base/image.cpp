#include <neuma/base/error.h>
#include <neuma/base/image.h>

#include <algorithm>
#include <cmath>

namespace neuma {

Color heat_color(double level) {
  constexpr Color stops[] = {{14, 16, 48},   {38, 60, 128},   {30, 116, 148},
                             {72, 168, 136}, {182, 208, 102}, {254, 246, 178}};
  constexpr std::size_t steps = std::size(stops) - 1;
  const double position = (level > 0 ? std::min(level, 1.0) : 0) * steps;
  const std::size_t step = std::min(static_cast<std::size_t>(position), steps - 1);
  const auto blend = [&](std::uint8_t Color::*channel) {
    const double from = stops[step].*channel, to = stops[step + 1].*channel;
    return static_cast<std::uint8_t>(std::lround(from + (to - from) * (position - step)));
  };
  return {blend(&Color::red), blend(&Color::green), blend(&Color::blue)};
}

Image::Image(std::size_t width, std::size_t height, Color background)
    : width_(width), height_(height) {
  if (width == 0 || height == 0 || width > most_pixels / height) {
    fail("a picture must have 1 to ", most_pixels, " pixels, not ", width, " by ", height);
  }
  pixels_.assign(width * height, background);
}

void Image::paste(const Image& other, std::size_t x, std::size_t y) {
  for (std::size_t j = 0; j < other.height_ && y + j < height_; ++j) {
    for (std::size_t i = 0; i < other.width_ && x + i < width_; ++i) {
      (*this)(x + i, y + j) = other(i, j);
    }
  }
}

Image heat_map(std::span<const float> values, std::size_t bands, HeatMapOptions options) {
  const std::size_t frames = bands > 0 ? values.size() / bands : 0;
  Image image(frames * options.cell_width, bands * options.cell_height);
  float low = options.low, high = options.high;
  if (low == high) {
    low = INFINITY;
    high = -INFINITY;
    for (const float value : values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  for (std::size_t y = 0; y < image.height(); ++y) {
    const std::size_t band = bands - 1 - y / options.cell_height;
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const Color color = heat_color((values[frame * bands + band] - low) / (high - low));
      std::fill_n(&image(frame * options.cell_width, y), options.cell_width, color);
    }
  }
  return image;
}

}  // namespace neuma
