#include <neuma/base/bytes.h>
#include <neuma/base/random.h>
#include <neuma/tasks/source_column.h>
#include <neuma/tasks/table/join.h>
#include <neuma/tasks/table/leakage.h>

#include <cmath>
#include <numeric>
#include <unordered_map>

namespace neuma::table {
namespace {

using Kind = Column::Kind;
using Values = std::vector<double>;
using Series = FunctionRef<double(std::size_t)>;
/// Each row, with another to compare it with.
using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

constexpr std::size_t most_pairs = 2000;
constexpr double straight = 0.95;  // A correlation that a drift hardly reaches by chance.

bool is_time(const Column& column, double value) {
  const auto is_unix_time = [&](double unit) { return value > 9e8 * unit && value < 2.2e9 * unit; };
  return column.kind == Kind::date || column.kind == Kind::clock || is_unix_time(1) ||
         is_unix_time(1e3) || is_unix_time(1e6) || is_unix_time(1e9) ||
         has_word(column.name, "time timestamp date datetime t ts elapsed onset");
}

/// Whether it never falls or never rises. Gaps are passed over.
bool is_monotonic(std::size_t count, Series value) {
  bool rises = false, falls = false;
  double last = NAN;
  for (std::size_t i = 0; i < count && !(rises && falls); ++i) {
    const double next = value(i);
    rises |= next > last;
    falls |= next < last;
    if (!std::isnan(next)) last = next;
  }
  return !(rises && falls);
}

bool is_monotonic(const Values& values) {
  return is_monotonic(values.size(), [&](std::size_t i) { return values[i]; });
}

Rows in_order(std::size_t count) {
  Rows order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// The places of the values that are no gaps, from the least on.
Rows rising_order(const Values& values) {
  Rows order = in_order(values.size());
  std::erase_if(order, [&](std::size_t i) { return std::isnan(values[i]); });
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  return order;
}

/// Whether whole numbers were handed out, and not measured. Measurements leave uneven gaps
/// (as large in deviation as in mean), and n of them among r values coincide about n^2 / 2r times.
bool are_allotted(const Values& values, const Rows& order) {
  std::int64_t unit = 0;
  double squares = 0, ties = 0;
  for (std::size_t i = 1; i < order.size(); ++i) {
    const double step = values[order[i]] - values[order[i - 1]];
    if (step != std::floor(step) || step > 1e15) return false;
    ties += step == 0;
    unit = std::gcd(unit, static_cast<std::int64_t>(step));
    squares += step * step;
  }
  const double steps = order.size() - 1.0, range = values[order.back()] - values[order[0]];
  const double unevenness = squares * steps / (range * range) - 1;
  return steps * steps * unit > 8 * range * (1 + 2 * ties) ||
         unevenness < (steps < 50 ? 0.01 : 0.5);
}

/// As the ticks of a clock are.
bool is_evenly_spaced(const Values& values) {
  const double step = values[1] - values[0];
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (!(std::abs(values[i] - values[i - 1] - step) < 0.05 * std::abs(step))) return false;
  }
  return true;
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

double correlation(const Values& x, const Values& y, const Rows& rows) {
  double mean_x = 0, mean_y = 0, xy = 0, xx = 0, yy = 0;
  for (const std::size_t i : rows) {
    mean_x += x[i] / rows.size();
    mean_y += y[i] / rows.size();
  }
  for (const std::size_t i : rows) {
    xy += (x[i] - mean_x) * (y[i] - mean_y);
    xx += (x[i] - mean_x) * (x[i] - mean_x);
    yy += (y[i] - mean_y) * (y[i] - mean_y);
  }
  return xy / std::sqrt(xx * yy);
}

/// The rows of each class in this order; of all, if there are no classes.
std::vector<Rows> by_class(const Rows& order, const Answers& answers) {
  std::vector<Rows> classes(std::max<std::size_t>(answers.classes, 1));
  for (const std::size_t i : order)
    classes[answers.classes > 0 ? static_cast<std::size_t>(answers.values[i]) : 0].push_back(i);
  return classes;
}

/// A sample of the rows that follow each other in these lists.
Pairs neighbours_in(const std::vector<Rows>& lists, std::size_t rows) {
  Pairs pairs;
  Random random(1);
  for (const Rows& list : lists) {
    for (std::size_t i = 1; i < list.size(); ++i) {
      if (rows <= most_pairs || random.below(rows) < most_pairs)
        pairs.emplace_back(list[i - 1], list[i]);
    }
  }
  return pairs;
}

/// The same first rows, each with any other of its class.
Pairs strangers_for(Pairs pairs, const Answers& answers) {
  const std::vector<Rows> classes = by_class(in_order(answers.values.size()), answers);
  Random random(2);
  for (auto& [row, other] : pairs) {
    const Rows& peers =
        classes[answers.classes > 0 ? static_cast<std::size_t>(answers.values[row]) : 0];
    other = peers[random.below(peers.size())];
  }
  return pairs;
}

/// How far apart the pairs are, in all.
double distance(const Pairs& pairs, Series value) {
  double sum = 0;
  for (const auto& [a, b] : pairs) sum += std::fmax(std::abs(value(a) - value(b)), 0);
  return sum;
}

std::size_t changes_along(const Rows& order, const Answers& answers) {
  std::size_t changes = 0;
  for (std::size_t i = 1; i < order.size(); ++i)
    changes += answers.values[order[i]] != answers.values[order[i - 1]];
  return changes;
}

/// Whether the table is sorted by its answers, in this order.
bool is_sorted_along(const Rows& order, const Answers& answers) {
  if (answers.classes == 0)
    return is_monotonic(order.size(), [&](std::size_t i) { return answers.values[order[i]]; });
  return changes_along(order, answers) <
         std::min(order.size() / 3, std::max(3 * answers.classes, order.size() / 50));
}

/// Whether a row's answer tends to be that of the row before. Numbers that are just sorted do not.
bool answers_persist(const Rows& order, const Answers& answers) {
  if (answers.classes > 0) {
    double by_chance = order.size();
    for (const Rows& rows : by_class(order, answers))
      by_chance -= 1.0 * rows.size() * rows.size() / order.size();
    return 2.0 * changes_along(order, answers) < by_chance;
  }
  const Pairs pairs = neighbours_in({order}, order.size());
  const auto answer = [&](std::size_t i) { return answers.values[i]; };
  return distance(pairs, answer) < 0.7 * distance(strangers_for(pairs, answers), answer) &&
         !is_sorted_along(order, answers);
}

bool is_source_name(const Column& column) {
  // As numbers, these are more often counts or places on an album.
  constexpr std::string_view if_named =
      "track title artists filename path filepath clip work player";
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

Values values_at(const train::Dataset& data, std::size_t input) {
  Values values;
  for (const train::Sample& sample : data.samples) values.push_back(sample.x[input]);
  return values;
}

bool follow_in_time(const train::Dataset& data, std::span<const Column> columns, const Rows& order,
                    const Answers& answers) {
  if (!answers_persist(order, answers)) return false;
  const std::vector<Rows> classes = by_class(order, answers);
  const Pairs pairs = neighbours_in(classes, order.size()),
              strangers = strangers_for(pairs, answers);
  std::size_t varying = 0, smooth = 0;
  for (std::size_t i = 0; i < data.samples[0].x.size(); ++i) {
    const Column& column = columns[i % columns.size()];
    const auto value = [&](std::size_t row) -> double { return data.samples[row].x[i]; };
    const double far =
        column.kind == Kind::category || column.kind == Kind::flag ? 0 : distance(strangers, value);
    varying += far > 0;
    if (!(distance(pairs, value) < 0.5 * far)) continue;
    // A column by which the table is sorted is smooth too.
    const bool is_sorted = std::ranges::all_of(classes, [&](const Rows& rows) {
      return is_monotonic(rows.size(), [&](std::size_t k) { return value(rows[k]); });
    });
    smooth += !is_sorted ||
              (is_time(column, value(0) + column.origin) &&
               !(answers.classes == 0 &&
                 std::abs(correlation(values_at(data, i), answers.values, order)) > straight));
  }
  return smooth > 0 && 10 * smooth >= varying;
}

}  // namespace

Role role_of(const Column& column, const Sheet& sheet, const Rows& rows, std::size_t place,
             const Answers& answers) {
  constexpr std::size_t least_rows = 10, glance = 64;
  if (rows.size() < least_rows || sheet.has_steps() || column.kind == Kind::category ||
      column.kind == Kind::flag)
    return Role::input;
  Values values;
  const auto read = [&](std::size_t count) {
    while (values.size() < std::min(count, rows.size()))
      values.push_back(value_of(column, sheet, rows[values.size()], place).value_or(NAN));
    return rising_order(values);
  };
  // The first rows rule out most columns: a counter is in order, or fills its range.
  Rows order = read(glance);
  if (order.size() < 2) return Role::input;
  const auto is_whole = [&](std::size_t i) { return values[i] == std::floor(values[i]); };
  const auto distinct = [&] {
    std::size_t count = 1;
    for (std::size_t i = 1; i < order.size(); ++i)
      count += values[order[i]] != values[order[i - 1]];
    return count;
  };
  const bool is_dated = is_time(column, values[order[0]]) && is_monotonic(values);
  const bool may_count =
      column.kind == Kind::number && std::ranges::all_of(order, is_whole) &&
      (distinct() == order.size() || (is_monotonic(values) && 10 * distinct() > 9 * order.size()));
  const bool is_key = may_count && is_key_name(column.name);
  const bool is_dense = values[order.back()] - values[order[0]] < 4.0 * rows.size();
  const bool may_tick = answers.classes > 0 && is_evenly_spaced(values);
  if (!is_dated && !is_key && !may_tick && !(may_count && (is_dense || is_monotonic(values))))
    return Role::input;
  order = read(rows.size());
  if (is_key && 10 * distinct() > 9 * order.size()) return Role::counter;

  const bool is_measure = has_word(column.name, "year age tempo bpm pitch frequency hz price");
  const bool is_in_order = is_monotonic(values);
  const bool dates_rows =
      (is_dated || (may_tick && !may_count && is_evenly_spaced(values) && !is_measure)) &&
      is_in_order && distinct() >= least_rows;
  const bool counts_rows = !dates_rows && may_count && order.size() >= least_rows &&
                           are_allotted(values, order) && !is_measure;
  if (!dates_rows && !counts_rows) return Role::input;
  if (answers.values.empty()) return is_in_order ? Role::counter : Role::input;
  const bool is_sorted = is_sorted_along(order, answers);
  if (answers.classes > 0 && is_sorted) return Role::counter;
  // A number that follows it in a straight line has a true trend. Sorted noise comes close to one.
  if (answers.classes == 0 &&
      std::abs(correlation(values, answers.values, order)) > (is_sorted ? 0.99999 : straight))
    return Role::input;
  if (counts_rows) return is_in_order || is_sorted ? Role::counter : Role::input;
  return answers_persist(order, answers) ? Role::timeline : Role::input;
}

std::vector<std::uint64_t> group_keys(const Sheet& sheet, const Rows& rows, std::size_t place) {
  const std::uint64_t seed = hash(join(words_of(sheet.columns()[place]), " "));
  std::vector<std::uint64_t> keys;
  keys.reserve(rows.size());
  for (const std::size_t row : rows) {
    const std::string text = key_text(sheet, row, place);
    keys.push_back(text.empty() ? 0 : hash(lower(text), seed));
  }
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
  if (!is_named_so && column.kind == Kind::category && column.categories.size() < 8) return false;

  const std::vector<std::uint64_t> keys = group_keys(sheet, rows, place);
  std::unordered_map<std::uint64_t, std::pair<std::size_t, std::size_t>> groups;  // Last row, size.
  Pairs pairs;
  std::size_t largest = 0, repeats = 0, adjacent = 0, same_answer = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (keys[i] == 0) continue;
    auto& [last, size] = groups[keys[i]];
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
  // A measurement that decides the answer has uneven runs when sorted, and does not count from 0
  // or 1.
  if (adjacent == repeats && (is_name || largest * groups.size() == rows.size())) return true;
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
  constexpr std::size_t least_rows = 50;
  if (data.size() < least_rows) return {};
  Rows order = in_order(data.size());
  const std::size_t date = std::ranges::find(columns, Kind::date, &Column::kind) - columns.begin();
  if (date < columns.size()) {
    const Rows by_date = rising_order(values_at(data, date));
    if (by_date.size() >= least_rows && follow_in_time(data, columns, by_date, answers))
      return by_class(by_date, answers);
  }
  return follow_in_time(data, columns, order, answers) ? by_class(order, answers)
                                                       : std::vector<Rows>();
}

}  // namespace neuma::table
