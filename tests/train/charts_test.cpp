#include <neuma/base/files.h>
#include <neuma/tests/support/support.h>
#include <neuma/train/report/charts.h>
#include <neuma/train/report/plot.h>

#include <cmath>

using namespace neuma;
using namespace neuma::train;

namespace {

/// Every kind of chart, with `name` in every place that takes text.
std::string page_with(const std::string& name, const std::vector<double>& values) {
  const Frame frame{name, {name}, {name}};
  const std::vector<std::string> names(values.size(), name);
  const std::vector<Series> series = {{name, values, values, names}};
  const std::vector<Group> groups = {{name, values}};
  Blocks blocks{name};
  for (const double value : values) blocks.blocks.push_back({value, value + 1, 60});
  Page page(name);
  page.heading(name);
  page.paragraph(name);
  for (const Figure& figure :
       {line_chart(frame, series), scatter_chart(frame, series), bar_chart(frame, names, groups),
        horizontal_bar_chart(frame, names, groups), radar_chart(name, names, groups),
        histogram(frame, groups), histogram({name, {.log = true}}, groups),
        violin_chart(frame, groups), beeswarm_chart(frame, {{name, values, values}}, name),
        matrix_chart(frame, {name}, names, values, name), block_chart(frame, {blocks}),
        heat_map_chart(frame, std::vector<float>(values.size(), 1), 1, name),
        table_figure(name, {name}, {{name}})}) {
    page.add(figure, name);
  }
  return page.html();
}

bool has(const std::string& text, std::string_view part) { return text.find(part) != text.npos; }

}  // namespace

TEST_CASE("names stay text in every chart") {
  const std::string html = page_with("<zz>'zz\"zz&zz\xFF", {1, 2, 3});
  for (const char* raw : {"<zz", "'zz", "\"zz", "&zz", "\xFF"}) CHECK_FALSE(has(html, raw));
  CHECK(has(html, "&lt;zz&gt;&#39;zz&quot;zz&amp;zz"));
}

TEST_CASE("empty, constant and wild values give finite coordinates") {
  for (const std::vector<double>& values : std::vector<std::vector<double>>{
           {}, {0}, {5, 5}, {NAN, INFINITY, 1}, {-1e308, 1e308}, {1e-320, 0}, {1e15, 1e15 + 1}}) {
    const std::string html = page_with("a", values);
    CHECK_FALSE(has(html, "nan"));
    CHECK_FALSE(has(html, "inf"));
  }
}

TEST_CASE("a bar is as long as its value") {
  const Frame frame{"", {}, {"", 0, 10}, false, 200};
  const std::string markup = bar_chart(frame, {"a", "b"}, {{"", {5, 2}}}).markup;
  CHECK(has(markup, "v-100h"));
  CHECK(has(markup, "v-40h"));
}

TEST_CASE("a histogram says what it leaves out") {
  std::vector<double> values(200);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 10;
  CHECK(histogram({}, {{"", values}}).note.empty());
  values[0] = 5000;
  CHECK(histogram({}, {{"", values}}).note ==
        "Off the axis: 1 value. The whole range is 0 to 5000.");
}

TEST_CASE("on an axis of fractions, zeros get a narrow bar") {
  const Frame frame{"", {"", 0, 1, false, {{0, "0"}, {0.5, "1/2"}}}};
  CHECK(histogram(frame, {{"", {0, 0}}}).markup == histogram(frame, {{"", {0.01, 0.01}}}).markup);
}

TEST_CASE("a long label loses whole characters from its middle") {
  const std::string text = plot::label(0, 0, "日本語のとても長い名前", plot::Anchor::start, 80);
  CHECK(has(text, ">日本…名前<title>日本語のとても長い名前</title>"));
}

TEST_CASE("large data gives small charts") {
  const std::vector<float> values = test::random_floats(200000, 1);
  Series series{"", {}, {values.begin(), values.end()}};
  for (std::size_t i = 0; i < values.size(); ++i) series.x.push_back(i);
  CHECK(line_chart({}, {series}).markup.size() < 20000);
  CHECK(heat_map_chart({}, values, 20, "").markup.size() < 20000);
}

TEST_CASE("a picture holds charts in two columns, with their titles and legends as text") {
  const test::TemporaryFolder folder;
  const Figure half = line_chart({"a <title>", {}, {}, false, 100}, {{"R&B", {1, 2}, {3, 4}}});
  const Figure wide = line_chart({.wide = true, .height = 100}, {});
  CHECK(half.height == wide.height + 17);

  save_picture(folder / "charts.svg", {half, half, wide});
  const std::string svg = read_file(folder / "charts.svg", 1 << 20);
  CHECK(has(svg, cat("viewBox='0 0 1016 ", half.height + wide.height + 36, "'")));
  CHECK(has(svg, "translate(524 12)"));
  CHECK(has(svg, cat("translate(12 ", half.height + 24, ')')));
  CHECK(has(svg, ">a &lt;title&gt;</text>"));
  CHECK(has(svg, ">R&amp;B</text>"));
  CHECK(!has(svg, "<div"));
  CHECK(test::fails_with("\"rows\" is not a chart", [&] {
    save_picture(folder / "table.svg", {table_figure("rows", {"a"}, {{"1"}})});
  }));
}

TEST_CASE("a scatter chart draws its smallest series as one, and keeps their names") {
  std::vector<Series> series;
  for (int n = 0; n < 34; ++n) {
    const std::vector<double> places(n < 3 ? 1 : 2, n);
    series.push_back({cat("series ", n), places, places});
  }
  const std::string markup = scatter_chart({}, series).markup;
  CHECK(markup.find("</svg>3 others</span>") != std::string::npos);
  CHECK(markup.find("</svg>series 2</span>") == std::string::npos);
  CHECK(markup.find("<title>series 2</title>") != std::string::npos);
  CHECK(markup.find("</svg>series 3</span>") != std::string::npos);
}
