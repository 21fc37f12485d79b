#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/table/sheet.h>

#include <cmath>

namespace neuma::table {
namespace {

/// Learning from a sum of all the other rows would go wrong without a sign.
void refuse_totals(const Table& table) {
  const std::size_t last = table.rows() - 1;
  const auto says_total = [&](std::size_t row) {
    const std::string word = lower(trim(table.cell(row, 0)));
    return word == "total" || word == "totals" || word == "sum" || word == "grand total";
  };
  if (!says_total(last)) return;
  for (std::size_t row = 0; row < last; ++row) {
    if (says_total(row)) return;
  }
  fail(table.place(last, 0), ": this looks like a row of totals; take it out");
}

}  // namespace

Sheet::Sheet(const std::string& path) : path_(path) {
  if (is_folder(path)) fail(path, ": expected a table or a .npy file, found a folder");
  const std::string ending = file_ending(path);
  if (ending != ".npy" && ending != ".npz") {
    table_ = Table::read(path);
    if (rows() == 0) fail(path, ": there are no rows below the header");
    file_column_ = table_->find("file");
    refuse_totals(*table_);
    return;
  }
  array_ = read_npy(path);
  const std::size_t rank = array_.shape.size();
  if (rank < 1 || rank > 3) {
    fail(path, ": expected [samples], [samples, columns] or [samples, steps, columns], found ",
         counted(rank, "dimension"));
  }
  if (array_.values.empty() && array_.texts.empty()) fail(path, ": the array is empty");
  for (std::size_t i = 0; i < (rank == 1 ? 1 : array_.shape.back()); ++i)
    numbers_.push_back(cat(i));
}

std::optional<std::size_t> Sheet::find(std::string_view name) const {
  if (table_) return table_->find(name);
  const auto number = static_cast<std::size_t>(parse_integer(name).value_or(-1));
  return number < numbers_.size() ? std::optional(number) : std::nullopt;
}

std::size_t Sheet::column(std::string_view name) const {
  if (table_) return table_->column(name);
  if (const auto found = find(name)) return *found;
  fail(path_, ": no column '", printable(name), "'; this array's are 0 to ", numbers_.size() - 1);
}

std::string Sheet::name(std::size_t row) const {
  return file_column_ ? std::string(table_->text(row, *file_column_)) : cat("row ", row + 1);
}

std::string Sheet::place(std::size_t row, std::size_t column) const {
  return table_ ? table_->place(row, column)
                : cat(path_, ": row ", row, ", column ", column, " (from 0)");
}

std::string Sheet::text(std::size_t row, std::size_t column) const {
  if (table_) return std::string(trim(table_->cell(row, column)));
  const std::size_t i = index(row, column, 0);
  return array_.texts.empty() ? cat(array_.values[i]) : std::string(trim(array_.texts[i]));
}

std::optional<double> Sheet::try_number(std::size_t row, std::size_t column) const {
  return table_ ? table_->try_number(row, column) : parse_number(text(row, column));
}

float Sheet::number(std::size_t row, std::size_t column, std::size_t step) const {
  double value = NAN;
  if (!table_) {
    const std::size_t i = index(row, column, step);
    value = array_.texts.empty() ? array_.values[i] : parse_number(array_.texts[i]).value_or(NAN);
  } else if (const auto number = table_->try_number(row, column)) {
    value = *number;
  } else {
    const std::string word = lower(text(row, column));
    value = word == "true" ? 1 : word == "false" ? 0 : table_->number(row, column);
  }
  if (!(std::abs(value) < 1e38)) {
    fail(place(row, column), ": expected a finite number below 1e38, found '",
         array_.values.empty() ? printable(text(row, column)) : cat(value), '\'');
  }
  return static_cast<float>(value);
}

std::vector<float> Sheet::numbers(std::span<const std::size_t> rows,
                                  std::span<const std::size_t> columns) const {
  const std::size_t width = steps() * columns.size();
  std::vector<float> values(rows.size() * width);
  with_workers([&] {
    parallel_ranges(rows.size(), 1 + 50000 / (width + 1), [&](std::size_t begin, std::size_t end) {
      float* next = values.data() + begin * width;
      for (const std::size_t row : rows.subspan(begin, end - begin)) {
        for (std::size_t step = 0; step < steps(); ++step) {
          for (const std::size_t column : columns) *next++ = number(row, column, step);
        }
      }
    });
  });
  return values;
}

}  // namespace neuma::table
