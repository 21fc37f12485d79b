// Charts of things that have a place in the plane: lines, points and blocks.
#include <neuma/base/ranking.h>
#include <neuma/train/report/plot.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {
namespace {

using namespace plot;

bool has_point(const Series& series, std::size_t i) {
  return i < series.y.size() && is_drawable(series.x[i]) && is_drawable(series.y[i]);
}

Plot plot_for(const Frame& frame, const std::vector<Series>& series, double x_margin,
              double height) {
  Range x, y;
  Plot::Options options{.height = height, .x_whole = true, .y_whole = true};
  for (const Series& one : series) {
    x.include(one.x);
    y.include(one.y);
    options.x_whole &= all_whole(one.x);
    options.y_whole &= all_whole(one.y);
  }
  options.y_whole &= y.size() > 2;  // Accuracy that stays at 1 is not a count.
  return {frame, range_of(frame.x, x, x_margin), range_of(frame.y, y), options};
}

/// Of the points within one pixel's width, only the first, highest, lowest and last show.
std::string line_data(const Plot& plot, const Series& series) {
  std::string data;
  for (std::size_t first = 0, end = 1; first < series.x.size(); first = end++) {
    if (!has_point(series, first)) continue;
    const double x = plot.x(series.x[first]);
    Range heights;
    heights.include(series.y[first]);
    while (end < series.x.size() && has_point(series, end) &&
           std::abs(plot.x(series.x[end]) - x) < 1) {
      heights.include(series.y[end++]);
    }
    const bool starts = first == 0 || !has_point(series, first - 1);
    const bool is_alone = starts && (end == series.x.size() || !has_point(series, end));
    data += cat(starts ? 'M' : 'L', point(x, plot.y(series.y[first])));
    if (end > first + 1) {
      data += cat('V', px(plot.y(heights.low)), 'V', px(plot.y(heights.high)), 'V',
                  px(plot.y(series.y[end - 1])));
    }
    if (is_alone) data += marker(0, 1.4);
  }
  return data;
}

std::vector<std::size_t> longest_first(const std::vector<Series>& series) {
  std::vector<double> sizes;
  for (const Series& one : series) sizes.push_back(one.x.size());
  return largest_first(sizes);
}

void merge_smallest(std::vector<Series>& series, std::size_t most) {
  if (series.size() <= most) return;
  std::vector<Series> kept;
  Series rest{cat(series.size() - most + 1, " others")};
  for (const std::size_t index : longest_first(series)) {
    Series& one = series[index];
    if (kept.size() + 1 < most) {
      kept.push_back(std::move(one));
      continue;
    }
    for (std::size_t i = 0; i < one.x.size() && i < one.y.size(); ++i) {
      rest.x.push_back(one.x[i]);
      rest.y.push_back(one.y[i]);
      rest.hover.push_back(i < one.hover.size() ? cat(one.hover[i], " (", one.name, ')')
                                                : one.name);
    }
  }
  kept.push_back(std::move(rest));
  series = std::move(kept);
}

}  // namespace

Figure line_chart(const Frame& frame, const std::vector<Series>& series) {
  Plot plot = plot_for(frame, series, 0, 220);
  for (std::size_t i = 0; i < series.size(); ++i) {
    plot.marks +=
        path(line_data(plot, series[i]), "fill='none' " + stroke_style(i), series[i].name);
    plot.legend.add_line(series[i].name, i);
  }
  return plot.finish();
}

Figure scatter_chart(const Frame& frame, std::vector<Series> series) {
  constexpr std::size_t most_points = 25000;
  merge_smallest(series, 4 * distinct_colors);
  Plot plot = plot_for(frame, series, 0.03, frame.wide ? 560 : 260);
  std::size_t total = 0;
  for (std::size_t i = 0; i < series.size(); ++i) {
    total += series[i].x.size();
    plot.legend.add_marker(series[i].name, i);
  }
  const std::size_t stride = total / most_points + 1;
  const double radius =
      std::clamp(0.2 * std::sqrt(plot.width() * plot.height() / (total + 1)), 1.4, 3.4);
  for (const std::size_t index : longest_first(series)) {  // So that small series stay in sight.
    const Series& one = series[index];
    const std::string shape = marker(index, radius);
    Coverage coverage(plot);
    std::string unnamed;
    plot.marks += cat("<g fill='", color(index), "' fill-opacity='.7'",
                      one.hover.empty() ? ">" : " class='hover'>");
    for (std::size_t i = 0; i < one.x.size(); i += stride) {
      if (!has_point(one, i)) continue;
      const double x = plot.x(one.x[i]), y = plot.y(one.y[i]);
      if (i < one.hover.size()) {
        plot.marks += path(cat('M', point(x, y), shape), "", one.hover[i]);
      } else if (coverage.claim(x, y)) {
        unnamed += cat('M', point(x, y), shape);
      }
    }
    plot.marks += path(unnamed, "") + "</g>";
  }
  return plot.finish(stride > 1 ? cat("One in ", stride, " of the ", total, " points is drawn.")
                                : "");
}

Figure block_chart(const Frame& frame, const std::vector<Blocks>& groups) {
  Range x, y;
  for (const Blocks& group : groups) {
    for (const Block& block : group.blocks) {
      x.include(block.start);
      x.include(block.end);
      y.include(block.row - 1.0);
      y.include(block.row + 1.0);
    }
  }
  Plot plot(frame, x, y, {.height = 320, .y_whole = true});
  std::size_t colors = 0;
  for (const Blocks& group : groups) {
    Coverage coverage(plot);
    std::string data;
    for (const Block& block : group.blocks) {
      if (!is_drawable(block.start) || !is_drawable(block.end)) continue;
      const double left = plot.x(block.start), right = plot.x(block.end);
      const double top = plot.y(block.row + 0.45), bottom = plot.y(block.row - 0.45);
      bool shows = coverage.claim(left, top);
      for (int i = 1; left + i < right; ++i) shows |= coverage.claim(left + i, top);
      // A little short, so that repeated notes stay apart.
      const double width = std::max(right - left - 0.4, 0.8);
      if (shows) data += rectangle(left, top, width, std::max(bottom - top, 1.0));
    }
    const std::string style = group.muted ? cat("fill='", grey, '\'') : fill_style(colors++);
    plot.marks += path(data, style, group.name);
    plot.legend.add_box(group.name, style);
  }
  return plot.finish();
}

}  // namespace neuma::train
