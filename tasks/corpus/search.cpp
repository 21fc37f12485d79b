#include <neuma/base/error.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/search.h>

#include <algorithm>

namespace neuma::corpus {
namespace {

using enum ColumnKind;
using Matches = std::vector<bool>;  // Which rows fit.

/// One "column comparison value".
class Test {
 public:
  Test(const Table& table, std::size_t column, std::string_view comparison, std::string_view value,
       bool quoted)
      : table_(table),
        column_(column),
        kind_(kind_of(table, column)),
        comparison_(comparison),
        text_(lower(value)) {
    const bool equality = comparison == "=" || comparison == "!=";
    if (equality && (text_.empty() || (text_ == "none" && !quoted))) {
      wants_empty_ = true;
    } else if (comparison == "~") {
      kind_ = text;
    } else if (!equality && kind_ != number && kind_ != text) {
      fail("'", table.columns()[column], "' has no order: use =, != or ~");
    } else if (kind_ == number || kind_ == numbers) {
      number_ = expect(parse_number(value), "a number", value);
    } else if (kind_ == text && !equality && parse_number(value)) {
      // A column of years stays one of numbers, though a cell says "unknown".
      number_ = parse_number(value).value_or(0);
      among_text_ = true;
    } else if (kind_ == key) {
      key_ = expect(parse_key_or_camelot(value), "a key such as F#:min or 11A", value);
    } else if (kind_ == flag) {
      flag_ = expect(parse_flag(value), "yes or no", value);
    }
  }

  bool fits(std::size_t row) const {
    const std::string_view cell = table_.cell(row, column_);
    if (comparison_ == "=" || comparison_ == "!=") return equals(row) == (comparison_ == "=");
    if (cell.empty()) return false;
    if (comparison_ == "~") return lower(cell).find(text_) != std::string::npos;
    if (among_text_ && !table_.try_number(row, column_)) return false;
    const std::partial_ordering order = kind_ == number || among_text_
                                            ? table_.number(row, column_) <=> number_
                                            : lower(cell).compare(text_) <=> 0;
    if (std::is_eq(order)) return comparison_.ends_with('=');
    return std::is_lt(order) == comparison_.starts_with('<');
  }

 private:
  template <class Value>
  Value expect(std::optional<Value> parsed, std::string_view what, std::string_view value) const {
    if (!parsed)
      fail("expected ", what, " for '", table_.columns()[column_], "', found '", printable(value),
           "'");
    return *parsed;
  }

  bool equals(std::size_t row) const {
    const std::string_view cell = table_.cell(row, column_);
    if (cell.empty() || wants_empty_) return cell.empty() == wants_empty_;
    if (kind_ == text) return lower(cell) == text_;
    if (kind_ == key) return parse_key_or_camelot(cell) == key_;
    const Json value = value_of(table_, row, column_, kind_);
    if (kind_ == number) return value.number() == number_;
    if (kind_ == flag) return value.boolean() == flag_;
    const Json wanted = kind_ == numbers ? Json(number_) : Json(text_);
    return std::count(value.items().begin(), value.items().end(), wanted) > 0;
  }

  const Table& table_;
  std::size_t column_;
  ColumnKind kind_;
  std::string_view comparison_;
  std::string text_;
  double number_ = 0;
  midi::Key key_;
  bool flag_ = false, wants_empty_ = false, among_text_ = false;
};

/// Reads a condition by recursive descent, and applies it to all rows as it goes.
class Condition {
 public:
  Condition(const Table& table, std::string_view source) : table_(table), rest_(source) {}

  Matches rows() {
    Matches result = any();
    if (!trim(rest_).empty()) expected("'and' or 'or'");
    return result;
  }
  /// After `rows`: those that it has tested.
  const std::vector<std::size_t>& columns() const { return columns_; }

 private:
  Matches any() {
    Matches result = all();
    while (take_word("or")) {
      const Matches other = all();
      for (std::size_t i = 0; i < result.size(); ++i) result[i] = result[i] || other[i];
    }
    return result;
  }

  Matches all() {
    Matches result = one();
    while (take_word("and")) {
      const Matches other = one();
      for (std::size_t i = 0; i < result.size(); ++i) result[i] = result[i] && other[i];
    }
    return result;
  }

  Matches one() {
    if (++depth_ > 100) fail("more than 100 levels of brackets");
    Matches result;
    if (take_word("not")) {
      result = one();
      result.flip();
    } else if (take("(")) {
      result = any();
      if (!take(")")) expected("')'");
    } else {
      result = test();
    }
    --depth_;
    return result;
  }

  Matches test() {
    const std::size_t length = rest_.find_first_of("=!<>~");
    if (length == 0 || length == std::string_view::npos) expected("a test such as tempo>140");
    const std::size_t column = table_.column(trim(rest_.substr(0, length)));
    columns_.push_back(column);
    rest_.remove_prefix(length);
    const std::string_view how = comparison();
    const bool quoted = trim(rest_).starts_with('"') || trim(rest_).starts_with('\'');
    const Test check(table_, column, how, quoted ? quoted_value() : bare_value(), quoted);
    Matches result(table_.rows());
    for (std::size_t row = 0; row < result.size(); ++row) result[row] = check.fits(row);
    return result;
  }

  std::string_view comparison() {
    if (take("==")) return "=";
    for (const std::string_view sign : {"!=", "<=", ">=", "=", "<", ">", "~"}) {
      if (take(sign)) return sign;
    }
    expected("=, !=, <, <=, >, >= or ~");
  }

  std::string_view quoted_value() {
    rest_ = trim(rest_);
    const std::size_t end = rest_.find(rest_[0], 1);
    if (end == std::string_view::npos) fail("the quote is not closed in ", printable(rest_));
    const std::string_view value = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return value;
  }

  /// It may have spaces, and ends at the next "and", "or" or closing bracket.
  std::string_view bare_value() {
    const std::string_view start = rest_ = trim(rest_);
    std::size_t length = 0;
    while (!rest_.empty() && !rest_.starts_with(')') &&
           (length == 0 || (!at_word("and") && !at_word("or")))) {
      const std::size_t word = std::min(rest_.find_first_of(" \t\r\n)"), rest_.size());
      // "genre=pop tempo>140" lacks an "and": it must not quietly match nothing.
      if (rest_.substr(0, word).find_first_of("=<>") != std::string_view::npos) {
        expected(length == 0 ? "a value" : "'and' or 'or'");
      }
      length = start.size() - rest_.size() + word;
      rest_ = trim(rest_.substr(word));
    }
    if (length == 0) expected("a value");
    return start.substr(0, length);
  }

  bool at_word(std::string_view word) const {
    return lower(rest_.substr(0, rest_.find_first_of(" \t\r\n("))) == word;
  }

  bool take_word(std::string_view word) {
    rest_ = trim(rest_);
    if (!at_word(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool take(std::string_view sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail("expected ", what, ", found ",
         rest_.empty() ? "the end" : cat('\'', printable(rest_), '\''));
  }

  const Table& table_;
  std::string_view rest_;
  std::vector<std::size_t> columns_;
  int depth_ = 0;
};

/// One column to sort by, where numbers come before text, and empty cells last.
struct SortKey {
  std::size_t column;
  bool falling = false;
  std::vector<std::optional<double>> values;
  std::vector<std::string> texts;

  SortKey(const Table& table, std::string_view name) {
    falling = name.starts_with('-') || name.ends_with(":desc");
    if (name.starts_with('-')) name.remove_prefix(1);
    if (name.ends_with(":desc") || name.ends_with(":asc")) name = name.substr(0, name.rfind(':'));
    column = table.column(name);
    const bool numeric = kind_of(table, column) == number;
    const bool by_wheel = table.find("camelot") == column;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const std::string& cell = texts.emplace_back(lower(table.cell(row, column)));
      values.push_back(numeric && !cell.empty() ? table.number(row, column)
                                                : table.try_number(row, column));
      if (const auto found = by_wheel ? parse_key_or_camelot(cell) : std::nullopt)
        values.back() = camelot_place(*found);
    }
  }

  std::partial_ordering compare(std::size_t a, std::size_t b) const {
    if (texts[a].empty() || texts[b].empty()) return texts[a].empty() <=> texts[b].empty();
    if (values[a].has_value() != values[b].has_value()) return !values[a] <=> !values[b];
    if (falling) std::swap(a, b);
    return values[a] ? *values[a] <=> *values[b] : texts[a].compare(texts[b]) <=> 0;
  }
};

std::vector<SortKey> sort_keys(const Table& table, const Query& query) {
  std::vector<SortKey> keys;
  for (const std::string& name : split(query.sort, ',')) {
    if (!trim(name).empty()) keys.emplace_back(table, trim(name));
  }
  return keys;
}

}  // namespace

std::vector<std::size_t> columns_in(const Table& table, const Query& query) {
  Condition condition(table, query.where);
  if (!trim(query.where).empty()) condition.rows();
  std::vector<std::size_t> columns = condition.columns();
  for (const SortKey& sort_key : sort_keys(table, query)) columns.push_back(sort_key.column);
  return columns;
}

std::vector<std::size_t> search(const Table& table, const Query& query) {
  const Matches fitting = trim(query.where).empty() ? Matches(table.rows(), true)
                                                    : Condition(table, query.where).rows();
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (fitting[row]) rows.push_back(row);
  }
  const std::vector<SortKey> keys = sort_keys(table, query);
  std::sort(rows.begin(), rows.end(), [&](std::size_t a, std::size_t b) {
    for (const SortKey& sort_key : keys) {
      const std::partial_ordering order = sort_key.compare(a, b);
      if (std::is_neq(order)) return std::is_lt(order);
    }
    return a < b;
  });
  rows.resize(std::min(rows.size(), query.top));
  return rows;
}

}  // namespace neuma::corpus
