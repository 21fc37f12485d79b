// What the charts share: scales, axes, colours and SVG. Lengths are in pixels, and y runs down.
#pragma once

#include <neuma/base/text.h>
#include <neuma/train/report/charts.h>

namespace neuma::train::plot {

inline constexpr double half_width = 480, full_width = 992, line_height = 14;
inline constexpr std::string_view grey = "#aab1bb", grid_color = "#e4e7eb";

/// Finite, and small enough to subtract and square.
inline bool is_drawable(double value) { return value > -1e100 && value < 1e100; }

struct Range {
  double low = 1e100, high = -1e100;

  void include(double value);
  void include(std::span<const double> values);
  bool empty() const { return low > high; }
  double size() const { return high - low; }
};

/// The least of 1, 2, 5, 10, 20 and so on, up or down, that reaches `least`.
double round_step(double least);
/// A value's place along an axis, before scaling to pixels; and back.
double warp(const Axis& axis, double value);
double unwarp(const Axis& axis, double place);
/// The axis's own range; else that of the data with a margin, which does not cross zero.
Range range_of(const Axis& axis, Range data, double margin = 0.03);
/// Gives each category a slot of width 1 around 0, 1, 2...
Axis with_categories(Axis axis, const std::vector<std::string>& categories);

/// A coordinate, to a tenth of a pixel.
std::string px(double value);
std::string point(double x, double y);
/// Path data.
std::string rectangle(double left, double top, double width, double height);
/// Path data for the marker of the series at `index`, from its centre.
std::string marker(std::size_t index, double radius);
std::string_view color(std::size_t index);
std::string heat_color_text(double level);
/// The attributes of a line, and of a bar, for the series at `index`.
std::string stroke_style(std::size_t index);
std::string fill_style(std::size_t index);
/// `hover` is plain text.
std::string path(std::string_view data, std::string_view attributes, std::string_view hover = "");

/// No less than the width of a label in the usual sans-serif fonts.
double text_width(std::string_view text);
enum class Anchor { start, middle, end };
/// A label centred on y. If wider than `room` it loses its middle, and shows whole on hover.
std::string label(double x, double y, std::string_view text, Anchor anchor, double room,
                  std::string_view attributes = "");
std::string moved(std::string_view svg, double x, double y);

class Legend {
 public:
  /// Entries without a name are left out.
  void add_line(std::string_view name, std::size_t index);
  void add_marker(std::string_view name, std::size_t index);
  void add_box(std::string_view name, std::string_view attributes);
  /// The heat ramp between two levels.
  void add_ramp(std::string_view title, std::string_view low, std::string_view high,
                Range levels = {0, 1});
  /// A chart's SVG `content` under this legend.
  Figure above(std::string title, std::string_view content, bool wide, double height) const;

 private:
  void add(std::string_view name, std::string_view symbol);

  /// A page lets the browser lay the entries out; a picture has to do that itself.
  struct Drawn {
    std::string svg;
    double width;
  };
  std::string entries_;
  std::vector<Drawn> drawn_;
};

/// A plotting area with its two axes. Draw into `marks`, then `finish`.
class Plot {
 public:
  struct Options {
    double height = 220;  // Unless the frame gives one.
    bool y_down = false;  // For rows of categories.
    bool x_grid = true, y_grid = true;
    bool x_whole = false, y_whole = false;  // No ticks between whole numbers.
  };
  Plot(Frame frame, Range x, Range y, Options options);

  /// A value's pixel, kept within the area.
  double x(double value) const;
  double y(double value) const;
  double left() const { return left_; }
  double top() const { return top_; }
  double width() const { return width_; }
  double height() const { return height_; }

  Figure finish(std::string note = "") const;

  std::string marks;
  Legend legend;

 private:
  bool x_labels_are_upright() const;
  std::string x_axis(bool upright) const;
  std::string y_axis() const;

  Frame frame_;
  Range x_, y_;
  Options options_;
  bool names_on_x_;
  double page_width_, left_ = 0, top_ = 8, width_ = 0, height_;
};

/// Remembers the pixels drawn on, so that a mark which would show nothing new can be left out.
class Coverage {
 public:
  explicit Coverage(const Plot& plot);
  /// Whether the pixel was free.
  bool claim(double x, double y);

 private:
  std::size_t columns_;
  std::vector<char> taken_;
};

bool all_whole(std::span<const double> values);
std::vector<double> drawable_in_order(std::span<const double> values);

}  // namespace neuma::train::plot
