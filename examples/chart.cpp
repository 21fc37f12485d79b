// Draws a table. Its first column gives the places, and each other column a line or, if the places
// are names, a bar for each.
//
//     examples/chart                              draws a synthetic table
//     examples/chart TABLE OUT.svg TITLE UNIT     UNIT names the values
#include <neuma/api/outputs.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/train/report/charts.h>

#include <cstdio>

using namespace neuma;

namespace {

std::vector<double> numbers_in(const Table& table, std::size_t column) {
  std::vector<double> numbers;
  for (std::size_t row = 0; row < table.rows(); ++row) numbers.push_back(table.number(row, column));
  return numbers;
}

train::Figure chart_of(const Table& table, const std::string& title, const std::string& unit) {
  const std::vector<std::string>& names = table.columns();
  if (table.rows() == 0 || names.size() < 2) fail(table.name(), ": expected a row and two columns");
  if (table.try_number(0, 0)) {
    std::vector<train::Series> lines;
    for (std::size_t column = 1; column < names.size(); ++column)
      lines.push_back({names[column], numbers_in(table, 0), numbers_in(table, column)});
    return train::line_chart({title, {names[0]}, {unit}}, lines);
  }
  std::vector<std::string> places;
  for (std::size_t row = 0; row < table.rows(); ++row) places.emplace_back(table.cell(row, 0));
  std::vector<train::Group> bars;
  for (std::size_t column = 1; column < names.size(); ++column)
    bars.push_back({names[column], numbers_in(table, column)});
  return train::horizontal_bar_chart({title, {unit}, {names[0]}}, places, bars);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 1) {
    const Table table = Table::parse("x,square,cube\n0,0,0\n1,1,1\n2,4,8\n3,9,27\n", "powers");
    api::check_output("chart.svg");
    train::save_picture("chart.svg", {chart_of(table, "A synthetic table", "value")});
    std::puts("Saved chart.svg, of a synthetic table.");
    return 0;
  }
  if (argc != 5 || file_ending(argv[2]) != ".svg") fail("expected TABLE OUT.svg TITLE UNIT");
  api::check_output(argv[2]);
  train::save_picture(argv[2], {chart_of(Table::read(argv[1]), argv[3], argv[4])});
} catch (const Error& error) {
  std::fprintf(stderr, "chart: %s\n", printable(error.what()).c_str());
  return 1;
}
