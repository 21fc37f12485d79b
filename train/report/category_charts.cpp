// Charts with one value for each category: bars and the radar.
#include <neuma/base/math.h>
#include <neuma/train/report/plot.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {
namespace {

using namespace plot;

Range range_from_zero(const std::vector<Group>& groups) {
  Range range{0, 0};
  for (const Group& group : groups) range.include(group.values);
  return range;
}

/// The bars of one category share 0.8 of its slot.
Figure bars(Frame frame, const std::vector<std::string>& categories,
            const std::vector<Group>& groups, bool horizontal) {
  Axis& names = horizontal ? frame.y : frame.x;
  names = with_categories(names, categories);
  const bool whole = std::all_of(groups.begin(), groups.end(),
                                 [](const Group& group) { return all_whole(group.values); });
  const bool shows_values = horizontal && groups.size() <= 2;
  const Range range =
      range_of(horizontal ? frame.x : frame.y, range_from_zero(groups), shows_values ? 0.16 : 0.03);
  const double slot = shows_values ? 18.0 * groups.size() : 6.0 * groups.size() + 4;
  Plot plot = horizontal ? Plot(frame, range, {},
                                {.height = std::max(slot * categories.size(), 100.0),
                                 .y_down = true,
                                 .y_grid = false,
                                 .x_whole = whole})
                         : Plot(frame, {}, range, {.x_grid = false, .y_whole = whole});
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const Group& group = groups[g];
    plot.legend.add_box(group.name, fill_style(g));
    for (std::size_t i = 0; i < categories.size() && i < group.values.size(); ++i) {
      const double value = group.values[i], step = 0.8 / groups.size(), from = i - 0.4 + g * step;
      if (!is_drawable(value)) continue;
      const double x0 = plot.x(horizontal ? 0 : from),
                   x1 = plot.x(horizontal ? value : from + step);
      const double y0 = plot.y(horizontal ? from : 0),
                   y1 = plot.y(horizontal ? from + step : value);
      const std::string number = short_number(value);
      plot.marks +=
          path(rectangle(x0, y0, x1 - x0, y1 - y0), fill_style(g),
               cat(categories[i], group.name.empty() ? "" : ", ", group.name, ": ", number));
      const double after = std::max(x0, x1) + 4, room = plot.left() + plot.width() + 16 - after;
      if (shows_values && y1 - y0 >= line_height - 0.5 && text_width(number) <= room) {
        plot.marks += label(after, (y0 + y1) / 2, number, Anchor::start, room);
      }
    }
  }
  return plot.finish();
}

/// Spoke i of n points i/n of a turn clockwise from the top.
struct Radar {
  static constexpr double height = 300, radius = 118, centre_x = half_width / 2, centre_y = 150;
  std::size_t spokes;

  double x(std::size_t i, double r) const { return centre_x + r * math::sin_pi(2.0 * i / spokes); }
  double y(std::size_t i, double r) const { return centre_y - r * math::cos_pi(2.0 * i / spokes); }

  std::string polygon(const std::vector<double>& radii) const {
    std::string data;
    for (std::size_t i = 0; i < spokes; ++i) {
      data += cat(i == 0 ? 'M' : 'L', point(x(i, radii[i]), y(i, radii[i])));
    }
    return data.empty() ? data : data + 'z';
  }

  /// Labels reach outwards, so those on one side need only differ in height.
  std::string names(const std::vector<std::string>& categories) const {
    std::string text;
    double last = y(0, radius + 14);
    for (std::size_t i = 0; i < spokes; ++i) {
      const bool is_pole = i == 0 || 2 * i == spokes, is_right = 2 * i < spokes;
      const double r = radius + (is_pole ? 22 : 8), at = y(i, r);
      if (is_pole || (!is_right && 2 * i < spokes + 3)) last = -line_height;
      if (std::abs(at - last) < line_height) continue;
      if (!is_pole) last = at;
      const Anchor anchor = is_pole ? Anchor::middle : is_right ? Anchor::start : Anchor::end;
      text += label(x(i, r), at, categories[i], anchor, centre_x - radius - 10);
    }
    return text;
  }
};

}  // namespace

Figure bar_chart(const Frame& frame, const std::vector<std::string>& categories,
                 const std::vector<Group>& groups) {
  return bars(frame, categories, groups, false);
}

Figure horizontal_bar_chart(const Frame& frame, const std::vector<std::string>& categories,
                            const std::vector<Group>& groups) {
  return bars(frame, categories, groups, true);
}

Figure radar_chart(std::string title, const std::vector<std::string>& categories,
                   const std::vector<Group>& groups) {
  const Radar radar{categories.size()};
  const double highest = range_of({}, {0, range_from_zero(groups).high}, 0).high;
  const double step = round_step(highest / 5), rings = std::ceil(highest / step);
  std::string grid, marks, numbers;
  for (int ring = 1; ring <= rings; ++ring) {
    const double r = Radar::radius * ring / rings;
    grid += radar.polygon(std::vector(radar.spokes, r));
    numbers += label(Radar::centre_x - 3, Radar::centre_y - r + 9, short_number(ring * step),
                     Anchor::end, 60, "stroke='#fff' stroke-width='3' paint-order='stroke'");
  }
  for (std::size_t i = 0; i < radar.spokes; ++i) {
    grid += cat('M', point(Radar::centre_x, Radar::centre_y), 'L',
                point(radar.x(i, Radar::radius), radar.y(i, Radar::radius)));
  }
  Legend legend;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    std::vector<double> radii = groups[g].values;
    radii.resize(radar.spokes);
    for (double& r : radii) r = is_drawable(r) && r > 0 ? Radar::radius * r / (rings * step) : 0;
    marks += path(radar.polygon(radii), "fill='none' " + stroke_style(g), groups[g].name);
    legend.add_line(groups[g].name, g);
  }
  const std::string content = cat(path(grid, cat("fill='none' stroke='", grid_color, '\'')), marks,
                                  numbers, radar.names(categories));
  return legend.above(std::move(title), content, false, Radar::height);
}

}  // namespace neuma::train
