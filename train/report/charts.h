// Charts as inline SVG. All text is escaped, labels are shortened or thinned so that none overlap,
// values that are not finite are left out, and a chart's size in bytes is bounded by its pixels.
#pragma once

#include <neuma/train/report/page.h>

#include <span>
#include <string>
#include <vector>

namespace neuma::train {

struct Tick {
  double value;
  std::string label;
};

struct Axis {
  std::string title;
  double low = 0, high = 0;  // If equal, the data decides.
  bool log = false;          // sign(v) log(1 + |v|): for long tails, zero and negatives included.
  std::vector<Tick> ticks;   // In rising order, in place of round numbers.
};

/// `{"Loss", {"epoch"}, {"cross-entropy"}}`. `x` is always the horizontal axis.
struct Frame {
  std::string title;
  Axis x, y;
  bool wide = false;
  double height = 0;  // Of the plotting area in pixels; 0 leaves it to the chart.
};

/// Points of one colour. A name puts a series or group in the legend; its place picks the colour.
struct Series {
  std::string name;
  std::vector<double> x, y;
  std::vector<std::string> hover;  // In a scatter chart: a name for each point, or none.
};

/// Values of one colour.
struct Group {
  std::string name;
  std::vector<double> values;
};

/// How many groups colour alone tells apart. Lines and points go on with dashes and shapes.
inline constexpr std::size_t distinct_colors = 8;

/// A value that is not finite leaves a gap.
Figure line_chart(const Frame& frame, const std::vector<Series>& series);
/// Beyond 32 series, the smallest are drawn as one.
Figure scatter_chart(const Frame& frame, std::vector<Series> series);

/// Each group has a value for each category, and the groups stand side by side.
Figure bar_chart(const Frame& frame, const std::vector<std::string>& categories,
                 const std::vector<Group>& groups);
/// The first category is at the top. For many or long names: it grows as tall as they need.
Figure horizontal_bar_chart(const Frame& frame, const std::vector<std::string>& categories,
                            const std::vector<Group>& groups);
/// One spoke a category, from zero at the centre.
Figure radar_chart(std::string title, const std::vector<std::string>& categories,
                   const std::vector<Group>& groups);

enum class Heights { counts, percent_of_group };
/// Two groups are overlaid, and more get a row each. Far outliers are only counted, in the note.
Figure histogram(const Frame& frame, const std::vector<Group>& groups,
                 Heights heights = Heights::counts);
/// One row a group: its density along x, with the quartiles and the median.
Figure violin_chart(const Frame& frame, const std::vector<Group>& groups);

struct Swarm {
  std::string name;
  std::vector<double> values;  // Along x: SHAP values, say.
  std::vector<double> shades;  // One each, coloured by rank in this row: the feature's values.
};
/// One row a swarm. `shade_title` names the colour scale, if there are shades.
Figure beeswarm_chart(const Frame& frame, const std::vector<Swarm>& swarms,
                      std::string_view shade_title);

/// `values` is [rows, columns], the first row at the top; each is printed where there is room.
/// With `shade_by_row`, as for a confusion matrix, a cell's colour shows its share of its row.
Figure matrix_chart(const Frame& frame, const std::vector<std::string>& rows,
                    const std::vector<std::string>& columns, std::span<const double> values,
                    std::string_view shade_title, bool shade_by_row = false);
/// `values` is [frames, bands]: frames run to the right and bands upwards, filling the axes' `low`
/// to `high`, or else counted from 0. Cells smaller than a pixel are averaged.
Figure heat_map_chart(const Frame& frame, std::span<const float> values, std::size_t bands,
                      std::string_view shade_title);

struct Block {
  double start, end;  // Along x.
  int row;            // Along y: a pitch, say.
};
struct Blocks {
  std::string name;
  std::vector<Block> blocks;
  bool muted = false;  // Grey, as a background to the others.
};
/// A piano roll. Later groups cover earlier ones.
Figure block_chart(const Frame& frame, const std::vector<Blocks>& groups);

}  // namespace neuma::train
