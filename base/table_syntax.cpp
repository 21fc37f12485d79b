#include <neuma/base/table_syntax.h>
#include <neuma/base/text.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace neuma::table_syntax {
namespace {

constexpr std::size_t none = std::string_view::npos;

/// What the layout is judged by, of one record.
struct Outline {
  std::size_t row_number, width, filled_width;
  bool is_comment, has_number;
};

std::vector<Outline> outline(std::string_view text, char separator) {
  constexpr std::size_t records = 100;
  std::vector<Outline> outlines;
  for (Scanner scanner(text, separator); outlines.size() < records && scanner.next();) {
    const auto& cells = scanner.cells();
    const auto is_number = [](std::string_view cell) { return parse_number(cell).has_value(); };
    outlines.push_back({scanner.row_number(), scanner.width(), cells.size(),
                        cells[0].starts_with("# "),
                        std::any_of(cells.begin(), cells.end(), is_number)});
  }
  return outlines;
}

struct Mode {
  std::size_t value = 0, count = 0;
};

/// The commonest value of a field; of equally common ones, the last, since titles come first.
Mode mode_of(const std::vector<Outline>& outlines, std::size_t Outline::*field) {
  Mode mode;
  for (const Outline& candidate : outlines) {
    std::size_t count = 0;
    for (const Outline& other : outlines) count += other.*field == candidate.*field;
    if (count >= mode.count) mode = {candidate.*field, count};
  }
  return mode;
}

/// The separator that cuts all records, or else the most, into equally many cells. Commas come
/// last, because they also occur within names and numbers.
char find_separator(std::string_view text) {
  char best = '\t';
  std::size_t best_count = 0;
  for (const char separator : {'\t', ';', ','}) {
    std::vector<Outline> outlines = outline(text, separator);
    const bool cuts_first = !outlines.empty() && outlines[0].width > 1;
    const std::size_t whole = std::erase_if(outlines, [](const Outline& o) { return o.width < 2; });
    const std::size_t count = mode_of(outlines, &Outline::width).count;
    if (count > 0 && count == outlines.size() + whole) return separator;
    // A few commas in a list of names do not make it two columns.
    if (count > best_count && (cuts_first || outlines.size() >= whole)) {
      best = separator;
      best_count = count;
    }
  }
  return best;
}

/// The first record that is as wide as the table; narrower ones and comments are titles.
std::size_t find_header(const std::vector<Outline>& outlines) {
  const std::size_t least =
      std::max(mode_of(outlines, &Outline::filled_width).value,
               std::min<std::size_t>(mode_of(outlines, &Outline::width).value, 2));
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    if (outlines[i].filled_width < least || outlines[i].is_comment) continue;
    // With numbers, this is data: under NumPy's "# a,b", or under a header that lacks a name.
    const bool is_data = i > 0 && outlines[i].has_number && outlines[i - 1].filled_width > 1;
    return outlines[is_data ? i - 1 : i].row_number;
  }
  return outlines.empty() ? 0 : outlines[0].row_number;
}

}  // namespace

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  return first != none && std::string_view("=+-@").find(text[first]) != none;
}

Layout find_layout(std::string_view text) {
  const char separator = find_separator(text);
  return {separator, find_header(outline(text, separator))};
}

bool Scanner::next(bool is_whole) {
  cells_.clear();
  while (cells_.empty() && at_ < text_.size()) {
    const std::size_t start = at_;
    read_record();
    if (is_whole || !ran_out_) continue;
    at_ = start;
    --row_number_;
    return false;
  }
  return !cells_.empty();
}

void Scanner::read_record() {
  ++row_number_;
  has_open_quote_ = ran_out_ = false;
  starts_with_quote_ = text_[at_] == '"';
  do {
    at_ = skip_spaces(at_);
    const bool opens_quote = at_ < text_.size() && text_[at_] == '"';
    if (!opens_quote || !read_quoted_cell()) read_plain_cell();
  } while (at_ < text_.size() && text_[at_++] == separator_);
  if (at_ < text_.size() && text_[at_ - 1] == '\r' && text_[at_] == '\n') ++at_;
  undouble_quotes();
  width_ = cells_.size();
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
}

bool Scanner::read_quoted_cell() {
  const std::size_t first_quote = text_.find('"', at_ + 1);
  std::size_t close = first_quote;
  while (close != none && text_.substr(close + 1).starts_with('"')) {
    close = text_.find('"', close + 2);
  }
  const std::string_view inside = text_.substr(at_ + 1, close - at_ - 1);
  if (close == none || !ends_cell(skip_spaces(close + 1))) {
    ran_out_ |= close == none;
    has_open_quote_ |= close == none || inside.find_first_of("\r\n") != none;
    return false;
  }
  if (close != first_quote) with_doubled_quotes_.push_back(cells_.size());
  cells_.push_back(inside);
  at_ = skip_spaces(close + 1);
  return true;
}

void Scanner::read_plain_cell() {
  const std::size_t start = at_;
  std::size_t end = at_ = find_cell_end(start);
  while (end > start && (text_[end - 1] == ' ' || text_[end - 1] == '\t')) --end;
  cells_.emplace_back(text_.data() + start, end - start);
}

/// Eight bytes at a time: x - 1 borrows into the top bit of the first byte of x that is zero.
std::size_t Scanner::find_cell_end(std::size_t at) const {
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (std::uint64_t word = 0; at + sizeof word <= text_.size(); at += sizeof word) {
    std::memcpy(&word, text_.data() + at, sizeof word);
    const auto matches = [&](char byte) {
      const std::uint64_t x = word ^ ones * byte;
      return (x - ones) & ~x & ones << 7;
    };
    const std::uint64_t found = matches(separator_) | matches('\n') | matches('\r');
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  while (!ends_cell(at)) ++at;
  return at;
}

bool Scanner::ends_cell(std::size_t at) const {
  return at == text_.size() || text_[at] == separator_ || text_[at] == '\n' || text_[at] == '\r';
}

std::size_t Scanner::skip_spaces(std::size_t at) const {
  while (at < text_.size() && (text_[at] == ' ' || (text_[at] == '\t' && separator_ != '\t'))) ++at;
  return at;
}

void Scanner::undouble_quotes() {
  std::size_t room = 0;
  for (const std::size_t index : with_doubled_quotes_) room += cells_[index].size();
  undoubled_.resize(room);
  char* end = undoubled_.data();
  for (const std::size_t index : with_doubled_quotes_) {
    const std::string_view cell = cells_[index];
    const char* start = end;
    for (std::size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) *end++ = cell[i];
    cells_[index] = std::string_view(start, end);
  }
  with_doubled_quotes_.clear();
}

}  // namespace neuma::table_syntax
