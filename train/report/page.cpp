#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/markup.h>
#include <neuma/train/report/page.h>
#include <neuma/train/report/players.h>
#include <neuma/train/report/plot.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace neuma::train {
namespace {

// The policy forbids scripts and requests, whatever a name in the page might hold.
constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { margin: 0; background: #fff; color: #1c2430; overflow-wrap: anywhere;
  font: 14px/1.45 Helvetica, Arial, sans-serif; print-color-adjust: exact;
  -webkit-print-color-adjust: exact }
main { max-width: 992px; margin: auto; padding: 24px; display: grid; gap: 20px 32px;
  grid-template-columns: repeat(2, minmax(0, 1fr)); align-items: start }
h1, h2, main > p, .wide { grid-column: 1 / -1; margin: 0 }
h1 { font-size: 26px }
h2 { font-size: 19px; margin-top: 14px; border-bottom: 1px solid #c9ced6; break-after: avoid }
figure { margin: 0; break-inside: avoid }
figcaption { font-weight: bold; margin-bottom: 4px }
figure p { margin: 4px 0 0; font-size: 12px; color: #525c69 }
figure > svg { display: block; width: 100%; height: auto }
audio { display: block; width: 100% }
text { font-size: 11px; fill: #1c2430 }
text.light { fill: #fff }
text.axis { font-size: 12px }
image { image-rendering: pixelated }
.hover > :hover { stroke: #000; stroke-width: 2; fill-opacity: 1 }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; font-size: 12px; margin-bottom: 2px }
.legend svg, .legend i { margin: 0 4px; vertical-align: -1px }
.legend i { display: inline-block; width: 120px; height: 10px }
table { border-collapse: collapse; width: 100%; font-size: 12.5px }
th, td { padding: 3px 8px; text-align: left; border-bottom: 1px solid #e4e7eb; vertical-align: top }
th { border-color: #8a939f; overflow-wrap: break-word }
td { unicode-bidi: isolate }
td + td { overflow-wrap: break-word; max-width: 20em }
tr:has(audio) td { vertical-align: middle }
td audio { width: 250px; max-width: 35vw; height: 28px }
.number { text-align: right; font-variant-numeric: tabular-nums }
td.number { white-space: nowrap }
@media screen and (max-width: 700px) { main { grid-template-columns: minmax(0, 1fr) } }
@media print {
  main { display: block; padding: 0; font-size: 12px; orphans: 1; widows: 1 }
  figure { display: inline-block; vertical-align: top; width: 47%; margin: 6px 2% 8px 0 }
  figure.wide { width: 98% }
  h2, main > p { margin: 10px 0 4px; break-after: avoid }
  table { font-size: 10px }
  td audio { display: none }
  .legend, figure p { font-size: 9px }
}
</style>
)";

constexpr std::string_view picture_style = R"(<style>
text { font: 11px Helvetica, Arial, sans-serif; fill: #1c2430 }
text.light { fill: #fff }
text.axis { font-size: 12px }
text.title { font-size: 13px; font-weight: bold }
image { image-rendering: pixelated }
</style>
<rect width='100%' height='100%' rx='6' fill='#fff'/>
)";

std::vector<char> number_columns(std::size_t count, const TextRows& rows) {
  std::vector<char> numeric(count, true);
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size() && i < count; ++i) {
      std::string_view cell = row[i];
      if (cell.ends_with('%')) cell.remove_suffix(1);
      if (!cell.empty() && !parse_number(cell)) numeric[i] = false;
    }
  }
  return numeric;
}

}  // namespace

std::string escape_html(std::string_view text) { return escape_markup(text); }

std::string short_number(double value) {
  if (std::isnan(value)) return "";
  if (std::abs(value) >= 100 && std::abs(value) < 1e9) return fixed(value, 0);
  char digits[32];
  const double number = value == 0 ? 0 : value;  // Not -0.
  return {digits,
          std::to_chars(digits, std::end(digits), number, std::chars_format::general, 3).ptr};
}

Figure table_with_players(std::string title, const std::vector<std::string>& header,
                          const TextRows& rows, std::span<const std::string> players) {
  const std::vector<char> numeric = number_columns(header.size(), rows);
  const bool plays = !std::ranges::all_of(players, &std::string::empty);
  const auto line = [&](std::string_view tag, const std::vector<std::string>& cells,
                        std::string_view last) {
    std::string text = "<tr>";
    for (std::size_t i = 0; i < header.size(); ++i) {
      text += cat('<', tag, numeric[i] ? " class='number'>" : ">",
                  i < cells.size() ? escape_html(cells[i]) : "", "</", tag, '>');
    }
    return cat(text, plays ? cat('<', tag, '>', last, "</", tag, '>') : "", "</tr>\n");
  };
  std::string markup = cat("<table><thead>", line("th", header, "excerpt"), "</thead><tbody>");
  for (std::size_t n = 0; n < rows.size(); ++n)
    markup += line("td", rows[n], n < players.size() ? players[n] : "");
  return {std::move(title), "", markup + "</tbody></table>", true};
}

Figure table_figure(std::string title, const std::vector<std::string>& header, const TextRows& rows,
                    bool wide) {
  Figure figure = table_with_players(std::move(title), header, rows, {});
  figure.wide = wide;
  return figure;
}

void save_picture(const std::string& path, const std::vector<Figure>& charts) {
  constexpr double margin = 12, gap = plot::full_width - 2 * plot::half_width;
  std::string content;
  double left = 0, top = 0, right = 0, bottom = 0;
  for (const Figure& chart : charts) {
    if (chart.drawing.empty()) fail(path, ": \"", chart.title, "\" is not a chart");
    const double width = chart.wide ? plot::full_width : plot::half_width;
    if (left + width > plot::full_width) {
      left = 0;
      top = bottom + margin;
    }
    content += plot::moved(chart.drawing, margin + left, margin + top);
    right = std::max(right, left + width);
    bottom = std::max(bottom, top + chart.height);
    left += width + gap;
  }
  const std::string width = plot::px(right + 2 * margin), height = plot::px(bottom + 2 * margin);
  write_file(
      path, cat("<svg xmlns='http://www.w3.org/2000/svg' width='", width, "' height='", height,
                "' viewBox='0 0 ", width, ' ', height, "'>\n", picture_style, content, "</svg>\n"));
}

Page::Page(std::string_view title) : title_(escape_html(title)) {}

void Page::heading(std::string_view text) { body_ += cat("<h2>", escape_html(text), "</h2>\n"); }

void Page::paragraph(std::string_view text) { body_ += cat("<p>", escape_html(text), "</p>\n"); }

void Page::add(const Figure& figure, std::string_view note) {
  body_ += cat(figure.wide ? "<figure class='wide'>" : "<figure>", "<figcaption>",
               escape_html(figure.title), "</figcaption>\n", figure.markup);
  const std::string notes(trim(cat(note, ' ', figure.note)));
  if (!notes.empty()) body_ += cat("<p>", escape_html(notes), "</p>");
  body_ += "</figure>\n";
}

std::string Page::html() const {
  return cat(head, "<title>", title_, "</title></head>\n<body><main><h1>", title_, "</h1>\n", body_,
             "</main></body></html>\n");
}

void Page::save(const std::string& path) const { write_file(path, html()); }

}  // namespace neuma::train
