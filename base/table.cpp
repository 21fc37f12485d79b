#include <neuma/base/error.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/base/table_syntax.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_beyond_ascii_or_zero(char c) { return static_cast<signed char>(c) <= 0; }

std::size_t skip_ascii(std::string_view text, std::size_t at) {
  for (constexpr std::size_t block = 64; at + block <= text.size(); at += block) {
    char any = 0;  // With no early exit, this loop becomes vector code.
    for (std::size_t i = 0; i < block; ++i) any |= is_beyond_ascii_or_zero(text[at + i]);
    if (any) break;
  }
  while (at < text.size() && !is_beyond_ascii_or_zero(text[at])) ++at;
  return at;
}

/// Returns whether it is all ASCII.
bool check_utf8(std::string_view text, std::string_view name, std::size_t first_line) {
  bool is_ascii = true;
  for (std::size_t at = 0, end = 0; (at = end = skip_ascii(text, end)) < text.size();) {
    while (end < text.size() && is_beyond_ascii_or_zero(text[end])) ++end;
    const std::string_view run = text.substr(at, end - at);
    if (run.find('\0') != none || valid_utf8(run) != run) {
      fail(name, ": line ", std::count(text.begin(), text.begin() + at, '\n') + first_line,
           " is not UTF-8 text; save a workbook, UTF-16 or another encoding as \"CSV UTF-8\"");
    }
    is_ascii = false;
  }
  return is_ascii;
}

/// A stretch of whole lines that moves through a text, so that the text is never held whole.
class Window {
 public:
  Window(FunctionRef<std::size_t(std::span<char>)> read, std::string_view name)
      : read_(read), name_(name) {}

  std::string_view lines() const { return std::string_view(buffer_).substr(0, end_); }
  /// Drops so many bytes from the front, and takes in at least one more line, if there is one.
  void advance(std::size_t dropped) {
    constexpr std::size_t least_read = 2 << 20;
    for (std::size_t at = 0; (at = lines().find('\n', at)) < dropped; ++at) ++first_line_;
    buffer_.erase(0, dropped);
    for (const std::size_t kept = end_ -= dropped; end_ <= kept && !is_last;) {
      const std::size_t had = buffer_.size(), wanted = std::max(had, least_read);
      buffer_.resize(had + wanted);
      const std::size_t got = read_(std::span(buffer_).subspan(had));
      buffer_.resize(had + got);
      if ((total_ += got) > Table::most_bytes) fail(name_, ": larger than the limit of 2 GiB");
      is_last = got < wanted;
      // The last byte may be the first of the two that end a line.
      const std::size_t last = buffer_.find_last_of("\r\n", buffer_.size() - 2);
      end_ = is_last ? buffer_.size() : last + 1;
      if (!is_last && last != none && buffer_[end_] == '\n') ++end_;
    }
    is_ascii = check_utf8(lines(), name_, first_line_);
  }

  bool is_last = false, is_ascii = true;

 private:
  FunctionRef<std::size_t(std::span<char>)> read_;
  std::string_view name_;
  std::string buffer_;
  std::size_t end_ = 0, first_line_ = 1;
  std::uint64_t total_ = 0;
};

/// Text that is pasted from a web page or a document brings these along.
std::string_view without_invisible_spaces(std::string_view cell) {
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view space :
         {"\u00A0", "\u2009", "\u200B", "\u200E", "\u202F", "\u3000", "\uFEFF"}) {
      if (cell.starts_with(space)) cell = trim(cell.substr(space.size()));
      if (cell.ends_with(space)) cell = trim(cell.substr(0, cell.size() - space.size()));
    }
  }
  return cell;
}

std::string_view without_formula_guard(std::string_view cell) {
  return cell.starts_with('\'') && table_syntax::looks_like_formula(cell) ? cell.substr(1) : cell;
}

std::string plain_name(std::string_view name) {
  std::string plain = lower(trim(name));
  for (char& c : plain) c = c == ' ' || c == '-' ? '_' : c;
  return plain;
}

/// A cell or a name within a message.
std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  return cat('\'', printable(text.substr(0, longest)), text.size() > longest ? "...'" : "'");
}

/// The number, if a point or a comma in the text is its decimal mark.
std::optional<double> parse_decimal(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma == none) return parse_number(text);
  return parse_number(std::string(text).replace(comma, 1, "."));
}

/// Whether a number is written like 1,234 or -12.500, where the mark might set off thousands.
bool might_be_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t mark = number.find_first_of(".,");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number[0] != '0' &&
         number.find_first_of("eE") == none;
}

/// A row of totals at the end, or of units below the header, would pass for data.
void refuse_summaries(const Table& table) {
  if (table.rows() < 2) return;
  const std::size_t last = table.rows() - 1;
  std::optional<std::size_t> unit;
  bool has_data = false;
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    const std::string top = table.copy_of(0, column);
    const bool is_unit = top.starts_with('(') || top.starts_with('[') || top == "-";
    has_data |= !top.empty() && !is_unit;
    if (is_unit && table.try_number(1, column)) unit = column;
  }
  if (unit && !has_data)
    fail(table.place(0, *unit), ": this looks like a row of units; take it out");
  const auto says_total = [&](std::size_t row) {
    const std::string word = lower(trim(table.copy_of(row, 0)));
    return word == "total" || word == "totals" || word == "sum" || word == "grand total";
  };
  if (!says_total(last)) return;
  for (std::size_t row = 0; row < last; ++row) {
    if (says_total(row)) return;
  }
  fail(table.place(last, 0), ": this looks like a row of totals; take it out");
}

}  // namespace

Table Table::read(const std::string& path, const TableOptions& options) {
  check_kind(path, FileKind::text);
  InputFile file(path);
  Table table([&](std::span<char> buffer) { return file.read(buffer); }, file.size(), path,
              options);
  refuse_summaries(table);
  return table;
}

Table Table::parse(std::string_view text, std::string name, const TableOptions& options) {
  const auto read = [&](std::span<char> buffer) {
    const std::size_t count = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(count);
    return count;
  };
  return {read, text.size(), std::move(name), options};
}

Table::Table(FunctionRef<std::size_t(std::span<char>)> read, std::uint64_t size, std::string name,
             const TableOptions& options)
    : name_(std::move(name)), row_starts_{0} {
  if (size > most_bytes) fail(name_, ": larger than the limit of 2 GiB");
  Window window(read, name_);
  // The layout is judged by the first hundred records, and a fence by the end of the text.
  do window.advance(0);
  while (!window.is_last && (window.lines().substr(0, 6).find("```") != none ||
                             std::ranges::count(window.lines(), '\n') < 120));
  const auto clean = [&](std::string_view cell) {
    return without_formula_guard(window.is_ascii ? cell : without_invisible_spaces(cell));
  };
  std::string_view body = without_bom(window.lines());
  // A table that is copied from Markdown ends in the fence that it starts with.
  if (body.starts_with("```") && trim(body).ends_with("\n```"))
    body = body.substr(0, body.rfind("```"));
  const auto [separator, header_row] = table_syntax::find_layout(body);
  table_syntax::Scanner scanner(body, separator);
  const auto next = [&] {
    while (!scanner.next(window.is_last)) {
      if (window.is_last) return false;
      window.advance(window.lines().size() - scanner.rest().size());
      scanner.go_on_in(window.lines());
    }
    return true;
  };
  while (next() && scanner.row_number() < header_row) continue;
  if (scanner.cells().empty()) fail(name_, ": empty; expected a header that names the columns");

  for (std::string_view cell : scanner.cells()) {
    if (columns_.empty() && cell.starts_with("# ")) cell.remove_prefix(2);
    columns_.emplace_back(trim(clean(cell)));
  }
  columns_.resize(scanner.width());
  for (std::size_t i = 0; !options.has_header && i < scanner.width(); ++i) columns_[i] = cat(i);

  bool has_row_names = false;
  cells_.reserve(size);
  for (bool more = !options.has_header || next(); more; more = next()) {
    if (!window.is_ascii && std::ranges::all_of(scanner.cells(), &std::string_view::empty, clean))
      continue;
    // R's write.table quotes each row's name, and gives that column no place in the header.
    if (rows() == 0 && scanner.cells().size() == columns_.size() + 1 &&
        scanner.starts_with_quote()) {
      columns_.emplace(columns_.begin());
      has_row_names = true;
    }
    if (has_row_names && scanner.width() < columns_.size()) {
      fail(name_, ": row ", row_numbers_[0], " has more cells than the header and row ",
           scanner.row_number(), "; put quotes around a cell that holds ", quote({&separator, 1}));
    }
    // Tab-separated files are mostly written without quoting, so there a lone quote is text.
    if (scanner.has_open_quote() && separator != '\t') {
      fail(name_, ": row ", scanner.row_number(), ": a quote opens a cell but never closes it");
    }
    if (scanner.cells().size() > columns_.size()) {
      fail(name_, ": row ", scanner.row_number(), " has ", scanner.cells().size(),
           " cells, but the header in row ", header_row, " has ", columns_.size(),
           "; name every column, and put quotes around a cell that holds ", quote({&separator, 1}));
    }
    for (const std::string_view cell : scanner.cells())
      cells_.add(clean(cell), options.packs_numbers);
    row_starts_.push_back(cells_.size());
    row_numbers_.push_back(scanner.row_number());
  }
  drop_blank_columns();
  index_columns();
  const char usual = options.usual_decimal_mark;
  const bool shows_mark = find_decimal_mark(separator, usual);
  // Semicolons come from places where a point sets off thousands.
  find_doubtful_columns(shows_mark || usual == decimal_mark_,
                        !shows_mark && usual == 0 && separator == ';' && decimal_mark_ == '.');
}

void Table::drop_blank_columns() {
  std::vector<char> has_value(columns_.size());
  TableCells::Spelling spelling;
  const bool all_named = std::count(columns_.begin(), columns_.end(), "") == 0;
  for (std::size_t row = 0; !all_named && row < rows(); ++row) {
    for (std::size_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i) {
      if (!cells_.text(i, spelling).empty()) has_value[i - row_starts_[row]] = true;
    }
  }
  std::vector<std::string> kept;
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    if (columns_[position].empty() && !has_value[position]) continue;
    kept.push_back(std::move(columns_[position]));
    positions_.push_back(position);
  }
  columns_ = std::move(kept);
}

void Table::index_columns() {
  for (std::size_t i = 0; i < columns_.size(); ++i) index_.emplace_back(plain_name(columns_[i]), i);
  std::sort(index_.begin(), index_.end());
}

/// Numbers such as 0.5 or 12,25 show how to read 1.234 and 1,234. False if there is none.
bool Table::find_decimal_mark(char separator, char usual) {
  if (usual != 0) decimal_mark_ = usual;
  if (!cells_.has(',') && !cells_.has('.')) return true;
  bool comma = false;
  TableCells::Spelling spelling;
  for (std::size_t i = 0; i < cells_.size() && (!comma || cells_.has('.')); ++i) {
    const std::string_view text = cells_.text(i, spelling);
    const std::size_t mark = text.find_first_of(comma ? "." : ".,");
    if (mark == none || !parse_decimal(text)) continue;
    if (might_be_thousands(text)) {
      if (text[mark] == ',' && separator == ';') decimal_mark_ = ',';
      continue;
    }
    decimal_mark_ = text[mark];
    if (decimal_mark_ == '.') return true;
    comma = true;
  }
  return comma;
}

/// A column such as 2.566, 987, 1.947 has no number that settles what its mark means. Where others
/// do, it is in doubt only if it would jump from hundreds to far smaller numbers.
void Table::find_doubtful_columns(bool mark_is_known, bool points_are_foreign) {
  struct Evidence {
    std::size_t column, marked = 0;
    double least_marked = INFINITY, most_whole = 0;
  };
  doubtful_.resize(columns_.size());
  if (!cells_.has(decimal_mark_)) return;
  std::vector<Evidence> open;
  for (std::size_t column = 0; column < columns_.size(); ++column) open.push_back({column});
  constexpr std::size_t enough_rows = 2000;
  for (std::size_t row = 0; row < std::min(rows(), enough_rows); ++row) {
    std::size_t kept = 0;
    for (Evidence seen : open) {
      const std::string text(trim(copy_of(row, seen.column)));
      const double size = std::abs(parse_decimal(text).value_or(0));
      if (text.find(decimal_mark_) == none) {
        seen.most_whole = std::max(seen.most_whole, size);
      } else if (might_be_thousands(text)) {
        ++seen.marked;
        seen.least_marked = std::min(seen.least_marked, size);
      } else if (size > 0) {
        continue;
      }
      if (seen.most_whole < 1000) open[kept++] = seen;
    }
    open.resize(kept);
  }
  for (const auto& [column, marked, least_marked, most_whole] : open) {
    const bool jumps = marked > 1 && most_whole >= 100 && most_whole > 10 * least_marked;
    doubtful_[column] =
        marked > 0 && (jumps || points_are_foreign || (!mark_is_known && most_whole >= 10));
  }
}

std::optional<std::size_t> Table::find(std::string_view column_name) const {
  const std::pair<std::string, std::size_t> key(plain_name(column_name), 0);
  std::vector<std::size_t> similar, exact;
  for (auto entry = std::lower_bound(index_.begin(), index_.end(), key);
       entry != index_.end() && entry->first == key.first; ++entry) {
    (columns_[entry->second] == column_name ? exact : similar).push_back(entry->second);
  }
  const std::vector<std::size_t>& found = exact.empty() ? similar : exact;
  if (found.size() > 1) {
    fail(name_, ": columns ", positions_[found[0]] + 1, " and ", positions_[found[1]] + 1,
         " are both named ", quote(column_name));
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::size_t Table::column(std::string_view column_name) const {
  if (const auto found = find(column_name)) return *found;
  const std::size_t shown = std::min<std::size_t>(columns_.size(), 12);
  std::string names;
  for (std::size_t i = 0; i < shown; ++i) names += cat(i > 0 ? ", " : "", quote(columns_[i]));
  if (shown < columns_.size()) names += cat(" and ", columns_.size() - shown, " more");
  fail(name_, ": no column ", quote(column_name), "; the header has ", names);
}

std::optional<std::size_t> Table::index_of(std::size_t row, std::size_t column) const {
  const std::size_t i = row_starts_[row] + positions_[column];
  return i < row_starts_[row + 1] ? std::optional(i) : std::nullopt;
}

std::string_view Table::cell(std::size_t row, std::size_t column) const {
  const std::optional<std::size_t> i = index_of(row, column);
  if (i && cells_.is_packed(*i)) fail(place(row, column), ": a packed number has no text to view");
  TableCells::Spelling unused;
  return i ? cells_.text(*i, unused) : "";
}

std::string Table::copy_of(std::size_t row, std::size_t column) const {
  const std::optional<std::size_t> i = index_of(row, column);
  TableCells::Spelling spelling;
  return std::string(i ? cells_.text(*i, spelling) : "");
}

std::string_view Table::text(std::size_t row, std::size_t column) const {
  const std::string_view found = cell(row, column);
  if (found.empty()) fail(place(row, column), ": the cell is empty");
  return found;
}

std::optional<double> Table::try_number(std::size_t row, std::size_t column) const {
  const std::optional<std::size_t> i = index_of(row, column);
  if (!i) return std::nullopt;
  if (decimal_mark_ == '.' && !doubtful_[column]) {
    if (const auto usual = cells_.number(*i)) return usual;
  }
  TableCells::Spelling spelling;
  const std::string_view found = trim(cells_.text(*i, spelling));
  if ((doubtful_[column] || found.find(decimal_mark_) == none) && might_be_thousands(found))
    return std::nullopt;
  return parse_decimal(found);
}

double Table::number(std::size_t row, std::size_t column) const {
  if (const auto value = try_number(row, column)) return *value;
  const std::string written = copy_of(row, column);
  if (written.empty()) fail(place(row, column), ": the cell is empty");
  const std::string_view found = trim(written);
  if (parse_decimal(found)) {
    fail(place(row, column), ": ", quote(found), " may have a decimal mark or a thousands mark; ",
         "write numbers without thousands marks, or with a fourth decimal");
  }
  fail(place(row, column), ": expected a number, found ", quote(found));
}

std::int64_t Table::integer(std::size_t row, std::size_t column) const {
  if (const auto whole = parse_integer(copy_of(row, column))) return *whole;
  const double value = number(row, column);
  if (value != std::floor(value) || std::abs(value) > 0x1p53) {
    fail(place(row, column), ": expected a whole number, found ", quote(copy_of(row, column)));
  }
  return static_cast<std::int64_t>(value);
}

std::string Table::place(std::size_t row, std::size_t column) const {
  return cat(name_, ": row ", row_numbers_[row], ", column ",
             columns_[column].empty() ? cat(positions_[column] + 1) : quote(columns_[column]));
}

bool is_missing(std::string_view cell) {
  cell = trim(cell);
  if (cell.size() > 4 || cell.substr(0, 1).find_first_not_of("Nn?-\\#<\xE2") != none) return false;
  const std::string word = lower(cell);
  // "Na" and "Nan" are names.
  return cell.empty() || cell == "NA" || cell == "na" || cell == "NaT" || cell == "?" ||
         cell == "-" || cell == "\u2013" || cell == "\u2014" || cell == "\\N" || word == "n/a" ||
         word == "#n/a" || word == "<na>" || word == "null" || (word == "nan" && cell != "Nan");
}

bool is_table_path(std::string_view path) {
  const std::string ending = file_ending(path);
  return ending == ".csv" || ending == ".tsv";
}

}  // namespace neuma
