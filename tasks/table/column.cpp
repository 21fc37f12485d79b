#include <neuma/base/threads.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/table/column.h>

#include <atomic>
#include <cmath>
#include <set>
#include <unordered_map>

namespace neuma::table {
namespace {

using Kind = Column::Kind;
constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view kind_names[] = {"number", "flag",  "category",
                                           "date",   "clock", "duration"};

std::optional<double> parse_flag(std::string_view text) {
  const std::string word = lower(text);
  if (word == "true" || word == "yes" || word == "y" || word == "t") return 1;
  if (word == "false" || word == "no" || word == "n" || word == "f") return 0;
  return std::nullopt;
}

/// Also where its mark is in doubt.
bool is_numeral(std::string text) {
  std::ranges::replace(text, ',', '.');
  return parse_number(text).has_value();
}

/// Such as 120 bpm, $5, 12%, (3.5) or 1,234.5; but not S001, 4/4, 18-24, #7, 7.wav or the key 8A.
bool is_dressed_number(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = text.find_first_of(digits), last = text.find_last_of(digits);
  if (first == none) return false;
  const std::string_view before = text.substr(0, first), after = text.substr(last + 1);
  const bool is_money = before.ends_with('$') || has_word(before, "eur usd gbp chf");
  const bool is_code =
      (std::ranges::any_of(before, [](char c) { return c >= 'A' && c <= 'z'; }) && !is_money) ||
      after == "A" || after == "B" || before == "#" || (after.size() > 3 && after[0] == '.');
  return !is_code && text.size() <= 32 && before.size() <= 4 && after.size() <= 8 &&
         text.substr(first, last - first).find_first_not_of("0123456789.,' \u202F\u2009") == none;
}

/// Finds a category by its spelling, or else by a plain spelling.
class Vocabulary {
 public:
  explicit Vocabulary(std::span<const std::string> categories = {}) {
    for (const std::string& category : categories) add(category);
  }
  void add(const std::string& text) {
    if (!text.empty()) plain_.try_emplace(plain_spelling(text), size_);
    exact_.try_emplace(text, size_++);
  }
  std::size_t size() const { return size_; }
  std::size_t find(const std::string& text) const {
    if (const auto found = exact_.find(text); found != exact_.end()) return found->second;
    const auto found = plain_.find(plain_spelling(text));
    return found != plain_.end() ? found->second : size();
  }

 private:
  std::unordered_map<std::string, std::size_t> exact_, plain_;
  std::size_t size_ = 0;
};

/// A whole number has one spelling, because pandas writes 3.0 for 3 in a column with gaps.
std::string category_text(const Sheet& sheet, std::size_t row, std::size_t place) {
  std::string text = sheet.text(row, place);
  if (text.ends_with(".0") && parse_number(text)) text.resize(text.size() - 2);
  return text;
}

/// The distinct cells of a column, but for gaps.
struct Census {
  std::vector<std::pair<std::string, std::size_t>> entries;  // The commonest first.
  std::size_t cells = 0;

  Census(const Sheet& sheet, const Rows& rows, std::size_t place) {
    // So many tell the kind of a column, and bound the memory that names or prose take.
    constexpr std::size_t most_entries = 1 << 16;
    std::unordered_map<std::string, std::size_t> seen;
    for (std::size_t i = 0; i < rows.size() && seen.size() < most_entries; ++i)
      ++seen[category_text(sheet, rows[i], place)];
    for (const auto& [text, count] : seen) {
      if (!is_missing(text)) cells += entries.emplace_back(text, count).second;
    }
    std::ranges::sort(entries, [](const auto& a, const auto& b) {
      return std::tie(b.second, a.first) < std::tie(a.second, b.first);
    });
  }

  std::size_t count(FunctionRef<bool(const std::string&)> fits) const {
    std::size_t total = 0;
    for (const auto& [text, count] : entries) total += fits(text) ? count : 0;
    return total;
  }
  bool hardly_repeats() const {
    return entries.size() > 20 ? 2 * entries.size() > cells : cells > 5 && entries.size() == cells;
  }
};

std::vector<std::string> categories_in(const Census& census) {
  constexpr std::size_t most_categories = 1024, longest = 200;
  std::vector<std::string> categories;
  Vocabulary known;
  for (const auto& [text, count] : census.entries) {
    // In short names, case is meant: C and c, AM and Am, VII and vii.
    const bool is_slip = known.find(text) < known.size() && (text.size() > 3 || count == 1);
    if (is_slip || text.size() > longest || categories.size() == most_categories) continue;
    known.add(categories.emplace_back(text));
  }
  return categories;
}

/// Whether the words among a column's numbers are meant: a scale such as 1, 2, 3+, or codes of many
/// shapes, as on tickets.
bool words_are_meant(const Census& census) {
  std::set<std::string> shapes;
  std::size_t words = 0, rarest = census.cells;
  for (auto [text, count] : census.entries) {
    if (is_numeral(text) || lower(text) == "none") continue;
    std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
    shapes.insert(text);
    words += count;
    rarest = std::min(rarest, count);
  }
  return 20 * words > census.cells &&
         (census.entries.size() <= 10 ? rarest >= 5 : shapes.size() > 10);
}

/// The order that these dates show, or else `usual`. Throws if it matters and is not known.
std::optional<DayOrder> order_of_dates(const Sheet& sheet, const Rows& rows, std::size_t place,
                                       std::optional<DayOrder> usual) {
  std::optional<std::size_t> doubtful;
  for (const std::size_t row : rows) {
    const std::string text = sheet.text(row, place);
    if (text.find_first_of("/-") > 2) continue;
    const std::optional<double> day = parse_date(text, DayOrder::day_first),
                                month = parse_date(text, DayOrder::month_first);
    if (day.has_value() != month.has_value())
      return day ? DayOrder::day_first : DayOrder::month_first;
    if (day != month && !doubtful) doubtful = row;
  }
  if (usual || !doubtful) return usual;
  fail(sheet.place(*doubtful, place), ": '", sheet.text(*doubtful, place),
       "' may have the day or the month first; write dates as 2024-01-31");
}

Kind kind_of(const Census& census, const Sheet& sheet, std::size_t place) {
  const auto most_are = [&](const auto& fits) { return 2 * census.count(fits) > census.cells; };
  const std::size_t numbers =
      census.count([](const std::string& text) { return is_numeral(text); });
  if (census.cells == 0) return Kind::blank;
  if (numbers == census.cells) return Kind::number;
  const std::size_t flags = census.count(
      [](const std::string& text) { return parse_flag(text) || text == "0" || text == "1"; });
  if (flags == census.cells && (census.entries.size() > 1 || census.entries[0].first.size() > 1))
    return Kind::flag;
  // Dates of release are often just years.
  const std::size_t dates = census.count([](const std::string& text) {
    return parse_date(text, DayOrder::day_first) || parse_date(text, DayOrder::month_first);
  });
  const auto is_year = [](const std::string& text) {
    return text.size() == 4 && parse_integer(text);
  };
  if (dates > 0 && 2 * (dates + census.count(is_year)) > census.cells && 10 * dates > census.cells)
    return Kind::date;
  if (most_are([](const std::string& text) { return parse_duration(text).has_value(); })) {
    const bool says_clock = has_word(sheet.columns()[place], "hour clock start started at day");
    const auto is_padded_clock = [](const std::string& text) {
      return text.find(':') == 2 && parse_clock(text);
    };
    const auto is_afternoon = [](const std::string& text) { return text >= "13"; };
    const bool looks_so = census.count(is_padded_clock) == census.cells &&
                          5 * census.count(is_afternoon) > census.cells;
    const bool may_be = census.count([](const std::string& text) {
      return parse_clock(text).has_value();
    }) == census.cells;
    return may_be && (says_clock || looks_so) &&
                   !has_word(sheet.columns()[place], "duration length")
               ? Kind::clock
               : Kind::duration;
  }
  if (most_are([](const std::string& text) { return parse_clock(text).has_value(); }))
    return Kind::clock;
  if (2 * numbers >= census.cells && !words_are_meant(census)) return Kind::number;
  // A few values that recur, such as "36 months" and "60 months", are categories.
  const bool is_scale = census.entries.size() <= 12 && 2 * census.entries.size() <= census.cells;
  const std::size_t dressed =
      census.count([](const std::string& text) { return is_dressed_number(text); });
  if (!is_scale && census.entries.size() > 1 && 10 * dressed >= 9 * census.cells)
    return Kind::number;
  if (census.hardly_repeats()) return Kind::text;
  return census.entries.size() == 1 && census.cells == sheet.rows() ? Kind::blank : Kind::category;
}

/// Up to 64 rows from all over the table.
Rows sample_of(const Rows& rows) {
  Rows sample;
  for (std::size_t i = 0; i < rows.size(); i += 1 + rows.size() / 64) sample.push_back(rows[i]);
  return sample;
}

/// As `Column::parts`.
std::size_t parts_of_durations(const Sheet& sheet, const Rows& rows, std::size_t place) {
  std::size_t cells = 0, two = 0, three = 0;
  bool has_hours = false;
  for (const std::size_t row : sample_of(rows)) {
    const std::string text = sheet.text(row, place);
    const std::optional<double> seconds = parse_duration(text);
    if (!seconds) continue;
    ++cells;
    if (std::ranges::count(text, ':') == 1) {
      ++two;
    } else if (text.ends_with(":00")) {
      ++three;
      has_hours |= *seconds >= 3600;
    }
  }
  return 2 * two > cells ? 2 : three == cells && has_hours ? 3 : 0;
}

void choose_origin(Column& column, const Sheet& sheet, const Rows& rows, std::size_t place) {
  double least = INFINITY, most = -INFINITY;
  for (const std::size_t row : rows) {
    const double value = value_of(column, sheet, row, place).value_or(NAN);
    least = std::fmin(least, value);
    most = std::fmax(most, value);
  }
  if (least > most) return;
  if (column.kind == Kind::date) column.origin = std::floor(least);
  if (column.kind != Kind::number || least == most) return;
  if (needs_centring(least, most)) column.origin = least;
  if (most - least < 0x1p-100)
    column.scale = std::ldexp(1, std::min(-std::ilogb(most - least), 1000));
}

[[noreturn]] void refuse_cell(const Column& column, const Sheet& sheet, std::size_t row,
                              std::size_t place, std::size_t step) {
  if (column.kind == Kind::number) sheet.refuse_number(row, place, step);
  const char* wanted = column.kind == Kind::flag             ? "yes or no"
                       : column.kind == Kind::clock          ? "a time such as 14:30"
                       : column.kind != Kind::date           ? "a duration such as 3:45"
                       : !column.order                       ? "a date such as 2024-01-31"
                       : column.order == DayOrder::day_first ? "a date with the day first"
                                                             : "a date with the month first";
  fail(sheet.place(row, place), ": expected ", wanted, ", found '",
       printable(sheet.text(row, place).substr(0, 60)), '\'');
}

}  // namespace

Column survey(const Sheet& sheet, const Rows& rows, std::size_t place, bool as_categories) {
  Column column{.name = sheet.columns()[place]};
  const Rows sample = sample_of(rows);
  const auto is_number = [&](std::size_t row) { return sheet.try_number(row, place).has_value(); };
  const auto is_word = [&](std::size_t row) {
    return !is_number(row) && !is_missing(sheet.text(row, place));
  };
  const bool is_numeric = !as_categories && std::ranges::any_of(sample, is_number) &&
                          std::ranges::none_of(sample, is_word);
  const auto is_serial = [&](std::size_t row) {
    const std::optional<double> number = sheet.try_number(row, place);
    return !number || (*number >= 1e4 && date_of_number(*number));
  };
  if (is_numeric && std::ranges::all_of(sample, is_serial) &&
      has_word(column.name, "date datum day when released recorded added created born"))
    column.kind = Kind::date;
  if (!is_numeric && !sheet.has_steps()) {
    const Census census(sheet, rows, place);
    column.kind = as_categories ? Kind::category : kind_of(census, sheet, place);
    if (column.kind == Kind::category) column.categories = categories_in(census);
    if (column.kind == Kind::date) column.order = order_of_dates(sheet, rows, place, std::nullopt);
    if (column.kind == Kind::duration) column.parts = parts_of_durations(sheet, rows, place);
  }
  if (column.kind == Kind::number || column.kind == Kind::date)
    choose_origin(column, sheet, sample, place);
  return column;
}

std::optional<double> value_of(const Column& column, const Sheet& sheet, std::size_t row,
                               std::size_t place, std::size_t step) {
  const std::optional<double> number = sheet.try_number(row, place, step);
  if (number && column.kind == Kind::number) return number;
  const std::string text = sheet.text(row, place, step);
  if (is_missing(text) || lower(text) == "none") return NAN;
  switch (column.kind) {
    case Kind::flag: return number == 0.0 || number == 1.0 ? number : parse_flag(text);
    case Kind::date:
      return number ? date_of_number(*number)
                    : parse_date(text, column.order.value_or(DayOrder::day_first));
    case Kind::clock: return parse_clock(text);
    case Kind::duration: return parse_duration(text);
    default:
      return column.is_saved && (lower(text) == "true" || lower(text) == "false") ? parse_flag(text)
                                                                                  : std::nullopt;
  }
}

std::vector<float> read_cells(const Sheet& sheet, const Rows& rows, std::vector<Column> columns,
                              const Rows& places, Problems& problems) {
  std::vector<Vocabulary> vocabularies;
  Rows number_places;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    vocabularies.emplace_back(columns[c].categories);
    if (columns[c].kind == Kind::number) number_places.push_back(places[c]);
    const std::size_t parts = columns[c].parts > 0 ? parts_of_durations(sheet, rows, places[c]) : 0;
    if (parts > 0 && parts != columns[c].parts) columns[c].scale = parts == 2 ? 60 : 1.0 / 60;
    if (columns[c].kind != Kind::date) continue;
    problems.attempt(
        [&] { columns[c].order = order_of_dates(sheet, rows, places[c], columns[c].order); });
  }
  const std::size_t steps = sheet.steps(), width = columns.size();
  const auto read = [&](std::size_t row, std::size_t c, std::size_t step) -> double {
    if (columns[c].kind != Kind::category)
      return value_of(columns[c], sheet, row, places[c], step).value_or(INFINITY);
    const std::string text = category_text(sheet, row, places[c]);
    return is_missing(text) ? NAN : static_cast<double>(vocabularies[c].find(text));
  };
  std::vector<float> values(rows.size() * steps * width);
  std::vector<std::atomic<bool>> has_stray(width);
  const auto read_rows = [&](std::size_t begin, std::size_t end) {
    std::vector<double> numbers(width);
    float* next = values.data() + begin * steps * width;
    for (const std::size_t row : std::span(rows).subspan(begin, end - begin)) {
      for (std::size_t step = 0; step < steps; ++step) {
        sheet.try_numbers(row, number_places, step, numbers.data());
        const double* next_number = numbers.data();
        for (std::size_t c = 0; c < width; ++c) {
          const Column& column = columns[c];
          const double number = column.kind == Kind::number ? *next_number++ : NAN;
          const double value =
              ((std::isnan(number) ? read(row, c, step) : number) - column.origin) * column.scale;
          const bool is_stray = std::abs(value) >= 1e38;
          *next++ = is_stray ? INFINITY : static_cast<float>(value);
          if (is_stray) has_stray[c] = true;
        }
      }
    }
  };
  with_workers([&] { parallel_ranges(rows.size(), 1 + 50000 / (steps * width + 1), read_rows); });
  for (std::size_t c = 0; c < width; ++c) {
    if (!has_stray[c]) continue;
    std::size_t i = 0;
    while (values[i * width + c] != INFINITY) ++i;
    problems.attempt(
        [&] { refuse_cell(columns[c], sheet, rows[i / steps], places[c], i % steps); });
  }
  return values;
}

void save_columns(std::span<const Column> columns, std::string_view key, Json& features) {
  Json names = Json::array(), readings;
  for (const Column& column : columns) {
    names.push(column.name);
    if (column.is_plain()) continue;
    Json reading = Json::object({{"kind", kind_names[static_cast<int>(column.kind)]}});
    if (column.origin != 0) reading.set("origin", column.origin);
    if (column.scale != 1) reading.set("scale", column.scale);
    if (column.kind == Kind::category) reading.set("categories", Json::array(column.categories));
    if (column.order) reading.set("day_first", column.order == DayOrder::day_first);
    if (column.parts > 0) reading.set("parts", column.parts);
    if (column.calendar_only) reading.set("calendar_only", true);
    readings.set(column.name, std::move(reading));
  }
  features.set(key, std::move(names));
  if (!readings.is_null()) features.set(cat(key, "_read_as"), std::move(readings));
}

std::vector<Column> load_columns(const Json& features, std::string_view key) {
  const Json* readings = features.find(cat(key, "_read_as"));
  std::vector<Column> columns;
  for (const Json& name : features[key].items()) {
    Column& column = columns.emplace_back(Column{.name = name.string(), .is_saved = true});
    const Json* reading = readings != nullptr ? readings->find(column.name) : nullptr;
    if (reading == nullptr) continue;
    const auto* kind = std::ranges::find(kind_names, (*reading)["kind"].string());
    if (kind == std::end(kind_names)) fail("the model reads '", column.name, "' in an unknown way");
    column.kind = static_cast<Kind>(kind - kind_names);
    for (const auto& [fact, value] : reading->members()) {
      if (fact == "origin") column.origin = value.number();
      if (fact == "scale") column.scale = value.number();
      if (fact == "categories") column.categories = value.strings();
      if (fact == "day_first")
        column.order = value.boolean() ? DayOrder::day_first : DayOrder::month_first;
      if (fact == "parts") column.parts = value.count();
      if (fact == "calendar_only") column.calendar_only = value.boolean();
    }
  }
  return columns;
}

}  // namespace neuma::table
