// The measuring half of plot.h: ranges, ticks and axes.
#include <neuma/base/ranking.h>
#include <neuma/train/report/plot.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace neuma::train::plot {
namespace {

constexpr double longest_label = 190, longest_upright_label = 120;

double widest_label(const std::vector<Tick>& ticks) {
  double widest = 0;
  for (const Tick& tick : ticks) widest = std::max(widest, text_width(tick.label));
  return widest;
}

std::string tick_label(double value, double step) {
  if (step >= 1e-5 && step < 1e6) {
    return fixed(value, std::max(0.0, std::ceil(-std::log10(step) - 0.01)));
  }
  return value == 0 ? "0" : cat(static_cast<float>(value));
}

std::vector<Tick> linear_ticks(Range range, double count, bool whole) {
  const double step = round_step(std::max(range.size() / count, whole ? 1.0 : 0.0));
  std::vector<Tick> ticks;
  for (double i = std::ceil(range.low / step - 1e-6); i <= range.high / step + 1e-6; ++i) {
    ticks.push_back({i * step, tick_label(i * step, step)});
  }
  return ticks;
}

/// Zero and the powers of ten; also their doubles and fivefolds, if those are few.
std::vector<Tick> log_ticks(Range range) {
  const bool is_narrow = std::max(-range.low, range.high) < 100 || range.high < 100 * range.low;
  std::vector<Tick> ticks;
  const auto add = [&](double value) {
    if (value >= range.low && value <= range.high) ticks.push_back({value, short_number(value)});
  };
  std::vector<double> sizes = {1};
  while (sizes.back() < std::max(-range.low, range.high)) {
    sizes.push_back(is_narrow ? round_step(sizes.back() * 1.5) : sizes.back() * 10);
  }
  for (std::size_t i = sizes.size(); i-- > 0;) add(-sizes[i]);
  add(0);
  for (const double size : sizes) add(size);
  return ticks;
}

std::vector<Tick> ticks_of(const Axis& axis, Range range, double count, bool whole) {
  std::vector<Tick> ticks = axis.log && axis.ticks.empty() ? log_ticks(range) : axis.ticks;
  std::erase_if(ticks, [&](const Tick& t) { return t.value < range.low || t.value > range.high; });
  return axis.ticks.empty() && ticks.size() < 2 ? linear_ticks(range, count, whole) : ticks;
}

/// From 0 at the range's low end to 1 at its high end.
double share(const Axis& axis, Range range, double value) {
  const double low = warp(axis, range.low), high = warp(axis, range.high);
  return std::clamp((warp(axis, value) - low) / (high - low), 0.0, 1.0);
}

std::string stroke(std::string_view with) { return cat("fill='none' stroke='", with, '\''); }

}  // namespace

void Range::include(double value) {
  if (!is_drawable(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

void Range::include(std::span<const double> values) {
  for (const double value : values) include(value);
}

double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least * (1 - 1e-9)) return factor * power;
  }
  return 10 * power;
}

double warp(const Axis& axis, double value) {
  return axis.log ? std::copysign(std::log1p(std::abs(value)), value) : value;
}

double unwarp(const Axis& axis, double place) {
  return axis.log ? std::copysign(std::expm1(std::abs(place)), place) : place;
}

Range range_of(const Axis& axis, Range data, double margin) {
  const bool is_given = axis.low < axis.high && is_drawable(axis.low) && is_drawable(axis.high);
  if (is_given) data = {axis.low, axis.high};
  if (data.empty()) return {0, 1};
  const double size = std::max(-data.low, data.high);
  if (size < 1e-100) return {0, 1};
  if (data.size() <= 1e-6 * size) return {data.low - size / 10, data.high + size / 10};
  if (is_given) return data;
  const double low = warp(axis, data.low), high = warp(axis, data.high);
  Range range{unwarp(axis, low - margin * (high - low)),
              unwarp(axis, high + margin * (high - low))};
  if (data.low >= 0) range.low = std::max(range.low, 0.0);
  if (data.high <= 0) range.high = std::min(range.high, 0.0);
  return range;
}

Axis with_categories(Axis axis, const std::vector<std::string>& categories) {
  axis = {axis.title, -0.5, std::max<double>(categories.size(), 1) - 0.5};
  for (std::size_t i = 0; i < categories.size(); ++i)
    axis.ticks.push_back({1.0 * i, categories[i]});
  return axis;
}

Plot::Plot(Frame frame, Range x, Range y, Options options)
    : frame_(std::move(frame)),
      x_(range_of(frame_.x, x, 0)),
      y_(range_of(frame_.y, y, 0)),
      options_(options),
      names_on_x_(!frame_.x.ticks.empty()),
      page_width_(frame_.wide ? full_width : half_width),
      height_(frame_.height > 0 ? frame_.height : options.height) {
  frame_.y.ticks = ticks_of(frame_.y, y_, std::max(2.5, height_ / 32), options.y_whole);
  left_ = std::ceil(26 + std::clamp(widest_label(frame_.y.ticks), 18.0, longest_label));
  width_ = page_width_ - left_ - 16;
  const double room = widest_label(ticks_of(frame_.x, x_, width_ / 44, options.x_whole)) + 14;
  frame_.x.ticks = ticks_of(frame_.x, x_, width_ / std::max(44.0, room), options.x_whole);
}

double Plot::x(double value) const { return left_ + width_ * share(frame_.x, x_, value); }

double Plot::y(double value) const {
  const double up = share(frame_.y, y_, value);
  return top_ + height_ * (options_.y_down ? up : 1 - up);
}

/// Names that do not fit side by side stand upright.
bool Plot::x_labels_are_upright() const {
  const std::vector<Tick>& ticks = frame_.x.ticks;
  if (!names_on_x_) return false;
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    const double need = (text_width(ticks[i - 1].label) + text_width(ticks[i].label)) / 2 + 3;
    if (x(ticks[i].value) - x(ticks[i - 1].value) < need) return true;
  }
  return false;
}

std::string Plot::x_axis(bool upright) const {
  const double bottom = top_ + height_;
  std::string text, grid, dashes;
  double free_from = 0;
  for (const Tick& tick : frame_.x.ticks) {
    const double at = x(tick.value);
    const double size = upright ? line_height - 1 : std::min(text_width(tick.label), width_);
    const double start = std::min(at - size / 2, page_width_ - size);
    if (std::max(start, 0.0) < free_from) continue;
    const double centre = std::max(start, 0.0) + size / 2;
    free_from = centre + size / 2 + (upright ? 0 : names_on_x_ ? 2 : 8);
    if (options_.x_grid) grid += cat('M', point(at, top_), 'V', px(bottom));
    dashes += cat('M', point(at, bottom), "v4");
    text += upright ? label(at, bottom + 7, tick.label, Anchor::end, longest_upright_label,
                            cat("transform='rotate(-90 ", point(at, bottom + 7), ")'"))
                    : label(centre, bottom + 13, tick.label, Anchor::middle, width_);
  }
  return cat(path(grid, stroke(grid_color)), path(dashes, stroke(grey)), text);
}

std::string Plot::y_axis() const {
  std::string text, grid, dashes;
  double last = -line_height;
  for (const Tick& tick : frame_.y.ticks) {
    const double at = y(tick.value);
    if (std::abs(at - last) < line_height - 0.5) continue;
    last = at;
    if (options_.y_grid) grid += cat('M', point(left_, at), 'h', px(width_));
    dashes += cat('M', point(left_, at), "h-3");
    text += label(left_ - 6, at, tick.label, Anchor::end, longest_label);
  }
  return cat(path(grid, stroke(grid_color)), path(dashes, stroke(grey)), text);
}

Figure Plot::finish(std::string note) const {
  const bool upright = x_labels_are_upright();
  const double labels =
      upright ? std::min(widest_label(frame_.x.ticks), longest_upright_label) : line_height;
  const double total = top_ + height_ + labels + 28, middle = top_ + height_ / 2;
  constexpr double smaller = 11.0 / 12;  // Titles are set larger than `text_width` assumes.
  const std::string titles = label(left_ + width_ / 2, total - 10, frame_.x.title, Anchor::middle,
                                   width_ * smaller, "class='axis'") +
                             label(8, middle, frame_.y.title, Anchor::middle, 2 * middle * smaller,
                                   cat("class='axis' transform='rotate(-90 8 ", px(middle), ")'"));
  const std::string lines =
      path(cat('M', point(left_, top_), 'v', px(height_), 'h', px(width_)), stroke(grey));
  const std::string content = cat(x_axis(upright), y_axis(), lines, marks, titles);
  Figure figure = legend.above(frame_.title, content, frame_.wide, total);
  figure.note = std::move(note);
  return figure;
}

Coverage::Coverage(const Plot& plot)
    : columns_(plot.left() + plot.width() + 2),
      taken_(columns_ * static_cast<std::size_t>(plot.top() + plot.height() + 2)) {}

bool Coverage::claim(double x, double y) {
  char& taken = taken_[static_cast<std::size_t>(y) * columns_ + static_cast<std::size_t>(x)];
  return !std::exchange(taken, true);
}

bool all_whole(std::span<const double> values) {
  for (const double value : values) {
    if (is_drawable(value) && value != std::floor(value)) return false;
  }
  return true;
}

std::vector<double> drawable_in_order(std::span<const double> values) {
  std::vector<double> result(values.begin(), values.end());
  std::erase_if(result, [](double value) { return !is_drawable(value); });
  return sorted(std::move(result));
}

}  // namespace neuma::train::plot
