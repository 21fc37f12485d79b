#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/table/sheet.h>
#include <neuma/tasks/table/times.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace neuma::table {
namespace {

/// Whether the first row is like the others: numbers stand above numbers, and words above columns
/// in which they recur. Numbers that rise from left to right, as years or frequencies do, are
/// names.
bool starts_with_data(const Table& table) {
  std::vector<double> numbers;
  std::size_t recurring = 0, other_words = 0;
  bool has_decimal_commas = false;
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    std::string name = table.columns()[column];
    if (is_missing(name)) continue;
    std::replace(name.begin(), name.end(), ',', '.');
    if (const std::optional<double> number = parse_number(name)) {
      numbers.push_back(*number);
      has_decimal_commas |= name != table.columns()[column];
      continue;
    }
    if (table.rows() > 0 && table.try_number(0, column)) return false;
    if (parse_date(name, DayOrder::day_first) || parse_duration(name)) continue;
    std::size_t row = 0;
    while (row < table.rows() && table.copy_of(row, column) != table.columns()[column]) ++row;
    ++(row < table.rows() ? recurring : other_words);
  }
  if (numbers.empty()) return false;
  if (recurring > other_words) return true;
  const bool rise = std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
  const bool counts = numbers[0] <= 1 && numbers.back() - numbers[0] + 1 == numbers.size();
  if (rise && counts && numbers[0] == std::floor(numbers[0])) return false;
  return other_words == 0 && (!rise || numbers.size() < 5 || has_decimal_commas);
}

std::string name_or_number(std::string_view file, std::size_t row) {
  return file.empty() ? cat("row ", row + 1) : std::string(file);
}

}  // namespace

Sheet::Sheet(const std::string& path, char usual_decimal_mark) : path_(path) {
  if (is_folder(path)) fail(path, ": expected a table or a .npy file, found a folder");
  const std::string ending = file_ending(path);
  if (ending == ".npy" || ending == ".npz") {
    read_array();
    return;
  }
  TableOptions options{.usual_decimal_mark = usual_decimal_mark, .packs_numbers = true};
  table_ = Table::read(path, options);
  options.has_header = has_header_ = !starts_with_data(*table_);
  if (!has_header_) {
    table_.reset();
    table_ = Table::read(path, options);
  }
  if (rows() == 0) fail(path, ": there are no rows below the header");
  file_column_ = table_->find("file");
}

void Sheet::read_array() {
  array_ = read_npy(path_);
  const std::size_t rank = array_.shape.size();
  if (rank < 1 || rank > 3) {
    fail(path_, ": expected [samples], [samples, columns] or [samples, steps, columns], found ",
         counted(rank, "dimension"));
  }
  if (array_.values.empty() && array_.texts.empty()) fail(path_, ": the array is empty");
  const std::size_t width = rank == 1 ? 1 : array_.shape.back();
  for (std::size_t i = 0; i < width; ++i) numbers_.push_back(cat(i));

  // Doubles take twice the memory, so they are read only where floats will not do.
  const std::size_t stride = width * (1 + array_.values.size() / width / 256);
  for (std::size_t column = 0; array_.is_rounded && column < width; ++column) {
    float least = INFINITY, most = -INFINITY;
    for (std::size_t i = column; i < array_.values.size(); i += stride) {
      least = std::fmin(least, array_.values[i]);
      most = std::fmax(most, array_.values[i]);
    }
    const bool is_plain_constant =
        least == most && most == std::floor(most) && std::abs(most) < 1e3;
    if (is_plain_constant || (!needs_centring(least, most) && !(most >= 0x1p24))) continue;
    array_ = {};
    array_ = read_npy(path_, NpyNumbers::doubles);
    return;
  }
}

Rows Sheet::all_rows() const {
  Rows all(rows());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::optional<std::size_t> Sheet::find(std::string_view name) const {
  if (table_) return table_->find(name);
  const auto number = static_cast<std::size_t>(parse_integer(name).value_or(-1));
  return number < numbers_.size() ? std::optional(number) : std::nullopt;
}

std::size_t Sheet::column(std::string_view name) const {
  if (has_header_) return table_->column(name);
  if (const auto found = find(name)) return *found;
  fail(path_, ": no column '", printable(name), "'; ",
       table_ ? "the first row is data, so the columns" : "this array's", " are 0 to ",
       columns().size() - 1);
}

std::string Sheet::name(std::size_t row) const {
  return name_or_number(file_column_ ? table_->copy_of(row, *file_column_) : "", row);
}

LazyVector<train::Source> Sheet::sources(const Rows& rows) const {
  TableCells files;
  for (std::size_t row = 0; file_column_ && row < this->rows(); ++row)
    files.add(table_->copy_of(row, *file_column_), false);
  const LazyVector<train::Source> all(
      this->rows(), [path = path_, names = std::move(files)](std::size_t row) {
        TableCells::Spelling unused;
        return train::Source{path,
                             name_or_number(names.size() > 0 ? names.text(row, unused) : "", row)};
      });
  return rows.size() == all.size() ? all : all.select(rows);
}

std::string Sheet::place(std::size_t row, std::size_t column) const {
  return table_ ? table_->place(row, column)
                : cat(path_, ": row ", row, ", column ", column, " (from 0)");
}

std::string Sheet::text(std::size_t row, std::size_t column, std::size_t step) const {
  const std::size_t i = index(row, column, step);
  if (!table_ && array_.texts.empty()) {
    if (array_.values.empty()) return std::isnan(array_.doubles[i]) ? "" : cat(array_.doubles[i]);
    return std::isnan(array_.values[i]) ? "" : cat(array_.values[i]);
  }
  std::string cell(trim(table_ ? table_->copy_of(row, column) : array_.texts[i]));
  if (std::ranges::none_of(cell, [](unsigned char c) { return c > 127; })) return cell;
  for (std::size_t at = 0; (at = cell.find("\u00A0", at)) != std::string::npos;)
    cell.erase(at, 1)[at] = ' ';
  return composed(cell);
}

std::optional<double> Sheet::try_number(std::size_t row, std::size_t column,
                                        std::size_t step) const {
  if (table_) return table_->try_number(row, column);
  const std::size_t i = index(row, column, step);
  if (!array_.texts.empty()) return parse_number(trim(array_.texts[i]));
  const double value = array_.values.empty() ? array_.doubles[i] : array_.values[i];
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

void Sheet::try_numbers(std::size_t row, const Rows& columns, std::size_t step,
                        double* values) const {
  if (table_) {
    for (const std::size_t column : columns)
      *values++ = table_->try_number(row, column).value_or(NAN);
  } else if (array_.values.empty()) {
    for (const std::size_t column : columns)
      *values++ = try_number(row, column, step).value_or(NAN);
  } else {
    const float* all = &array_.values[index(row, 0, step)];
    for (const std::size_t column : columns) *values++ = all[column];
  }
}

void Sheet::refuse_number(std::size_t row, std::size_t column, std::size_t step) const {
  if (table_) table_->number(row, column);
  fail(place(row, column), ": expected a finite number below 1e38, found '",
       printable(text(row, column, step)), '\'');
}

bool needs_centring(double least, double most) {
  return most >= least && 4096 * (most - least) < std::abs(most);
}

std::vector<std::string> words_of(std::string_view name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
    const bool is_capital = name[i] >= 'A' && name[i] <= 'Z';
    if (is_capital && i > 0 && is_small(name[i - 1])) spaced += ' ';
    spaced += is_capital || is_small(name[i]) || (name[i] & 0x80) != 0 ? name[i] : ' ';
  }
  std::vector<std::string> words = split(lower(spaced), ' ');
  std::erase(words, "");
  return words;
}

bool has_word(std::string_view name, std::string_view list) {
  return std::ranges::any_of(words_of(name), [&](const std::string& word) {
    return cat(' ', list, ' ').find(cat(' ', word, ' ')) != std::string::npos;
  });
}

}  // namespace neuma::table
