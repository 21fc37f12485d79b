// Small pictures: heat maps of spectra, beat matrices and piano rolls.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace neuma {

struct Color {
  std::uint8_t red, green, blue;
  bool operator==(const Color&) const = default;
};

/// From dark blue at 0 through teal to pale yellow at 1. Lightness rises all the way, so the order
/// survives colour blindness and grey print. Values outside are clamped, and NaN counts as 0.
Color heat_color(double level);

class Image {
 public:
  static constexpr std::size_t most_pixels = std::size_t{1} << 26;

  Image(std::size_t width, std::size_t height, Color background = {255, 255, 255});

  std::size_t width() const { return width_; }
  std::size_t height() const { return height_; }
  /// From the top left corner.
  Color& operator()(std::size_t x, std::size_t y) { return pixels_[y * width_ + x]; }
  const Color& operator()(std::size_t x, std::size_t y) const { return pixels_[y * width_ + x]; }
  /// Draws `other` with its corner at (x, y). What does not fit is left out.
  void paste(const Image& other, std::size_t x, std::size_t y);

 private:
  std::size_t width_, height_;
  std::vector<Color> pixels_;
};

struct HeatMapOptions {
  float low = 0, high = 0;  // The ends of the ramp. If equal, the least and greatest finite value.
  std::size_t cell_width = 1, cell_height = 1;
};

/// A picture of `values`, [frames, bands]: frames run to the right, and bands upwards.
Image heat_map(std::span<const float> values, std::size_t bands, HeatMapOptions options = {});

/// False in a build without stb, where the functions below throw.
bool png_available();
/// Throws now, before any long work, if this build cannot write PNG.
void check_png_available(const std::string& path);
void write_png(const std::string& path, const Image& image);

}  // namespace neuma
