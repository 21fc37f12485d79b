// Charts of how values spread: histograms, violins and beeswarms.
#include <neuma/base/ranking.h>
#include <neuma/train/report/plot.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {
namespace {

using namespace plot;

/// Equal steps along the axis as it is drawn.
struct Bins {
  double start, step;
  std::size_t count;

  /// `count` for a value outside.
  std::size_t place(const Axis& axis, double value) const {
    const double bin = (warp(axis, value) - start) / step + 1e-9;
    return bin >= 0 && bin < count ? static_cast<std::size_t>(bin) : count;
  }
};

/// Without the outermost hundredth at an end where it would stretch the axis by more than half.
Range without_outliers(const std::vector<double>& ordered) {
  if (ordered.empty()) return {};
  const Range all{ordered.front(), ordered.back()};
  const std::size_t tail = ordered.size() / 100;
  const Range core{ordered[tail], ordered[ordered.size() - 1 - tail]};
  if (core.size() == 0) return all;
  return {core.low - all.low > core.size() / 2 ? core.low : all.low,
          all.high - core.high > core.size() / 2 ? core.high : all.high};
}

Bins choose_bins(const Axis& axis, const std::vector<double>& ordered) {
  Range data = without_outliers(ordered);
  if (axis.log) data.include(ordered);
  const Range range = range_of(axis, data, 0);
  const double wanted = std::clamp(2 * std::sqrt(ordered.size()), 10.0, 60.0);
  const double low = warp(axis, range.low), high = warp(axis, range.high);
  if (axis.log) return {low, (high - low) / 24 * (1 + 1e-9), 24};
  // An axis with ticks of its own has places between whole numbers, even if no value is there.
  const bool whole = axis.ticks.empty() && all_whole(ordered);
  const double step = round_step(std::max(range.size() / wanted, whole ? 1.0 : 0.0));
  // A bar for a single whole number is centred on it.
  const double start = std::floor(low / step) * step - (whole && step == 1 ? 0.5 : 0);
  return {start, step, static_cast<std::size_t>((high - start) / step + 1e-9) + 1};
}

std::vector<double> bar_heights(const Axis& axis, const Bins& bins,
                                const std::vector<double>& values, Heights heights) {
  const double size = std::count_if(values.begin(), values.end(), is_drawable);
  std::vector<double> bars(bins.count + 1);
  for (const double value : values)
    bars[bins.place(axis, value)] += heights == Heights::counts ? 1 : 100 / size;
  bars.pop_back();
  return bars;
}

Plot plot_with_rows(Frame frame, const std::vector<std::string>& names, Range x, double row_height,
                    bool whole = false) {
  frame.y = with_categories(frame.y, names);
  const Range range = range_of(frame.x, x);
  const double height = std::max(row_height * names.size(), 110.0);
  return {std::move(frame),
          range,
          {},
          {.height = height, .y_down = true, .y_grid = false, .x_whole = whole}};
}

/// A Gaussian kernel estimate at each pixel from the first of `pixels` to the last, with 1 as its
/// peak. The bandwidth is Silverman's rule: 0.9 min(deviation, quartile range / 1.34) n^(-1/5).
std::vector<double> density(const std::vector<double>& pixels) {
  const double n = pixels.size();
  std::vector<double> counts(std::lround(pixels.back() - pixels.front()) + 1);
  double sum = 0, squares = 0;
  for (const double pixel : pixels) {
    ++counts[std::lround(pixel - pixels.front())];
    sum += pixel;
    squares += pixel * pixel;
  }
  const double deviation = std::sqrt(std::max(squares / n - sum * sum / (n * n), 0.0));
  const double quartiles = (quantile(pixels, 0.75) - quantile(pixels, 0.25)) / 1.34;
  const double bandwidth = std::max(0.9 * std::min(deviation, quartiles) * std::pow(n, -0.2), 3.0);
  std::vector<double> result(counts.size());
  for (std::size_t j = 0; j < counts.size(); ++j) {
    for (std::size_t i = 0; counts[j] > 0 && i < counts.size(); ++i) {
      const double z = (1.0 * i - j) / bandwidth;
      if (std::abs(z) < 4) result[i] += counts[j] * std::exp(-z * z / 2);
    }
  }
  const double peak = *std::max_element(result.begin(), result.end());
  for (double& value : result) value /= peak;
  return result;
}

std::string violin(const Plot& plot, const Group& group, std::size_t row) {
  const std::vector<double> values = drawable_in_order(group.values);
  if (values.empty()) return "";
  std::vector<double> pixels = values;
  for (double& pixel : pixels) pixel = plot.x(pixel);
  const std::vector<double> widths = density(pixels);
  const double middle = plot.y(row), half = std::min(plot.y(row + 0.44) - middle, 30.0);
  std::string outline = 'M' + point(pixels[0], middle);
  for (std::size_t i = 0; i < 2 * widths.size(); i += 2) {  // Along the top, and back underneath.
    const bool is_top = i < widths.size();
    const std::size_t at = is_top ? i : 2 * widths.size() - 1 - i;
    outline += 'L' + point(pixels[0] + at, middle + (is_top ? -half : half) * widths[at]);
  }
  const double first = quantile(pixels, 0.25), third = quantile(pixels, 0.75);
  return path(outline + 'z',
              cat("fill='", color(row), "' fill-opacity='.45' ",
                  stroke_style(row % distinct_colors)),
              cat(group.name, ": median ", short_number(quantile(values, 0.5)), " of ",
                  counted(values.size(), "value"))) +
         path(rectangle(first, middle - 2, third - first, 4), "fill='#1c2430'") +
         path(cat('M', point(quantile(pixels, 0.5), middle), marker(0, 2.6)),
              "fill='#fff' stroke='#1c2430'");
}

// The ramp's pale end would vanish on white.
constexpr Range swarm_levels{0.15, 0.85};

/// Points that share a column step outwards in turn, squeezed to fit the fullest column in the row.
std::string swarm(const Plot& plot, const Swarm& one, std::size_t row, std::size_t stride) {
  constexpr std::size_t shades = 8, layer_size = 50;
  constexpr double spacing = 3;
  const auto column = [&](double value) -> std::size_t {
    return (plot.x(value) - plot.left()) / spacing;
  };
  std::vector<std::size_t> counts(plot.width() / spacing + 2), placed = counts;
  for (std::size_t i = 0; i < one.values.size(); i += stride) {
    if (is_drawable(one.values[i])) ++counts[column(one.values[i])];
  }
  const double half = plot.y(row + 0.38) - plot.y(row);
  const double fullest = *std::max_element(counts.begin(), counts.end());
  const double rise = std::min(spacing, 2 * half / std::max(fullest, 1.0));
  const std::vector<double> ordered = drawable_in_order(one.shades);
  // In several layers of all shades, or the last shade would cover the others in a dense swarm.
  std::vector<std::string> data(shades * (one.values.size() / stride / layer_size + 1));
  for (std::size_t i = 0; i < one.values.size(); i += stride) {
    if (!is_drawable(one.values[i])) continue;
    const std::size_t turn = placed[column(one.values[i])]++, steps = (turn + 1) / 2;
    const double y = plot.y(row) + (turn % 2 == 0 ? rise : -rise) * steps;
    double rank = 0.5;
    if (i < one.shades.size() && is_drawable(one.shades[i])) {
      const auto [first, end] = std::equal_range(ordered.begin(), ordered.end(), one.shades[i]);
      rank = ((first - ordered.begin()) + (end - ordered.begin())) / (2.0 * ordered.size());
    }
    data[i / stride / layer_size * shades + static_cast<std::size_t>(rank * shades)] +=
        cat('M', point(plot.x(one.values[i]), y), "h0");
  }
  std::string marks = "<g stroke-width='3.2' stroke-linecap='round' stroke-opacity='.8'>";
  for (std::size_t i = 0; i < data.size(); ++i) {
    const double level = swarm_levels.low + swarm_levels.size() * (i % shades) / (shades - 1);
    marks += path(data[i], cat("stroke='", heat_color_text(level), '\''));
  }
  return marks + "</g>";
}

}  // namespace

Figure histogram(const Frame& frame, const std::vector<Group>& groups, Heights heights) {
  std::vector<double> all;
  std::vector<std::string> names;
  for (const Group& group : groups) {
    all.insert(all.end(), group.values.begin(), group.values.end());
    names.push_back(group.name);
  }
  all = drawable_in_order(all);
  const Bins bins = choose_bins(frame.x, all);
  const auto edge = [&](std::size_t bin) { return unwarp(frame.x, bins.start + bin * bins.step); };
  std::vector<std::vector<double>> bars;
  Range y{0, 0};
  for (const Group& group : groups)
    y.include(bars.emplace_back(bar_heights(frame.x, bins, group.values, heights)));

  const bool in_rows = groups.size() > 2;
  if (in_rows && heights == Heights::percent_of_group) {
    names.emplace_back("all together");
    y.include(bars.emplace_back(bar_heights(frame.x, bins, all, heights)));
  }
  const Range x{edge(0), edge(bins.count)};
  Plot plot = in_rows ? plot_with_rows(frame, names, x, std::max(220.0 / groups.size(), 36.0),
                                       all_whole(all))
                      : Plot(frame, x, range_of(frame.y, y),
                             {.x_grid = false,
                              .x_whole = all_whole(all),
                              .y_whole = heights == Heights::counts});
  for (std::size_t g = 0; g < bars.size(); ++g) {
    const auto top = [&](double height) {
      return px(plot.y(in_rows ? g + 0.45 - 0.9 * height / std::max(y.high, 1e-9) : height));
    };
    std::string data = cat('M', px(plot.x(x.low)), ' ', top(0));
    for (std::size_t bin = 0; bin < bins.count; ++bin)
      data += cat('V', top(bars[g][bin]), 'H', px(plot.x(edge(bin + 1))));
    const std::string style = cat("fill='", color(g), "' fill-opacity='",
                                  groups.size() == 2 ? 0.35 : 0.6, "' stroke='", color(g), '\'');
    plot.marks += path(cat(data, 'V', top(0)), style, names[g]);
    if (!in_rows) plot.legend.add_box(names[g], style);
  }

  std::string note;
  if (in_rows)
    note = cat("The rows share a scale: the tallest bar is ", short_number(y.high),
               heights == Heights::counts ? ". " : "%. ");
  const auto is_outside = [&](double value) { return bins.place(frame.x, value) == bins.count; };
  if (const std::size_t outside = std::count_if(all.begin(), all.end(), is_outside); outside > 0) {
    note += cat("Off the axis: ", counted(outside, "value"), ". The whole range is ",
                short_number(all.front()), " to ", short_number(all.back()), '.');
  }
  return plot.finish(note);
}

Figure violin_chart(const Frame& frame, const std::vector<Group>& groups) {
  Range x;
  std::vector<std::string> names;
  for (const Group& group : groups) {
    x.include(group.values);
    names.push_back(group.name);
  }
  Plot plot = plot_with_rows(frame, names, x, std::clamp(220.0 / names.size(), 24.0, 70.0));
  for (std::size_t row = 0; row < groups.size(); ++row)
    plot.marks += violin(plot, groups[row], row);
  return plot.finish("The bar spans the quartiles, and the dot is the median.");
}

Figure beeswarm_chart(const Frame& frame, const std::vector<Swarm>& swarms,
                      std::string_view shade_title) {
  constexpr std::size_t most_points = 1000;
  Range x;
  std::vector<std::string> names;
  std::size_t stride = 1;
  for (const Swarm& one : swarms) {
    x.include(one.values);
    names.push_back(one.name);
    stride = std::max(stride, (one.values.size() + most_points - 1) / most_points);
  }
  Plot plot = plot_with_rows(frame, names, x, 26);
  if (x.low < 0 && x.high > 0) {
    plot.marks += path(cat('M', point(plot.x(0), plot.top()), 'v', px(plot.height())),
                       cat("stroke='", grey, '\''));
  }
  for (std::size_t row = 0; row < swarms.size(); ++row) {
    plot.marks += swarm(plot, swarms[row], row, stride);
  }
  if (!shade_title.empty()) plot.legend.add_ramp(shade_title, "low", "high", swarm_levels);
  return plot.finish(stride > 1 ? cat("One point in ", stride, " is drawn.") : "");
}

}  // namespace neuma::train
