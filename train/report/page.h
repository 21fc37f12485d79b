// One HTML page of figures and tables, which needs no script, font or other file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace neuma::train {

/// What the functions of charts.h return.
struct Figure {
  std::string title;
  std::string note;    // Plain text under the figure. A chart says here what it left out.
  std::string markup;  // HTML, with all text in it already escaped.
  bool wide = false;   // The page's whole width, not half.

  /// A chart with its title and legend in SVG alone, for `save_picture`. A table has none.
  std::string drawing;
  double height = 0;  // Of the drawing, in pixels.
};

/// Writes charts as one SVG file on a white ground, in two columns as on a page, without notes.
void save_picture(const std::string& path, const std::vector<Figure>& charts);

using TextRows = std::vector<std::vector<std::string>>;

/// Columns of numbers are set to the right.
Figure table_figure(std::string title, const std::vector<std::string>& header, const TextRows& rows,
                    bool wide = false);

/// All arguments are plain text, and stay text in the page.
///
///     Page page("Training");
///     page.heading("Learning curves");
///     page.add(line_chart({"Loss", {"epoch"}, {"loss"}}, {{"training", epochs, losses}}));
///     page.save("report.html");
class Page {
 public:
  explicit Page(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  /// Figures flow in two columns. `note` goes in front of the figure's own.
  void add(const Figure& figure, std::string_view note = "");

  std::string html() const;
  void save(const std::string& path) const;

 private:
  std::string title_, body_;
};

/// Safe as an element's text or a quoted attribute. Control characters are spelled out.
std::string escape_html(std::string_view text);
/// About three significant digits, and every digit before the point: 0.0123, 12.3, 12345.
std::string short_number(double value);

}  // namespace neuma::train
