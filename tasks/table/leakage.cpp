#include <neuma/base/bytes.h>
#include <neuma/tasks/source_column.h>
#include <neuma/tasks/table/join.h>
#include <neuma/tasks/table/leakage.h>

#include <array>
#include <cmath>
#include <unordered_map>
#include <utility>

namespace neuma::table {
namespace {

using Kind = Column::Kind;

/// Whether it says when a row was made, whatever the order of the rows.
bool is_timestamp(const Column& column, double value) {
  const auto is_unix_time = [&](double unit) { return value > 9e8 * unit && value < 2.2e9 * unit; };
  return column.kind == Kind::date ||
         std::ranges::any_of(std::array{1., 1e3, 1e6, 1e9}, is_unix_time) ||
         has_word(column.name, "timestamp") || lower(column.name) == "step" ||
         lower(column.name) == "frame";
}

bool is_time(const Column& column, double value) {
  return is_timestamp(column, value) || column.kind == Kind::clock ||
         has_word(column.name, "time date datetime t ts elapsed onset");
}

/// A table that is sorted by a quantity may look just like one with a counter. Only the name tells.
bool is_quantity(const Column& column) {
  return !is_key_name(column.name) && column.kind == Kind::number &&
         has_word(column.name,
                  "year years age months weeks days hours minutes duration length ms tempo bpm "
                  "pitch note velocity frequency freq hz centroid loudness energy level price cost "
                  "income salary amount sales plays streams views listeners followers population "
                  "size bytes area width height weight mass distance speed temperature dose score");
}

/// Whether a sample of the rows allows that the column numbers their sources: it has small whole
/// numbers, and each goes with one answer.
bool may_number_sources(const Sheet& sheet, const Rows& rows, std::size_t place,
                        const Answers& answers) {
  std::unordered_map<double, double> answer_of;
  for (std::size_t i = 0; i < answers.values.size(); i += 1 + rows.size() / 256) {
    const double value = sheet.try_number(rows[i], place).value_or(-1);
    if (value < 0 || 2 * value > rows.size() || value != std::floor(value) ||
        answer_of.try_emplace(value, answers.values[i]).first->second != answers.values[i])
      return false;
  }
  return answer_of.size() >= 8;
}

bool is_source_name(const Column& column) {
  // As numbers, these are more often counts or places on an album.
  constexpr std::string_view if_named =
      "track title artists filename path filepath clip work player source src take";
  const bool is_named = column.kind != Kind::number || has_word(column.name, "id");
  const std::vector<std::string> words = words_of(column.name);
  const auto is_source = [&](const std::string& word) {
    return has_word(word, source_words) || (is_named && has_word(word, if_named));
  };
  const auto fits = [&](const std::string& word) {
    return is_source(word) ||
           has_word(word, "id name names s uri url no nr number code file main primary canonical");
  };
  return lower(column.name) == "id" || words == std::vector<std::string>{"file", "name"} ||
         (std::ranges::any_of(words, is_source) && std::ranges::all_of(words, fits));
}

/// Whether each class follows a smooth curve, as the points of two spirals do, and no walk.
bool trace_curves(const train::Dataset& data, const std::vector<Rows>& classes) {
  constexpr std::size_t parts = 16;
  const std::size_t width = data.samples[0].x.size();
  double bends = 0;
  for (std::size_t input = 0; input < width; ++input) {
    double bend = 0, advance = 0;
    for (const Rows& rows : classes) {
      std::array<double, parts> sums{};
      const std::size_t length = rows.size() / parts;
      for (std::size_t i = 0; i < length * parts; ++i)
        sums[i / length] += data.samples[rows[i]].x[input];
      for (std::size_t i = 2; i < parts; ++i) {
        bend += std::abs(sums[i] - 2 * sums[i - 1] + sums[i - 2]);
        advance += std::abs(sums[i] - sums[i - 2]);
      }
    }
    bends += bend / advance;
  }
  return bends < 0.55 * width;  // A random walk has 0.77.
}

/// `is_regrouped` says that the order is the work of a category.
bool follow_in_time(const train::Dataset& data, std::span<const Column> columns, const Rows& order,
                    const Answers& answers, bool is_regrouped) {
  if (!answers_persist(order, answers)) return false;
  const std::vector<Rows> classes = by_class(order, answers);
  const Pairs pairs = neighbours_in(classes, order.size());
  const auto answer = [&](std::size_t row) { return answers.values[row]; };
  const bool has_sorted_classes = answers.classes > 0 && is_sorted_along(order, answers);
  const bool has_sorted_target = trend_of(pairs, answer) >= Trend::trends;
  if (is_regrouped && has_sorted_target) return false;
  bool has_sort_key = is_regrouped || has_sorted_target;
  Rows unsorted;
  for (std::size_t i = 0; i < data.samples[0].x.size(); ++i) {
    const Column& column = columns[i % columns.size()];
    if (column.kind == Kind::category || column.kind == Kind::flag) continue;
    const auto value = [&](std::size_t row) -> double { return data.samples[row].x[i]; };
    if (const Trend trend = trend_of(pairs, value); trend != Trend::sorted) {
      if (trend != Trend::rests) unsorted.push_back(i);
    } else if (!is_time(column, value(order[0]) + column.origin)) {
      has_sort_key |= !has_word(column.name, "year month day hour");
    } else if (!is_regrouped && !has_sorted_classes &&
               (answers.classes > 0 || !is_function(along(order, value), along(order, answer)))) {
      return true;
    }
  }
  // Sorting makes all that goes with the key alike in neighbours, but no more so than ten rows on.
  const Pairs others =
      has_sort_key ? neighbours_in(classes, order.size(), 10) : strangers_for(pairs, answers);
  std::size_t smooth = 0;
  for (const std::size_t i : unsorted) {
    const auto value = [&](std::size_t row) -> double { return data.samples[row].x[i]; };
    const double ratio = distance(pairs, value) / distance(others, value);
    // Among many columns, one may seem a little smooth by chance.
    smooth += ratio < 0.2 ? unsorted.size() : ratio < 0.5;
  }
  return smooth > 0 && 10 * smooth >= unsorted.size() &&
         !(has_sorted_classes && trace_curves(data, classes));
}

std::uint64_t key_seed(const Sheet& sheet, std::size_t place) {
  return hash(join(words_of(sheet.columns()[place]), " "));
}

std::uint64_t group_key(const Sheet& sheet, std::size_t row, std::size_t place,
                        std::uint64_t seed) {
  const std::string text = key_text(sheet, row, place);
  return text.empty() ? 0 : hash(lower(text), seed);
}

}  // namespace

Role role_of(const Column& column, const Sheet& sheet, const Rows& rows, std::size_t place,
             const Answers& answers) {
  constexpr std::size_t least_rows = 10, glance = 64;
  if (rows.size() < least_rows || sheet.has_steps() || column.kind == Kind::category ||
      column.kind == Kind::flag)
    return Role::input;
  Values values, sorted;
  Rows order;
  std::size_t ties = 0;
  bool is_whole = false;
  const auto read = [&](std::size_t count) {
    while (values.size() < std::min(count, rows.size()))
      values.push_back(value_of(column, sheet, rows[values.size()], place).value_or(NAN));
    order = rising_order(values);
    sorted = along(order, [&](std::size_t i) { return values[i]; });
    ties = 0;
    for (std::size_t i = 1; i < sorted.size(); ++i) ties += sorted[i] == sorted[i - 1];
    is_whole = std::ranges::all_of(sorted, [](double value) { return value == std::floor(value); });
  };
  // The first rows rule out most columns: a counter is in order, or fills its range.
  read(glance);
  if (order.size() < 2) return Role::input;
  const bool is_dated = is_time(column, sorted[0]) && is_monotonic(values);
  const bool may_count = column.kind == Kind::number && is_whole &&
                         (ties == 0 || (is_monotonic(values) && 10 * ties < order.size()));
  const bool is_key = may_count && is_key_name(column.name);
  const bool may_tick = answers.classes > 0 && is_evenly_spaced(values);
  if (!is_dated && !is_key && !may_tick &&
      !(may_count && (is_monotonic(values) || range_in_units(sorted) < 20.0 * rows.size())))
    return Role::input;
  if (!is_dated && is_quantity(column)) return Role::input;
  read(rows.size());
  if (is_key && 10 * ties < order.size()) return Role::counter;
  if (order.size() - ties < least_rows) return Role::input;

  const bool is_in_order = is_monotonic(values);
  const bool dates_rows =
      is_in_order && (is_dated || (may_tick && !may_count && is_evenly_spaced(values)));
  const bool counts_rows = !dates_rows && may_count && is_whole && are_allotted(sorted);
  // Serial numbers with wide gaps, as a database hands them out, could also be measurements.
  const bool may_be_serial =
      may_count && is_whole && is_in_order && order.size() >= 30 && 100 * ties <= order.size();
  if (answers.values.empty())
    return is_in_order && (dates_rows || counts_rows || may_be_serial) ? Role::counter
                                                                       : Role::input;
  if (!dates_rows && !counts_rows && !may_be_serial) return Role::input;
  if (answers.classes == 0 &&
      is_function(sorted, along(order, [&](std::size_t i) { return answers.values[i]; })))
    return Role::input;
  const bool is_sorted = is_sorted_along(order, answers);
  const bool in_blocks = answers.classes > 0 ? comes_in_blocks(order, answers) : is_sorted;
  if (dates_rows && !is_sorted)
    return answers_persist(order, answers) ? Role::timeline : Role::input;
  return in_blocks || ((dates_rows || counts_rows) && (is_in_order || is_sorted)) ? Role::counter
                                                                                  : Role::input;
}

std::vector<std::uint64_t> group_keys(const Sheet& sheet, const Rows& rows, std::size_t place) {
  const std::uint64_t seed = key_seed(sheet, place);
  std::vector<std::uint64_t> keys;
  keys.reserve(rows.size());
  for (const std::size_t row : rows) keys.push_back(group_key(sheet, row, place, seed));
  return keys;
}

bool names_sources(const Column& column, const Sheet& sheet, const Rows& rows, std::size_t place,
                   const Answers& answers, const Rows& numbers) {
  const bool is_text = column.kind == Kind::category || column.kind == Kind::text;
  const bool is_named_so = is_source_name(column);
  const bool is_name = is_text || is_named_so || is_key_name(column.name);
  if (!is_text && column.kind != Kind::number) return false;
  if (!is_name && (sheet.has_steps() || !may_number_sources(sheet, rows, place, answers)))
    return false;
  const auto is_fraction = [&](std::size_t row) {
    return std::fmod(sheet.try_number(row, place).value_or(0), 1) != 0;
  };
  if (!is_text && std::ranges::any_of(rows, is_fraction)) return false;
  // A kind of thing recurs in new rows, as a song does not.
  if (!is_named_so && !is_key_name(column.name) &&
      (is_quantity(column) ||
       has_word(
           column.name,
           "instrument genre subgenre style mood key chord scale type kind category subcategory "
           "class model brand make product country region state city language species")))
    return false;
  const bool is_plainly_so =
      is_named_so && !(is_text && has_word(column.name, "band session subject piece source take"));
  if (!is_plainly_so && column.kind == Kind::category && column.categories.size() < 8) return false;

  const std::uint64_t seed = key_seed(sheet, place);
  std::unordered_map<std::uint64_t, std::pair<std::size_t, std::size_t>> groups;  // Last row, size.
  Pairs pairs;
  std::size_t largest = 0, repeats = 0, adjacent = 0, same_answer = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // Too many rows already differ from their group for the test below.
    if (!is_named_so && 50 * (repeats - same_answer) > rows.size()) return false;
    const std::uint64_t key = group_key(sheet, rows[i], place, seed);
    if (key == 0) continue;
    auto& [last, size] = groups[key];
    if (size > 0 && !answers.values.empty()) {
      ++repeats;
      adjacent += last + 1 == i;
      same_answer += answers.values[last] == answers.values[i];
      if (pairs.size() < most_pairs) pairs.emplace_back(last, i);
    }
    last = i;
    largest = std::max(largest, ++size);
  }
  if (groups.size() < 3 || 2 * largest > rows.size()) return false;
  if (is_named_so) return true;
  if (groups.size() < std::max<std::size_t>(8, 2 * answers.classes) || 3 * repeats < rows.size() ||
      50 * same_answer < 49 * repeats)
    return false;
  // A measurement that decides the answer has uneven runs when sorted, or long ones on a grid, and
  // does not count from 0 or 1.
  const bool has_short_even_runs =
      largest * groups.size() == rows.size() && 2 * largest < groups.size();
  if (adjacent == repeats && (is_name || has_short_even_runs)) return true;
  const auto starts_count = [&](std::size_t row) { return sheet.try_number(row, place) <= 1.0; };
  if (!is_name && (groups.size() < 16 || std::ranges::none_of(rows, starts_count))) return false;
  const Pairs strangers = strangers_for(pairs, answers);
  const std::size_t alike = std::ranges::count_if(numbers, [&](std::size_t other) {
    const auto value = [&](std::size_t i) {
      return sheet.try_number(rows[i], other).value_or(NAN);
    };
    return other != place && distance(pairs, value) < 0.7 * distance(strangers, value);
  });
  return 2 * alike > numbers.size() - std::ranges::count(numbers, place);
}

std::vector<Rows> timelines_of(const train::Dataset& data, std::span<const Column> columns,
                               const Answers& answers) {
  constexpr std::size_t least_rows = 50, most_tried = 3;
  if (data.size() < least_rows) return {};
  const Rows all = in_order(data.size());
  std::vector<Rows> orders;
  Rows categories;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].kind == Kind::category) {
      if (categories.size() < most_tried) categories.push_back(i);
    } else if (orders.empty() &&
               is_timestamp(columns[i], data.samples[0].x[i] + columns[i].origin)) {
      orders.push_back(
          rising_order(along(all, [&](std::size_t row) { return data.samples[row].x[i]; })));
    }
  }
  if (orders.empty() || orders[0] != all) orders.push_back(all);
  for (const Rows& order : orders) {
    // Several series, such as those of stations, may take turns.
    const auto parts_series = [&](std::size_t category) {
      std::vector<Rows> series(columns[category].categories.size() + 1);
      for (const std::size_t row : order) {
        const float code = data.samples[row].x[category];
        if (!std::isnan(code)) series[static_cast<std::size_t>(code)].push_back(row);
      }
      Rows regrouped;
      regrouped.reserve(order.size());
      for (const Rows& rows : std::exchange(series, {}))
        regrouped.insert(regrouped.end(), rows.begin(), rows.end());
      return regrouped.size() >= least_rows &&
             follow_in_time(data, columns, regrouped, answers, true);
    };
    if (order.size() >= least_rows && (follow_in_time(data, columns, order, answers, false) ||
                                       std::ranges::any_of(categories, parts_series)))
      return by_class(order, answers);
  }
  return {};
}

}  // namespace neuma::table
