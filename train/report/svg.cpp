// The drawing half of plot.h: shapes, colours, text and legends.
#include <neuma/base/image.h>
#include <neuma/train/report/plot.h>

#include <cmath>

namespace neuma::train::plot {
namespace {

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/// Of the character that starts with this byte, at 11 pixels to the em.
double character_width(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  const auto among = [&](std::string_view set) { return set.find(byte) != std::string_view::npos; };
  if (code >= 0x80) return is_continuation(byte) ? 0 : code < 0xC5 ? 9 : code < 0xE0 ? 11 : 14;
  if (among(" .,:;'!|ijlI")) return 3.7;
  if (among("frt()[]-/\\\"")) return 5;
  if (among("mwMW@%")) return 11;
  return (byte >= 'A' && byte <= 'Z') || among("#&+<=>^~") ? 8.7 : 7;
}

/// File names and feature names differ at their ends as often as at their starts.
std::string shorten(const std::string& text, double room) {
  constexpr std::string_view ellipsis = "…";
  if (text_width(text) <= room) return text;
  room -= text_width(ellipsis);
  std::size_t head = 0, tail = text.size();
  double used = 0;
  while (used + character_width(text[head]) <= 0.6 * room) used += character_width(text[head++]);
  for (std::size_t at = tail; at > head && (used += character_width(text[--at])) <= room;) {
    if (!is_continuation(text[at])) tail = at;
  }
  return cat(text.substr(0, head), ellipsis, text.substr(tail));
}

}  // namespace

std::string px(double value) { return cat(std::round(value * 10) / 10 + 0.0); }

std::string point(double x, double y) { return cat(px(x), ' ', px(y)); }

std::string rectangle(double left, double top, double width, double height) {
  return cat('M', point(left, top), 'h', px(width), 'v', px(height), 'h', px(-width), 'z');
}

std::string marker(std::size_t index, double radius) {
  const double r = std::round(radius * 5) / 5, wide = 1.5 * r;
  // Neighbours differ in shape too, and no pair of colour and shape repeats among the first 32.
  switch ((index + index / distinct_colors) % 4) {
    case 0:
      return cat('m', point(-r, 0), "a1 1 0 0 0 ", point(2 * r, 0), "a1 1 0 0 0 ",
                 point(-2 * r, 0));
    case 1: return cat('m', point(0, -wide), 'l', point(1.3 * r, 2.3 * r), 'h', px(-2.6 * r), 'z');
    case 2: return cat('m', point(-r, -r), 'h', px(2 * r), 'v', px(2 * r), 'h', px(-2 * r), 'z');
    default:
      return cat('m', point(0, -wide), 'l', point(r, wide), ' ', point(-r, wide), ' ',
                 point(-r, -wide), 'z');
  }
}

/// The palette of Okabe and Ito ("Color Universal Design"), with its faint yellow last.
std::string_view color(std::size_t index) {
  constexpr std::string_view colors[distinct_colors] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                        "#56b4e9", "#d55e00", "#000000", "#f0e442"};
  return colors[index % distinct_colors];
}

std::string heat_color_text(double level) {
  const Color c = heat_color(level);
  return cat("rgb(", c.red, ',', c.green, ',', c.blue, ')');
}

std::string stroke_style(std::size_t index) {
  constexpr std::string_view dashes[] = {"none", "6 3", "2 2", "8 2 2 2"};
  return cat("stroke='", color(index), "' stroke-width='1.7' stroke-linejoin='round' ",
             "stroke-dasharray='", dashes[index / distinct_colors % 4], '\'');
}

std::string fill_style(std::size_t index) {
  const std::string fill = cat("fill='", color(index), '\'');
  return index < distinct_colors ? fill : cat(fill, " fill-opacity='.3' ", stroke_style(index));
}

std::string path(std::string_view data, std::string_view attributes, std::string_view hover) {
  if (data.empty()) return "";
  const std::string start = cat("<path d='", data, attributes.empty() ? "'" : "' ", attributes);
  return hover.empty() ? start + "/>\n"
                       : cat(start, "><title>", escape_html(hover), "</title></path>\n");
}

double text_width(std::string_view text) {
  double width = 0;
  for (const char byte : printable(text)) width += character_width(byte);
  return width;
}

std::string label(double x, double y, std::string_view text, Anchor anchor, double room,
                  std::string_view attributes) {
  constexpr std::string_view anchors[] = {"start", "middle", "end"};
  const std::string whole = printable(text), shown = shorten(whole, room);
  return cat("<text x='", px(x), "' y='", px(y + 4), "' text-anchor='",
             anchors[static_cast<int>(anchor)], "' ", attributes, '>', escape_html(shown),
             shown == whole ? "" : cat("<title>", escape_html(whole), "</title>"), "</text>\n");
}

std::string moved(std::string_view svg, double x, double y) {
  return cat("<g transform='translate(", point(x, y), ")'>", svg, "</g>\n");
}

void Legend::add(std::string_view name, std::string_view symbol) {
  if (name.empty()) return;
  const std::string shown = shorten(printable(name), 400);
  entries_ +=
      cat("<span><svg width='18' height='11'>", symbol, "</svg>", escape_html(shown), "</span>");
  drawn_.push_back({cat(symbol, label(22, 6, shown, Anchor::start, 400)), 22 + text_width(shown)});
}

void Legend::add_line(std::string_view name, std::size_t index) {
  add(name, path("M0 6h18", stroke_style(index)));
}

void Legend::add_marker(std::string_view name, std::size_t index) {
  add(name, path("M11 6" + marker(index, 3.6), cat("fill='", color(index), '\'')));
}

void Legend::add_box(std::string_view name, std::string_view attributes) {
  add(name, path(rectangle(5, 1, 12, 9), attributes));
}

void Legend::add_ramp(std::string_view title, std::string_view low, std::string_view high,
                      Range levels) {
  std::string stops;
  for (int i = 0; i <= 10; ++i) stops += ',' + heat_color_text(levels.low + levels.size() * i / 10);
  entries_ += cat("<span>", escape_html(title), ": ", escape_html(low),
                  "<i style='background:linear-gradient(90deg", stops, ")'></i>", escape_html(high),
                  "</span>");

  const std::string start = cat(title, ": ", low);
  const double left = text_width(start);
  std::string svg = label(0, 6, start, Anchor::start, left);
  for (int i = 0; i <= 10; ++i) {
    svg += path(rectangle(left + 10 * i, 1, 10.5, 10),
                cat("fill='", heat_color_text(levels.low + levels.size() * i / 10), '\''));
  }
  drawn_.push_back(
      {svg + label(left + 114, 6, high, Anchor::start, 400), left + 114 + text_width(high)});
}

Figure Legend::above(std::string title, std::string_view content, bool wide, double height) const {
  const double width = wide ? full_width : half_width;
  std::string markup =
      cat(entries_.empty() ? "" : cat("<div class='legend'>", entries_, "</div>\n"),
          "<svg viewBox='0 0 ", point(width, height), "' role='img' aria-label='",
          escape_html(title), "'>\n", content, "</svg>");

  constexpr double row_height = 17, smaller = 11.0 / 13;  // The title is set at 13 pixels.
  std::string drawing = label(0, 7, title, Anchor::start, width * smaller, "class='title'");
  double x = width, y = 4;
  for (const Drawn& entry : drawn_) {
    if (x + entry.width > width) {
      x = 0;
      y += row_height;
    }
    drawing += moved(entry.svg, x, y);
    x += entry.width + 8;
  }
  y += row_height;
  drawing += moved(content, 0, y);
  return {std::move(title), "", std::move(markup), wide, std::move(drawing), y + height};
}

}  // namespace neuma::train::plot
