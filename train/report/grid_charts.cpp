// Charts that show a matrix as colours.
#include <neuma/base/bytes.h>
#include <neuma/base/image.h>
#include <neuma/base/markup.h>
#include <neuma/train/report/plot.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {
namespace {

using namespace plot;

/// Fills the plot with `levels`, [rows, columns] from the bottom up, as a BMP picture with the heat
/// ramp for its palette: a byte a cell, and no need of stb.
std::string picture(const Plot& plot, const std::vector<double>& levels, std::size_t columns) {
  const std::size_t rows = levels.size() / columns, stride = (columns + 3) / 4 * 4;
  constexpr std::size_t start = 14 + 40 + 4 * 256;
  std::string bytes = "BM";
  // File size, 0, offset of the pixels; header size, width, height, one plane of 8 bits, defaults.
  for (const std::size_t field : std::initializer_list<std::size_t>{
           start + rows * stride, 0, start, 40, columns, rows, 8 << 16 | 1, 0, 0, 0, 0, 0, 0}) {
    append_unsigned(bytes, field, 4, Endian::little);
  }
  for (int i = 0; i < 256; ++i) {
    const Color c = heat_color(i / 255.0);
    append_unsigned(bytes, c.red << 16 | c.green << 8 | c.blue, 4, Endian::little);
  }
  bytes.resize(start + rows * stride);
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const double level = levels[i] > 0 ? std::min(levels[i], 1.0) : 0;
    bytes[start + i / columns * stride + i % columns] = static_cast<char>(std::lround(255 * level));
  }
  return cat("<image x='", px(plot.left()), "' y='", px(plot.top()), "' width='", px(plot.width()),
             "' height='", px(plot.height()),
             "' preserveAspectRatio='none' href='data:image/bmp;base64,", base64(bytes), "'/>\n");
}

/// The means of `values`, [frames, bands], over a coarser grid, as [rows, columns].
std::vector<double> shrink(std::span<const float> values, std::size_t bands, std::size_t rows,
                           std::size_t columns) {
  const std::size_t frames = values.size() / bands;
  std::vector<double> sums(rows * columns), counts = sums;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const std::size_t column = frame * columns / frames;
    for (std::size_t band = 0; band < bands; ++band) {
      const float value = values[frame * bands + band];
      if (!std::isfinite(value)) continue;
      const std::size_t cell = band * rows / bands * columns + column;
      sums[cell] += value;
      ++counts[cell];
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] /= counts[i];
  return sums;
}

}  // namespace

Figure matrix_chart(const Frame& frame, const std::vector<std::string>& rows,
                    const std::vector<std::string>& columns, std::span<const double> values,
                    std::string_view shade_title, bool shade_by_row) {
  constexpr std::size_t most_cells_with_names = 2500;
  Frame named = frame;
  named.x = with_categories(frame.x, columns);
  named.y = with_categories(frame.y, rows);
  const double height =
      std::clamp(18.0 * rows.size(), std::min(220.0, 55.0 * rows.size() + 55), 900.0);
  Plot plot(named, {}, {}, {.height = height, .y_down = true, .x_grid = false, .y_grid = false});
  Range range{0, 0};
  range.include(values);
  range = shade_by_row ? Range{0, 1} : range_of({}, range, 0);
  // The ramp runs backwards here, so that the many small cells are pale and print with little ink.
  plot.legend.add_ramp(shade_title, short_number(range.low), short_number(range.high), {1, 0});

  std::vector<double> levels(rows.size() * columns.size(), 1);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const std::span<const double> row = values.subspan(r * columns.size(), columns.size());
    double total = 0;
    for (const double value : row) total += value;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (!is_drawable(row[c])) continue;
      const double shade = shade_by_row && total > 0 ? row[c] / total : row[c];
      const double level = 1 - (shade - range.low) / range.size();
      levels[(rows.size() - 1 - r) * columns.size() + c] = level;
      if (levels.size() > most_cells_with_names) continue;
      const double left = plot.x(c - 0.5), width = plot.x(c + 0.5) - left;
      const double top = plot.y(r - 0.5), tall = plot.y(r + 0.5) - top;
      const std::string number = short_number(row[c]);
      plot.marks += path(rectangle(left, top, width, tall),
                         cat("fill='", heat_color_text(level), "' stroke='#fff'"),
                         cat(rows[r], ", ", columns[c], ": ", number));
      if (text_width(number) + 2 > width || tall < line_height) continue;
      plot.marks += label(plot.x(c), plot.y(r), number, Anchor::middle, width,
                          level < 0.48 ? "class='light'" : "");
    }
  }
  if (levels.size() > most_cells_with_names) plot.marks = picture(plot, levels, columns.size());
  return plot.finish();
}

Figure heat_map_chart(const Frame& frame, std::span<const float> values, std::size_t bands,
                      std::string_view shade_title) {
  const std::size_t frames = bands > 0 ? values.size() / bands : 0;
  Plot plot(frame, {0, 1.0 * frames}, {0, 1.0 * bands}, {.x_grid = false, .y_grid = false});
  if (frames == 0) return plot.finish();
  const std::size_t columns = std::min<std::size_t>(frames, plot.width());
  std::vector<double> levels =
      shrink(values, bands, std::min<std::size_t>(bands, plot.height()), columns);
  Range range;
  range.include(levels);
  range = range_of({}, range, 0);
  for (double& level : levels) level = (level - range.low) / range.size();
  plot.marks = picture(plot, levels, columns);
  plot.legend.add_ramp(shade_title, short_number(range.low), short_number(range.high));
  return plot.finish();
}

}  // namespace neuma::train
