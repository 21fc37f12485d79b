#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/base/table_syntax.h>
#include <neuma/base/text.h>

#include <cmath>

namespace neuma {
namespace {

bool needs_quotes(std::string_view cell, char separator) {
  // A spreadsheet may split a .csv file at semicolons, and so start a formula within a name.
  const std::string_view special = separator == '\t' ? "\t\r\n" : "\t\r\n\",;";
  return cell.find_first_of(special) != std::string_view::npos || cell.starts_with('"') ||
         trim(cell) != cell;
}

std::string in_quotes(std::string_view cell) {
  std::string text = "\"";
  for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

}  // namespace

TableWriter::TableWriter(const std::string& path)
    : file_(path), separator_(file_ending(path) == ".csv" ? ',' : '\t') {}

TableWriter& TableWriter::add_plain(std::string_view cell) {
  if (cells_++ > 0) line_ += separator_;
  line_ += cell;
  return *this;
}

TableWriter& TableWriter::add(std::string_view text) {
  std::string cell = valid_utf8(text);
  for (std::size_t at = 0; (at = cell.find('\0', at)) != std::string::npos;) {
    cell.replace(at, 1, "\xEF\xBF\xBD");
  }
  const bool is_negative_number = cell.starts_with('-') && parse_number(cell);
  if (table_syntax::looks_like_formula(cell) && !is_negative_number) cell.insert(0, 1, '\'');
  return add_plain(needs_quotes(cell, separator_) ? in_quotes(cell) : cell);
}

TableWriter& TableWriter::add(double number) {
  add_plain("");
  if (!std::isnan(number)) Piece(number).append_to(line_);
  return *this;
}

TableWriter& TableWriter::add(float number) {
  add_plain("");
  if (!std::isnan(number)) Piece(number).append_to(line_);
  return *this;
}

TableWriter& TableWriter::add(std::span<const float> numbers) {
  for (const float number : numbers) add(number);
  return *this;
}

TableWriter& TableWriter::add(std::span<const std::string> texts) {
  for (const std::string& text : texts) add(text);
  return *this;
}

void TableWriter::end_row() {
  // With one column there are no tabs to show that commas are not the separator.
  if (cells_ == 1 && !line_.starts_with('"') && needs_quotes(line_, ',')) line_ = in_quotes(line_);
  line_ += '\n';
  if (file_) file_->write(line_);
  if (sink_) (*sink_)(line_);
  line_.clear();
  cells_ = 0;
}

void TableWriter::finish() {
  if (file_) file_->commit();
}

}  // namespace neuma
